"""The order of the sampler's stages, and how much work each may do.

*Work* is a count of steps, each weighted by roughly the microseconds that it takes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from math import isqrt, prod
from random import Random

from pytest_cit.sampling.alternatives import joined
from pytest_cit.sampling.bits import bitset
from pytest_cit.sampling.bounds import Refuter, free_switch_bound
from pytest_cit.sampling.building import Builder
from pytest_cit.sampling.cliques import Cliques
from pytest_cit.sampling.designs import Design, designs
from pytest_cit.sampling.layers import Layer
from pytest_cit.sampling.problem import Problem
from pytest_cit.sampling.shrinking import Shrinker

MIN_WORK, WIDE_WORK, MAX_WORK = 130_000, 2_000_000, 16_000_000
#: With a wider gap between size and bound, the solver seldom closes it.
NEAR = 3
#: Where the largest groups have fewer combinations, search does as well as a design.
MIN_CROSSING = 25


class Search:
    """Holds the best complete array so far in ``rows``, with the pinned rows first.

    Each pin is a row that would do for it, and the literals that its row must have.
    """

    def __init__(
        self,
        problem: Problem,
        pins: Sequence[tuple[int, Sequence[int]]],
        random: Random,
        report: Callable[[str, int], None],
    ) -> None:
        self._problem = problem
        self._pins = pins
        self._random = random
        self._report = report
        self._shrinker = self._start(lambda count: report("building", count))
        self.rows = self._shrinker.rows()
        self._cliques = Cliques(problem, random)
        self._refuter = Refuter(problem, random)
        some = problem.needs_product and not problem.kept
        self.lower_bound = max(
            int(some), len(pins), len(self._cliques.best), free_switch_bound(problem)
        )
        if some and not self.rows:
            problem.logic.allows(())
            self.rows = [problem.logic.row()]

    def _start(
        self, report: Callable[[int], None], wishes: Sequence[Sequence[int]] = ()
    ) -> Shrinker:
        """Build a complete array, following the wishes for its first free rows."""
        builder = Builder(self._problem, self._random)
        rows = [example for example, _ in self._pins]
        for index, (_, literals) in enumerate(self._pins):
            row = builder.grow(literals)
            if row not in rows and row not in self._problem.kept:
                rows[index] = row
            builder.add(rows[index])
        for literals in wishes:
            rows.append(builder.grow((), literals))
            builder.add(rows[-1])
        while (seed := builder.next_seed()) is not None:
            rows.append(builder.grow(seed))
            builder.add(rows[-1])
            report(len(rows))
        locks = {index: bitset(literals) for index, (_, literals) in enumerate(self._pins)}
        shrinker = Shrinker(self._problem, rows, locks, self._random)
        shrinker.drop_needless()
        return shrinker

    @property
    def _minimal(self) -> bool:
        return len(self.rows) <= self.lower_bound

    @property
    def _proof_work(self) -> int:
        return self._cliques.work + self._refuter.work

    def _allowance(self) -> int:
        """The work for an effort of 1. It grows as (interactions * rows**2) ** (3/8).

        For many features in few rows that is too little, so up to ``WIDE_WORK`` it is linear.
        """
        interactions = sum(layer.count() for layer in self._problem.layers)
        size = interactions * len(self.rows) ** 2
        work = 100 * (2 + self._main_layer.size) * isqrt(isqrt(isqrt(size**3)))
        return min(max(work, min(2 * interactions, WIDE_WORK), MIN_WORK), MAX_WORK)

    @cached_property
    def _main_layer(self) -> Layer:
        return max(self._problem.layers, key=Layer.count)

    def improve(self, effort: float) -> None:
        """Lower the size and raise the bound, until they meet or the work is done."""
        if self._minimal or not effort:
            return
        budget = int(effort * self._allowance())
        turn = min(budget // 40, 200_000) + 1
        # A design is smaller at first, but the greedy array has more slack. So they race.
        for rival in self._designed_starts(budget // 6):
            self.rows = min(self.rows, rival.rows(), key=len)
            for runner in (self._shrinker, rival):
                while runner.stalled < budget // 20 and runner.ledger.work < budget // 6:
                    if self._minimal:
                        return
                    self._shrink(runner, turn)
            if rival.size < self._shrinker.size:
                self._shrinker, rival = rival, self._shrinker
            budget -= rival.ledger.work
            del rival, runner
        shrinker = self._shrinker
        while not self._minimal and shrinker.ledger.work + self._proof_work < budget:
            if not self._shrink(shrinker, turn):
                self._raise_bound(shrinker.ledger.work // 5, turn)
        if not self._minimal and not self._cliques.work:
            self._raise_bound(1, turn)

    def _shrink(self, shrinker: Shrinker, work: int) -> bool:
        smaller = shrinker.shrink(work)
        if smaller and shrinker.size < len(self.rows):
            self.rows = shrinker.rows()
        self._report("shrinking", len(self.rows))
        return smaller

    def _raise_bound(self, share: int, turn: int) -> None:
        """Give a turn to each way of proving a bound that has not had its share of work."""
        cliques, refuter = self._cliques, self._refuter
        if cliques.work < share:
            cliques.round(self.rows)
            self.lower_bound = max(self.lower_bound, len(cliques.best))
        if len(self.rows) > self.lower_bound + NEAR:
            share //= 4
        while (
            not self._minimal
            and refuter.enough is None
            and refuter.work + 3 * refuter.cost(self.lower_bound) < share
        ):
            self.lower_bound += refuter.refutes(self.lower_bound, cliques.best, turn)

    def _designed_starts(self, patience: int) -> Iterator[Shrinker]:
        """Arrays built on designs for the largest features of the largest layer."""
        t, domains = self._main_layer.size, self._problem.domains_in(self._main_layer)
        if not 1 < t < len(domains):
            return
        grouped = joined(domains, self._problem.logic)
        # Most models have some groups. Only large ones that decide the size are worth a design.
        if prod(map(len, grouped[:t])) >= max(MIN_CROSSING, 2 * len(self.rows) // (3 * t)):
            domains = grouped
        for design in designs(t, list(map(len, domains)), len(self.rows), patience, self._random):
            wishes = list(_spelled(design, domains, next(iter(self._problem.kept), 0)))
            yield self._start(lambda _: self._report("shrinking", len(self.rows)), wishes)


def _spelled(design: Design, domains: Sequence[Sequence[int]], kept: int) -> Iterator[list[int]]:
    """The design's rows as literals, with symbols named so that the first is the kept row."""
    names = []
    for domain, first in zip(domains, design[0], strict=False):
        values = sorted(domain, key=lambda value: not kept >> value & 1)
        values.insert(first, values.pop(0))
        names.append(dict(enumerate(values)))
    for row in design:
        yield [name[symbol] for name, symbol in zip(names, row, strict=False) if symbol in name]
