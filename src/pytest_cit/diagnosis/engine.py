"""Diagnosis of many tests at once, over an oracle that runs them.

Tests that have given the same answers form one case, which splits when they differ. The
largest open case chooses each probe, and every open case takes part in it and learns from it.
So the cost grows with the causes, not with the tests.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple, TypeAlias, TypeVar

from pytest_cit.diagnosis.cases import Case, Context
from pytest_cit.diagnosis.hypotheses import ties
from pytest_cit.diagnosis.trials import ABSENT, PASSED
from pytest_cit.diagnosis.values import Universe, Values, within
from pytest_cit.model import TRUE, Condition, Model, Product

#: An answer is one of these, or any other text for a failure: the same text for the same one.
PASS, NOT_RUN = "pass", "not run"
#: The subject that stands for the product itself. Where it fails, no test can run.
PRODUCT = ""

_Key = TypeVar("_Key", bound=Hashable)


class Probe(NamedTuple):
    product: Product
    subjects: tuple[str, ...]
    #: Run them in the opposite order, so that one which spoils another is found out.
    backwards: bool = False


#: The answers to each probe, by subject. ``PRODUCT`` may be answered without being asked.
Oracle: TypeAlias = Callable[[Sequence[Probe]], Sequence[Mapping[str, str]]]


@dataclass(frozen=True)
class Finding:
    """A cause of these subjects' failures, as literals of the model."""

    subjects: tuple[str, ...]
    #: None for subjects that are unstable, and empty for those that always fail.
    cause: tuple[int, ...] | None
    #: Further literals that no valid product separates from those of the cause.
    tied: tuple[int, ...] = ()
    confirmed: bool = False
    #: A probe of one of the subjects alone that failed for it, if there was one.
    example: Probe | None = None


class Diagnosis:
    def __init__(self, model: Model, seed: int = 0) -> None:
        self.universe = Universe(model)
        self._rng = Random(seed)
        self._cases: list[Case] = []
        #: For each subject, the number of each answer.
        self._numbers: dict[str, dict[str, int]] = {}
        self._runs: Counter[Values] = Counter()
        #: The subjects that were probed alone, with the products.
        self._alone: set[tuple[str, Values]] = set()

    def observe(
        self,
        results: Mapping[str, Mapping[Product, str]],
        bindings: Mapping[str, Condition] | None = None,
        known: Mapping[str, Sequence[Condition]] | None = None,
    ) -> None:
        """Take in the run's answers, by subject and product. It may be called again with more.

        ``known`` are causes that need no diagnosis.
        """
        products = dict.fromkeys(product for answers in results.values() for product in answers)
        values = {product: self.universe.values(product) for product in products}
        self._runs |= Counter(values.values())
        fresh: dict[Condition, list[str]] = defaultdict(list)
        for subject in results:
            if subject == PRODUCT and subject not in self._numbers:
                self._cases.append(Case(self.universe, [subject], TRUE))
                self._cases[-1].solitary = True
            elif subject not in self._numbers:
                fresh[(bindings or {}).get(subject, TRUE)].append(subject)
            self._numbers.setdefault(subject, {PASS: PASSED, NOT_RUN: ABSENT})
        self._cases += [Case(self.universe, group, binding) for binding, group in fresh.items()]

        def facts(subject: str) -> tuple[tuple[Condition, ...], tuple[tuple[Values, int], ...]]:
            answers = results.get(subject, {}).items()
            numbered = tuple((values[p], self._number(subject, answer)) for p, answer in answers)
            return tuple((known or {}).get(subject, ())), numbered

        for case in list(self._cases):
            for part, (causes, answers) in self._split(case, facts):
                part.known = causes
                for product, answer in answers:
                    part.observe(product, answer)

    def _number(self, subject: str, answer: str) -> int:
        numbers = self._numbers[subject]
        return numbers.setdefault(answer, len(numbers))

    def _split(self, case: Case, key: Callable[[str], _Key]) -> list[tuple[Case, _Key]]:
        groups: dict[_Key, list[str]] = defaultdict(list)
        for subject in case.subjects:
            groups[key(subject)].append(subject)
        (first, case.subjects), *others = groups.items()
        parts = [(case.fork(subjects), shared) for shared, subjects in others]
        self._cases += [part for part, _ in parts]
        return [(case, first), *parts]

    def run(self, oracle: Oracle, allowance: Callable[[], int]) -> None:
        """Probe until every failure has a cause, or ``allowance`` gives 0.

        It says how many probes may be asked for at once.
        """
        while True:
            most = allowance()
            asked = self._choose(most) or self._examples()[:most]
            if not asked or not most:
                return
            for probe, answers in zip(asked, oracle(asked), strict=True):
                self._hear(probe, answers)

    def _choose(self, most: int) -> list[Probe]:
        """Let the cases conclude what they can, until so many have asked for a probe."""
        cases = sorted(
            (case for case in self._cases if case.is_open),
            key=lambda case: (case.subjects != [PRODUCT], case.solitary, -len(case.subjects)),
        )
        popularity: Counter[Values] = Counter()
        for case in cases:
            popularity.update(case.unexplained())
        wishes: dict[tuple[Values, Case | None], None] = {}
        familiar = self._familiar()
        for case in cases:
            blocked = [] if case.subjects == [PRODUCT] else self._blocked()
            values = case.advance(Context(blocked, familiar, popularity, self._rng))
            familiar.update(case.causes)
            if values is not None:
                wishes[values, case if case.is_alone_on(values) else None] = None
                if len(wishes) == most or (most and case.subjects == [PRODUCT]):
                    break
        company = [case for case in cases if not case.solitary and case.is_open]
        asked = []
        for values, loner in list(wishes)[:most]:
            product = self.universe.product(values)
            subjects = [
                subject
                for case in ([loner] if loner else company)
                if product.holds(case.binding)
                for subject in case.subjects
            ]
            subjects = subjects[:1] if loner else subjects
            asked.append(Probe(product, tuple(subjects), self._runs[values] % 2 == 1))
            self._runs[values] += 1
        return asked

    def _example(self, case: Case, cause: Values) -> tuple[int, bool, str, Values]:
        """The plainest failure for the cause: its distance from the default, whether it is yet
        to be seen alone, the subject and the product."""
        others = [other for other in case.causes if other != cause]
        failing = [p for p, answer in case.answers.items() if answer > PASSED and within(cause, p)]
        pure = [p for p in failing if not any(within(other, p) for other in others)]
        return min(
            ((p & ~self.universe.default).bit_count(), (subject, p) not in self._alone, subject, p)
            for p in pure or failing
            for subject in case.subjects
        )

    def _examples(self) -> list[Probe]:
        """For each cause, one subject alone: that is what users will run to see it fail."""
        examples = defaultdict(list)
        for case in self._cases:
            for cause in case.causes:
                examples[cause].append(self._example(case, cause))
        return [
            Probe(self.universe.product(product), (subject,))
            for _, unseen, subject, product in map(min, examples.values())
            if unseen
        ]

    def _hear(self, probe: Probe, answers: Mapping[str, str]) -> None:
        values, asked = self.universe.values(probe.product), set(probe.subjects)
        if len(asked) == 1:
            self._alone.add((probe.subjects[0], values))

        def answer(subject: str) -> int | None:
            if subject in asked or subject in answers:
                return self._number(subject, answers.get(subject, NOT_RUN))
            return None

        for case in list(self._cases):
            if asked.isdisjoint(case.subjects) and case.subjects != [PRODUCT]:
                continue
            for part, number in self._split(case, answer):
                if number is not None:
                    part.hear(values, number, len(asked) == 1 or part.subjects == [PRODUCT])

    def _blocked(self) -> list[Condition]:
        return [
            condition
            for case in self._cases
            if case.subjects == [PRODUCT]
            for condition in (*case.known, *map(self.universe.condition, case.causes))
        ]

    def _familiar(self) -> set[Values]:
        return {cause for case in self._cases for cause in case.causes}

    def findings(self) -> Iterator[Finding]:
        """The confirmed causes, the unstable subjects, and a suspect for each other failure."""
        familiar = self._familiar()
        for case in self._cases:
            if case.is_unstable:
                yield Finding(tuple(case.subjects), None)
            yield from self._findings(case, case.causes, confirmed=case.is_convincing)
            yield from self._findings(case, case.suspects(familiar), confirmed=False)

    def _findings(self, case: Case, causes: Iterable[Values], confirmed: bool) -> Iterator[Finding]:
        universe = self.universe
        for found in causes:
            cause, tied = ties(universe, (universe.meeting(case.binding),), found)
            example = None
            if confirmed:
                _, unseen, subject, product = self._example(case, found)
                example = None if unseen else Probe(universe.product(product), (subject,))
            literals = universe.having(cause), universe.having(tied)
            yield Finding(tuple(case.subjects), *literals, confirmed, example)
