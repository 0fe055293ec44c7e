"""The results of one product, gathered from pytest's reports."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

from pytest_cit.model import Product
from pytest_cit.reports.results import FAILURES, Failure, Origin, Outcome, Status
from pytest_cit.running import redacting
from pytest_cit.running.keeping import DISPLACED

#: A test has several reports. Its outcome is the one that stands last here.
_RANKS: tuple[Outcome, ...] = (
    "skipped",
    "passed",
    "xfailed",
    "xpassed",
    "error",
    "failed",
    "crashed",
    "timeout",
)


_FIELDS = vars(pytest.TestReport("", ("", None, ""), {}, "passed", None, "call")).keys()


def is_bare_pass(report: pytest.TestReport) -> bool:
    """A pass with no output and nothing that a plugin added. Most reports are such."""
    return (
        report.outcome == "passed"
        and not (report.sections or report.user_properties or report.longrepr)
        and type(report) is pytest.TestReport
        and vars(report).keys() == _FIELDS
    )


@dataclass
class Results:
    product: Product
    origin: Origin = "plan"
    #: By the id of a test, or of a file that was skipped whole or could not be collected.
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    failures: dict[str, Failure] = field(default_factory=dict)
    durations: dict[str, float] = field(default_factory=dict)
    #: The tests that failed through no fault of the product. They count as not run on it.
    excused: dict[str, Failure] = field(default_factory=dict)
    #: The tests that did not get past their setup.
    uncalled: set[str] = field(default_factory=set)
    #: The tests for which a fixture changed variables of the model, with their names.
    displaced: dict[str, list[str]] = field(default_factory=dict)
    #: The tests to run; None if collection never ended.
    selected: list[str] | None = None
    #: A failure that belongs to no test.
    failure: Failure | None = None
    #: Every selected test has a result.
    complete: bool = False
    #: A test or a hook looked at the product.
    asked: bool = False
    #: False for a top-up that was asked to run only some tests.
    whole: bool = True
    seconds: float = 0.0

    def add(
        self, nodeid: str, report: pytest.TestReport | pytest.CollectReport, root: Path
    ) -> None:
        nodeid = sys.intern(nodeid)
        if isinstance(report, pytest.TestReport):
            self.durations[nodeid] = self.durations.get(nodeid, 0.0) + report.duration
            if report.when == "setup" and not report.passed:
                self.uncalled.add(nodeid)
            elif report.when == "call":  # perhaps in a rerun
                self.uncalled.discard(nodeid)
        if variables := getattr(report, DISPLACED, None):
            self.displaced[nodeid] = variables
        if getattr(report, "cit_excused", False):
            self.excused[nodeid] = replace(_failure(self.product, report, root), excused=True)
            self.outcomes[nodeid] = "error"
            return
        outcome, before = _outcome(report), self.outcomes.get(nodeid)
        if outcome and (before is None or _RANKS.index(outcome) > _RANKS.index(before)):
            self.outcomes[nodeid] = outcome
            if outcome in FAILURES:
                self.failures[nodeid] = _failure(self.product, report, root)

    def add_pass(self, nodeid: str, when: str, duration: float) -> None:
        """A quick ``add`` for a bare pass."""
        self.durations[nodeid] = self.durations.get(nodeid, 0.0) + duration
        if when == "call":
            self.uncalled.discard(nodeid)
            if self.outcomes.get(nodeid, "skipped") == "skipped":
                self.outcomes[nodeid] = "passed"

    def ran(self, nodeid: str) -> bool:
        """Did this test exercise the product? Not if it was skipped, or never saw the product."""
        if nodeid in self.uncalled or nodeid in self.excused or nodeid in self.displaced:
            return False
        return nodeid in self.durations and self.outcomes.get(nodeid, "skipped") != "skipped"

    @property
    def covers(self) -> bool:
        """Does the product count towards coverage?"""
        return self.whole and self.complete and any(map(self.ran, self.durations))

    @property
    def status(self) -> Status:
        if self.failure or any(outcome in FAILURES for outcome in self.outcomes.values()):
            return "failed" if self.durations or self.excused else "build-failed"
        return "passed" if self.complete else "not-run"


def _outcome(report: pytest.TestReport | pytest.CollectReport) -> Outcome | None:
    expected = hasattr(report, "wasxfail")
    if report.failed:
        # xdist reports the test of a lost worker in a phase of its own.
        phases: dict[str | None, Outcome] = {"call": "failed", "???": "crashed"}
        return getattr(report, "cit_outcome", None) or phases.get(report.when, "error")
    if report.skipped:
        return "xfailed" if expected else "skipped"
    if report.passed and report.when == "call":
        return "xpassed" if expected else "passed"
    return None


def _failure(
    product: Product, report: pytest.TestReport | pytest.CollectReport, root: Path
) -> Failure:
    details = report.longreprtext
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is None:
        return redacting.failure(product, headline(details), details)
    path = Path(crash.path)
    where = path.relative_to(root).as_posix() if root in path.parents else crash.path
    return redacting.failure(
        product, crash.message.partition("\n")[0], details, f"{where}:{crash.lineno}"
    )


def headline(text: str) -> str:
    """The line of a traceback that pytest marks as the error, else the first line."""
    lines = text.strip().splitlines() or [""]
    marked = [line[1:].strip() for line in lines if line.startswith("E  ")]
    return marked[0] if marked else lines[0]
