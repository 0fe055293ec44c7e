"""What an expression may be worth, product by product.

The invariant of the whole scan: if an expression can have some value in a product, one of its
cases stands for that value and holds in that product. So cases may overlap, and it is always
right to widen a formula or to make a value vague. Where evaluation raises, there is no case.
"""

from __future__ import annotations

import enum
import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from pytest_cit.guards.formulas import (
    ALWAYS,
    NEVER,
    Formula,
    both,
    either,
    opposite,
    shortened,
    size,
)

MAX_CASES = 2048
MAX_ATOMS = 200
MAX_LENGTH = 1000


class Trust(enum.IntEnum):
    EXACT = 0
    #: A pattern of the model says so, but not in which type the source holds the value.
    DECLARED = 1
    #: Likely, and good for a goal, but no proof: other code may change it.
    DOUBTED = 2


class Basis(NamedTuple):
    """The features that something was derived from, and how far it can be trusted."""

    features: frozenset[str] = frozenset()
    trust: Trust = Trust.EXACT


PLAIN = Basis()
DOUBTED = Basis(trust=Trust.DOUBTED)


def merged(bases: Iterable[Basis]) -> Basis:
    result = PLAIN
    for basis in bases:
        if result is PLAIN:
            result = basis
        elif basis is not PLAIN:
            result = Basis(result.features | basis.features, max(result.trust, basis.trust))
    return result


class Vague(enum.Enum):
    ANYTHING = enum.auto()
    TRUTHY = enum.auto()
    FALSY = enum.auto()


class Thing:
    """A module, class or function: true, and equal to no constant."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Outside:
    """Something from outside the source, by its dotted name."""

    name: str
    #: It is known to be a module, class or function.
    solid: bool = False


@dataclass(frozen=True, slots=True)
class Table:
    """A dictionary that was written with these keys. It may have others by now."""

    keys: tuple[str, ...]


class Value(NamedTuple):
    cases: tuple[tuple[Any, Formula], ...]
    basis: Basis = PLAIN

    @property
    def only(self) -> Any:
        """What it is in every product."""
        return self.cases[0][0] if len(self.cases) == 1 else Vague.ANYTHING

    def on(self, *bases: Basis) -> Value:
        return Value(self.cases, merged((self.basis, *bases)))


def constant(item: object) -> Value:
    return Value(((item, ALWAYS),))


UNKNOWN = constant(Vague.ANYTHING)

_DATA = frozenset({str, int, float, bool, type(None), tuple, frozenset})


def is_data(item: object) -> bool:
    return type(item) in _DATA


def is_solid(item: object) -> bool:
    return isinstance(item, Thing) or (isinstance(item, Outside) and item.solid)


def gather(cases: Iterable[tuple[Any, Formula]], basis: Basis) -> Value:
    """A value with one case for each distinct item."""
    formulas: dict[tuple[object, Any], list[Formula]] = {}
    for item, formula in cases:
        if formula is not NEVER:
            # True == 1, also inside a tuple.
            kind = repr(item) if type(item) is tuple else type(item)
            formulas.setdefault((kind, item), []).append(formula)
    if not basis.features and len(formulas) != 1:
        return UNKNOWN
    joined = tuple((item, shortened(either(*parts))) for (_, item), parts in formulas.items())
    if not 0 < len(joined) <= MAX_CASES or any(size(formula) > MAX_ATOMS for _, formula in joined):
        return UNKNOWN.on(basis)
    return Value(joined, basis)


def apply(function: Callable[..., Any], *values: Value) -> Value:
    """The function's result for each choice of cases. It may give a ``Value`` itself."""
    bases = [value.basis for value in values]
    if math.prod(len(value.cases) for value in values) > MAX_CASES:
        return UNKNOWN.on(*bases)
    cases = []
    for choice in itertools.product(*(value.cases for value in values)):
        where = both(*(formula for _, formula in choice))
        try:
            result = function(*(item for item, _ in choice))
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            continue  # so does the source, there
        if isinstance(result, Value):
            bases.append(result.basis)
            cases += [(item, both(where, formula)) for item, formula in result.cases]
        else:
            cases.append((result, where))
    return gather(cases, merged(bases))


def compute(function: Callable[..., Any], *values: Value) -> Value:
    """Like ``apply``, for a function of Python's that only takes plain data."""
    if not any(is_data(item) for value in values for item, _ in value.cases) and values:
        return lost(values)

    def on_data(*items: Any) -> Any:
        if not all(map(is_data, items)):
            return Vague.ANYTHING
        result = function(*items)
        result = tuple(result) if isinstance(result, list) else result
        return result if is_data(result) and len(repr(result)) <= MAX_LENGTH else Vague.ANYTHING

    return apply(on_data, *values)


def lost(values: Iterable[Value]) -> Value:
    """An unknown result, which remembers the features whose values went into it."""
    bases = [
        value.basis
        for value in values
        if value.basis.features
        and (value.only is Vague.ANYTHING if len(value.cases) == 1 else all_data(value))
    ]
    return UNKNOWN.on(*bases) if bases else UNKNOWN


def all_data(value: Value) -> bool:
    return all(is_data(item) for item, _ in value.cases)


def truthiness(item: object) -> bool | None:
    if is_data(item):
        return bool(item)
    if item is Vague.TRUTHY or is_solid(item):
        return True
    return False if item is Vague.FALSY else None


class Truth(NamedTuple):
    """Where a test may be true, and where it may be false."""

    true: Formula
    false: Formula
    basis: Basis = PLAIN

    def may_be(self, outcome: bool) -> Formula:
        return self.true if outcome else self.false

    def must_be(self, outcome: bool) -> Formula:
        return both(self.may_be(outcome), opposite(self.may_be(not outcome)))

    @property
    def tells(self) -> bool:
        """Do features have a say in it?"""
        return bool(self.basis.features) and self.true != self.false

    def negated(self) -> Truth:
        return Truth(self.false, self.true, self.basis)

    def as_value(self) -> Value:
        return gather([(True, self.true), (False, self.false)], self.basis)


EITHER_WAY = Truth(ALWAYS, ALWAYS)


def truth(value: Value) -> Truth:
    known = [(truthiness(item), formula) for item, formula in value.cases]
    true = either(*(formula for outcome, formula in known if outcome is not False))
    false = either(*(formula for outcome, formula in known if outcome is not True))
    return Truth(true, false, value.basis)


def narrowed(value: Value, outcome: bool) -> list[tuple[Any, Formula]]:
    """The cases in which ``or`` (for True) or ``and`` gives this operand as its result."""
    vague = Vague.TRUTHY if outcome else Vague.FALSY
    return [
        (vague if truthiness(item) is None else item, formula)
        for item, formula in value.cases
        if truthiness(item) in (None, outcome)
    ]
