"""Diagnosis in a run: expect what was accepted, find the causes of the rest, and cover again."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Generator, Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import pytest

from pytest_cit.diagnosis import PRODUCT, Diagnosis
from pytest_cit.errors import plural
from pytest_cit.model import TRUE, Condition, Product
from pytest_cit.reports.nodeids import untag
from pytest_cit.reports.results import Report
from pytest_cit.running import accepting, explaining, redacting
from pytest_cit.running.accepting import CRASHED, NAME, TEARDOWN, Accepted, Entry, Fault
from pytest_cit.running.explaining import Explanation
from pytest_cit.running.extension import Extension
from pytest_cit.running.jobs import Event
from pytest_cit.running.masking import Masking
from pytest_cit.running.probing import Interrupted, Prober, failure_of
from pytest_cit.running.results import Results
from pytest_cit.running.revising import Revision
from pytest_cit.running.runs import Message, Run
from pytest_cit.running.tracebacks import Tracebacks
from pytest_cit.running.voting import Voting

if TYPE_CHECKING:
    from pytest_cit.running.controller import Controller

#: Top-ups can show new causes, which call for more top-ups.
MOST_ROUNDS = 12


class Diagnosing(Extension):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self.path = controller.config.rootpath / NAME
        self.model, settings = controller.base.model, controller.settings
        # A file that --cit-accept could not read must stop the run now, and not at its end.
        is_read = settings.accept or not settings.ignore_accepted
        stored = accepting.read(self.path, self.model) if is_read else Accepted()
        self.accepted = Accepted() if settings.ignore_accepted else stored
        self.masking = Masking(controller)
        self._diagnosis: Diagnosis | None = None
        self._found: list[Explanation] = []
        self._faults: list[Fault] = []
        #: For the tests that are running and have failed, whether all of that was expected.
        self._expected: dict[str, bool] = {}
        #: How many failures the session was told of.
        self._failures = 0
        #: Did an option or a plugin leave out tests?
        self._deselected = False
        controller.config.pluginmanager.register(Tracebacks())

    @cached_property
    def prober(self) -> Prober:
        others = self.controller.extensions
        return Prober(self.controller, next((e for e in others if isinstance(e, Voting)), None))

    def amend(self, run: Run, message: Message) -> Iterable[Message]:
        event, payload = message
        results = run.results
        if (event is Event.REPORT or event is Event.COLLECT) and payload[0].outcome == "failed":
            report, subject = payload[0], untag(payload[0].nodeid)[0]
            # Other failures, such as a conflict of composition, are not the product's.
            if subject in results.failures:
                how = TEARDOWN if _is_teardown_error(report) else _how(results, subject)
                excused = self._excuse(report, Fault(subject, results.product, how))
                self._expected[report.nodeid] = excused and self._expected.get(report.nodeid, True)
                # Neither a file nor the test of a lost xdist worker has a further event.
                if report.when in ("collect", "???"):
                    self._settle(results, report.nodeid)
        elif event is Event.FINISH:
            self._settle(results, payload[0])
        elif event is Event.SURVEY and run.survey and run.survey.deselected:
            self._deselected = True
        return (message,)

    def _settle(self, results: Results, nodeid: str) -> None:
        if self._expected.pop(nodeid, False):
            results.outcomes[untag(nodeid)[0]] = "xfailed"

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collectreport(self, report: pytest.CollectReport) -> Generator[None]:
        # The failure of a product is no event of its run: this is the first to hear of it.
        subject, id = untag(report.nodeid)
        for results in self.controller.results[::-1] if report.failed and not subject else ():
            if results.product.id == id and results.failure:
                self._excuse(report, Fault(PRODUCT, results.product, _how(results, PRODUCT)))
                break
        yield

    def _excuse(self, report: pytest.TestReport | pytest.CollectReport, fault: Fault) -> bool:
        """Make the failure an expected one, if it was accepted."""
        self._faults.append(fault)
        entry = self.accepted.excuse(fault)
        if entry is None:
            self._failures += 1
            return False
        reason = f"accepted: {entry.when or 'unstable'}" + (entry.reason and f" ({entry.reason})")
        report.outcome = "skipped"
        if isinstance(report, pytest.TestReport):
            report.wasxfail = reason
        else:  # pytest knows no expected failure of collection
            report.longrepr = (str(self.path), (entry.place and entry.place.line) or 1, reason)
        return True

    def follow_up(self) -> None:
        controller = self.controller
        assert controller.plan is not None
        for rounds_left in reversed(range(MOST_ROUNDS)):
            with contextlib.suppress(Interrupted):
                self._diagnose()
            if controller.runner.stopping or not controller.covering:
                return
            self.masking.learn(self._masks())
            if controller.plan.partial or not rounds_left or not self.masking.cover():
                return
            if self.prober.voting and not controller.runner.stopping:
                self.prober.voting.follow_up()
            if controller.runner.stopping:
                return

    def _answers(self, subject: str) -> dict[Product, str]:
        """What the run says of a subject that failed, or of the product."""
        controller, binding = self.controller, self._binding(subject)
        is_test = any(subject in results.durations for results in controller.results)
        if not is_test:
            self.prober.collectors.add(subject)
        return {
            results.product: self.prober.answer(
                results, subject, not is_test and controller.covering
            )
            for results in controller.results
            if failure_of(results, subject)
            or (results.product.holds(binding) and (results.whole or subject in results.outcomes))
        }

    def _binding(self, subject: str) -> Condition:
        census = self.controller.census
        return census.condition(census.tests.get(subject, ""))

    def _diagnose(self) -> None:
        accepted = self.accepted
        if self.controller.settings.accept:  # a cause that has changed is found again
            accepted = accepted.without(self._revision().has_passed)
        news = [fault for fault in self._faults if not accepted.excuse(fault)]
        subjects = {fault.subject for fault in news}
        # So is one under which its test now fails in another way.
        outgrown = {
            (entry, fault.subject) for fault in news for entry in accepted.outgrown_by(fault)
        }
        accepted = accepted.without(lambda entry, subject: (entry, subject) in outgrown)
        if not subjects or not self.prober.budget:
            return
        answers = {subject: self._answers(subject) for subject in (PRODUCT, *sorted(subjects))}
        self._diagnosis = self._diagnosis or Diagnosis(self.model, self.controller.settings.seed)
        self._diagnosis.observe(
            answers,
            {subject: self._binding(subject) for subject in answers},
            {s: [e.condition for e in accepted.of(s) if e.condition is not None] for s in answers},
        )
        self.prober.begin(subjects)
        try:
            self._diagnosis.run(self.prober, self.prober.allowance)
        finally:
            findings = self._diagnosis.findings()
            self._found = explaining.gather(self.model, findings, self.controller.results)

    def _known(self) -> list[Explanation]:
        """The accepted entries, each with the subjects that failed for it in this run."""
        failed: dict[Entry, set[str]] = defaultdict(set)
        for fault in self._faults:
            for entry in self.accepted.of(fault.subject):
                if entry.expects(fault):
                    failed[entry].add(fault.subject)
        known: dict[tuple[object, ...], Explanation] = {}
        for entry, subjects in failed.items():
            is_cause = entry.kind != "unstable"
            blank = Explanation(entry.condition or TRUE, entry.kind, is_cause, accepted=True)
            for subject in subjects:
                key = (entry.condition, entry.kind, entry.reason, subject == PRODUCT)
                known.setdefault(key, replace(blank, subjects=set(), reason=entry.reason))
                known[key].subjects.add(subject)
        return list(known.values())

    def _masks(self) -> dict[str, set[Condition]]:
        masks = defaultdict(set)
        for explanation in (*self._known(), *self._found):
            if explanation.confirmed:
                for _, subject in explanation.failures(self.controller.results):
                    masks[subject].add(explanation.condition)
        return masks

    def annotate(self, report: Report) -> None:
        controller = self.controller
        if not (self.accepted.entries or self._diagnosis or controller.settings.accept):
            return
        if not report.stopped:
            report.shortfalls |= dict(self.masking.shortfalls())
        if controller.settings.accept and not report.stopped:
            self._accept(report)
        elif controller.settings.accept:
            report.notes.append(f"{NAME} was left as it is, since the run stopped early.")
        elif not report.stopped:
            report.notes += self._revision().notes(self.accepted)
        known, review = self._known(), self._revision()
        for explanation in known:  # what this run has refuted is still expected, but only a guess
            entries = [(e, s) for s in explanation.subjects for e in self.accepted.of(s)]
            explanation.confirmed &= not any(
                e.condition == explanation.condition and review.has_passed(e, s) for e, s in entries
            )
        voters = self.prober.voting.voters if self.prober.voting else ()
        report.causes = sorted(
            (
                explaining.cause(controller, explanation, self.prober.failures, voters)
                for explanation in (*self._found, *known)
            ),
            key=explaining.rank,
        )
        report.probes = self.prober.count
        if any(not e.confirmed and e.kind != "unstable" for e in self._found):
            report.notes.append(
                f"Diagnosis ended after {plural(report.probes, 'probe')} with suspects "
                "unconfirmed; --cit-probes=N allows more."
            )

    def _revision(self) -> Revision:
        return Revision(self.controller, self._faults, self._deselected)

    def _accept(self, report: Report) -> None:
        """Write the file, and end well if it now expects every failure."""
        revision, new = self._revision(), []
        for found in self._found:
            entries = list(revision.entries(found, self.prober.collectors))
            found.accepted = found.subjects == {s for entry in entries for s in entry.subjects}
            new += entries
        before = accepting.read(self.path, self.model)  # another shard may have written since
        after = revision.pruned(before, new).adding(new, before)
        if after.entries or self.path.exists():
            # The file gets committed, so it names tests as a report does.
            tests = [test for entry in new for test in entry.subjects]
            hidden = redacting.ids(replace(report, unrun=tests), self.controller.base).unrun
            spellings = {**dict(zip(tests, hidden, strict=True)), **before.spellings}
            accepting.write(self.path, replace(after, spellings=spellings))
        self.accepted = revision.pruned(self.accepted, new)
        left = {fault.subject for fault in self._faults if not after.excuse(fault)}
        note = f"{NAME} now holds {plural(len(after.entries), 'cause')}"
        report.notes.append(
            note + (f"; {plural(len(left), 'failure')} could not be accepted." if left else ".")
        )
        session = self.controller.replay.session
        # Other plugins count failures too, such as too little coverage.
        is_ours = (
            session.exitstatus == pytest.ExitCode.TESTS_FAILED
            and session.testsfailed <= self._failures
        )
        assert self.controller.plan is not None
        if is_ours and not left and not (report.unrun and not self.controller.plan.partial):
            session.exitstatus = pytest.ExitCode.OK


def _is_teardown_error(report: pytest.TestReport) -> bool:
    """Not if it is about leaked garbage, which is found in any phase."""
    crash = getattr(report.longrepr, "reprcrash", None)
    return report.when == "teardown" and not (crash and "unraisable" in crash.message.lower())


def _how(results: Results, subject: str) -> str:
    """How the subject has failed, as far as the results tell."""
    if subject == PRODUCT and results.selected is not None:  # it did start
        return TEARDOWN if results.complete else CRASHED
    outcome = results.outcomes.get(subject, "")
    return outcome if outcome in accepting.WAYS else ""
