"""A first complete array, one greedy row at a time (after Johansen, Haugen and Fleurey's ICPL)."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from random import Random

from pytest_cit.sampling.bits import any_member
from pytest_cit.sampling.layers import Interaction, Lift
from pytest_cit.sampling.logic import Draft
from pytest_cit.sampling.problem import Problem


class Builder:
    """Makes valid rows that each cover much of what is still uncovered.

    Wanted interactions are not known to be valid. One that the solver refutes, when its turn
    comes to start a row, stops being wanted. So once ``next_seed`` has none, exactly the valid
    ones are wanted, and all are covered.
    """

    def __init__(self, problem: Problem, random: Random) -> None:
        self._logic = problem.logic
        self._layers = problem.layers
        self._random = random
        self._draft = Draft(problem.logic)
        self._uncovered = [dict(layer.wanted) for layer in self._layers]
        self._chosen = [Lift(layer) for layer in self._layers]
        self._open = [Lift(layer) for layer in self._layers]
        self._rivals = {value: domain for domain in problem.domains for value in domain}
        self._added = 0
        self._rank()

    def _rank(self) -> None:
        counts: Counter[int] = Counter()
        for table in self._uncovered:
            for literal, rests in list(table.items()):
                if rests:
                    counts[literal] += rests.bit_count()
                else:
                    del table[literal]
        #: The literals with something uncovered, those with most first.
        self._order = list(counts)
        self._random.shuffle(self._order)
        self._order.sort(key=counts.__getitem__, reverse=True)

    def add(self, row: int) -> None:
        for layer, table in zip(self._layers, self._uncovered, strict=True):
            layer.drop_row(table, row)
        self._added += 1
        # In a long array one row hardly changes the order.
        if self._added % (1 + self._added // 1024) == 0:
            self._rank()

    def next_seed(self) -> Interaction | None:
        """A valid interaction that is uncovered, if any is left."""
        for literal in self._order:
            for layer, table in zip(self._layers, self._uncovered, strict=True):
                while table.get(literal):
                    seed = (literal, *layer.rests[any_member(table[literal], self._random)])
                    if self._logic.allows(seed):
                        return seed
                    self._refute(tuple(sorted(self._logic.conflict())))
        return None

    def _refute(self, conflict: Interaction) -> None:
        if len(conflict) == 2:
            self._logic.exclude(*conflict)
        for layer, table in zip(self._layers, self._uncovered, strict=True):
            layer.drop((table, layer.wanted), conflict)

    def grow(self, seed: Sequence[int], wishes: Sequence[int] = ()) -> int:
        """A valid row that holds the seed, and as many of the wishes as it can in turn."""
        draft = self._draft
        draft.clear()
        has = draft.has
        draft.take(*seed)
        for wish in wishes:
            draft.take(wish)
        for literal in self._order:
            if not (has[literal] or has[literal ^ 1]):
                self._choose_value(literal)
        for literal in self._order if 2 * draft.literals.bit_count() < len(has) else ():
            if not has[literal ^ 1]:
                self._choose_interaction(literal)
        choices = draft.choices
        like = self._logic.random_row(self._random)
        while not self._logic.allows(choices, like):
            blamed = set(self._logic.conflict())
            del choices[max(index for index, choice in enumerate(choices) if choice in blamed)]
        return self._logic.row()

    def _choose_value(self, literal: int) -> None:
        """Give the literal's feature the value that covers most with what is chosen."""
        draft = self._draft
        values = self._rivals.get(literal) or (literal,)
        gains = {value: 0 for value in (literal, *values) if not draft.has[value ^ 1]}
        for lift, table in zip(self._chosen, self._uncovered, strict=True):
            rests = lift.move(draft.literals)
            for value in gains:
                if value in table:
                    gains[value] += (table[value] & rests).bit_count()
        best = max(gains, key=gains.__getitem__)
        if gains[best]:
            draft.take(best)

    def _choose_interaction(self, literal: int) -> None:
        """Take a whole uncovered interaction of the literal, if one still fits."""
        draft, logic = self._draft, self._logic
        for index, layer in enumerate(self._layers):
            if rests := self._uncovered[index].get(literal):
                undecided = logic.everything ^ logic.negated(draft.literals)
                rests &= self._open[index].move(undecided)
                if rests and draft.has[literal]:
                    rests &= ~self._chosen[index].move(draft.literals)
                if rests:
                    draft.take(literal, *layer.rests[any_member(rests, self._random)])
