"""The voting oracle: products that differ only in an interchangeable choice must agree.

The result of a test that votes is held back until its siblings have voted too. So the odd one
out fails like any other test, in the terminal, in JUnit and in the cache.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Generator, Iterable
from typing import TYPE_CHECKING

import pytest

from pytest_cit.errors import plural
from pytest_cit.model import Alternatives, Condition, On, Product, all_of
from pytest_cit.reports.nodeids import untag
from pytest_cit.reports.results import Report
from pytest_cit.running import ballots
from pytest_cit.running.ballots import Ballot
from pytest_cit.running.extension import Extension
from pytest_cit.running.fixtures import VOTES
from pytest_cit.running.jobs import Event
from pytest_cit.running.runs import Message, Run
from pytest_cit.running.topping import top_up

if TYPE_CHECKING:
    from pytest_cit.running.controller import Controller


class Voting(Extension):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self.model = controller.base.model
        #: The tests that use the fixture.
        self.voters: set[str] = set()
        self._ballots: dict[tuple[str, Product], Ballot] = {}
        self._held: dict[tuple[str, Product], tuple[Run, list[Message]]] = {}
        #: The tests and products whose votes are the run's, and not just a probe's.
        self._shown: set[tuple[str, Product]] = set()
        self._groups: dict[tuple[Product, Alternatives], dict[str, Product]] = {}
        #: The tests and members that have met a sibling's vote.
        self._compared: set[tuple[str, str]] = set()

    @property
    def most_siblings(self) -> int:
        return sum(len(self._members(choice)) - 1 for choice in self.model.alternatives)

    def _members(self, choice: Alternatives) -> dict[str, Condition]:
        """The condition of each implementation, by its label or name."""
        feature = self.model.features[choice.feature]
        if feature.is_option:
            literals = self.model.choices[feature.name].items()
            return {text: self.model.condition(literal) for text, literal in literals}
        groups = [group for group in self.model.groups if group.parent == feature.name]
        return {name: On(name) for group in groups if group.most == 1 for name in group.members}

    def _group(self, product: Product, choice: Alternatives) -> dict[str, Product]:
        """The valid products that differ from this one only in the choice, itself included."""
        if (product, choice) not in self._groups:
            model, members = self.model, self._members(choice)
            inside = {
                choice.feature,
                *(() if model.features[choice.feature].is_option else members),
            }
            for name, feature in model.features.items():
                if feature.parent in inside - {choice.feature}:
                    inside.add(name)
            outside = [name for name in model.concrete if name not in inside]
            rest = [model.condition(product.literal(name)) for name in outside]
            found = {
                str(member): model.space.nearest(all_of([member, *rest]), product)
                for member in (members.values() if product.holds(On(choice.feature)) else ())
            }
            self._groups[product, choice] = {k: p for k, p in found.items() if p is not None}
        return self._groups[product, choice]

    def siblings(self, product: Product) -> list[Product]:
        groups = (self._group(product, choice).values() for choice in self.model.alternatives)
        return [sibling for group in groups for sibling in group if sibling != product]

    def listen(self, product: Product, message: Message) -> str | None:
        """Note any ballot in an event. Returns the test that the event is about."""
        event, payload = message
        if event is not Event.REPORT:
            return untag(payload[0])[0] if event is Event.FINISH and self._held else None
        report = payload[0]
        if not hasattr(report, VOTES) and not self._held:
            return None
        test = untag(report.nodeid)[0]
        if hasattr(report, VOTES):
            self.voters.add(test)
            # A test that fails, or is skipped, abstains.
            if report.passed and (report.when == "call" or self.has_voted(test, product)):
                self._ballots[test, product] = getattr(report, VOTES)
            else:
                self._ballots.pop((test, product), None)
        return test

    def has_voted(self, test: str, product: Product) -> bool:
        return (test, product) in self._ballots

    def amend(self, run: Run, message: Message) -> Iterable[Message]:
        product = run.job.product
        test = self.listen(product, message)
        if test is None or not ((test, product) in self._held or self.has_voted(test, product)):
            return (message,)
        self._held.setdefault((test, product), (run, []))[1].append(message)
        return ()

    def follow_up(self) -> None:
        """Run the voting tests on the siblings that the run lacks, and count the votes."""
        controller = self.controller
        seeds = new = list(self._held)
        while new and controller.plan and not controller.plan.partial:
            wanted: dict[Product, set[str]] = defaultdict(set)
            for test, product in new:
                binding = controller.census.condition(controller.census.tests.get(test, ""))
                for sibling in self.siblings(product):
                    if sibling.holds(binding):
                        wanted[sibling].add(test)
            top_up(controller, dict(sorted(wanted.items(), key=lambda pair: pair[0].state)))
            # A sibling has siblings of its own in other choices. Until these have voted, its
            # pass says too little for diagnosis, which matters once its test has lost anywhere.
            split = {test for test, product in seeds if self.verdicts(test, [product])}
            done = set(seeds)
            new = [key for key in self._held if key[0] in split and key not in done]
            seeds = [*seeds, *new]
        self._release(seeds)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        # Innermost, so that a run which stops early still shows and counts what was held.
        try:
            return (yield)
        finally:
            self._release(list(self._held))

    def verdicts(self, test: str, seeds: Iterable[Product]) -> dict[Product, str]:
        """Why the test fails, for the products that lose in the groups of these."""
        lost: dict[Product, dict[str, None]] = defaultdict(dict)
        for seed in seeds:
            for choice in self.model.alternatives:
                group = {
                    k: p for k, p in self._group(seed, choice).items() if self.has_voted(test, p)
                }
                if len(group) < 2:
                    continue
                trusted = choice.trusted and str(self._members(choice)[choice.trusted])
                votes = {member: self._ballots[test, product] for member, product in group.items()}
                if any(votes.values()):
                    self._compared.update((test, member) for member in votes)
                for member, text in ballots.count(votes, trusted):
                    lost[group[member]][text] = None
        return {product: "\n\n".join(texts) for product, texts in lost.items()}

    def _release(self, seeds: Iterable[tuple[str, Product]]) -> None:
        by_test: dict[str, list[Product]] = defaultdict(list)
        for test, product in seeds:
            by_test[test].append(product)
        verdicts = {test: self.verdicts(test, products) for test, products in by_test.items()}
        controller, held, self._held = self.controller, self._held, {}
        self._shown.update(held)
        if held:
            controller.replay.expected = controller.replay.started
        later = controller.extensions[controller.extensions.index(self) + 1 :]
        for (test, product), (run, messages) in held.items():
            if text := verdicts.get(test, {}).get(product):
                reports = [payload[0] for event, payload in messages if event is Event.REPORT]
                call = [report for report in reports if report.when == "call"][-1]
                call.outcome, call.longrepr = "failed", text
                vars(call).pop("wasxfail", None)
                run.results.add(test, call, controller.config.rootpath)
            for extension in later:
                messages = [new for old in messages for new in extension.amend(run, old)]
            for message in messages:
                controller.replay.play(message)

    def annotate(self, report: Report) -> None:
        lonely: dict[str, set[str]] = defaultdict(set)
        for test, product in self._ballots.keys() & self._shown:
            for choice in self.model.alternatives:
                for member, sibling in self._group(product, choice).items():
                    if sibling == product and (test, member) not in self._compared:
                        lonely[member].add(test)
        for member, tests in sorted(lonely.items()):
            report.notes.append(
                f"Where {member}, the votes of {plural(len(tests), 'test')} were compared with "
                f"nothing: {', '.join(sorted(tests)[:3])}{', ...' if len(tests) > 3 else '.'}"
            )
