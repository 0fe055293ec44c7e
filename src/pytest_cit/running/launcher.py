"""The process that starts the jobs, and the first steps of a job's own process.

The launcher imports pytest and nothing of the project's, then forks for each job: that saves
most of pytest's start-up. Where a fork could differ from a new interpreter, the job becomes
one. The launcher also outlives the controller, however that dies, to leave no job behind.
"""

from __future__ import annotations

import contextlib
import gc
import os
import pickle
import select
import shutil
import signal
import socket
import sys
from pathlib import Path
from typing import NoReturn

#: What ``site`` may load without making a fork differ from a new interpreter.
_INERT = ("_distutils_hack", "_virtualenv", "__editable__", "__main__", "pytest_cit")
_FORK_IS_FAITHFUL = sys.platform == "linux" and all(
    name.partition(".")[0] in sys.stdlib_module_names or name.startswith(_INERT)
    for name in sys.modules
)

import pytest  # noqa: E402

from pytest_cit.running import applying, building, handover, measuring, roles  # noqa: E402, F401
from pytest_cit.running.channel import Sender  # noqa: E402
from pytest_cit.running.jobs import LAUNCH, LOG, Event, Launch, Purpose  # noqa: E402


def serve(descriptor: str, scratch: str) -> NoReturn:
    """Start a job for each folder name that arrives. Answer with its pid, then its status."""
    gc.freeze()  # jobs need not scan, and so copy, what is loaded by now
    jobs: dict[int, str] = {}
    with socket.socket(fileno=int(descriptor)) as link, contextlib.suppress(ConnectionError):
        while True:
            if select.select([link], [], [], 0.003 if jobs else None)[0]:
                # The controller waits for each answer, so one read is one name.
                if not (name := link.recv(64).decode()):
                    break
                if pid := os.fork():
                    jobs[pid] = name
                else:
                    os.setsid()
                    link.sendall(f"{name} pid {os.getpid()}\n".encode())
                    break
            while jobs and (ended := os.waitpid(-1, os.WNOHANG))[0]:
                _kill_group(ended[0])
                if ended[0] in jobs:
                    status = os.waitstatus_to_exitcode(ended[1])
                    link.sendall(f"{jobs.pop(ended[0])} status {status}\n".encode())
    if os.getpid() != _LAUNCHER:
        _become(Path(scratch, name))
    for pid in jobs:
        os.kill(pid, signal.SIGKILL)
        _kill_group(pid)
        os.waitpid(pid, 0)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


_LAUNCHER = os.getpid()


def _kill_group(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


def _become(folder: Path) -> NoReturn:
    launch: Launch = pickle.loads((folder / LAUNCH).read_bytes())
    with (folder / LOG).open("ab") as log, open(os.devnull) as nothing:
        for descriptor in launch.logged:
            os.dup2(log.fileno(), descriptor)
        if 1 in launch.logged:
            os.dup2(nothing.fileno(), 0)
    if not _FORK_IS_FAITHFUL or applying.needs_new_interpreter(launch.job.product):
        applying.set_environment(launch.job.product, pytest.MonkeyPatch())
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:-3], "run", str(folder)])
    _run(launch, folder)


def run(folder: str) -> NoReturn:
    """Be the job of this folder."""
    _run(pickle.loads(Path(folder, LAUNCH).read_bytes()), Path(folder))


def _run(launch: Launch, folder: Path) -> NoReturn:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    product, patch = launch.job.product, pytest.MonkeyPatch()
    applying.set_environment(product, patch)
    sys.path[:] = launch.path
    if launch.build:
        with (folder / LOG).open("ab") as log:
            problem = building.build(product, launch.root, log)
        if problem:
            Sender(folder).send(Event.FAILURE, problem, "")
            sys.exit(1)
        os.truncate(folder / LOG, 0)
    if launch.job.purpose is Purpose.BUILD:
        Sender(folder).send(Event.EXIT, 0, False)
        sys.exit(0)
    # Before pytest loads its plugins, which may look for a hidden module.
    applying.hide_modules(product, patch)
    handover.job = pickle.dumps((launch.job, None))
    sys.argv[:] = ["pytest", *launch.args]
    with measuring.as_the_controller_does(launch.coverage, folder):
        status = pytest.main(launch.args)
    sys.exit(status)
