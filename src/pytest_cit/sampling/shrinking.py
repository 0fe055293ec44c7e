"""Fewer rows, by removing one and editing the others until nothing is missing again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from operator import itemgetter
from random import Random

from pytest_cit.sampling.bits import bitset, members
from pytest_cit.sampling.layers import Interaction
from pytest_cit.sampling.ledger import Ledger
from pytest_cit.sampling.problem import Problem

MAX_CANDIDATES = 64
TABU = 1
JUMP = 0.3
MENDS = 6
FAR = 0.05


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
        self._recent: list[int] = []
        self._clauses: list[list[tuple[int, tuple[int, ...]]]] = [[] for _ in range(logic.width)]
        for clause in logic.long_clauses:
            entry = (bitset(clause), clause)
            for literal in clause:
                self._clauses[literal].append(entry)
        self._fragile = bitset(literal for literal, found in enumerate(self._clauses) if found)
        self.steps = 0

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
        #: The number of rows in the last complete array.
        self.size = self._alive.bit_count()
        self._completed_at = self.ledger.work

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
        ledger, logic, random = self.ledger, self._logic, self._random.random
        self.steps += 1
        target = list(ledger.missing)[int(random() * len(ledger.missing))]
        weight = ledger.weight(target) + 1
        ledger.reweigh(target, weight)
        implied = logic.closure(target)
        excluded = logic.negated(implied)
        candidates = self._candidates(target)
        scores = self._scores(candidates, implied, excluded)
        best, best_score = None, 0.0 if not JUMP else 1e18
        for score, _, index in sorted(scores)[:MENDS]:
            if score > best_score or (best and score == best_score):
                break
            row = ledger.rows[index]
            new, extra = (row | implied) ^ (row & excluded), 0
            if row & excluded & self._fragile:
                new, extra = self._mend(index, new, implied)
            if new and score + extra <= best_score and self._respects_pins(index, new):
                best, best_score = (index, new), score + extra
        if best and best_score > 0:
            raised = int(best_score * JUMP)
            ledger.reweigh(target, weight + raised)
            if raised < best_score:
                best = None
        if best:
            ledger.replace(*best)
            self._recent = [best[0], *self._recent][:TABU]
        elif not scores or random() < 0.02:
            self._recent = []

    def _candidates(self, target: Interaction) -> int:
        """The rows to try: as a rule, those that lack only one of the target's literals."""
        allowed = self._alive & ~bitset(self._recent)
        lack_none, lack_one = allowed, 0
        for literal in target:
            holders = self.ledger.holders[literal]
            lack_one = (lack_one & holders) | (lack_none & ~holders)
            lack_none &= holders
        rows = lack_one if lack_one and self._random.random() > FAR else allowed
        while rows.bit_count() > MAX_CANDIDATES:
            rows = rows & self._random.getrandbits(rows.bit_length()) or rows
        return rows

    def _scores(self, candidates: int, implied: int, excluded: int) -> list[tuple[int, float, int]]:
        """For each candidate, the weight lost less the weight gained, and a tie-breaker."""
        ledger, random = self.ledger, self._random.random
        holders, loss = ledger.holders, ledger.loss
        displaced = members(excluded & ledger.literals)
        losses = itemgetter(0, 0, *displaced)
        scores = {index: sum(losses(loss[index])) for index in members(candidates)}
        work = 12 + len(scores) * (len(displaced) + 30) // 50 + len(ledger.missing) // 12
        shared = 0
        for interaction, literals in ledger.missing.items():
            if literals & implied and not literals & excluded:
                work += 1
                gainers = candidates
                for literal in interaction:
                    if not implied >> literal & 1:
                        gainers &= holders[literal]
                if gainers == candidates:
                    shared += ledger.weight(interaction)
                elif gainers:
                    weight = ledger.weight(interaction)
                    for index in members(gainers):
                        scores[index] -= weight
        ledger.work += work
        return [(score - shared, random(), index) for index, score in scores.items()]

    def _mend(self, index: int, new: int, fixed: int) -> tuple[int, int]:
        """Repair the long clauses that an edit broke, without undoing what is fixed.

        Gives the valid row and the further loss, or no row if this greedy way finds none.
        """
        logic, ledger = self._logic, self.ledger
        loss, total = ledger.loss[index], 0
        lost = members(ledger.rows[index] & ~new & self._fragile)
        while lost:
            clauses = self._clauses[lost.pop()]
            ledger.work += 1 + len(clauses) // 12
            for literals, clause in clauses:
                if literals & new:
                    continue
                options = []
                for literal in clause:
                    if not logic.excluded[literal] & fixed:
                        displaced = members(logic.excluded[literal] & new)
                        cost = sum(map(loss.__getitem__, displaced))
                        options.append((cost, self._random.random(), literal, displaced))
                ledger.work += 2 + 2 * len(options)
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
