"""Testing a hypothesis: products that keep its values and vary all the others.

The hypothesis ``A`` has *rivals*. It may be ``A and B`` that fails, until the test has failed
without B; or ``A and (B or C)``, until it has failed with neither. A probe is chosen to rule out
as many rivals as it can.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import or_
from random import Random

from pytest_cit.diagnosis.values import Region, Universe, Values
from pytest_cit.sampling.bits import bitset, members

#: By the size of the hypothesis: a probe that rules out a smaller share of the pairs is not
#: worth its time. The more values a cause has, the rarer are faults that need yet another.
WORTHWHILE = (0.0005, 0.0005, 0.006, 0.05)
#: Beyond this many features, the share for two values falls: a larger run can afford the probes.
SMALL_MODEL = 20
#: Each value of an option is tried, until this many products have failed.
MOST_FOR_OPTIONS = 12
_ATTEMPTS = 3


class Rivals:
    """What the failing products of a region leave open."""

    def __init__(self, universe: Universe, region: Region, failing: Sequence[Values]) -> None:
        self.universe = universe
        self.region = region
        some, every = universe.reach(region)
        self.free = free = some & ~every
        lacking = [free & ~product for product in failing]
        #: Values that every failing product has, and values that none has.
        self.constant = free & ~reduce(or_, lacking, 0)
        self.untried = free & ~reduce(or_, failing, 0) if len(failing) < MOST_FOR_OPTIONS else 0
        self._domains = [
            values
            for domain in universe.domains
            if (values := [index for index in domain if free >> index & 1])
        ]
        #: For each value, those of other features that were never absent together with it.
        self._pairs: dict[int, Values] = {}
        self._all_pairs = 0
        for domain in self._domains:
            others = free & ~bitset(domain)
            self._all_pairs += len(domain) * others.bit_count()
            for index in domain:
                seen = reduce(or_, (lack for lack in lacking if lack >> index & 1), 0)
                self._pairs[index] = others & ~seen

    def share(self, product: Values) -> float:
        """The share of all pairs of values that a failure of this product would rule out."""
        lack = self.free & ~product
        pairs = sum((self._pairs[index] & lack).bit_count() for index in members(lack))
        return pairs / (self._all_pairs or 1)

    def singles(self, product: Values) -> int:
        return (self.constant & ~product | self.untried & product).bit_count()

    def merit(self, product: Values) -> tuple[int, float]:
        return self.singles(product), self.share(product)

    def is_worth(self, product: Values, cause: Values, in_doubt: bool) -> bool:
        size = 0 if in_doubt else min(cause.bit_count(), len(WORTHWHILE) - 1)
        excess = max(1, len(self.universe.domains) / SMALL_MODEL) if size == 2 else 1
        return bool(self.singles(product)) or self.share(product) > WORTHWHILE[size] / excess

    def challenger(
        self, rng: Random, also: Region = (), first: Sequence[int] = ()
    ) -> Values | None:
        """A product that rules out many rivals. It meets ``also``, and ``first`` if it can."""
        region = (*self.region, *also)
        found = (
            self.universe.grant(region, [*first, *self._wishes(rng)]) for _ in range(_ATTEMPTS)
        )
        products = [product for product in found if product is not None]
        return max(products, key=self.merit, default=None)

    def _wishes(self, rng: Random) -> list[int]:
        """A value for each feature, by hill climbing; those that matter most come first."""
        literals = self.universe.literals
        domains = rng.sample(self._domains, len(self._domains))
        chosen = [rng.choice(domain) for domain in domains]
        lack = self.free & ~bitset(chosen)
        for _ in range(3):
            for position, domain in enumerate(domains):
                # Choosing a value forgoes the pairs that its absence would rule out.
                best = min(
                    domain,
                    key=lambda index: (
                        self.constant >> index & 1,
                        not self.untried >> index & 1,
                        (self._pairs[index] & lack).bit_count(),
                    ),
                )
                lack = (lack | 1 << chosen[position]) & ~(1 << best)
                chosen[position] = best
        urgent = [-literals[index] for index in members(self.constant)]
        urgent += [literals[index] for index in chosen if self.untried >> index & 1]
        rng.shuffle(urgent)
        return [*urgent, *(literals[index] for index in chosen)]
