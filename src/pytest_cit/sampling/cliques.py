"""Interactions of which no two fit in one row. Each needs a row of its own: a lower bound."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, reduce
from itertools import compress, product
from operator import and_
from random import Random

from pytest_cit.sampling.alternatives import joined
from pytest_cit.sampling.bits import bitset, columns, from_flags, members, overlap, union
from pytest_cit.sampling.layers import Interaction, Layer, Lift
from pytest_cit.sampling.problem import Problem

#: The pool's size, and the steps of a round, for each row of the array.
POOL, STEPS = 40, 12
MAX_POOL = 30_000
#: How many of a row's interactions one step looks at.
TRIES = 24
MAX_BLOCKERS = 12


class Cliques:
    """A search for a large clique, in a graph far too large to write down.

    Each round takes a small pool of promising interactions and searches that. They come in
    turn from two sources: what only one row of a good array covers, and what would fit with at
    most one member of the clique so far. Every wanted interaction must be valid by now.
    """

    def __init__(self, problem: Problem, random: Random) -> None:
        self._logic = problem.logic
        self._layers = [layer for layer in problem.layers if layer.proves]
        self._random = random
        self.work = 0
        self.best: list[Interaction] = []
        for layer in self._layers:
            plain = problem.domains_in(layer)
            for domains in (plain, joined(plain, problem.logic)):
                self.best = max(self.best, self._crossing(layer, domains), key=len)
        self._current: list[Interaction] = []
        self._restarts = 0
        self._stale = True

    @staticmethod
    def _crossing(layer: Layer, domains: Sequence[Sequence[int]]) -> list[Interaction]:
        """The interactions among the features with the most values."""
        crossing = (tuple(sorted(set(values))) for values in product(*domains[: layer.size]))
        return [each for each in dict.fromkeys(crossing) if layer.wants(each)]

    def round(self, rows: Sequence[int]) -> None:
        """Try once more to find a larger clique, given a complete array."""
        random = self._random
        limit = min(500 + POOL * len(rows), MAX_POOL)
        weighted = False
        if self._stale:
            self._restarts += 1
            weighted = self._restarts % 2 == 1
            kept = 0.7 if self._restarts > 2 and random.random() < 0.5 else 0
            self._current = [each for each in self.best if random.random() < kept]
            pool = self._scarce(rows, limit)
        else:
            dropped = 0.3 * random.random()
            most = [each for each in self._current if random.random() > dropped]
            pool = self._scarce(list(map(self._fitting, most)), limit)
        found = self._search(list(dict.fromkeys(self._current + pool)), rows, weighted)
        self._stale = len(found) <= len(self._current)
        self._current = found
        if len(found) >= len(self.best):
            self.best = found

    def _fitting(self, interaction: Interaction) -> int:
        """The literals that no part of the interaction excludes."""
        return self._logic.possible & ~union(map(self._logic.excluded.__getitem__, interaction))

    def _scarce(self, rows: Sequence[int], limit: int) -> list[Interaction]:
        """Interactions that at most one of these rows holds, those with most rivals first."""
        logic = self._logic
        flags = columns(rows, logic.width)
        tables, counts = [], [0] * logic.width
        for layer in self._layers:
            lifted, table = list(map(layer.lift, rows)), {}
            for literal, wanted in layer.wanted.items():
                if wanted and (rests := wanted & ~overlap(compress(lifted, flags[literal]))[1]):
                    table[literal] = rests
                    counts[literal] += rests.bit_count()
            tables.append(table)
            self.work += len(layer.wanted) * (6 + len(rows) * (layer.rest_count + 2500) // 30000)
        used = bitset(compress(range(logic.width), counts))
        rivals = {
            literal: sum(map(counts.__getitem__, members(logic.excluded[literal] & used)))
            * (1 + self._random.random() / 2)
            for literal in members(used)
        }
        found: list[Interaction] = []
        stronger, lifts = 0, list(map(Lift, self._layers))
        for literal in sorted(rivals, key=rivals.__getitem__, reverse=True):
            for layer, table, lift in zip(self._layers, tables, lifts, strict=True):
                numbers = members(table.get(literal, 0) & lift.move(stronger))
                found += (tuple(sorted((literal, *layer.rests[n]))) for n in numbers[:limit])
            stronger |= 1 << literal
            if len(found) > limit:
                break
        self.work += 2 * len(found)
        return found

    def _search(
        self, pool: Sequence[Interaction], rows: Sequence[int], weighted: bool
    ) -> list[Interaction]:
        """Grow the current clique, which opens the pool, by giving each row a member.

        A step picks a row that has none, and swaps one of its interactions in for those that
        block it. As a rule that is at most one. If ``weighted``, it is any that weigh less than
        the row, which gains weight with each try: that works best when every row can have one.
        """
        random = self._random
        friends = self._friends(pool)
        holders = list(map(from_flags, columns(rows, self._logic.width)))
        homes = [reduce(and_, map(holders.__getitem__, each)).bit_length() - 1 for each in pool]
        residents: dict[int, list[int]] = {}
        for index, home in enumerate(homes):
            residents.setdefault(home, []).append(index)
        best = clique = (1 << len(self._current)) - 1
        vacant = sorted(residents.keys() - homes[: len(self._current)])
        weights = [1] * len(rows)
        for _ in range(100 + STEPS * len(rows)):
            if not vacant:
                break
            home = random.choice(vacant)
            weights[home] += 1
            tried = residents[home]
            if len(tried) > TRIES:
                tried = random.choices(tried, k=TRIES)
            self.work += 8 + len(tried) * (4000 + len(pool)) // 6000
            blocked = [(friends(index) & clique, index) for index in tried]
            counts = [blockers.bit_count() for blockers, _ in blocked]
            fewest = min(counts)
            if fewest > (MAX_BLOCKERS if weighted or random.random() < 0.02 else 1):
                continue
            self.work += fewest * len(tried) // 2
            cost, _, blockers, new = min(
                (
                    sum(weights[homes[old]] for old in members(blockers)),
                    random.random(),
                    blockers,
                    index,
                )
                for (blockers, index), count in zip(blocked, counts, strict=True)
                if count <= fewest + weighted
            )
            if cost <= weights[home] or not weighted:
                vacant.remove(home)
                vacant += [homes[old] for old in members(blockers)]
                clique ^= blockers | 1 << new
                if clique.bit_count() >= best.bit_count():
                    best = clique
        return [pool[index] for index in members(best)]

    def _friends(self, pool: Sequence[Interaction]) -> Callable[[int], int]:
        """For a position in the pool, the positions of all that may share a row with it."""
        having: dict[int, int] = {}
        for index, interaction in enumerate(pool):
            for literal in interaction:
                having[literal] = having.get(literal, 0) | 1 << index
        used, everything = bitset(having), (1 << len(pool)) - 1
        against = {
            literal: union(map(having.__getitem__, members(self._logic.excluded[literal] & used)))
            for literal in having
        }
        self.work += 2 * len(pool) + 5 * len(having)
        return cache(lambda index: everything ^ union(map(against.__getitem__, pool[index])))
