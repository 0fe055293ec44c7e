"""The causes that would fit the results so far, and how likely each one is.

A hypothesis is a set of the values of one failing product, the *anchor*, that no passing
product has in full and from which nothing can be left out. So it holds a value from each
difference between the anchor and a passing product: it is a minimal hitting set.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import reduce
from math import comb
from operator import and_

from pytest_cit.diagnosis.values import Region, Universe, Values, within
from pytest_cit.sampling.bits import bitset, members

#: The odds of a further cause, which a failure that the hypothesis does not fit calls for...
FIRST_MISS = 0.02
#: ... and the chance that this further cause fits one more such failure.
NEXT_MISS = 0.3
#: Suites are written for the default product, so the values that it lacks are likelier.
DEPARTURE = 1.5
OBSCURE = 0.1
#: Tests mostly share their causes.
FAMILIAR = 30

#: Hypotheses that are this much less likely than the best are not listed.
NEGLIGIBLE = 1e-3
#: The most steps of the search, and the most hypotheses, for each size.
MOST_STEPS = 3000


class Ranking:
    """Lists the likely hypotheses by size, with a bound on the work."""

    def __init__(
        self,
        universe: Universe,
        anchor: Values,
        failing: Sequence[Values],
        passing: Collection[Values],
        familiar: Collection[Values] = (),
    ) -> None:
        self.universe = universe
        self.passing = passing
        self.familiar = familiar
        self.weights: dict[Values, float] = {}
        self._best = 0.0
        self._steps = 0
        self._failures = len(failing)
        #: For each of the anchor's values, the failing products that have it.
        self._holders = {
            index: bitset(n for n, product in enumerate(failing) if product >> index & 1)
            for index in members(anchor)
        }
        self._differences = sorted({anchor & ~product for product in passing}, key=int.bit_count)
        everyone = (1 << len(failing)) - 1
        for cause in familiar:
            if within(cause, anchor) and fits(cause, passing):
                self._list(
                    cause, reduce(and_, (self._holders[n] for n in members(cause)), everyone)
                )
        for size in range(anchor.bit_count() + 1):
            if self._prior(size) * DEPARTURE**size < self._best * NEGLIGIBLE:
                break
            self._steps = MOST_STEPS
            self._extend(0, size, everyone, self._differences, 0)
            if self._steps <= 0:
                break
        if not self.weights:
            self.weights[shrink(anchor, passing)] = 1.0
        self.likeliest = sorted(self.weights, key=self.weights.__getitem__, reverse=True)

    def _prior(self, size: int) -> float:
        return 0.5**size / comb(len(self._holders), size)

    def _likelihood(self, holders: int) -> float:
        misses = self._failures - holders.bit_count()
        return FIRST_MISS * NEXT_MISS ** min(misses - 1, 200) if misses else 1.0

    def _list(self, cause: Values, holders: int) -> None:
        if all(any(d & cause == 1 << index for d in self._differences) for index in members(cause)):
            weight = self.weights[cause] = (
                self._prior(cause.bit_count())
                * self._likelihood(holders)
                * DEPARTURE ** (cause & ~self.universe.default).bit_count()
                * OBSCURE ** (cause & self.universe.obscure).bit_count()
                * (FAMILIAR if cause in self.familiar else 1)
            )
            self._best = max(self._best, weight)

    def _extend(
        self, chosen: Values, size: int, holders: int, unhit: Sequence[Values], banned: Values
    ) -> None:
        """List the hypotheses of this size that begin with the chosen values."""
        self._steps -= 1
        room = size - chosen.bit_count()
        if not unhit or not room:
            if not unhit and not room:
                self._list(chosen, holders)
            return
        choices = (reduce(and_, unhit) if room == 1 else unhit[0]) & ~banned
        prior = self._prior(size)
        for index in sorted(
            members(choices), key=lambda n: -(self._holders[n] & holders).bit_count()
        ):
            narrowed, value = holders & self._holders[index], 1 << index
            if self._steps <= 0 or prior * self._likelihood(narrowed) < self._best * NEGLIGIBLE:
                return
            rest = [difference for difference in unhit if not difference & value]
            self._extend(chosen | value, size, narrowed, rest, banned)
            banned |= value


def fits(cause: Values, passing: Collection[Values]) -> bool:
    return not any(cause & product == cause for product in passing)


def shrink(cause: Values, passing: Collection[Values]) -> Values:
    """The cause, less the values that no passing product shows to be needed."""
    for index in members(cause):
        if fits(rest := cause ^ 1 << index, passing):
            cause = rest
    return cause


def weaken(
    universe: Universe, region: Region, cause: Values, passing: Collection[Values]
) -> Values:
    """The hypothesis, or one that follows from it and still fits, such as a child's parent.

    Each step admits more products, so it ends.
    """
    implied = universe.reach((*region, *universe.having(cause))).all
    implied &= ~universe.reach(region).all & ~cause
    for index in members(cause if implied else 0):
        value, rest = 1 << index, cause ^ 1 << index

        def is_weaker(other: Values, value: Values = value) -> bool:
            return not universe.implies((*region, *universe.having(other)), value)

        looser = [1 << other for other in members(implied) if is_weaker(rest | 1 << other)]
        for more in (*looser, sum(looser)):
            if fits(rest | more, passing) and is_weaker(rest | more):
                return weaken(universe, region, shrink(rest | more, passing), passing)
    return cause


def ties(universe: Universe, region: Region, cause: Values) -> tuple[Values, Values]:
    """The cause in its plainest values, and the others that no product separates from these."""
    implied = universe.reach((*region, *universe.having(cause))).all & ~cause
    implied &= ~universe.reach(region).all & ~universe.obscure
    tied = 0
    for index in members(cause):
        value, rest = 1 << index, cause ^ 1 << index
        same = [
            1 << other
            for other in members(implied)
            if universe.implies((*region, *universe.having(rest | 1 << other)), value)
        ]
        plainest = min(
            [value, *same], key=lambda v: (v & universe.obscure > 0, v & universe.off > 0)
        )
        cause, tied = rest | plainest, tied | value | sum(same)
    return cause, tied & ~cause & ~universe.obscure
