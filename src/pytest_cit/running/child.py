"""The plugin in a job's process: an ordinary session that reports to the controller."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Generator
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from pytest_cit.running import applying, measuring
from pytest_cit.running.channel import Sender
from pytest_cit.running.jobs import STOP, Event, Job, Purpose, Survey
from pytest_cit.running.results import is_bare_pass

_REPORTING_HOOKS = (
    "pytest_runtest_logstart",
    "pytest_runtest_logreport",
    "pytest_runtest_logfinish",
    "pytest_warning_recorded",
)
_RUNNING_HOOKS = ("protocol", "setup", "call", "teardown", "makereport")


class _Silent:
    """Stands in for the terminal reporter: pdb and plugins can write to it, hooks pass it by."""

    def __init__(self, reporter: object) -> None:
        self._reporter = reporter

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reporter, name)


def _mute(config: pytest.Config, plugin: object, hook: str) -> None:
    """Turn off one hook of one plugin. pluggy can only unregister a plugin whole."""
    for implementation in getattr(config.hook, hook).get_hookimpls():
        is_wrapper = implementation.wrapper or implementation.hookwrapper
        if implementation.plugin is plugin and not is_wrapper:
            implementation.function = lambda *args: None


class Child:
    def __init__(self, config: pytest.Config, job: Job, folder: Path, survey: Survey) -> None:
        self.config = config
        self.job = job
        self.survey = survey
        self.sender = Sender(folder)
        self._workers_have_collected = self._surveyed = False
        self._started = self._failed = ""
        self._keywords: object = None
        self._session: pytest.Session | None = None

    def _tell(self, event: Event, *payload: Any, urgent: bool = True) -> None:
        if self.job.lockstep:
            self.sender.send(event, *payload)
            self.sender.answer()
        elif urgent:
            self.sender.send(event, *payload)
        else:
            self.sender.hold(event, *payload)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, Any]:
        # Before xdist and pytest's own plugins read their options.
        vars(config.option).update(self.job.options)
        status = yield
        # Last of all, since a plugin may change the status until the session is over.
        if applying.asked or config.hook.pytest_cit_setup_product.get_hookimpls():
            self._tell(Event.ASKED)
        self._tell(Event.EXIT, int(status), bool(self._session and self._session.shouldfail))
        self.sender.close()
        return status

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        # Last, so that the plugins to silence are there: the controller does their work.
        plugins = config.pluginmanager
        if reporter := plugins.get_plugin("terminalreporter"):
            plugins.unregister(reporter)
            plugins.register(_Silent(reporter), "terminalreporter")
        if distributor := plugins.get_plugin("dsession"):
            plugins.unregister(name="terminaldistreporter")
            vars(distributor)["terminal"] = None
        for name in ("lfplugin", "nfplugin"):
            _mute(config, plugins.get_plugin(name), "pytest_sessionfinish")
        for name in self.job.conftests:
            conftest = plugins.get_plugin(name)
            if isinstance(conftest, ModuleType) and not _takes_part(conftest):
                for hook in _REPORTING_HOOKS:
                    _mute(config, conftest, hook)
        if self.job.purpose is not Purpose.TEST:
            import pdb

            # Nobody could answer here. `breakpoint()` calls this too.
            vars(pdb)["set_trace"] = lambda *args, **kwargs: None
        measuring.expect_gaps()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, object, object]:
        self._session = session
        try:
            result = yield
        except pytest.UsageError as error:
            self._tell(Event.MISTAKE, "\n".join(map(str, error.args)))
            raise
        if not self.config.pluginmanager.has_plugin("dsession"):
            self._tell(Event.SELECTED, [item.nodeid for item in session.items])
            self._tell(Event.SURVEY, dataclasses.asdict(self.survey))
            stop = self.job.gated and self.sender.answer() == STOP
            if stop or self.job.purpose is Purpose.COLLECT:
                session.items.clear()
        return result

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        if not self._workers_have_collected:
            self._workers_have_collected = True
            self._tell(Event.SELECTED, list(ids))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if error and not self._workers_have_collected:
            self._tell(Event.FAILURE, "an xdist worker did not start", str(error))
        output = getattr(node, "workeroutput", {})
        if output.get("cit_asked"):
            self._tell(Event.ASKED)
        survey = output.get("cit_survey")
        if survey and not self._surveyed:
            self._surveyed = True
            self._tell(Event.SURVEY, survey)

    def _serialize(self, report: pytest.TestReport | pytest.CollectReport) -> dict[str, Any]:
        data: dict[str, Any] = self.config.hook.pytest_report_to_serializable(
            config=self.config, report=report
        )
        data.pop("node", None)  # xdist's handle on the worker
        return data

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._tell(Event.COLLECT, self._serialize(report))

    def pytest_runtest_logstart(self, nodeid: str, location: object) -> None:
        self._started, self._keywords = nodeid, None
        self._tell(Event.START, nodeid, location)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # Last, to carry what other plugins add to the report.
        if report.failed:
            self._failed = report.nodeid
        elif report.nodeid == self._failed and report.when == "call":
            # pytest fails a test for its subtests when the terminal, silent here, asks this.
            self.config.hook.pytest_report_teststatus(report=report, config=self.config)
        if is_bare_pass(report) and report.nodeid == self._started:
            keywords = None if report.keywords == self._keywords else report.keywords
            self._keywords = report.keywords
            times = (report.duration, report.start, report.stop)
            self._tell(Event.PASS, report.when, times, keywords, urgent=False)
        else:
            self._tell(Event.REPORT, self._serialize(report))

    def pytest_runtest_logfinish(self, nodeid: str, location: object) -> None:
        # The next test's start follows at once and takes it along, except under xdist.
        self._tell(Event.FINISH, nodeid, location, urgent=self._workers_have_collected)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        try:
            return (yield)
        finally:
            self.sender.flush()

    def pytest_warning_recorded(
        self, warning_message: warnings.WarningMessage, when: str, nodeid: str
    ) -> None:
        warning = warning_message
        fields = (str(warning.message), warning.category.__name__, warning.filename, warning.lineno)
        self._tell(Event.WARNING, fields, when, nodeid, urgent=False)

    @pytest.hookimpl(optionalhook=True)
    def pytest_enter_pdb(self) -> None:
        self._tell(Event.DEBUG)

    def pytest_internalerror(self, excrepr: object) -> None:
        self._tell(Event.FAILURE, "pytest stopped with an internal error", str(excrepr))

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        error = excinfo.value
        if type(error) is KeyboardInterrupt or str(error) == "Quitting debugger":
            self._tell(Event.INTERRUPT, str(error))
        elif not (self._session and self._session.shouldfail):
            self._tell(Event.FAILURE, f"the session was stopped: {error}", "")


def _takes_part(conftest: ModuleType) -> bool:
    """Does the conftest steer tests? Then it may need to hear results where they run."""
    return any(hasattr(conftest, f"pytest_runtest_{hook}") for hook in _RUNNING_HOOKS)
