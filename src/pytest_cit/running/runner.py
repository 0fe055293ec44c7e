"""Runs jobs: the only way in which tests are run on another product than this process's."""

from __future__ import annotations

import dataclasses
import itertools
import os
import shutil
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

import pytest

from pytest_cit.errors import CitError
from pytest_cit.model import Product
from pytest_cit.running import applying, measuring, processes
from pytest_cit.running.building import builds_apart
from pytest_cit.running.channel import Receiver
from pytest_cit.running.jobs import EVENTS, LOG, Job, Launch, Purpose
from pytest_cit.running.runs import Run

#: Seconds that an interrupted job has for its teardown, and a hung one to print its stack.
_TEARDOWN_GRACE = 10
_STACK_GRACE = 1


@dataclass
class Attempt:
    """One process of a run. A run that crashes goes on in another."""

    job: Job
    folder: Path
    receiver: Receiver
    process: processes.Process
    #: It begins with its product's build.
    builds: bool
    started: float = field(default_factory=time.monotonic)
    ended: float | None = None
    progressed: float = field(default_factory=time.monotonic)
    progress: int = 0
    timed_out: bool = False
    #: Its open test has stopped in a debugger, so its time is not limited.
    debugged: bool = False
    #: When to kill it, once it has been asked to end.
    deadline: float | None = None


class Runner:
    """Starts up to ``width`` jobs at once, and watches them while a caller follows one."""

    def __init__(self, config: pytest.Config, path: Sequence[str], timeout: float | None) -> None:
        self.config = config
        self.timeout = timeout
        self.width = 1
        #: Gives a job its last settings, at the moment when it starts.
        self.finalize: Callable[[Job], Job] = lambda job: job
        self.notes: list[str] = []
        #: The seconds that each product took last time, by id.
        self.durations: Mapping[str, float] = {}
        #: No more processes are started.
        self.stopping = False
        #: Why the run was cut short, if it was.
        self.interruption: str | None = None
        self._path, self._pythonpath = path, os.environ.get("PYTHONPATH", "")
        self._processes = processes.start(path)
        self._names = map(str, itertools.count())
        self._queue: deque[Run] = deque()
        self._live: list[Attempt] = []
        self._built: set[Product] = set()
        config.add_cleanup(self._processes.close)

    def widen(self, width: int, build: str | None) -> None:
        """Run this many jobs at once, if their builds allow it."""
        if width > 1 and build is not None and not builds_apart(build):
            self.notes.append(
                f"products run one at a time, because their builds would overwrite each other; "
                f"build into a folder named by ${applying.ID_VARIABLE}"
            )
        else:
            self.width = width

    def run(self, jobs: Iterable[Job]) -> list[Run]:
        """Queue the jobs. Iterate over each run to follow it, or call its ``finish``."""
        runs = [Run(self, job) for job in jobs]
        # The longest first, so that none is left to run alone at the end; a new one may be long.
        self._queue.extend(
            sorted(runs, key=lambda run: -self.durations.get(run.job.product.id, inf))
        )
        return runs

    def attempt(self, run: Run) -> Attempt | None:
        """Wait until the run has a process. None if it never will."""
        if run.attempt is None and (self.width == 1 or run not in self._queue):
            if run in self._queue:
                self._queue.remove(run)
            self._queue.appendleft(run)
        while run.attempt is None and not self.stopping:
            if self._has_room():
                self._start(self._queue.popleft())
            else:
                self.tend(0.05)
        return run.attempt

    def tend(self, seconds: float) -> None:
        """Wait this long at most; then reap, time out and start processes."""
        try:
            self._processes.wait(seconds)
        except CitError as error:
            self.abandon(str(error))
        now = time.monotonic()
        for attempt in self._live:
            if attempt.process.status is not None:
                attempt.ended = now
            elif attempt.deadline is not None:
                if now > attempt.deadline:
                    self._processes.signal(attempt.process, "SIGKILL")
            elif self.timeout and self._stalled_for(attempt, now) > self.timeout:
                attempt.timed_out, attempt.deadline = True, now + _STACK_GRACE
                self._processes.signal(attempt.process, "SIGABRT")
        self._live = [attempt for attempt in self._live if attempt.ended is None]
        # One at a time, a job starts only in its turn: the one before may stop the run.
        while self._queue and self.width > 1 and not self.stopping and self._has_room():
            self._start(self._queue.popleft())

    def _has_room(self) -> bool:
        """Can the next job start? Not beside one that may still be building its product."""
        product = self._queue[0].job.product
        building = any(other.builds and other.job.product == product for other in self._live)
        return len(self._live) < self.width and not building

    def _stalled_for(self, attempt: Attempt, now: float) -> float:
        # Output is progress for a build, but not for a test, which may loop as it prints.
        events, log = ((attempt.folder / name).stat().st_size for name in (EVENTS, LOG))
        progress = events or -log
        if progress != attempt.progress or attempt.debugged:
            attempt.progress, attempt.progressed = progress, now
        return now - attempt.progressed

    def _start(self, run: Run) -> None:
        try:
            run.attempt = self._launch(run)
        except (OSError, CitError) as error:
            self.abandon(f"cannot start a job in {self._processes.scratch.parent}: {error}")
            return
        self._live.append(run.attempt)
        if self.stopping:  # by a signal, while this one was starting
            self.stop()

    def _launch(self, run: Run) -> Attempt:
        folder = self._processes.scratch / next(self._names)
        folder.mkdir()
        (folder / LOG).touch()
        job = self.finalize(dataclasses.replace(run.remainder, folder=folder))
        counts = job.purpose is Purpose.TEST
        args = [*applying.arguments(job.product), *map(str, self.config.invocation_params.args)]
        if not counts and self.config.pluginmanager.has_plugin("_cov"):
            args.insert(0, "--no-cov")
        # `pytest.main` can name more plugins.
        for plugin in self.config.invocation_params.plugins or ():
            args[:0] = ["-p", plugin] if isinstance(plugin, str) else []
        has_terminal = counts and self.width == 1
        uncaptured = getattr(self.config.known_args_namespace, "capture", "no") != "fd"
        launch = Launch(
            job=job,
            args=args,
            root=self.config.rootpath,
            path=applying.import_path(job.product, self._path, self._pythonpath),
            build=self._needs_build(job.product),
            logged=(() if uncaptured and job.lockstep else (2,)) if has_terminal else (1, 2),
            coverage=measuring.settings(self.config) if counts else None,
        )
        receiver = Receiver(folder)
        return Attempt(job, folder, receiver, self._processes.start(launch, folder), launch.build)

    def _needs_build(self, product: Product) -> bool:
        if product.model.build is None or product in self._built:
            return False
        if not builds_apart(product.model.build):
            self._built.clear()
        self._built.add(product)
        return True

    def forget_build(self, product: Product) -> None:
        self._built.discard(product)

    def discard(self, attempt: Attempt) -> None:
        shutil.rmtree(attempt.folder, ignore_errors=True)

    def stop(self, spare: Run | None = None) -> None:
        """Start nothing more, and interrupt what runs."""
        self.stopping = True
        for attempt in self._live:
            if attempt.deadline is None and not (spare and spare.attempt is attempt):
                attempt.deadline = time.monotonic() + _TEARDOWN_GRACE
                self._processes.signal(attempt.process, "SIGINT")

    def abandon(self, reason: str, spare: Run | None = None) -> None:
        """Stop the whole run as Ctrl-C would. The first reason is the one that is shown."""
        if self.interruption is None:
            self.interruption = reason
        self.stop(spare)

    def raise_if_interrupted(self) -> None:
        if self.interruption is not None:
            raise pytest.Session.Interrupted(self.interruption)

    def drain(self) -> None:
        """Stop the jobs, and give them time for their teardown."""
        self.stop()
        while self._live:
            self.tend(0.05)

    @contextmanager
    def catching_interrupts(self) -> Iterator[None]:
        """Let Ctrl-C stop the jobs in good order, so that what they ran is still reported."""

        def interrupt(number: int, frame: object) -> None:
            debugged = [attempt for attempt in self._live if attempt.debugged]
            if debugged and number == signal.SIGINT and not self.stopping:
                # At a debugger's prompt it only clears the line. The job says if it ends the run.
                self._processes.signal(debugged[0].process, "SIGINT")
                return
            for attempt in self._live if self.interruption is not None else ():
                attempt.deadline = 0
            self.interruption = "Ctrl-C" if number == signal.SIGINT else signal.Signals(number).name
            idle = not self._live and not self._queue
            self.stop()
            if idle:  # the controller itself is at work, and has nothing to wait for
                self.raise_if_interrupted()

        in_main = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if in_main else ()
        handlers = {number: signal.signal(number, interrupt) for number in numbers}
        try:
            yield
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
