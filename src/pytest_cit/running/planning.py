"""From the model and the bindings to the products of a run."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from pytest_cit import sampling
from pytest_cit.model import DEFAULT, TRUE, Condition, Model, Product
from pytest_cit.reports.results import Report
from pytest_cit.running import ids
from pytest_cit.running.settings import Settings
from pytest_cit.sampling import Goal, cover, model_goals

_KEY = "cit/plans"
_CACHED_PLANS = 8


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
        self.t = settings.t or 1
        self.progress = progress
        #: True if the plan may not begin with the default product, or must know every binding.
        self.may_reorder = False

    def goal(self, binding: Condition) -> Goal:
        """What the tests of a binding must see. By default it counts as one of the t features."""
        return Goal(self.t if self.settings.per_test else self.t - 1, condition=binding)

    def plan(self, goals: Sequence[Goal] = (), whole_suite: bool = True) -> Plan:
        """The default product, the pinned ones, and as few more as meet the goals."""
        model, goals = self.model, [*model_goals(self.model, self.t), *goals]
        key = self._digest(goals)
        entry = ids.cached(self.config, _KEY).get(key)
        if not entry or entry.get("check") != _checksum(entry.get("plan")):
            array = self._cover(
                goals, [model.space.default], [pin.condition for pin in model.pinned]
            )
            plan = [[p.state.hex() for p in array.products], list(array.pinned), array.lower_bound]
            entry = {"plan": plan, "check": _checksum(plan)}
            ids.store(self.config, _KEY, {key: entry}, _CACHED_PLANS)
        states, pinned, lower_bound = entry["plan"]
        products = [Product(model, bytes.fromhex(state)) for state in states]
        names, aliases = {0: DEFAULT}, {}
        for pin, index in zip(model.pinned, pinned, strict=True):
            if names.setdefault(index, pin.name) != pin.name:
                aliases[pin.name] = products[index]
        named = [p.named(names[i]) if i in names else p for i, p in enumerate(products)]
        return Plan(_distinct(named), lower_bound, aliases)

    def annotate(self, report: Report, covering: Sequence[Product]) -> None:
        """Add to the report of a run in which these products were really tested."""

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

    def _digest(self, goals: Sequence[Goal]) -> str:
        """A key for all that the array depends on, the sampler's own code included."""
        model, settings = self.model, self.settings
        sources = sorted(Path(sampling.__file__).parent.glob("*.py"))
        return _checksum(
            [
                [source.read_bytes() for source in sources],
                [
                    (feature.name, feature.labels, feature.abstract)
                    for feature in model.features.values()
                ],
                model.cnf().clauses,
                model.space.default.state,
                [pin.condition for pin in model.pinned],
                goals,
                (settings.seed, settings.effort),
            ]
        )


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
