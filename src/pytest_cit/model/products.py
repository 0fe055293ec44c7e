"""A product: one valid choice for every feature."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from pytest_cit.errors import did_you_mean
from pytest_cit.model.conditions import And, Condition, Count, Iff, Implies, Is, Not, On, Or, Value
from pytest_cit.model.features import Effects

if TYPE_CHECKING:
    from pytest_cit.model.model import Model

DEFAULT = "default"


class Product(Mapping[str, Value]):
    """A read-only mapping from each concrete feature to its value.

    ``state[v]`` is 1 where the model's variable v is true; ``state[0]`` is 0. Abstract
    features can be looked up as well, but are not listed.
    """

    def __init__(self, model: Model, state: bytes, id: str | None = None) -> None:
        self.model = model
        self.state = state
        if id is not None:
            self.id = id

    @cached_property
    def id(self) -> str:
        """The name that it was given, else ``default`` or a hash of how it differs from that."""
        return self.model.space.identify(self)

    @property
    def selector(self) -> str:
        """What ``--cit-product`` takes to give this product on any machine."""
        space = self.model.space
        if self == space.default:
            return DEFAULT
        text = str(space.describe(self))
        # An id wins over a feature of the same name.
        is_id = text == DEFAULT or any(pinned.name == text for pinned in self.model.pinned)
        return f"({text})" if is_id else text

    def named(self, id: str) -> Product:
        return Product(self.model, self.state, id)

    def __getitem__(self, name: str) -> Value:
        feature = self.model.features.get(name)
        if feature is None:
            hint = did_you_mean(str(name), self.model.features)
            raise KeyError(f"the model has no feature {name!r}{hint}")
        if not feature.is_option:
            return bool(self.state[self.model.variables[name]])
        literal = self.literal(name)
        return self.model.meaning(literal)[1] if literal > 0 else None

    def __contains__(self, name: object) -> bool:
        return name in self.model.features

    def __iter__(self) -> Iterator[str]:
        return iter(self.model.concrete)

    def __len__(self) -> int:
        return len(self.model.concrete)

    def __eq__(self, other: object) -> bool:
        return self.state == other.state if isinstance(other, Product) else super().__eq__(other)

    def __hash__(self) -> int:
        return hash(self.state)

    def __repr__(self) -> str:
        return f"<Product {self.id} {dict(self)}>"

    def has(self, literal: int) -> bool:
        return self.state[abs(literal)] == (literal > 0)

    def literal(self, name: str) -> int:
        """The literal of the feature's value or, for an option with none, of its absence."""
        for literal in self.model.choices[name].values():
            if self.state[abs(literal)] == (literal > 0):
                return literal
        return -self.model.variables[name]

    def holds(self, condition: Condition) -> bool:
        match condition:
            case On(name):
                return bool(self.state[self.model.variables[name]])
            case Is(name, labels, negated):
                choices = self.model.choices[name]
                listed = any(self.state[choices[text]] for text in labels)
                return listed != negated and bool(self.state[self.model.variables[name]])
            case Not(part):
                return not self.holds(part)
            case And(parts):
                return all(map(self.holds, parts))
            case Or(parts):
                return any(map(self.holds, parts))
            case Implies(left, right):
                return not self.holds(left) or self.holds(right)
            case Iff(left, right):
                return self.holds(left) == self.holds(right)
            case Count(least, most, parts):
                return least <= sum(map(self.holds, parts)) <= most

    def effects(self) -> Iterator[tuple[str, Effects]]:
        """Each feature whose value does something to the process, with what it does."""
        for name, feature in self.model.features.items():
            for text, effects in feature.effects.items():
                if self.has(self.model.choices[name][text]):
                    yield name, effects
