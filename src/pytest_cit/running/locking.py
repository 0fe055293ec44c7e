"""What ``cit.lock`` means for today's model and tests: its products, or why it is out of date.

Nothing in a lock is taken on trust. Its products are used as they stand only once they are
shown to be valid and to meet every goal.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from pytest_cit.errors import CitError
from pytest_cit.formats import lock_file
from pytest_cit.formats.lock_file import Lock, StoredGoal, Values
from pytest_cit.model import DEFAULT, Model, Product, label
from pytest_cit.model.space import ID_LENGTH
from pytest_cit.sampling import Goal, cover, model_goals
from pytest_cit.sampling.evolving import Evolved, evolve

#: A product keeps its id when it is edited, so that id must not be one that a hash can be.
LOCKED_ID_LENGTH = ID_LENGTH - 1
#: A new lock is made once and run for long, so it is worth this many times the search.
HARDER = 8


def fingerprint(model: Model) -> str:
    """A digest of all that decides which arrays are right. The order of its entries is no part."""
    default = model.space.default
    facts = [
        *((name, sorted(its.labels), its.abstract) for name, its in model.features.items()),
        *((name, label(default[name])) for name in model.features),
        *(str(rule.condition) for rule in model.rules()),
        *((pin.name, str(pin.condition)) for pin in model.pinned),
        *((entry.t, sorted(entry.features), str(entry.condition)) for entry in model.strength),
    ]
    return hashlib.sha256("\n".join(sorted(set(map(ascii, facts)))).encode()).hexdigest()[:16]


def values(product: Product) -> Values:
    model = product.model
    return {
        name: (label(product[name]) if product.has(variable) else None)
        if model.features[name].is_option
        else product.has(variable)
        for name, variable in model.variables.items()
    }


def stored(goals: Iterable[Goal]) -> list[StoredGoal]:
    """The goals as a lock lists them: each once, in an order of their own."""
    entries = {StoredGoal(goal.t, str(goal.condition), goal.features) for goal in goals}
    return sorted(entries, key=lambda goal: (goal.condition, goal.t, goal.features or ()))


def create(
    model: Model,
    t: int,
    goals: Sequence[Goal],
    seed: int,
    effort: float,
    progress: Callable[[str], None] | None,
) -> Evolved:
    """The products of a first lock."""
    return _evolve(model, t, goals, {DEFAULT: {}}, seed, HARDER * effort, progress)


def _evolve(
    model: Model,
    t: int,
    goals: Sequence[Goal],
    products: dict[str, Values],
    seed: int,
    effort: float,
    progress: Callable[[str], None] | None,
) -> Evolved:
    # In the lock's order, so that the same goals give the same products wherever they come from.
    by_entry = {stored([goal])[0]: goal for goal in goals}
    evolved = evolve(
        model,
        [*model_goals(model, t), *map(by_entry.__getitem__, stored(goals))],
        products,
        id_length=LOCKED_ID_LENGTH,
        seed=seed,
        effort=effort,
        progress=progress,
    )
    if evolved.interrupted:
        raise KeyboardInterrupt
    return evolved


def write(path: Path, t: int, seed: int, goals: Sequence[Goal], evolved: Evolved) -> None:
    model = evolved.products[0].model
    lock = Lock(
        t=t,
        seed=seed,
        lower_bound=evolved.lower_bound,
        model=fingerprint(model),
        goals=stored(goals),
        abstract=sorted(model.features.keys() - model.concrete),
        aliases={name: product.id for name, product in sorted(evolved.aliases.items())},
        products={product.id: values(product) for product in evolved.products},
    )
    lock_file.write(path, lock)


class Locked:
    """A lock, read for a model."""

    def __init__(self, path: Path, model: Model) -> None:
        self.lock = lock_file.read(path)
        self.model = model
        self._fingerprint = fingerprint(model)
        self.same_model = self.lock.model == self._fingerprint

    @cached_property
    def stamp(self) -> str:
        """It changes with the lock and with the model."""
        return hashlib.sha256(ascii((self.lock, self._fingerprint)).encode()).hexdigest()[:16]

    @cached_property
    def goals(self) -> list[Goal]:
        """The lock's goals, less those that name what the model no longer has."""
        goals = []
        for t, condition, features in self.lock.goals:
            try:
                goal = Goal(t, features, self.model.parse(condition))
                goal.names(self.model)
            except CitError:
                continue
            goals.append(goal)
        return goals

    def _product(self, id: str) -> Product | None:
        """The product as it stands in the lock, if its values fit the model. It may be invalid."""
        model, given = self.model, self.lock.products[id]
        literals = []
        for name, value in given.items():
            if value not in (None, False):
                choice = model.choices.get(name, {}).get(label(value))
                literals += [model.variables[name], choice] if choice else []
        product = model.space.product(literals).named(id)
        return product if values(product) == given else None

    def review(self, t: int, goals: Sequence[Goal], exact: bool) -> list[Product] | str:
        """The lock's products if it is up to date, and else why it is not.

        Goals that have gone do no harm. A new one must be met and, if ``exact``, be listed too.
        """
        if not self.same_model:
            return "the model has changed"
        if t != self.lock.t:
            return f"it has t={self.lock.t}, and this run t={t}"
        listed = {
            (goal.condition, goal.features): goal.t
            for goal in sorted(self.lock.goals, key=lambda goal: goal.t)
        }
        new = [text for t, text, names in stored(goals) if t > listed.get((text, names), -1)]
        if not (new and exact) and (products := self._products([*self.goals, *goals])):
            return products
        if new:
            more = f" and {len(new) - 1:,} more" if len(new) > 1 else ""
            return f"the tests' bindings have changed (new: '{new[0]}'{more})"
        return "its products are not all valid, or do not meet its goals"

    def _products(self, goals: Sequence[Goal]) -> list[Product]:
        """The lock's products if they are all that the model and these goals demand, else none."""
        model, lock = self.model, self.lock
        found = {id: product for id in lock.products if (product := self._product(id)) is not None}
        products = list(dict.fromkeys(found.values()))
        if len(products) < len(lock.products) or found[DEFAULT] != model.space.default:
            return []
        for pin in model.pinned:
            product = found.get(lock.aliases.get(pin.name, pin.name))
            if product is None or not product.holds(pin.condition):
                return []
        try:
            array = cover(model, [*model_goals(model, lock.t), *goals], keep=products, effort=0)
        except CitError:  # a product is not valid
            return []
        return products if len(array.products) == len(products) else []

    def aliases(self, products: Iterable[Product]) -> dict[str, Product]:
        by_id = {product.id: product for product in products}
        return {name: by_id[id] for name, id in self.lock.aliases.items()}

    def unused_seed(self, seed: int) -> list[str]:
        """A note, if the user asked for another array than the lock's."""
        note = "The lock decides the products, so --cit-seed does not. Delete it for another array."
        return [] if seed in (0, self.lock.seed) else [note]

    def evolve(
        self,
        t: int,
        goals: Sequence[Goal],
        effort: float = 1,
        progress: Callable[[str], None] | None = None,
    ) -> Evolved:
        lock = self.lock
        return _evolve(self.model, t, goals, dict(lock.products), lock.seed, effort, progress)

    @cached_property
    def carried(self) -> dict[str, Product]:
        """By id or pinned name, what a run whose tests have not changed would use."""
        if not isinstance(found := self.review(self.lock.t, (), exact=False), str):
            return {product.id: product for product in found} | self.aliases(found)
        evolved = self.evolve(self.lock.t, self.goals)
        return {product.id: product for product in evolved.products} | evolved.aliases

    def is_edited(self, product: Product) -> bool:
        """Does the lock have another product of that id? Runs may differ in a new feature."""
        own = values(product)
        return self.lock.products.get(product.id, own) != own

    def named(self, product: Product) -> Product:
        """The product under the id that the lock has for it, if the lock has one."""
        own = values(product)
        ids = (id for id, its in self.lock.products.items() if its == own and id != DEFAULT)
        return next(map(product.named, ids), product) if self.same_model else product
