"""The order of the sampler's stages, and how much work each may do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from random import Random

from pytest_cit.sampling import bounds
from pytest_cit.sampling.bits import bitset
from pytest_cit.sampling.building import Builder
from pytest_cit.sampling.problem import Problem
from pytest_cit.sampling.shrinking import Shrinker


class Search:
    """Holds the best complete array so far in ``rows``, with the pinned rows first."""

    def __init__(
        self,
        problem: Problem,
        pins: Sequence[tuple[int, Sequence[int]]],
        random: Random,
        report: Callable[[str, int], None],
    ) -> None:
        self._problem = problem
        self._pins = pins
        self._locks = {index: bitset(literals) for index, (_, literals) in enumerate(pins)}
        self._random = random
        self._report = report
        self._shrinker = Shrinker(problem, self._build(), self._locks, random)
        self._shrinker.drop_needless()
        self.rows = self._shrinker.rows()
        self.lower_bound = max(len(pins), int(problem.needs_product and not problem.kept))
        if len(self.rows) < self.lower_bound:
            problem.logic.allows(())
            self.rows = [problem.logic.row()]

    def _build(self) -> list[int]:
        builder = Builder(self._problem, self._random)
        rows = [example for example, _ in self._pins]
        for index, (_, literals) in enumerate(self._pins):
            row = builder.grow(literals)
            if row not in rows and row not in self._problem.kept:
                rows[index] = row
            builder.add(rows[index])
        while (seed := builder.next_seed()) is not None:
            rows.append(builder.grow(seed))
            builder.add(rows[-1])
            self._report("building", len(rows))
        return rows

    def improve(self, effort: float) -> None:
        problem, shrinker = self._problem, self._shrinker
        scarce = bounds.scarce_interactions(problem, shrinker.ledger, 4000, self._random)
        clique = bounds.clique(problem.logic, scarce, 2000, len(self.rows), self._random)
        self.lower_bound = max(self.lower_bound, len(clique), bounds.free_switch_bound(problem))
        budget = int(effort * (100_000 + 1000 * problem.logic.width))
        while effort and len(self.rows) > self.lower_bound and shrinker.shrink(budget):
            self.rows = shrinker.rows()
            self._report("shrinking", len(self.rows))
