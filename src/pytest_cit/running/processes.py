"""The controller's hold on the processes of its jobs."""

from __future__ import annotations

import contextlib
import os
import pickle
import re
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_cit.errors import CitError
from pytest_cit.running import applying, scratch
from pytest_cit.running.jobs import LAUNCH, LOG, Launch

_BOOT = """\
import sys
sys.path[:] = {path!a}
from pytest_cit.running import launcher
getattr(launcher, sys.argv[1])(*sys.argv[2:])
"""


@dataclass
class Process:
    pid: int = 0
    #: The exit status once it has ended; on POSIX, minus the signal that killed it.
    status: int | None = None


class Processes:
    """Starts jobs in the environment, and with the import path, that pytest was started with.

    Each job leads a process group, so that what it starts ends with it.
    """

    def __init__(self, path: Sequence[str]) -> None:
        self._cleanup = contextlib.ExitStack()
        self.scratch = self._cleanup.enter_context(scratch.folder())
        # As multiprocessing does, hand down -O, -W, -X and the like; but not where they can
        # only have come from variables, which a product may unset.
        given = re.match(r"-[^mc]", "".join(sys.orig_argv[1:2]))
        flags = subprocess._args_from_interpreter_flags() if given else []  # type: ignore[attr-defined]
        self._command = [sys.executable, *flags, "-c", _BOOT.format(path=list(path))]

    def start(self, launch: Launch, folder: Path) -> Process:
        raise NotImplementedError

    def wait(self, seconds: float) -> None:
        """Sleep for this long at most, and note which processes have ended.

        Raises CitError if all were lost, and no more can be started.
        """
        raise NotImplementedError

    def signal(self, process: Process, name: str) -> None:
        """Send SIGINT to interrupt the job, SIGABRT to get its stack, or SIGKILL."""
        raise NotImplementedError

    def close(self) -> None:
        self._cleanup.close()

    def _write(self, launch: Launch, folder: Path) -> None:
        (folder / LAUNCH).write_bytes(pickle.dumps(launch))


class Forked(Processes):
    """POSIX: jobs are children of a launcher process."""

    def __init__(self, path: Sequence[str]) -> None:
        super().__init__(path)
        self._running: dict[str, Process] = {}
        self._unread = b""
        self._link, theirs = socket.socketpair()
        with theirs:
            self._launcher = subprocess.Popen(
                [*self._command, "serve", str(theirs.fileno()), str(self.scratch)],
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def start(self, launch: Launch, folder: Path) -> Process:
        self._write(launch, folder)
        process = self._running[folder.name] = Process()
        with contextlib.suppress(ConnectionError):  # wait() reports a lost launcher
            self._link.sendall(folder.name.encode())
        while not process.pid and process.status is None:
            self.wait(1)
        return process

    def wait(self, seconds: float) -> None:
        if not select.select([self._link], [], [], seconds)[0]:
            return
        received = b""
        with contextlib.suppress(ConnectionError):
            received = self._link.recv(4096)
        if not received:
            for process in self._running.values():
                self.signal(process, "SIGKILL")
                process.status = -signal.SIGKILL
            raise CitError("the process that starts the jobs has died")
        *lines, self._unread = (self._unread + received).split(b"\n")
        for name, key, number in (line.decode().split() for line in lines):
            if key == "pid":
                self._running[name].pid = int(number)
            else:
                self._running.pop(name).status = int(number)

    def signal(self, process: Process, name: str) -> None:
        send = os.kill if name == "SIGABRT" else os.killpg
        if process.pid and process.status is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                send(process.pid, getattr(signal, name))

    def close(self) -> None:
        for process in self._running.values():
            self.signal(process, "SIGKILL")
        self._link.close()
        self._launcher.wait()
        super().close()


class Spawned(Processes):
    """Windows: each job is a new interpreter, which gets Ctrl-C from the console itself."""

    def __init__(self, path: Sequence[str]) -> None:
        super().__init__(path)
        self._environment = dict(os.environ)
        self._folder = Path.cwd()
        self._running: list[tuple[Process, subprocess.Popen[bytes]]] = []
        self._terminal = [os.dup(descriptor) for descriptor in range(3)]

    def start(self, launch: Launch, folder: Path) -> Process:
        self._write(launch, folder)
        variables = self._environment | applying.environment(launch.job.product)
        with (folder / LOG).open("ab") as log:
            child = subprocess.Popen(
                [*self._command, "run", str(folder)],
                cwd=self._folder,
                env={name: text for name, text in variables.items() if text is not None},
                stdin=subprocess.DEVNULL if 1 in launch.logged else self._terminal[0],
                stdout=log if 1 in launch.logged else self._terminal[1],
                stderr=log if 2 in launch.logged else self._terminal[2],
            )
        self._running.append((Process(child.pid), child))
        return self._running[-1][0]

    def wait(self, seconds: float) -> None:
        time.sleep(seconds)
        for process, child in self._running:
            process.status = child.poll()
        self._running = [pair for pair in self._running if pair[0].status is None]

    def signal(self, process: Process, name: str) -> None:
        if name != "SIGINT" and process.status is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)

    def close(self) -> None:
        for process, child in self._running:
            self.signal(process, "SIGKILL")
            child.wait()
        for descriptor in self._terminal:
            os.close(descriptor)
        super().close()


def start(path: Sequence[str]) -> Processes:
    return Forked(path) if hasattr(os, "fork") else Spawned(path)
