"""One job from start to end, as the controller sees it."""

from __future__ import annotations

import dataclasses
import shutil
import signal
import sys
import time
from collections.abc import Generator, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pytest

from pytest_cit.reports.nodeids import tag
from pytest_cit.reports.results import Failure, Outcome
from pytest_cit.running import measuring, redacting
from pytest_cit.running.jobs import GO_ON, LOG, STOP, Event, Job, Purpose, Survey
from pytest_cit.running.results import Results, headline

if TYPE_CHECKING:
    from pytest_cit.running.runner import Attempt, Runner

Location: TypeAlias = tuple[str, int | None, str]
#: An event and its payload. Reports are objects, and ids and locations name the product.
Message: TypeAlias = tuple[Event, tuple[Any, ...]]

#: After this many crashes with no test finished between them, the product itself is broken.
MAX_CRASHES_IN_A_ROW = 10
_LOG_TAIL = 20_000
#: With fewer bytes free, a job that ended badly is put down to the disk.
_LEAST_FREE = 64 * 1024
_EVENTS = {event.value: event for event in Event}


class Run:
    """Iterating gives the job's events as they come, and fills in ``results``.

    No way of ending is taken on trust: a test that began and did not finish has crashed, the
    rest go on in a new process, and a test that never began is a failure of the product.
    """

    def __init__(self, runner: Runner, job: Job) -> None:
        self.runner = runner
        self.job = job
        self.results = Results(job.product)
        self.survey: Survey | None = None
        #: A usage error that the job met.
        self.mistake: str | None = None
        #: What the processes wrote outside pytest's capture, if it did not reach the terminal.
        self.output = ""
        #: The job of the next process, and that process once it has started.
        self.remainder = job
        self.attempt: Attempt | None = None
        self._open: dict[str, Location] = {}
        self._finished: set[str] = set()
        self._exit: tuple[int, bool] | None = None
        self._crashes = 0
        #: The test that started last, and the fields of a passing report for it.
        self._latest = ""
        self._blank: dict[str, Any] = {}
        self._messages = self._follow()
        self._read_ahead: list[Message] = []

    def __iter__(self) -> Iterator[Message]:
        return chain(self._read_ahead, self._messages)

    def read_ahead(self, until: Event) -> None:
        """Wait for this event, or the end. Iteration still starts at the beginning."""
        for message in self._messages:
            self._read_ahead.append(message)
            if message[0] is until:
                break

    def finish(self) -> Results:
        """Wait for the end, and show nothing."""
        for _ in self._messages:
            pass
        return self.results

    def open_gate(self, go_on: bool) -> None:
        """Answer a gated job, which has collected its tests: run them, or end."""
        if not go_on:
            self.job = dataclasses.replace(self.job, purpose=Purpose.COLLECT)
        if self.attempt:
            self._answer(self.attempt, GO_ON if go_on else STOP)

    def _answer(self, attempt: Attempt, answer: bytes) -> None:
        try:
            attempt.receiver.answer(answer)
        except OSError as error:
            self.runner.abandon(f"cannot write to {attempt.folder}: {error.strerror}")
        attempt.progressed = time.monotonic()

    def _follow(self) -> Iterator[Message]:
        while attempt := self.runner.attempt(self):
            self._exit = None
            yield from self._read(attempt)
            assert attempt.ended is not None
            self.results.seconds += attempt.ended - attempt.started
            if self.job.purpose is Purpose.TEST:
                measuring.gather(self.runner.config, attempt.folder, self.job.product.id)
            go_on = yield from self._conclude(attempt)
            self.runner.discard(attempt)
            self.attempt = None
            if not go_on:
                break
            skip = self.job.skip | self._finished
            self.remainder = dataclasses.replace(self.job, skip=skip, gated=False)
        self._finished.clear()

    def _read(self, attempt: Attempt) -> Iterator[Message]:
        pause = 0.001
        while True:
            had_ended = attempt.ended is not None
            for count, (kind, *payload) in enumerate(attempt.receiver.read(), 1):
                if message := self._take(attempt, _EVENTS[kind], payload):
                    yield message
                if attempt.job.lockstep:
                    self._answer(attempt, GO_ON)
                if count % 256 == 0:
                    self.runner.tend(0)
                pause = 0.001 if attempt.job.lockstep else 0.02
            if had_ended:
                return
            self.runner.tend(pause)
            pause = min(pause * 1.2, 0.02)

    def _take(self, attempt: Attempt, event: Event, payload: list[Any]) -> Message | None:
        results = self.results
        match event:
            case Event.PASS:
                return Event.REPORT, (self._pass(*payload),)
            case Event.REPORT:
                return event, (self._report(payload[0]),)
            case Event.START:
                self._open[payload[0]] = payload[1]
                tagged = self._tagged(*payload)
                self._latest = sys.intern(payload[0])
                self._blank = vars(pytest.TestReport(*tagged, {}, "passed", None, "call"))
                return event, tagged
            case Event.FINISH:
                self._close(payload[0])
                self._crashes, attempt.debugged = 0, False
                return event, self._tagged(*payload)
            case Event.COLLECT if payload[0]["nodeid"] not in results.outcomes:
                return event, (self._report(payload[0]),)
            case Event.SELECTED if results.selected is None:
                results.selected = [sys.intern(nodeid) for nodeid in payload[0]]
                return event, ()
            case Event.SURVEY if self.survey is None:
                self.survey = Survey(**payload[0])
                return event, ()
            case Event.WARNING if payload[1] == "runtest" or not self.remainder.skip:
                fields, when, nodeid = payload
                return event, (fields, when, nodeid and tag(nodeid, self.job.product.id))
            case Event.MISTAKE:
                self.mistake = payload[0]
                results.failure = Failure(headline(payload[0]), payload[0])
            case Event.FAILURE:
                results.failure = Failure(*payload)
            case Event.INTERRUPT if not self.runner.stopping:
                hint = "; a debugger needs --cit-jobs=1" * (self.runner.width > 1)
                self.runner.abandon(payload[0] + hint if payload[0] else "Ctrl-C", spare=self)
            case Event.DEBUG:
                attempt.debugged = True
            case Event.ASKED:
                results.asked = True
            case Event.EXIT:
                self._exit = (payload[0], payload[1])
        return None

    def _close(self, nodeid: str) -> None:
        self._open.pop(nodeid, None)
        self._finished.add(nodeid)

    def _tagged(self, nodeid: str, location: Location) -> tuple[str, Location]:
        id = self.job.product.id
        return tag(nodeid, id), (location[0], location[1], tag(location[2], id))

    def _pass(self, when: str, times: list[float], keywords: Any) -> pytest.TestReport:
        if keywords is not None:
            self._blank["keywords"] = keywords
        # A copy costs a fraction of the constructor, which parses the id anew.
        report = object.__new__(pytest.TestReport)
        vars(report).update(self._blank, when=when, sections=[], user_properties=[])
        report.duration, report.start, report.stop = times
        self.results.add_pass(self._latest, when, report.duration)
        return report

    def _report(self, data: dict[str, Any]) -> pytest.TestReport | pytest.CollectReport:
        nodeid, config = data["nodeid"], self.runner.config
        if "location" in data:
            data["nodeid"], data["location"] = self._tagged(nodeid, data["location"])
            # JSON has no tuples, and pytest tells a skip's reason by that type.
            data["user_properties"] = [tuple(pair) for pair in data["user_properties"]]
        else:
            data["nodeid"] = tag(nodeid, self.job.product.id)
        data["sections"] = [tuple(section) for section in data["sections"]]
        if isinstance(data["longrepr"], list):
            data["longrepr"] = tuple(data["longrepr"])
        report: pytest.TestReport | pytest.CollectReport = (
            config.hook.pytest_report_from_serializable(config=config, data=data)
        )
        if report.when == "???":  # xdist lost the worker, and goes on by itself
            self._close(nodeid)
        self.results.add(nodeid, report, config.rootpath)
        return report

    def _conclude(self, attempt: Attempt) -> Generator[Message, None, bool]:
        """Account for how the process ended. Returns whether another must run the rest."""
        results, status = self.results, attempt.process.status
        log = _tail(attempt.folder / LOG)
        if results.selected is None and self._exit is None:
            self.runner.forget_build(self.job.product)
        runs_tests = self.job.purpose in (Purpose.TEST, Purpose.PROBE)
        stopped_itself = self._exit is not None and self._exit[1]
        if attempt.deadline is not None and not attempt.timed_out:  # we stopped it
            results.complete = results.selected is not None and not self._left()
            return False
        if not self._exited_well(status) and shutil.disk_usage(attempt.folder).free < _LEAST_FREE:
            self.runner.abandon(f"no space is left in {attempt.folder.parent.parent}")
        if self.runner.interruption is not None:
            return False
        how = self._how_it_ended(attempt)
        crashed = bool(self._open)
        for nodeid, location in list(self._open.items()):
            cause = results.failure.message if results.failure else f"the process {how}"
            outcome: Outcome = "timeout" if attempt.timed_out else "crashed"
            yield from self._fail(nodeid, location, outcome, f"{cause}\n\n{log}".strip())
        self._crashes += crashed or stopped_itself
        left = self._left() if runs_tests else 0
        results.complete = results.selected is not None and not left
        if not crashed:
            self.output += log
        if left and results.failure is None and (crashed or stopped_itself):
            if self._crashes < MAX_CRASHES_IN_A_ROW:
                return not self.runner.stopping
            results.failure = Failure(f"{self._crashes} tests in a row ended the process")
        if self.runner.stopping and stopped_itself:
            return False
        if results.failure is None and not crashed and (left or not self._exited_well(status)):
            explained = headline(log) if "\nE  " in log else f"the process {how}"
            results.failure = Failure(explained)
        if failure := results.failure:
            message = failure.message + (f"; {left} of its tests did not run" if left else "")
            results.failure = redacting.failure(results.product, message, failure.details or log)
            self.output = ""
        return False

    def _left(self) -> int:
        return len(set(self.results.selected or ()) - self._finished)

    def _exited_well(self, status: int | None) -> bool:
        """Did the session end as its results would have it?"""
        if self._exit is None or self._exit[0] != status:
            return False
        has_failures = bool(self.results.failures or self.results.excused)
        if self.results.selected is None:
            return self.job.purpose is Purpose.BUILD or has_failures
        fine = [pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED]
        return status in fine or (status == pytest.ExitCode.TESTS_FAILED and has_failures)

    def _how_it_ended(self, attempt: Attempt) -> str:
        status = attempt.process.status or 0
        if attempt.timed_out:
            return f"made no progress for {self.runner.timeout:g} seconds (--cit-timeout)"
        if status < 0:
            return f"was killed by signal {-status} ({signal.strsignal(-status)})"
        return f"ended with exit status {status}"

    def _fail(
        self, nodeid: str, location: Location, outcome: Outcome, text: str
    ) -> Iterator[Message]:
        """Finish the reports of a test that took its process with it."""
        self._close(nodeid)
        tagged = self._tagged(nodeid, location)
        failed = pytest.TestReport(*tagged, {}, "failed", text, "call", cit_outcome=outcome)
        self.results.add(nodeid, failed, self.runner.config.rootpath)
        yield Event.REPORT, (failed,)
        # JUnit closes a test case at its teardown.
        yield Event.REPORT, (pytest.TestReport(*tagged, {}, "passed", None, "teardown"),)
        yield Event.FINISH, tagged


def _tail(path: Path) -> str:
    with path.open("rb") as log:
        log.seek(max(0, path.stat().st_size - _LOG_TAIL))
        return log.read().decode(errors="replace")
