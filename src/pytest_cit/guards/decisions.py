"""What a scan finds: the decisions that features have a say in, and what it could not follow."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from pytest_cit.errors import Place
from pytest_cit.guards.formulas import ALWAYS, NEVER, Formula, both, either
from pytest_cit.guards.values import Basis, Truth, merged


class Note(NamedTuple):
    place: Place
    text: str

    def __str__(self) -> str:
        return f"{self.place}: {self.text}"


class Operand(NamedTuple):
    """A part of a test that has no ``and``, ``or`` or ``not`` in it."""

    truth: Truth
    text: str
    #: Where evaluation from left to right gets to it.
    evaluated: Formula = ALWAYS
    #: Where it alone decides the test.
    decisive: Formula = ALWAYS
    #: The same two, where the plan aims for them.
    aim_evaluated: Formula = ALWAYS
    aim_decisive: Formula = ALWAYS


class Test(NamedTuple):
    truth: Truth
    #: Only those that features have a say in.
    operands: tuple[Operand, ...] = ()
    #: What it would be without its unknown operands.
    known: Truth | None = None

    def negated(self) -> Test:
        return Test(self.truth.negated(), self.operands, self.known and self.known.negated())

    def aim(self, outcome: bool) -> Formula:
        """Where features do all that they can for an outcome."""
        certain = self.truth.must_be(outcome)
        return (self.known or self.truth).may_be(outcome) if certain is NEVER else certain


def chain(tests: list[Test], going_on: bool) -> Test:
    """The tests joined by ``and`` (which goes on while they are True) or by ``or``."""
    passes = [test.truth.may_be(going_on) for test in tests]
    stops = either(*(test.truth.may_be(not going_on) for test in tests))
    truth = Truth(both(*passes), stops, merged(test.truth.basis for test in tests))
    aims = [test.aim(going_on) for test in tests]
    known = Truth(both(*aims), either(*(t.aim(not going_on) for t in tests if t.operands)))
    operands = tuple(
        operand._replace(
            evaluated=both(*passes[:index], operand.evaluated),
            decisive=both(*passes[:index], operand.decisive, *passes[index + 1 :]),
            aim_evaluated=both(*aims[:index], operand.aim_evaluated),
            aim_decisive=both(*aims[:index], operand.aim_decisive, *aims[index + 1 :]),
        )
        for index, test in enumerate(tests)
        for operand in test.operands
    )
    joined = Test(truth, operands, known if operands else None)
    return joined if going_on else joined.negated()


@dataclass(eq=False)
class Decision:
    path: str
    #: The lines of the test.
    lines: range
    #: Those of the statement that it is in, less any block.
    statement: range
    #: ``if``, ``while``, ``case``, ``try``, or ``expression``.
    kind: str
    text: str
    #: Where it may be evaluated.
    guard: Formula
    #: Where features do all that they can to have it evaluated.
    approach: Formula
    test: Test
    #: Of the guard and the test.
    basis: Basis
    #: For each outcome that has statements of its own, their lines.
    blocks: dict[bool, range]
    #: The decision that it is nested in, if any.
    parent: Decision | None = None
    children: list[Decision] = field(default_factory=list)

    @property
    def place(self) -> Place:
        return Place(self.path, self.lines.start)

    def family(self) -> Iterator[Decision]:
        """Itself and all that is nested in it."""
        pending = [self]
        while pending:
            yield (decision := pending.pop())
            pending += reversed(decision.children)

    @cached_property
    def tangling(self) -> int:
        """One more than the tests of features in the outermost decision and all within it."""
        if self.parent:
            return self.parent.tangling
        return 1 + sum(len(decision.test.operands) for decision in self.family())
