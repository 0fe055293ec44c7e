"""Replaying the events of jobs through the controller's hooks, as one session."""

from __future__ import annotations

import functools
import warnings
from typing import Any

import pytest

from pytest_cit.model import Product
from pytest_cit.reports.nodeids import tag
from pytest_cit.running import packing
from pytest_cit.running.jobs import Event
from pytest_cit.running.results import is_bare_pass
from pytest_cit.running.runs import Message, Run
from pytest_cit.running.showing import describe, reporter_of, width_of

#: Past this many, the terminal reporter's passing reports are packed.
WHOLE_PASSES = 10_000


@functools.cache
def _category(name: str) -> type[Warning]:
    """A stand-in for a warning's class: importing the real one could run project code."""
    return type(name, (Warning,), {})


class Replay:
    def __init__(self, session: pytest.Session) -> None:
        self.session = session
        self.config = session.config
        self.reporter = reporter_of(self.config)
        #: How many tests the whole run is thought to have.
        self.expected = 0
        self.started = 0
        self._share = 0.0
        self._outputs: set[str] = set()
        option = self.config.option
        self._lists_passes = option.durations is not None or any(
            letter in getattr(option, "reportchars", "") for letter in "pPA"
        )
        if self.reporter and self.config.getini("console_output_style") == "times":
            self._lists_passes = True
        if self.reporter:  # which counts its progress in a set of ids
            self.reporter._progress_nodeids_reported = packing.Tally()
        # pytest's own listeners do nothing with a bare pass of a setup or a teardown.
        plugins = self.config.pluginmanager
        idle = [session, *map(plugins.get_plugin, ("lfplugin", "logging-plugin"))]
        idle += [self.reporter] if type(self.reporter).__name__ == "TerminalReporter" else []
        self._tell_others = plugins.subset_hook_caller("pytest_runtest_logreport", idle)
        self._has_other_listeners = bool(self._tell_others.get_hookimpls())
        seen = self.reporter.stats.get("warnings", ()) if self.reporter else ()
        self._config_warnings = {warning.message for warning in seen}

    def heading(self, product: Product, number: int, total: int) -> None:
        """Start a product's part of the progress."""
        reporter = self.reporter
        if not reporter or self.config.option.verbose < 0:
            return
        self.end_line()
        label = f"[{number}/{total}] product "
        text = label + describe(product, width_of(self.config) - len(label) - len(" [100%] "))
        reporter.write(f"\n{text}", bold=True, flush=True)

    def end_line(self) -> None:
        """Put the percentage on the last file's line, before something else is written."""
        reporter = self.reporter
        if not reporter or self.config.option.verbose < 0:
            return
        room = width_of(self.config) - self.config.get_terminal_writer().width_of_current_line
        is_open = reporter.currentfspath and not reporter.showlongtestinfo and room > 1
        if is_open and reporter._show_progress_info:
            # pytest ends a file's line when it sees another file, and offers no public way.
            reporter._write_progress_information_filling_space()
        reporter.currentfspath = None

    def finish(self) -> None:
        """End the progress. pytest would put a last percentage on whatever line is open."""
        self.end_line()
        self.session.testscollected = self.started
        if self.reporter and self.config.option.verbose >= 0:
            self.reporter._show_progress_info = False

    def play(self, message: Message) -> None:
        event, payload = message
        hook = self.config.hook
        if event is Event.REPORT:
            report = payload[0]
            if report.when == "call" or self._lists_passes or not is_bare_pass(report):
                hook.pytest_runtest_logreport(report=report)
                self._lighten(report)
            elif self._has_other_listeners:
                self._tell_others(report=report)
        elif event is Event.START:
            hook.pytest_runtest_logstart(nodeid=payload[0], location=payload[1])
            self._advance()  # after the hook, which ends the line of the tests before
        elif event is Event.FINISH:
            hook.pytest_runtest_logfinish(nodeid=payload[0], location=payload[1])
        elif event is Event.COLLECT:
            self._collected(payload[0])
        elif event is Event.WARNING:
            self._warn(*payload)

    def play_all(self, run: Run) -> None:
        for message in run:
            self.play(message)
        if not run.mistake:  # which ends the session with a message of its own
            self.conclude(run)

    def conclude(self, run: Run) -> None:
        """Account for what a run leaves besides its events."""
        self.end_line()
        packing.forget_subtests(self.config)
        if self.reporter and run.survey and run.survey.deselected:
            # The hook wants items, and there are none here.
            blanks = [pytest.CollectReport("", "passed", None, [])] * run.survey.deselected
            self.reporter.stats.setdefault("deselected", []).extend(blanks)
        if self.reporter and run.output.strip() and run.output not in self._outputs:
            self._outputs.add(run.output)  # a plugin's start-up warning comes with every job
            self.reporter.line("")
            self.reporter.line(run.output.rstrip())
        if failure := run.results.failure:
            # A failure of the product itself counts as pytest counts one of collection.
            text = f"{failure.message}\n\n{failure.details}".strip()
            self._collected(pytest.CollectReport(tag("", run.job.product.id), "failed", text, []))

    def count_collected(self) -> None:
        """Give ``--collect-only`` its closing line, which pytest counts from items."""
        if self.reporter:
            deselected = len(self.reporter.stats.get("deselected", ()))
            self.reporter._numcollected = self.session.testscollected + deselected

    def _collected(self, report: pytest.CollectReport) -> None:
        # On a terminal, the reporter would redraw "collecting ..." in the midst of the progress.
        with pytest.MonkeyPatch.context() as patch:
            if self.reporter:
                patch.setattr(self.reporter, "report_collect", lambda final=False: None)
            self.config.hook.pytest_collectreport(report=report)

    def _advance(self) -> None:
        """Set the total. When it grows, the percentage waits rather than running backwards."""
        self.started += 1
        total = max(self.expected, self.started)
        if self.started < self._share * total:
            total = max(self.started, int(self.started / self._share))
        self._share = self.started / total
        self.session.testscollected = total

    def _lighten(self, report: pytest.TestReport) -> None:
        if not self.reporter or not report.passed or self._lists_passes:
            return
        kept = self.reporter.stats.get("passed" if report.when == "call" else "", ())
        if len(kept) > WHOLE_PASSES and kept[-1] is report:
            if report.when == "call":
                kept[-1] = packing.pack(report)
            elif not report.sections:  # a setup or teardown with nothing to show
                del kept[-1]

    def _warn(self, fields: list[Any], when: str, nodeid: str) -> None:
        text, category, filename, lineno = fields
        if when == "config":  # each process repeats these
            if any(f"{category}: {text}" in seen for seen in self._config_warnings):
                return
            self._config_warnings.add(f"{category}: {text}")
        kind = _category(category)
        warning = warnings.WarningMessage(kind(text), kind, filename, lineno)
        self.config.hook.pytest_warning_recorded.call_historic(
            kwargs={"warning_message": warning, "when": when, "nodeid": nodeid, "location": None}
        )
