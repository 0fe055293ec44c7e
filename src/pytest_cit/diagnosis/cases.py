"""The inquiry into tests that have given the same answers so far.

It takes one failing product that no cause explains, the anchor, and repeats it. While many
hypotheses fit, a probe is built to match half of their weight. Once one leads, probes keep its
values and vary the rest, until one passes or none is worth running.

A cause is *confirmed* when no passing product has it; when each of its values alone made the
difference between a pass and a failure; and when it failed in products that vary the other features
widely. Besides, the causes together must explain the answers far better than chance does, and
products are repeated until they do.

Each anchor has a limit of probes, each cause explains its anchor, and each repeat tells against
chance, so it ends.
"""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from math import comb, log2
from random import Random
from typing import NamedTuple

from pytest_cit.diagnosis.hypotheses import Ranking, weaken
from pytest_cit.diagnosis.trials import ABSENT, PASSED, Trial
from pytest_cit.diagnosis.values import Universe, Values, within
from pytest_cit.model import Condition, all_of, negate

#: How often probes must fail under a cause, the repeat included.
LEAST_FAILURES = 3
#: From this many probes for one anchor on, every fourth checks that the test is stable.
LONG_SEARCH = 16
#: By so many bits must each cause explain the answers better than a test that fails at random.
LEAST_EVIDENCE = 8
#: An anchor is given up after this many probes, and more in a larger model.
MOST_PROBES = 40
#: So many products on which a test did not run, and the values that they share are avoided.
LEAST_ABSENCES = 3


class Context(NamedTuple):
    """What one case may learn from the others."""

    #: Where no product can be built.
    blocked: Sequence[Condition]
    #: The confirmed causes.
    familiar: Collection[Values]
    #: For each product, how many cases wait for the cause of its failure.
    popularity: Counter[Values]
    rng: Random


def _bits(*counts: int) -> float:
    """The information in a sequence of random outcomes that have these counts."""
    return sum(count * log2(sum(counts) / count) for count in counts if count)


class Case:
    def __init__(self, universe: Universe, subjects: list[str], binding: Condition) -> None:
        self.universe = universe
        self.subjects = subjects
        self.binding = binding
        #: Causes that need no diagnosis.
        self.known: tuple[Condition, ...] = ()
        #: The answers of the run itself, and these with those of the probes.
        self.run: dict[Values, int] = {}
        self.answers: dict[Values, int] = {}
        #: How often probes gave each product's answer.
        self.probed: Counter[Values] = Counter()
        self.causes: list[Values] = []
        #: The best guess for each anchor that was given up.
        self.guesses: list[Values] = []
        #: The ways of failing that a repeat did not bear out, and the products of the run that
        #: failed so. Such answers say nothing, but the test may have a true cause besides.
        self._noise: set[int] = set()
        self._shaky: set[Values] = set()
        #: Other tests disturb it, so it shares no probe.
        self.solitary = False
        self._disputed: Values | None = None
        self._conflicts = self._spent = 0
        #: The hypothesis that the last probe put to the test.
        self._tested: Values | None = None
        self._shown: set[Values] = set()
        self._flips: dict[tuple[Values, Values], Values | None] = {}

    def fork(self, subjects: list[str]) -> Case:
        other = copy.copy(self)
        for name in ("run", "answers", "probed", "causes", "guesses", "_noise", "_shaky", "_shown"):
            setattr(other, name, copy.copy(getattr(self, name)))
        other.subjects = subjects
        return other

    def observe(self, product: Values, answer: int) -> None:
        """Take in a result of the run."""
        before = self.answers.get(product, ABSENT)
        if ABSENT not in (before, answer) and (before == PASSED) != (answer == PASSED):
            self._distrust(max(before, answer))
        if answer in self._noise:
            self._shaky.add(product)
        elif answer != ABSENT:
            self.run[product] = answer
        self._record(product, self.run.get(product, self.answers.get(product, ABSENT)))

    def hear(self, product: Values, answer: int, alone: bool) -> None:
        """Take in the answer of a probe."""
        before = self.answers.get(product, ABSENT)
        if product == self._disputed and alone:
            self._disputed = None
        if before in (answer, ABSENT):
            self.probed[product] += 1
            self._record(product, answer)
        elif before == PASSED and (answer == ABSENT or answer in self._noise):
            self.answers[product], self.causes = ABSENT, []  # which may have rested on that pass
        elif alone or (answer == PASSED and product in self.run):
            self._distrust(before or answer)
            self.probed[product] = 1
            self._record(product, answer if before else PASSED)
        else:
            # The other tests of the probe may be to blame. If so twice, for earlier answers too.
            self._disputed, self._conflicts = product, self._conflicts + 1
            if self._conflicts > 1:
                self.solitary = True
                self.answers, self.probed, self.causes = dict(self.run), Counter(), []

    def _distrust(self, failure: int) -> None:
        self._noise.add(failure)
        self.causes, self.guesses = [], []
        for product in self._with(failure):
            self.answers[product] = ABSENT
            if self.run.pop(product, None):
                self._shaky.add(product)

    def _record(self, product: Values, answer: int) -> None:
        self.answers[product] = ABSENT if answer in self._noise else answer
        if answer == PASSED:
            self.causes = [cause for cause in self.causes if not within(cause, product)]

    def _with(self, answer: int) -> list[Values]:
        return [product for product, given in self.answers.items() if given == answer]

    def _is_explained(self, product: Values) -> bool:
        return any(within(cause, product) for cause in (*self.causes, *self.guesses)) or any(
            map(self.universe.product(product).holds, self.known)
        )

    def _failing(self) -> list[Values]:
        """The failing products, but for those with a known cause."""
        failing = [product for product, answer in self.answers.items() if answer > PASSED]
        for known in self.known:
            failing = [p for p in failing if not self.universe.product(p).holds(known)]
        return failing

    def unexplained(self) -> list[Values]:
        """The failing products that have no cause yet."""
        failing = self._failing()
        for cause in (*self.causes, *self.guesses):
            failing = [product for product in failing if product & cause != cause]
        return failing

    @property
    def is_open(self) -> bool:
        return bool(self.unexplained()) or not self.is_convincing

    @property
    def is_convincing(self) -> bool:
        """Is it much shorter to name the causes than to list the answers?

        Some causes fit any answers, those of a flaky test too, but then they save nothing.
        """
        if not any(self.causes):
            return True
        failing, passing = self._failing(), self._with(PASSED)
        left = [p for p in failing if not any(within(cause, p) for cause in self.causes)]
        listed = _bits(sum(map(self._times, failing)), sum(map(self._times, passing)))
        sizes, features = map(int.bit_count, self.causes), len(self.universe.domains)
        named = sum(size + log2(comb(features, size)) for size in sizes)
        saved = listed - named - _bits(len(left), len(passing))
        return saved >= LEAST_EVIDENCE * len(self.causes)

    @property
    def is_unstable(self) -> bool:
        """Did it fail in the run for no cause, in a way that does not repeat?"""
        return not all(map(self._is_explained, self._shaky))

    def is_alone_on(self, product: Values) -> bool:
        return self.solitary or product == self._disputed

    def _rank(self, anchor: Values, familiar: Collection[Values]) -> Ranking:
        alike = [p for p in self.unexplained() if self.answers[p] == self.answers[anchor]]
        return Ranking(self.universe, anchor, alike, self._with(PASSED), familiar)

    def suspects(self, familiar: Collection[Values]) -> list[Values]:
        """The likeliest hypotheses for the failures of the run that have no confirmed cause."""
        rest = self.fork(self.subjects)
        rest.guesses = []
        while anchors := [product for product in rest.unexplained() if product in self.run]:
            rest.guesses.append(rest._rank(anchors[0], familiar).likeliest[0])
        return rest.guesses

    def advance(self, context: Context) -> Values | None:
        """Confirm what can be, and give the product to probe next. None if there is no need."""
        while self.is_open:
            if self._disputed is not None:
                return self._disputed
            if not self.unexplained():
                return self._audit()
            anchor = max(
                self.unexplained(),
                key=lambda p: (p in self.run, self._times(p) > 1, context.popularity[p]),
            )
            if self._times(anchor) < 2:
                return anchor
            if (product := self._pursue(anchor, context)) is not None:
                self._spent += 1
                return product
            self._spent, self._tested = 0, None
        return None

    def _times(self, product: Values) -> int:
        return self.probed[product] + (product in self.run)

    def _pursue(self, anchor: Values, context: Context) -> Values | None:
        """The next probe for the anchor; None once it has a cause or a guess."""
        universe, passing = self.universe, self._with(PASSED)
        if self._spent >= LONG_SEARCH and self._spent % 4 == 0:
            return self._audit()
        ranking = self._rank(anchor, context.familiar)
        # Probes go where the test runs, and where nothing else is known to make it fail.
        holds = universe.product(anchor).holds
        closed = [c for c in (*context.blocked, *self._absences()) if not holds(c)]
        runnable = all_of([self.binding, *map(negate, closed)])
        cause = weaken(universe, (universe.meeting(runnable),), ranking.likeliest[0], passing)
        if self._spent >= MOST_PROBES + 12 * len(universe.domains).bit_length():
            self.guesses.append(cause)
            return None
        others = (*self.known, *map(universe.condition, self.causes))
        trial = Trial(
            universe, all_of([runnable, *map(negate, others)]), cause, anchor, self.answers
        )
        if cause != self._tested and (split := trial.halving(ranking, context.rng)) is not None:
            return split
        self._tested = cause
        return self._test(trial, context)

    def _test(self, trial: Trial, context: Context) -> Values | None:
        """The next probe of the leading hypothesis; None once it is confirmed."""
        cause, passing = trial.cause, self._with(PASSED)
        # What other tests have shown of a cause need not be shown again.
        is_new = cause not in context.familiar
        if is_new and (flipped := trial.flip(self._flips)) is not None:
            return flipped
        if is_new and cause and cause not in self._shown and trial.has_varied:
            self._shown.add(cause)
            if (plain := trial.plainest()) is not None and not self.probed[plain]:
                return plain
        challenger = trial.challenger(context.rng)
        in_doubt = is_new and not all(within(cause, product) for product in self._failing())
        if challenger is not None and trial.rivals.is_worth(challenger, cause, in_doubt):
            return challenger
        least = LEAST_FAILURES if cause else 1
        if sum(self.probed[product] for product in trial.failing) < least:
            return challenger or min(trial.failing, key=self.probed.__getitem__)
        # A test that passes only after others would fail in every probe.
        if passing and not any(self.probed[product] for product in passing):
            return passing[0]
        # A flaky test needs ever more causes, so each further one calls for a repeated pass.
        if is_new and passing and sum(self._times(p) - 1 for p in passing) < len(self.causes):
            return min(passing, key=self._times)
        self._confirm(cause)
        return None

    def _confirm(self, cause: Values) -> None:
        universe, binding = self.universe, self.universe.meeting(self.binding)
        self.causes = [
            *(
                c
                for c in self.causes
                if not universe.implies((binding, *universe.having(c)), cause)
            ),
            cause,
        ]

    def _audit(self) -> Values:
        """A product to run again. The rarer answer is the harder for a flaky test to repeat."""
        sides = filter(None, (self._with(PASSED), self._failing()))
        return min(min(sides, key=lambda side: sum(map(self._times, side))), key=self._times)

    def _absences(self) -> Iterator[Condition]:
        """Where the test seems to be skipped, or not to be collected."""
        absent = self._with(ABSENT)
        ran = self.answers.keys() - absent
        while len(absent) >= LEAST_ABSENCES:
            reason = Ranking(self.universe, absent[0], absent, ran).likeliest[0]
            rest = [product for product in absent if not within(reason, product)]
            if len(absent) - len(rest) >= LEAST_ABSENCES:
                yield self.universe.condition(reason)
            absent = rest
