"""A machine's variables, and the guards and updates over them.

A guard is a condition in the one language that features use: the variables form a small
model of their own. Nothing here is code, so it is known what each guard reads.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import islice
from typing import NamedTuple, TypeAlias

from pytest_cit.errors import CitError, Place, did_you_mean
from pytest_cit.model import TRUE, Condition, Feature, Model, On, Product, Value, label, names
from pytest_cit.model.conditions import atoms

MAX_VALUES = 1_000

#: For each variable, the position of its value among those that it can have.
Values: TypeAlias = tuple[int, ...]

_SUM = re.compile(r"\s*(?P<source>\w+)\s*(?:(?P<sign>[-+])\s*(?P<amount>\d{1,9})\s*)?")


class Guard(NamedTuple):
    condition: Condition = TRUE
    #: As the user wrote it.
    text: str = ""


class Update(NamedTuple):
    """Gives the variable ``value`` or, with a ``source``, that variable's value plus ``value``."""

    variable: int
    source: int | None
    value: Value
    text: str


class Overflow(Exception):
    """An update led to a value that its variable cannot have."""


class Variables:
    """Each variable starts at the first of its values."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.domains: list[tuple[Value, ...]] = []
        self._positions: list[dict[str, int]] = []
        self._model = Model({})

    def declare(self, name: str, values: Iterable[Value], place: Place | None) -> None:
        if not isinstance(name, str) or not name.isidentifier() or name in ("state", "effects"):
            rule = "an identifier other than 'state' and 'effects'"
            raise CitError(f"a variable's name is {rule}, not {name!r}", place)
        if not isinstance(values, list | tuple | range) or not values:
            example = "[False, True] or range(4)"
            raise CitError(f"list the values of {name}, the initial one first: {example}", place)
        domain = tuple(islice(values, MAX_VALUES + 1))
        if len(domain) > MAX_VALUES:
            raise CitError(f"{name} is over the limit of {MAX_VALUES:,} values", place)
        if not all(value is None or isinstance(value, str | int | float) for value in domain):
            raise CitError(f"the values of {name} must be text, numbers, booleans or None", place)
        positions = {label(value): position for position, value in enumerate(domain)}
        if len(positions) < len(domain):
            raise CitError(f"{name} has a value twice", place)
        self.names.append(name)
        self.domains.append(domain)
        self._positions.append(positions)
        is_switch = all(isinstance(value, bool) for value in domain)
        feature = Feature(name, values=() if is_switch else domain)
        self._model = Model({**self._model.features, name: feature})

    @property
    def initial(self) -> Values:
        return (0,) * len(self.names)

    def named(self, values: Values) -> dict[str, Value]:
        return {self.names[n]: self.domains[n][position] for n, position in enumerate(values)}

    def guard(self, text: str, place: Place | None) -> Guard:
        try:
            condition = self._model.parse(text, place)
        except CitError as error:
            message = error.message.replace("unknown feature", "unknown variable")
            if message != error.message and "did you mean" not in message:
                message += "; declare it under 'variables', or test a feature with 'when'"
            raise CitError(message, place) from None
        for atom in atoms(condition):
            # Alone, an option means "has a value", which a variable always has.
            if isinstance(atom, On) and self._model.features[atom.name].is_option:
                first = label(self.domains[self.names.index(atom.name)][0])
                fix = f"compare it, as in '{atom.name} != {first}'"
                raise CitError(f"{atom.name} is no boolean; {fix}", place)
        return Guard(condition, " ".join(text.split()))

    def reads(self, guard: Guard) -> list[int]:
        return [self.names.index(name) for name in names(guard.condition)]

    def test(self, guard: Guard) -> Callable[[Values], bool]:
        """The guard as a function, which works out each case once."""
        model, read = self._model, self.reads(guard)

        @cache
        def holds(*positions: int) -> bool:
            state = bytearray(model.size + 1)
            for variable, position in zip(read, positions, strict=True):
                name = self.names[variable]
                literal = model.literal(name, self.domains[variable][position])
                if literal > 0:
                    state[literal] = state[model.variables[name]] = 1
            return Product(model, bytes(state)).holds(guard.condition)

        return lambda values: holds(*[values[variable] for variable in read])

    def updates(self, given: Mapping[str, Value], place: Place | None) -> tuple[Update, ...]:
        if not isinstance(given, Mapping):
            raise CitError("an update is a mapping, such as {'tries': 'tries + 1'}", place)
        return tuple(self._update(name, value, place) for name, value in given.items())

    def _update(self, name: str, value: Value, place: Place | None) -> Update:
        if name not in self.names:
            raise CitError(f"unknown variable {name!r}{did_you_mean(str(name), self.names)}", place)
        variable, text = self.names.index(name), f"{name} = {label(value)}"
        if label(value) in self._positions[variable]:
            return Update(variable, None, value, text)
        found = _SUM.fullmatch(value) if isinstance(value, str) else None
        if found is None or found["source"] not in self.names:
            known = ", ".join(islice(self._positions[variable], 12))
            fix = f"give one of {known}, or a variable, or a sum such as '{name} + 1'"
            raise CitError(f"{name} has no value {value!r}; {fix}", place)
        amount = int(found["sign"] + found["amount"]) if found["sign"] else 0
        return Update(variable, self.names.index(found["source"]), amount, text)

    def apply(self, updates: Iterable[Update], values: Values) -> Values:
        """The values after these updates, which all read the values before."""
        after = list(values)
        for variable, source, value, text in updates:
            if source is not None:
                amount, value = value, self.domains[source][values[source]]
                if amount:
                    if type(value) not in (int, float):
                        raise Overflow(f"'{text}' adds to {label(value)}, which is no number")
                    value += amount  # type: ignore[operator]
            position = self._positions[variable].get(label(value))
            if position is None:
                raise Overflow(f"'{text}' gives {label(value)}, which is not among its values")
            after[variable] = position
        return tuple(after)
