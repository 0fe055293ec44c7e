"""What a criterion asks of each decision, and of combinations of guarded blocks.

The criteria are those of Arsalan Javeed, "Gray-Box Combinatorial Interaction Testing" (2015).
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, product
from typing import NamedTuple

from pytest_cit.errors import CitError
from pytest_cit.guards.decisions import Decision, Test
from pytest_cit.guards.formulas import ALWAYS, Formula, both

#: For each criterion, the kinds of obligation that it has.
CRITERIA = {
    "decision": ("outcome",),
    "condition": ("evaluated",),
    "mcdc": ("outcome", "value", "decisive"),
}
MAX_COMBINATIONS = 200_000

_OUTCOMES = {
    "try": ("{} fails", "{} works"),
    "case": ("case {} is not taken", "case {} is taken"),
}


class Obligation(NamedTuple):
    decision: Decision
    kind: str
    text: str
    #: A product that meets this counts for it.
    formula: Formula
    #: A narrower formula, which counts on the unknown tests beside it as little as it can.
    aim: Formula


def describe(decision: Decision, outcome: bool) -> str:
    texts = _OUTCOMES.get(decision.kind, ("{} is false", "{} is true"))
    return texts[outcome].format(f"`{decision.text}`")


def obligations(decision: Decision, kinds: Sequence[str]) -> Iterator[Obligation]:
    def asking(
        kind: str,
        text: str,
        test: Test,
        outcome: bool,
        where: Formula = ALWAYS,
        aim: Formula = ALWAYS,
    ) -> Obligation:
        formula = both(decision.guard, where, test.truth.may_be(outcome))
        narrower = both(decision.guard, aim, formula, test.aim(outcome))
        return Obligation(decision, kind, text, formula, narrower)

    test = decision.test
    # With one operand and no unknown test beside it, every criterion asks the same.
    simple = len(test.operands) == 1 and test.operands[0].truth in (
        test.truth,
        test.truth.negated(),
    )
    if simple or "outcome" in kinds:
        for outcome in (True, False):
            yield asking("outcome", describe(decision, outcome), test, outcome)
    for operand, outcome in product(() if simple else test.operands, (True, False)):
        text, alone = f"`{operand.text}` is {str(outcome).lower()}", Test(operand.truth)
        if "value" in kinds:
            yield asking("value", text, alone, outcome)
        if "evaluated" in kinds:
            yield asking(
                "evaluated", text, alone, outcome, operand.evaluated, operand.aim_evaluated
            )
        if "decisive" in kinds:
            text += " and decides the test"
            yield asking("decisive", text, alone, outcome, operand.decisive, operand.aim_decisive)


def combinations(
    blocks: Sequence[Sequence[Obligation]], t: int
) -> Iterator[tuple[tuple[Obligation, ...], int]]:
    """An obligation from each of t blocks, and how many such choices it stands for.

    Source repeats its tests, so blocks that ask the same are combined once.
    """
    alike: dict[tuple[Formula, ...], list[Sequence[Obligation]]] = {}
    for block in blocks:
        alike.setdefault(tuple(obligation.formula for obligation in block), []).append(block)
    classes = list(alike.values())
    # ways[k] counts the choices from k blocks.
    ways = [1] + [0] * t
    for block in (block for members in classes for block in members[:t]):
        for k in range(t, 0, -1):
            ways[k] += ways[k - 1] * len(block)
    if ways[t] > MAX_COMBINATIONS:
        raise CitError(
            f"{len(blocks):,} guarded blocks have {ways[t]:,} {t}-way combinations; the limit is "
            f"{MAX_COMBINATIONS:,}. Scan less of the source, or lower the strength for the source"
        )
    for choice in combinations_with_replacement(range(len(classes)), t):
        taken = Counter(choice)
        if weight := math.prod(math.comb(len(classes[n]), k) for n, k in taken.items()):
            chosen = [block for n, k in taken.items() for block in classes[n][:k]]
            yield from ((obligations, weight) for obligations in product(*chosen))
