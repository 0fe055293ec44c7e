"""The products that put one hypothesis to the test."""

from __future__ import annotations

from collections.abc import Mapping, MutableMapping, Sequence
from random import Random

from pytest_cit.diagnosis.hypotheses import Ranking
from pytest_cit.diagnosis.values import Universe, Values, within
from pytest_cit.diagnosis.varying import Rivals
from pytest_cit.model import Condition, all_of
from pytest_cit.sampling.bits import members

#: Answers. Each way in which a test fails has a number above these.
PASSED, ABSENT = 0, -1

#: The share of the weight at which a hypothesis leads, and is tested by itself.
LEAD = 0.4
MOST_COMBINED = 200
#: Another failure may hide a pass, so it is evidence only from this many on.
OTHER_FAILURES = 3


class Trial:
    """A hypothesis, and the answers so far. Every product that it offers meets ``ground``."""

    def __init__(
        self,
        universe: Universe,
        ground: Condition,
        cause: Values,
        anchor: Values,
        answers: Mapping[Values, int],
    ) -> None:
        self.universe = universe
        self.ground = ground
        self.cause = cause
        self.answers = answers
        meets = [p for p in answers if within(cause, p) and universe.product(p).holds(ground)]
        self.failing = [product for product in meets if answers[product] > PASSED]
        same = [product for product in self.failing if answers[product] == answers[anchor]]
        evidence = same if len(self.failing) < len(same) + OTHER_FAILURES else self.failing
        region = (universe.meeting(ground), *universe.having(cause))
        self.rivals = Rivals(universe, region, evidence)
        self._fresh = universe.avoiding(product for product in meets if product not in evidence)

    @property
    def has_varied(self) -> bool:
        """Have most other features been seen not to matter?"""
        return 8 * self.rivals.constant.bit_count() <= self.rivals.free.bit_count()

    def challenger(self, rng: Random, first: Sequence[int] = ()) -> Values | None:
        """A new product with the hypothesis, as unlike those that failed as can be."""
        product = self.rivals.challenger(rng, self._fresh, first)
        return None if product in self.answers else product

    def plainest(self) -> Values | None:
        """The product with the hypothesis that is nearest the default: the one to show users."""
        universe = self.universe
        product = universe.model.space.nearest(
            all_of([self.ground, universe.condition(self.cause)])
        )
        return None if product is None else universe.values(product)

    def halving(self, ranking: Ranking, rng: Random) -> Values | None:
        """A product that matches about half of the hypotheses, by weight. None if one leads."""
        universe, weights, left = self.universe, ranking.weights, ranking.likeliest
        total = sum(weights.values())
        lacking, kept, taken = total / 2, 0, 0
        for candidate in left[:MOST_COMBINED]:
            if lacking <= 0 or (taken and within(candidate, kept)):
                continue
            if not universe.possible((*self.rivals.region, *universe.having(kept | candidate))):
                continue
            more = universe.bringing(self.rivals.region, kept | candidate)
            gain = sum(weights[cause] for cause in left if cause & more == cause)
            if not taken and gain >= LEAD * total:
                return None
            if not taken or gain < 2 * lacking:
                lacking, kept, taken = lacking - gain, more, taken + 1
                left = [cause for cause in left if cause & kept != cause]
        wishes, shunned = list(universe.having(kept)), 0
        for cause in left:
            if not cause & shunned and (extra := members(cause & ~kept & self.rivals.free)):
                shunned |= 1 << extra[0]
                wishes.append(-universe.literals[extra[0]])
        return self.challenger(rng, wishes)

    def flip(self, made: MutableMapping[tuple[Values, Values], Values | None]) -> Values | None:
        """A passing product that lacks one value of the hypothesis, changed to have it.

        If that fails, the value matters. One that only happens to go with the failures makes no
        difference, and is refuted. None once every value is shown to matter. ``made`` keeps the
        changed products from one call to the next.
        """
        universe = self.universe
        for index in members(self.cause):
            changed = []
            for base, answer in self.answers.items():
                if answer == PASSED and within(self.cause, base | 1 << index):
                    if (self.cause, base) not in made:
                        wishes = universe.having(base)
                        made[self.cause, base] = universe.grant(self.rivals.region, wishes)
                    changed.append(made[self.cause, base])
            untried = [p for p in changed if p is not None and p not in self.answers]
            if untried and not any(product in self.failing for product in changed):
                return max(untried, key=self.rivals.merit)
        return None
