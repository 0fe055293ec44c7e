"""A scan, judged by the model: what is dead, what to ask of the sampler, what products miss."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pytest_cit.guards import criteria
from pytest_cit.guards.criteria import CRITERIA, Obligation
from pytest_cit.guards.decisions import Decision, Note
from pytest_cit.guards.formulas import Formula, both
from pytest_cit.guards.scanning import Scan
from pytest_cit.model import Condition, Product
from pytest_cit.sampling import Goal


@dataclass(frozen=True)
class Branch:
    decision: Decision
    outcome: bool
    #: A product that does not meet this never takes the branch.
    condition: Condition
    possible: bool

    @property
    def text(self) -> str:
        return criteria.describe(self.decision, self.outcome)


class Demand(NamedTuple):
    """One obligation or, from a strength of 2, one from each of several blocks."""

    obligations: tuple[Obligation, ...]
    #: For how many alike it stands.
    weight: int = 1

    @property
    def formula(self) -> Formula:
        return both(*(obligation.formula for obligation in self.obligations))


class Measure(NamedTuple):
    t: int
    valid: int
    covered: int
    missed: list[Demand]


class _Rows:
    """Products, and for each formula the set of those that meet it, as bits."""

    def __init__(self, findings: Findings, products: Sequence[Product]) -> None:
        self.condition = findings.condition
        self.products = list(products)
        self._meeting: dict[Formula, tuple[int, int]] = {}

    def meeting(self, formula: Formula) -> int:
        bits, seen = self._meeting.get(formula, (0, 0))
        if seen < len(self.products):
            condition = self.condition(formula)
            for index in range(seen, len(self.products)):
                bits |= self.products[index].holds(condition) << index
            self._meeting[formula] = bits, len(self.products)
        return bits

    def meet(self, *formulas: Formula) -> bool:
        return bool(functools.reduce(operator.and_, map(self.meeting, formulas)))


class Findings:
    def __init__(self, scan: Scan, criterion: str = "decision", t: int = 1) -> None:
        self.scan, self.criterion, self.t = scan, criterion, t
        self.model = scan.inputs.model
        self.condition = scan.inputs.condition
        # Most questions are answered by a product that was found for an earlier one.
        self._examples = _Rows(self, ())
        self._impossible: set[Formula] = set()
        self.branches = [
            self._branch(decision, outcome)
            for decision in scan.decisions
            for outcome in (True, False)
        ]
        #: Branches with code of their own that no product takes. Those inside are left out.
        self.dead: list[Branch] = []
        self.notes = list(scan.notes)
        for branch in self.branches:
            decision = branch.decision
            has_code = branch.outcome in decision.blocks or decision.kind == "expression"
            if branch.possible or not has_code or not self.possible(decision.guard):
                continue
            if scan.proves(decision):
                self.dead.append(branch)
            else:
                self._doubt(decision, f"where {branch.text}")
        for decision in scan.decisions:
            if not (self.possible(decision.guard) or decision.parent or scan.proves(decision)):
                self._doubt(decision, f"to `{decision.text}`")
        self.notes.sort(key=lambda note: (note.place.source, note.place.line or 0))
        #: The valid ones, by strength.
        self.demands = {k: list(self._demands(k)) for k in dict.fromkeys((1, t))}

    def _doubt(self, decision: Decision, where: str) -> None:
        text = f"no product seems to get {where}, but that is not proven"
        self.notes.append(Note(decision.place, text))

    def _branch(self, decision: Decision, outcome: bool) -> Branch:
        formula = both(decision.guard, decision.test.truth.may_be(outcome))
        return Branch(decision, outcome, self.condition(formula), self.possible(formula))

    def possible(self, *formulas: Formula) -> bool:
        if self._examples.meet(*formulas):
            return True
        if (whole := both(*formulas)) not in self._impossible:
            if example := self.model.space.example(*map(self.condition, formulas)):
                self._examples.products.append(example)
                return True
            self._impossible.add(whole)
        return False

    def _demands(self, t: int) -> Iterator[Demand]:
        # MC/DC is not defined for combinations.
        kinds = CRITERIA["condition" if t > 1 and self.criterion == "mcdc" else self.criterion]
        blocks = [
            [
                obligation
                for decision in outermost.family()
                for obligation in criteria.obligations(decision, kinds)
                if self.possible(obligation.formula)
            ]
            for outermost in self.scan.decisions
            if outermost.parent is None
        ]
        if t == 1:
            yield from (Demand((obligation,)) for block in blocks for obligation in block)
            return
        for obligations, weight in criteria.combinations(blocks, t):
            if self.possible(*(obligation.formula for obligation in obligations)):
                yield Demand(obligations, weight)

    def _aim(self, demand: Demand) -> Formula:
        aims = [obligation.aim for obligation in demand.obligations]
        approaches = [obligation.decision.approach for obligation in demand.obligations]
        for formulas in ([*approaches, *aims], aims):
            if self.possible(*formulas):
                return both(*formulas)
        return demand.formula

    def goals(self) -> list[Goal]:
        aims = dict.fromkeys(self._aim(each) for some in self.demands.values() for each in some)
        return [Goal(0, condition=self.condition(aim)) for aim in aims]

    def measure(self, products: Sequence[Product]) -> list[Measure]:
        """What the products cover, at strength 1 and at the strength that was asked for."""
        rows, measures = _Rows(self, products), []
        for t, demands in self.demands.items():
            missed = [d for d in demands if not rows.meet(*(o.formula for o in d.obligations))]
            valid = sum(demand.weight for demand in demands)
            measures.append(Measure(t, valid, valid - sum(d.weight for d in missed), missed))
        return measures

    def witness(self, demand: Demand) -> Condition:
        """What ``--cit-product`` takes to run the product nearest the default that meets it."""
        return self.condition(self._aim(demand))
