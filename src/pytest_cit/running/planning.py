"""From the model, the bindings and the lock to the products of a run, in their order."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_cit import sampling
from pytest_cit.errors import CitError, Place, plural
from pytest_cit.model import DEFAULT, FALSE, TRUE, Condition, Model, Product, all_of
from pytest_cit.reports.results import Report, Section
from pytest_cit.running import ids
from pytest_cit.running.settings import Settings
from pytest_cit.sampling import Goal, cover, measure, model_goals
from pytest_cit.sampling.ordering import order
from pytest_cit.sampling.weights import weight_coverage

if TYPE_CHECKING:
    from pytest_cit.running.locking import Locked

_CACHED_PLANS = 8
#: How many of the interactions that a budget leaves out are listed in the report.
_MOST_MISSING = 200


@dataclass
class Plan:
    products: list[Product]
    lower_bound: int = 1
    #: The names of pinned products that turned out to be another product of the plan.
    aliases: dict[str, Product] = field(default_factory=dict)
    #: A budget was set, so the products may fall short of the goals, and get no top-ups.
    partial: bool = False
    #: What the user must be told about the plan, a sentence each.
    notes: list[str] = field(default_factory=list)


class Planner:
    def __init__(
        self,
        config: pytest.Config,
        model: Model,
        settings: Settings,
        progress: Callable[[str], None] | None = None,
    ) -> None:
        self.config = config
        self.model = model
        self.settings = settings
        self.progress = progress
        self._locked = ids.locked(config, model) if settings.t else None
        self.t = self._locked.lock.t if self._locked and not settings.t_given else settings.t or 1
        self._budgeted = settings.max_products is not None or settings.target is not None
        # Shards must agree on the order, and their caches differ.
        failed = {} if settings.shard or settings.list else ids.last_failed(config)
        self._failed = sorted(filter(None, failed))
        #: True if the plan may not begin with the default product, or must know every binding.
        self.may_reorder = bool(
            settings.lock
            or settings.locked
            or self._budgeted
            or model.usage
            or (self._failed and DEFAULT not in self._failed)
        )

    def goal(self, binding: Condition) -> Goal:
        """What the tests of a binding must see. By default it counts as one of the t features."""
        return Goal(self.t if self.settings.per_test else self.t - 1, condition=binding)

    def plan(
        self, goals: Sequence[Goal] = (), whole_suite: bool = True, blind: bool = False
    ) -> Plan:
        """The products to run, the most valuable first. ``goals`` add to the model's.

        ``blind`` says that a file was skipped whole, and so may have hidden bindings.
        """
        settings = self.settings
        if settings.lock:
            whole_suite = whole_suite and not _deselects(self.config)
            plan = self._write_lock(goals, whole_suite, blind or _may_miss_files(self.config))
        elif self._locked:
            plan = self._follow_lock(self._locked, goals, whole_suite)
        elif settings.locked:
            raise CitError(
                f"there is no {ids.LOCK}; write it with --cit-lock", Place("--cit-locked")
            )
        else:
            plan = self._remembered("plans", [goals], lambda: self._search(goals))
        if self._budgeted:
            facts = [goals, _dump(plan), settings.max_products, settings.target]
            plan = self._remembered("budgets", facts, lambda: self._trim(plan, goals))
        return replace(plan, products=self._ordered(plan.products))

    def _search(self, goals: Sequence[Goal]) -> Plan:
        """The default product, the pinned ones, and as few more as meet the goals."""
        model = self.model
        pins = [pin.condition for pin in model.pinned]
        array = self._cover([*model_goals(model, self.t), *goals], [model.space.default], pins)
        names = {0: DEFAULT}
        for pin, index in zip(model.pinned, array.pinned, strict=True):
            names.setdefault(index, pin.name)
        named = _distinct(p.named(names.get(n) or p.id) for n, p in enumerate(array.products))
        aliases = {
            pin.name: named[index]
            for pin, index in zip(model.pinned, array.pinned, strict=True)
            if names[index] != pin.name
        }
        return Plan(named, array.lower_bound, aliases)

    def _follow_lock(self, locked: Locked, goals: Sequence[Goal], whole_suite: bool) -> Plan:
        """The lock's products, evolved in memory if it is out of date."""
        # Short of a look at everything, a folder's binding can stand in for those of its tests.
        exact = whole_suite and (self.may_reorder or self.model.build is None)

        def make() -> Plan:
            found = locked.review(self.t, goals, exact)
            if not isinstance(found, str):
                return Plan(found, locked.lock.lower_bound, locked.aliases(found))
            problem = f"{ids.LOCK} is out of date: {found}."
            if self.settings.locked:
                raise CitError(f"{problem} Update it with --cit-lock", Place("--cit-locked"))
            wanted = [*goals, *(locked.goals if locked.lock.t == self.t else ())]
            evolved = locked.evolve(self.t, wanted, self.settings.effort, self.progress)
            note = (
                f"{problem} This run evolved it in memory: {evolved.changes.describe()}. "
                "To keep that, add --cit-lock."
            )
            return Plan(evolved.products, evolved.lower_bound, evolved.aliases, notes=[note])

        facts = [goals, locked.stamp, exact, self.settings.locked]
        plan = self._remembered("plans", facts, make)
        plan.notes += locked.unused_seed(self.settings.seed)
        return plan

    def _write_lock(self, goals: Sequence[Goal], whole_suite: bool, blind: bool) -> Plan:
        from pytest_cit.running import locking

        locked, settings, notes = self._locked, self.settings, []
        if locked is None:
            seed = settings.seed
            evolved = locking.create(
                self.model, self.t, goals, seed, settings.effort, self.progress
            )
            notes.append(f"Wrote {ids.LOCK} with {plural(len(evolved.products), 'product')}.")
        else:
            seed, notes = locked.lock.seed, locked.unused_seed(settings.seed)
            if locked.lock.t != self.t and not whole_suite:
                problem = f"{ids.LOCK} has t={locked.lock.t}; to change that, run the whole suite"
                raise CitError(problem, Place("--cit-lock"))
            if locked.lock.t == self.t and (blind or not whole_suite):
                goals = [*goals, *locked.goals]
            found = locked.review(self.t, goals, exact=True)
            if not isinstance(found, str) and locking.stored(goals) == locked.lock.goals:
                notes.append(f"{ids.LOCK} is up to date.")
                return Plan(found, locked.lock.lower_bound, locked.aliases(found), notes=notes)
            evolved = locked.evolve(self.t, goals, settings.effort, self.progress)
            notes.append(f"Updated {ids.LOCK}: {evolved.changes.describe()}.")
        locking.write(self.config.rootpath / ids.LOCK, self.t, seed, goals, evolved)
        self._locked = ids.locked(self.config, self.model, again=True)
        return Plan(evolved.products, evolved.lower_bound, evolved.aliases, notes=notes)

    def _trim(self, whole: Plan, goals: Sequence[Goal]) -> Plan:
        """The part of a complete plan, or the products in its place, that the budget allows."""
        from pytest_cit.sampling.budgeting import trim

        model, settings = self.model, self.settings
        by_id = {product.id: product for product in whole.products}
        required = {by_id[pin.name]: pin.condition for pin in model.pinned if pin.name in by_id}
        required |= dict.fromkeys(whole.aliases.values(), FALSE)
        if not model.usage and len(required) < (settings.max_products or len(by_id)):
            required[by_id[DEFAULT]] = FALSE
        found = trim(
            model,
            self.t,
            whole.products,
            most=settings.max_products,
            target=settings.target,
            required=required,
            bindings=[goal.condition for goal in goals if goal.condition != TRUE],
            seed=settings.seed,
            # The products of a lock stay what they are.
            effort=0 if self._locked else settings.effort,
        )
        products, notes = _distinct(found), list(whole.notes)
        if len(products) < len(by_id):
            notes.append(
                f"The budget allows {len(products):,} of the {plural(len(by_id), 'product')} "
                f"that would meet every goal. {self._gaps(products)}"
            )
        chosen = {product.id for product in products}
        aliases = {name: its for name, its in whole.aliases.items() if its.id in chosen}
        if left := [pin.name for pin in model.pinned if pin.name not in {*chosen, *aliases}]:
            notes.append(f"The budget leaves out the pinned {', '.join(left)}.")
        partial = len(products) < len(by_id) or settings.max_products is not None
        return Plan(products, whole.lower_bound, aliases, partial, notes)

    def _missing(self, products: Sequence[Product], most: int) -> tuple[int, list[str]]:
        """How many interactions these products leave out, and the first so many."""
        coverage = measure(self.model, Goal(self.t), products)
        texts = [str(all_of(map(self.model.condition, each))) for each in coverage.missing(most)]
        return coverage.valid - coverage.covered, texts

    def _gaps(self, products: Sequence[Product]) -> str:
        count, examples = self._missing(products, 3)
        if not count:
            return "They cover every interaction of the model."
        text = f"Not covered: {plural(count, 'interaction')}"
        text += f"{', such as' if count > len(examples) else ':'} {'; '.join(examples)}."
        if self.model.usage:
            share = weight_coverage(self.model, self.t, products)
            text += f" Covered by weight: {int(1000 * share) / 10:g}%."
        return text

    def _ordered(self, products: Sequence[Product]) -> list[Product]:
        by_id = {product.id: product for product in products}
        lead = [] if self.may_reorder else [DEFAULT]
        failed = [id for id in self._failed if id in by_id]
        first = failed or ([] if self.model.usage or DEFAULT not in by_id else [DEFAULT])

        def make() -> list[str]:
            ordered = order(self.model, self.t, products, [by_id[id] for id in first])
            return [product.id for product in ordered]

        facts = [_dump(Plan(list(products))), first]
        return [by_id[id] for id in dict.fromkeys([*lead, *self._memo("orders", facts, make)])]

    def annotate(self, report: Report, covering: Sequence[Product]) -> None:
        """Add to the report of a run in which these products were really tested."""
        if self.model.usage:
            report.weight_coverage = weight_coverage(self.model, self.t, covering)
        if self._budgeted and not self.settings.shard:
            count, lines = self._missing(covering, _MOST_MISSING)
            lines += [f"... and {count - len(lines):,} more"] if count > len(lines) else []
            report.sections += [Section("Interactions not covered", lines)] if lines else []

    def top_up(
        self, goals: Sequence[Goal], products: Sequence[Product], within: Condition = TRUE
    ) -> list[Product]:
        """The further products, all meeting ``within``, that the goals need beside these."""
        array = self._cover(goals, products, within=within)
        return _distinct([*products, *array.products[len(products) :]])[len(products) :]

    def _cover(
        self,
        goals: Sequence[Goal],
        keep: Sequence[Product],
        pinned: Sequence[Condition] = (),
        within: Condition = TRUE,
    ) -> sampling.Array:
        settings = self.settings
        array = cover(
            self.model,
            goals,
            keep=keep,
            pinned=pinned,
            within=within,
            seed=settings.seed,
            effort=settings.effort,
            progress=self.progress,
        )
        if array.interrupted:
            raise KeyboardInterrupt
        return array

    def _remembered(self, kind: str, facts: list[Any], make: Callable[[], Plan]) -> Plan:
        states, lower_bound, aliases, partial, notes = self._memo(
            kind, facts, lambda: _dump(make())
        )
        by_id = {id: Product(self.model, bytes.fromhex(state), id) for id, state in states}
        named = {name: by_id[id] for name, id in aliases}
        return Plan(list(by_id.values()), lower_bound, named, partial, notes)

    def _memo(self, kind: str, facts: list[Any], make: Callable[[], list[Any]]) -> list[Any]:
        """What ``make`` gives, from pytest's cache if it was made for the same facts."""
        key = _checksum([self._basis, facts])
        entry = ids.cached(self.config, f"cit/{kind}").get(key)
        if not isinstance(entry, dict) or entry.get("check") != _checksum(entry.get("value")):
            value = make()
            entry = {"value": value, "check": _checksum(value)}
            ids.store(self.config, f"cit/{kind}", {key: entry}, _CACHED_PLANS)
        return list(entry["value"])

    @cached_property
    def _basis(self) -> str:
        """A key for all that every plan depends on, the planner's own code included."""
        model, settings, here = self.model, self.settings, Path(__file__)
        sources = [*sorted(Path(sampling.__file__).parent.glob("*.py")), here]
        return _checksum(
            [
                [source.read_bytes() for source in (*sources, here.with_name("locking.py"))],
                [
                    (feature.name, feature.labels, feature.abstract)
                    for feature in model.features.values()
                ],
                model.cnf().clauses,
                model.space.default.state,
                [(pin.name, pin.condition) for pin in model.pinned],
                [(segment.values, segment.weight) for segment in model.usage],
                model_goals(model, self.t),
                (settings.seed, settings.effort, self._locked is None),
            ]
        )


def _dump(plan: Plan) -> list[Any]:
    states = [[product.id, product.state.hex()] for product in plan.products]
    aliases = [[name, product.id] for name, product in plan.aliases.items()]
    return [states, plan.lower_bound, aliases, plan.partial, plan.notes]


def _deselects(config: pytest.Config) -> bool:
    """Does this run leave out tests by name or marker, beyond those that every run does?"""
    option = config.option
    return _is_extra(config, option.keyword, option.markexpr, *(option.deselect or ()))


def _may_miss_files(config: pytest.Config) -> bool:
    """Could a plain ``pytest`` collect more? There may be tests beside ``tests/``."""
    given = [(config.invocation_params.dir / arg).resolve() for arg in config.args]
    is_all = config.getini("testpaths") or any(map(config.rootpath.resolve().is_relative_to, given))
    return not is_all or _is_extra(config, *(config.option.override_ini or ()))


def _is_extra(config: pytest.Config, *texts: str) -> bool:
    always = "\n".join(config.getini("addopts"))
    return any(text not in always for text in texts)


def _checksum(data: object) -> str:
    return hashlib.sha256(ascii(data).encode()).hexdigest()[:32]


def _distinct(products: Iterable[Product]) -> list[Product]:
    """The products under distinct ids: two short hashes can be the same."""
    named: dict[str, Product] = {}
    for product in products:
        while product.id in named:
            product = product.named(product.id + "x")
        named[product.id] = product
    return list(named.values())
