"""A run of one product in the process that the user started: an ordinary session."""

from __future__ import annotations

import time

import pytest

from pytest_cit.reports.terminal import Line
from pytest_cit.running import recording, showing
from pytest_cit.running.census import Census
from pytest_cit.running.jobs import Survey
from pytest_cit.running.results import Results
from pytest_cit.running.selecting import Selector
from pytest_cit.running.settings import Settings


class Single:
    def __init__(self, selector: Selector, settings: Settings, heading: str) -> None:
        self.selector = selector
        self.settings = settings
        self.heading = heading
        self.results = Results(selector.job.product)
        self.census = Census(selector.job.product.model)
        self._survey = selector.survey
        self._started = time.monotonic()

    def pytest_report_header(self) -> str:
        return f"cit: product {self.heading}"

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: object) -> None:
        if survey := getattr(node, "workeroutput", {}).get("cit_survey"):
            self._survey = Survey(**survey)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.nodeid not in self.selector.survey.closed:
            self.results.add(report.nodeid, report, self.selector.config.rootpath)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.results.add(report.nodeid, report, self.selector.config.rootpath)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if exitstatus == pytest.ExitCode.USAGE_ERROR:
            return
        results, config = self.results, session.config
        self.census.add(results.product, (), self._survey)
        if not self.settings.reports and not config.hook.pytest_cit_report.get_hookimpls():
            return
        results.seconds = time.monotonic() - self._started
        ended = exitstatus in (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR)
        results.complete = not ended and len(results.durations) >= session.testscollected
        for nodeid in (*self._survey.waiting, *self._survey.closed):
            results.outcomes.pop(nodeid, None)
        report = recording.report(1, self.census, [results])
        report.stopped = "" if results.complete else "the session ended early"
        report.sections, report.exit_status = self.census.findings(), int(session.exitstatus)
        showing.publish(session, report, results.product, self.settings.reports)

    def pytest_terminal_summary(self, config: pytest.Config, exitstatus: int) -> None:
        showing.show_sections(config, self.census.findings())
        if exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            notes = recording.idle_globs(config, self.census)
            showing.show(config, (Line(f"cit: {note}", "yellow") for note in notes))
