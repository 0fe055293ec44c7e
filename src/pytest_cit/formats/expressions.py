"""The tokenizer and the expression parser that the text formats of other tools share."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import ClassVar, NamedTuple, TypeVar

from pytest_cit.errors import CitError, Place
from pytest_cit.formats.arithmetic import Operand, Term, calculate, compare, constant
from pytest_cit.model import And, Condition, Constraint, Iff, Implies, Not, Or
from pytest_cit.model.conditions import operands
from pytest_cit.model.parsing import MAX_DEPTH

T = TypeVar("T")

#: How tightly each operator binds. All of these formats agree.
_LEVELS = {
    "iff": 1,
    "implies": 2,
    "or": 3,
    "and": 4,
    "not": 5,
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), 6),
    **dict.fromkeys("+-", 7),
    **dict.fromkeys(("*", "/", "div", "mod"), 8),
}


class Token(NamedTuple):
    #: The name of the pattern's group that matched, or "end".
    kind: str
    text: str
    line: int
    start: int
    end: int


def scan(pattern: re.Pattern[str], text: str, line: int = 1) -> Iterator[Token]:
    """A token for each named group that matches; other matches, such as comments, are skipped."""
    counted = 0
    for match in pattern.finditer(text):
        if match.lastgroup:
            start, end = match.span()
            line += text.count("\n", counted, start)
            counted = start
            yield Token(match.lastgroup, match[0], line, start, end)
    yield Token("end", "", line, len(text), len(text))


def check_nesting(depth: int, place: Place) -> None:
    if depth > MAX_DEPTH:
        raise CitError(f"this is nested deeper than the limit of {MAX_DEPTH} levels", place)


def _depth(condition: Condition) -> int:
    depth, level = -1, [condition]
    while level:
        depth, level = depth + 1, [part for whole in level for part in operands(whole)]
    return depth


class Cursor:
    """Steps through the tokens of a text."""

    ignores_case = False

    def __init__(self, text: str, tokens: Iterator[Token], source: str) -> None:
        self.text = text
        self.source = source
        self._tokens = tokens
        self.token = self.previous = next(tokens)

    @property
    def place(self) -> Place:
        return Place(self.source, self.token.line)

    @property
    def spelling(self) -> str:
        return self.token.text.lower() if self.ignores_case else self.token.text

    def error(self, message: str) -> CitError:
        """An error in what was just read."""
        return CitError(message, Place(self.source, self.previous.line))

    def unexpected(self, wanted: str, hint: str = "") -> CitError:
        if self.token.kind == "end" or (wanted == "';'" and self.token.line > self.previous.line):
            return self.error(f"expected {wanted} at the end of the line{hint}")
        if self.token.kind == "sign" and self.token.text.startswith(('"', "'", "/*")):
            return CitError(f"this {self.token.text[:2]} is never closed", self.place)
        return CitError(f"expected {wanted}, found {self.token.text[:60]!r}{hint}", self.place)

    def advance(self) -> Token:
        self.previous = self.token
        self.token = next(self._tokens, self.token)
        return self.previous

    def take(self, text: str) -> bool:
        return self.spelling == text and bool(self.advance())

    def expect(self, text: str) -> None:
        if not self.take(text):
            raise self.unexpected(repr(text))

    def read(self, kind: str, wanted: str, hint: str = "") -> str:
        if self.token.kind != kind:
            raise self.unexpected(wanted, hint)
        return self.advance().text

    def separated(self, separator: str, item: Callable[[], T]) -> list[T]:
        items = [item()]
        while self.take(separator):
            items.append(item())
        return items

    def enclosed(self, opening: str, closing: str, item: Callable[[], object]) -> None:
        """Read a list in brackets, which may be empty."""
        self.expect(opening)
        if not self.take(closing):
            self.separated(",", item)
            self.expect(closing)


class Parser(Cursor, ABC):
    """Precedence climbing over a format's own operators."""

    #: From a format's spelling of each operator to its name in ``_LEVELS``.
    operators: ClassVar[Mapping[str, str]]
    #: Whether ``A implies B implies C`` is ``A implies (B implies C)``.
    groups_right = True

    @abstractmethod
    def atom(self, depth: int) -> Operand:
        """Whatever stands between operators, other than parentheses."""

    def quoted(self, first: Token, condition: Condition) -> Constraint:
        """The condition with the user's words, from ``first`` up to here."""
        text = " ".join(self.text[first.start : self.previous.end].split())
        place = Place(self.source, first.line)
        if len(text) > 4 * MAX_DEPTH:  # chains that group to the left nest with no recursion
            check_nesting(_depth(condition), place)
        return Constraint(condition, text, place)

    def constraint(self) -> Constraint:
        return self.quoted(self.token, self.condition())

    def condition(self, depth: int = 0) -> Condition:
        return self.truth(self.expression(0, depth))

    def truth(self, operand: Operand) -> Condition:
        if isinstance(operand, Term):
            raise self.error("a value stands where a condition should; compare it with another")
        return operand

    def expression(self, floor: int, depth: int) -> Operand:
        """As much as holds together by operators that bind tighter than ``floor``."""
        if depth > MAX_DEPTH:
            check_nesting(depth, self.place)
        left = self._operand(depth)
        while (name := self.operators.get(self.spelling, "not")) != "not":
            level = _LEVELS[name]
            if level <= floor:
                break
            self.advance()
            if name in ("and", "or"):
                parts = [left, self.expression(level, depth)]
                while self.operators.get(self.spelling) == name:
                    self.advance()
                    parts.append(self.expression(level, depth))
                left = self._joined(And if name == "and" else Or, parts)
            elif name in ("implies", "iff"):
                depth += 1
                right = self.expression(level - self.groups_right, depth)
                left = (Implies if name == "implies" else Iff)(self.truth(left), self.truth(right))
            else:
                apply = compare if level == _LEVELS["=="] else calculate
                left = apply(name, left, self.expression(level, depth), self.error)
        return left

    def _joined(self, kind: type[And | Or], joined: list[Operand]) -> Condition:
        parts: list[Condition] = []
        for part in map(self.truth, joined):
            parts += part.parts if isinstance(part, kind) else (part,)
        return kind(tuple(parts))

    def _operand(self, depth: int) -> Operand:
        name = self.operators.get(self.spelling)
        if name == "not":
            self.advance()
            return Not(self.truth(self.expression(_LEVELS["not"], depth + 1)))
        if name == "-":
            self.advance()
            return calculate("-", constant(0), self.expression(_LEVELS["*"], depth + 1), self.error)
        if self.take("("):
            operand = self.expression(0, depth + 1)
            self.expect(")")
            return operand
        return self.atom(depth)
