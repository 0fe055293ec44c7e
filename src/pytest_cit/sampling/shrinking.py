"""Fewer rows, by removing one and editing the others until nothing is missing again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from operator import itemgetter
from random import Random
from typing import TypeAlias

from pytest_cit.sampling.bits import bitset, members
from pytest_cit.sampling.layers import Interaction
from pytest_cit.sampling.ledger import Ledger
from pytest_cit.sampling.problem import Problem

#: The most rows that a step scores, and that it tries to mend.
MAX_CANDIDATES, MAX_MENDS = 64, 6
#: For a target that excludes many literals, only the rows nearest to it are worth scoring.
MANY_LITERALS, NEAREST = 60, 16
#: The share of the steps that try any row, however far from the target.
FAR = 0.05
#: A target that would need more tries than this to outweigh its best edit gains weight faster.
PATIENCE = 12

#: A score, the index of a row, and its new literals.
_Edit: TypeAlias = tuple[int, int, int]
_NO_EDIT = (0, 0, 0)


class Shrinker:
    """A local search in which an interaction gains weight each time that it is found missing.

    A step picks a missing interaction and writes it into the row where that loses least, if it
    gains at least as much. The weights last, so what is hard to cover ends up covered first and
    the search leaves every local minimum. Every row is valid at all times.
    """

    def __init__(
        self, problem: Problem, rows: Sequence[int], locks: Mapping[int, int], random: Random
    ) -> None:
        self._logic = logic = problem.logic
        self._kept = problem.kept
        self._random = random
        #: For each pinned row, the literals that it must keep.
        self._locks = locks
        self.ledger = Ledger(problem.layers, rows, logic.width)
        self._alive = (1 << len(rows)) - 1
        self._just_edited = 0
        #: The number of rows in the last complete array, and the work done by then.
        self.size, self._completed_at = len(rows), 0
        #: For each literal, the long clauses that have it, each also as a set.
        self._clauses: list[list[tuple[int, tuple[int, ...]]]] = [[] for _ in range(logic.width)]
        for clause in logic.long_clauses:
            entry = (bitset(clause), clause)
            for literal in clause:
                self._clauses[literal].append(entry)
        self._fragile = bitset(literal for literal, found in enumerate(self._clauses) if found)

    def rows(self) -> list[int]:
        return [row for row in self.ledger.rows if row]

    def _weakest(self) -> int | None:
        free = (index for index in members(self._alive) if index not in self._locks)
        return min(free, key=self.ledger.alone.__getitem__, default=None)

    def _remove(self, index: int) -> None:
        self._alive ^= 1 << index
        self.ledger.replace(index, 0)

    def drop_needless(self) -> None:
        while (index := self._weakest()) is not None and not self.ledger.alone[index]:
            self._remove(index)
        self.size, self._completed_at = self._alive.bit_count(), self.ledger.work

    @property
    def stalled(self) -> int:
        """The work done since the last complete array."""
        return self.ledger.work - self._completed_at

    def shrink(self, work: int) -> bool:
        """Go on with the search for a complete array with fewer rows. Is one found?"""
        ledger = self.ledger
        until = ledger.work + work
        if not ledger.missing:
            index = self._weakest()
            if index is None or self._alive == 1 << index:
                ledger.work = until
                return False
            self._remove(index)
        while ledger.missing:
            if ledger.work >= until:
                return False
            self._step()
        self.drop_needless()
        return True

    def _step(self) -> None:
        ledger, logic = self.ledger, self._logic
        target = self._random.choice(list(ledger.missing))
        implied = logic.closure(target)
        excluded = logic.negated(implied)
        scores = self._losses(self._candidates(target, excluded), excluded)
        self._subtract_gains(scores, implied, excluded)
        score, index, new = self._best_edit(scores, implied, excluded)
        ledger.reweigh(target, ledger.weight(target) + 1 + max(0, score - PATIENCE) // 3)
        if new and score <= 1:
            ledger.replace(index, new)
            self._just_edited = 1 << index
        elif not new or self._random.random() < 0.02:
            self._just_edited = 0

    def _candidates(self, target: Interaction, excluded: int) -> int:
        """The rows to try: as a rule, those that lack only one of the target's literals."""
        ledger = self.ledger
        allowed = self._alive & ~self._just_edited
        lack_none, lack_one = allowed, 0
        for literal in target:
            holders = ledger.holders[literal]
            lack_one = (lack_one & holders) | (lack_none & ~holders)
            lack_none &= holders
        rows = lack_one if lack_one and self._random.random() > FAR else allowed
        while rows.bit_count() > MAX_CANDIDATES:
            rows = rows & self._random.getrandbits(rows.bit_length()) or rows
        if (excluded & ledger.literals).bit_count() > MANY_LITERALS:
            indexes = members(rows)
            indexes.sort(key=lambda index: (ledger.rows[index] & excluded).bit_count())
            ledger.work += len(indexes) * (self._logic.width + 2000) // 10000
            rows = bitset(indexes[:NEAREST])
        return rows

    def _losses(self, candidates: int, excluded: int) -> dict[int, int]:
        """For each candidate, the weight that it covers alone with the excluded literals."""
        loss = self.ledger.loss
        displaced = members(excluded & self.ledger.literals)
        # No row has literal 0, which only makes sure that the getter gives a tuple.
        cells = itemgetter(0, *displaced or [0])
        losses = {index: sum(cells(loss[index])) for index in members(candidates)}
        self.ledger.work += 10 + len(losses) * (len(displaced) + 150) // 100 + len(displaced) // 4
        return losses

    def _subtract_gains(self, scores: dict[int, int], implied: int, excluded: int) -> None:
        """Take off each row's score the weight of the missing interactions it would cover."""
        ledger, candidates = self.ledger, bitset(scores)
        holders, everywhere = ledger.holders, 0
        for interaction, literals in ledger.missing.items():
            if literals & implied and not literals & excluded:
                ledger.work += 2
                gainers = candidates
                for literal in interaction:
                    if not implied >> literal & 1:
                        gainers &= holders[literal]
                if gainers == candidates:
                    everywhere += ledger.weight(interaction)
                elif gainers:
                    weight = ledger.weight(interaction)
                    for index in members(gainers):
                        scores[index] -= weight
        ledger.work += len(ledger.missing) // 15
        for index in scores:
            scores[index] -= everywhere

    def _best_edit(self, scores: dict[int, int], implied: int, excluded: int) -> _Edit:
        """Mending only adds to a score, so rows are tried in order until none can be better."""
        indexes = list(scores)
        cut = int(self._random.random() * len(indexes))
        best = _NO_EDIT
        for index in sorted(indexes[cut:] + indexes[:cut], key=scores.__getitem__)[:MAX_MENDS]:
            score, row = scores[index], self.ledger.rows[index]
            if best[2] and score >= best[0]:
                break
            new = (row | implied) ^ (row & excluded)
            if row & excluded & self._fragile:
                new, further = self._mend(index, new, implied)
                score += further
            if new and (score < best[0] or not best[2]) and self._respects_pins(index, new):
                best = (score, index, new)
        return best

    def _mend(self, index: int, new: int, fixed: int) -> tuple[int, int]:
        """Repair the long clauses that an edit broke, without undoing what is fixed.

        Gives the valid row and the further loss, or no row if this greedy way finds none.
        """
        logic, ledger = self._logic, self.ledger
        loss, total = ledger.loss[index], 0
        lost = members(ledger.rows[index] & ~new & self._fragile)
        while lost:
            clauses = self._clauses[lost.pop()]
            ledger.work += 1 + len(clauses) // 40
            for literals, clause in clauses:
                if literals & new:
                    continue
                options = []
                for literal in clause:
                    if not logic.excluded[literal] & fixed:
                        displaced = members(logic.excluded[literal] & new)
                        cost = sum(map(loss.__getitem__, displaced))
                        options.append((cost, self._random.random(), literal, displaced))
                ledger.work += 2 + 8 * len(options)
                if not options:
                    return 0, 0
                cost, _, literal, displaced = min(options)
                fixed |= logic.implied[literal]
                new = (new | fixed) & ~logic.excluded[literal]
                total += cost
                lost += displaced
        return new, total

    def _respects_pins(self, index: int, new: int) -> bool:
        """A pinned row keeps its conditions, and stays a product of its own."""
        if index not in self._locks:
            return True
        return not self._locks[index] & ~new and new not in self.ledger.rows + self._kept
