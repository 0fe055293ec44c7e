"""Conditions: expressions over features. ``str()`` gives text that parses back."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

Value: TypeAlias = str | int | float | bool | None

KEYWORDS = frozenset({"not", "and", "or", "implies", "iff", "in"})
WORD = re.compile(r"""[^\s()\[\],"'<>=!&|]+""")


def label(value: Value) -> str:
    """The text of a value. Values are told apart by it, since ``True == 1`` in Python."""
    if value is None:
        return "null"
    return str(value).lower() if isinstance(value, bool) else str(value)


def quote(name: str) -> str:
    """A name or label as it is written in a condition."""
    if WORD.fullmatch(name) and name not in KEYWORDS:
        return name
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'


@dataclass(frozen=True, slots=True)
class On:
    """A switch is on, or an option has a value."""

    name: str

    def __str__(self) -> str:
        return quote(self.name)


@dataclass(frozen=True, slots=True)
class Is:
    """An option has one of these values or, if ``negated``, has some other value."""

    name: str
    labels: tuple[str, ...]
    negated: bool = False

    def __str__(self) -> str:
        name, labels = quote(self.name), [quote(text) for text in self.labels]
        if len(labels) == 1:
            return f"{name} {'!=' if self.negated else '=='} {labels[0]}"
        return f"{name} {'not in' if self.negated else 'in'} [{', '.join(labels)}]"


@dataclass(frozen=True, slots=True)
class Not:
    part: Condition

    def __str__(self) -> str:
        return f"not {self.part}" if isinstance(self.part, On) else f"not ({self.part})"


@dataclass(frozen=True, slots=True)
class And:
    parts: tuple[Condition, ...]

    def __str__(self) -> str:
        return " and ".join(_operand(part, self) for part in self.parts) or "true"


@dataclass(frozen=True, slots=True)
class Or:
    parts: tuple[Condition, ...]

    def __str__(self) -> str:
        return " or ".join(_operand(part, self) for part in self.parts) or "false"


@dataclass(frozen=True, slots=True)
class Implies:
    left: Condition
    right: Condition

    def __str__(self) -> str:
        return f"{_operand(self.left, self)} implies {_operand(self.right, self)}"


@dataclass(frozen=True, slots=True)
class Iff:
    left: Condition
    right: Condition

    def __str__(self) -> str:
        return f"{_operand(self.left, self)} iff {_operand(self.right, self)}"


@dataclass(frozen=True, slots=True)
class Count:
    """From ``least`` to ``most`` of the parts hold."""

    least: int
    most: int
    parts: tuple[Condition, ...]

    def __str__(self) -> str:
        parts = f"of [{', '.join(map(str, self.parts))}]"
        at_least, at_most = f"at least {self.least} {parts}", f"at most {self.most} {parts}"
        if self.least == self.most:
            return f"exactly {self.least} {parts}"
        if self.most >= len(self.parts):
            return at_least
        return f"({at_least} and {at_most})" if self.least else at_most


Condition: TypeAlias = On | Is | Not | And | Or | Implies | Iff | Count

TRUE: Condition = And(())
FALSE: Condition = Or(())

_LOOSENESS: dict[type, int] = {And: 1, Or: 2, Implies: 3, Iff: 4}


def _operand(part: Condition, whole: Condition) -> str:
    loose = _LOOSENESS.get(type(part), 0) >= _LOOSENESS[type(whole)]
    return f"({part})" if loose and part not in (TRUE, FALSE) else str(part)


def all_of(conditions: Iterable[Condition]) -> Condition:
    """The conjunction, flattened and without repeats."""
    return _join(And, conditions, FALSE)


def any_of(conditions: Iterable[Condition]) -> Condition:
    """The disjunction, flattened and without repeats."""
    return _join(Or, conditions, TRUE)


def _join(kind: type[And | Or], conditions: Iterable[Condition], decisive: Condition) -> Condition:
    parts = dict.fromkeys(
        part
        for condition in conditions
        for part in (condition.parts if isinstance(condition, kind) else (condition,))
    )
    if decisive in parts:
        return decisive
    return next(iter(parts)) if len(parts) == 1 else kind(tuple(parts))


def negate(condition: Condition) -> Condition:
    if condition in (TRUE, FALSE):
        return FALSE if condition == TRUE else TRUE
    return condition.part if isinstance(condition, Not) else Not(condition)


def operands(condition: Condition) -> tuple[Condition, ...]:
    match condition:
        case On() | Is():
            return ()
        case Not(part):
            return (part,)
        case Implies(left, right) | Iff(left, right):
            return left, right
    return condition.parts


def atoms(condition: Condition) -> Iterator[On | Is]:
    """Every test of a feature in the condition, from left to right."""
    if isinstance(condition, On | Is):
        yield condition
    for part in operands(condition):
        yield from atoms(part)


def names(condition: Condition) -> tuple[str, ...]:
    """The features that the condition mentions, each once."""
    return tuple(dict.fromkeys(atom.name for atom in atoms(condition)))
