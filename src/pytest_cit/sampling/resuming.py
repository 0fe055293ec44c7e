"""The sampler's stages when it starts from given rows, which should change as little as can be."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from random import Random

from pytest_cit.sampling.bits import bitset, columns, from_flags, members, union
from pytest_cit.sampling.bounds import free_switch_bound
from pytest_cit.sampling.building import Builder
from pytest_cit.sampling.layers import Interaction
from pytest_cit.sampling.problem import Problem
from pytest_cit.sampling.shrinking import Shrinker

#: The work that a search may go on without a result, at an effort of 1, for each cell of the
#: array. Where only the movable features may change, it gives up sooner.
PATIENCE, MIN_PATIENCE, MAX_WORK = 12, 40_000, 2_000_000
#: How many given rows are tried for an interaction before it gets a new one.
MAX_HOSTS = 16


class Resumption:
    """Tops the given rows up, then moves what the top-ups cover into the given rows.

    Like ``Search``, it holds the best complete array so far in ``rows``, with the pinned first.
    """

    def __init__(
        self,
        problem: Problem,
        pins: Sequence[tuple[int, Sequence[int]]],
        start: Sequence[int],
        movable: Collection[str],
        random: Random,
        report: Callable[[str, int], None],
    ) -> None:
        self._report = report
        self._given = range(len(pins), len(pins) + len(start))
        old = (name for name in problem.model.features if name not in movable)
        settled = union(map(problem.literals_of, old))
        rows = [*(example for example, _ in pins), *start]
        _Extender(problem, random).complete(rows, self._given, settled, report)
        self._cells = len(rows) * problem.logic.width // 2
        locks = {index: bitset(literals) for index, (_, literals) in enumerate(pins)}
        self._absorber = _Absorber(problem, rows, locks, random, self._given, settled)
        self._absorber.drop_needless()
        self._best = list(self._absorber.ledger.rows)
        self._least = int(problem.needs_product and not problem.kept)
        self.lower_bound = max(self._least, len(pins), free_switch_bound(problem))

    @property
    def rows(self) -> list[int]:
        return [row for row in self._best if row]

    @property
    def origins(self) -> list[int | None]:
        """For each row, its place among the given ones."""
        given = self._given
        return [n - given.start if n in given else None for n, row in enumerate(self._best) if row]

    def improve(self, effort: float) -> None:
        """Remove top-ups while that costs fewer edits than they have cells, then tidy up."""
        absorber = self._absorber
        patience = int(effort * max(PATIENCE * self._cells, MIN_PATIENCE))
        limit = absorber.ledger.work + min(4 * patience, int(effort * MAX_WORK))
        cost = absorber.cost()
        for frozen, share in ((absorber.settled, 4), (0, 1)):
            absorber.frozen = frozen
            while absorber.top_ups or absorber.ledger.missing:
                work = min(patience // share, (limit - absorber.ledger.work) // share)
                if work <= 0 or len(self.rows) <= self.lower_bound or not absorber.shrink(work):
                    break
                if absorber.cost() > cost:
                    limit = 0
                    break
                cost, self._best = absorber.cost(), list(absorber.ledger.rows)
                self._report("shrinking", len(self.rows))
        self._best = absorber.finish(self._best)
        if self._least and not self.rows:
            self._best = absorber.first[:1]


class _Extender(Builder):
    """A builder that fills in the movable features of given rows before it makes new ones."""

    def complete(
        self, rows: list[int], given: range, settled: int, report: Callable[[str, int], None]
    ) -> None:
        """Edit and add rows until nothing is uncovered. No settled literal changes."""
        logic = self._logic
        # Until a row is filled in, it only counts for what its settled literals imply.
        parts = [
            logic.closure(members(row & settled)) if n in given else row
            for n, row in enumerate(rows)
        ]
        for layer, table in zip(self._layers, self._uncovered, strict=True):
            for part in parts:
                layer.drop_row(table, part)
        self._rank()
        holders = list(map(from_flags, columns(parts, logic.width)))
        unfilled = bitset(n for n in given if parts[n] != rows[n])
        while (seed := self.next_seed()) is not None:
            excluded = members(logic.negated(logic.closure(seed))) if unfilled else []
            for index in members(unfilled & ~union(map(holders.__getitem__, excluded)))[:MAX_HOSTS]:
                if logic.allows(literals := [*seed, *members(parts[index])]):
                    rows[index] = self.grow(literals)
                    unfilled ^= 1 << index
                    break
            else:
                index = len(rows)
                rows.append(self.grow(seed))
            self.add(rows[index])
            report("building", len(rows))


class _Absorber(Shrinker):
    """A shrinker that removes only top-ups, and can take back edits that proved needless."""

    def __init__(
        self,
        problem: Problem,
        rows: Sequence[int],
        locks: Mapping[int, int],
        random: Random,
        given: range,
        settled: int,
    ) -> None:
        super().__init__(problem, rows, locks, random)
        self.first = list(rows)
        self._given = given
        #: The literals of the features that are not movable.
        self.settled = settled
        #: The literals that the given rows must not lose for now.
        self.frozen = 0
        #: The rows before this one are not removed.
        self._spared = given.stop

    @property
    def top_ups(self) -> int:
        return self._alive >> self._given.stop

    def cost(self) -> int:
        """The settled literals that the given rows have lost, and all of them for each row."""
        rows, settled = self.ledger.rows, self.settled
        lost = sum((self.first[n] & ~rows[n] & settled).bit_count() for n in self._given)
        return lost + self.size * settled.bit_count() // 2

    def _weakest(self) -> int | None:
        removable = members(self._alive >> self._spared << self._spared)
        return min(reversed(removable), key=self.ledger.alone.__getitem__, default=None)

    def _candidates(self, target: Interaction, excluded: int) -> int:
        alive, given = self._alive, (1 << self._given.stop) - (1 << self._given.start)
        barred = members(excluded & self.frozen & self.ledger.literals)
        self.ledger.work += len(barred) // 8
        self._alive &= ~(union(map(self.ledger.holders.__getitem__, barred)) & given)
        rows = super()._candidates(target, excluded)
        self._alive = alive
        return rows

    def _respects_pins(self, index: int, new: int) -> bool:
        if index in self._given and self.ledger.rows[index] & ~new & self.frozen:
            return False
        return super()._respects_pins(index, new)

    def finish(self, complete: Sequence[int]) -> list[int]:
        """Go back to a complete array, undo what edits it can spare, and drop needless rows."""
        ledger = self.ledger
        for index, row in enumerate(complete):
            if row != ledger.rows[index]:
                ledger.replace(index, row)
                self._alive |= 1 << index
        for index in self._given:
            for literal in members(self.first[index] & ~ledger.rows[index] & self.settled):
                self._restore(index, literal)
        self._spared = self._given.start
        self.drop_needless()
        return list(ledger.rows)

    def _restore(self, index: int, literal: int) -> None:
        ledger, logic = self.ledger, self._logic
        row, wished = ledger.rows[index], self.first[index] & self.settled
        new = (row | logic.implied[literal]) & ~logic.excluded[literal]
        if row & ~new & self._fragile:
            new, _ = self._mend(index, new, logic.implied[literal])
        if (new & wished).bit_count() > (row & wished).bit_count():
            ledger.replace(index, new)
            if ledger.missing:
                ledger.replace(index, row)
