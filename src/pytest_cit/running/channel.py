"""Events from a job to the controller: JSON lines in a file that the controller follows.

Each line is a list of events. A file needs no thread, survives a crash of its writer, and
leaves the terminal to pdb.
"""

from __future__ import annotations

import json
import os
import signal
import sys
from collections.abc import Iterator
from os import getpid, getppid
from pathlib import Path
from time import sleep
from typing import Any

from pytest_cit.running.jobs import ANSWERS, EVENTS, STOP, Event

# Bound now: a test may have patched the modules by the time its report is sent.
_encode = json.JSONEncoder(default=str, skipkeys=True, separators=(",", ":")).encode


class Sender:
    def __init__(self, folder: Path) -> None:
        self._events = (folder / EVENTS).open("ab", buffering=0)
        self._answers = (folder / ANSWERS).open("rb", buffering=0)
        self._held: list[tuple[Any, ...]] = []
        self._unsent = b""
        self._pid, self._parent = getpid(), getppid()

    def hold(self, event: Event, *payload: Any) -> None:
        """Queue an event, to be encoded and go out with the next one that is sent."""
        self._held.append((event, *payload))

    def send(self, event: Event, *payload: Any) -> None:
        self.hold(event, *payload)
        self.flush()

    def flush(self) -> None:
        # What a full disk refused is kept, so that no line is ever torn.
        events, self._held = self._held, []
        self._unsent += f"{_encode(events)}\n".encode()
        # A test that forks may leave a second copy of the session running.
        while self._unsent and getpid() == self._pid:
            self._end_if_orphaned()
            self._unsent = self._unsent[self._events.write(self._unsent) :]

    def answer(self) -> bytes:
        """Wait for the controller's next answer."""
        while getpid() == self._pid:
            if answer := self._answers.read(1):
                return answer
            self._end_if_orphaned()
            sleep(0.001)
        return STOP

    def _end_if_orphaned(self) -> None:
        """If the launcher was killed with the controller, nobody else can end this job."""
        if sys.platform != "win32" and getppid() != self._parent:
            os.kill(-self._pid if os.getpgrp() == self._pid else self._pid, signal.SIGKILL)

    def close(self) -> None:
        self._events.close()
        self._answers.close()


class Receiver:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._position = 0
        (folder / EVENTS).touch()
        (folder / ANSWERS).touch()

    def read(self) -> Iterator[list[Any]]:
        """The events that have arrived whole since the last call."""
        with (self._folder / EVENTS).open("rb") as events:
            events.seek(self._position)
            for line in events:
                if not line.endswith(b"\n"):
                    return
                self._position += len(line)
                yield from json.loads(line.decode())

    def answer(self, answer: bytes) -> None:
        with (self._folder / ANSWERS).open("ab") as answers:
            answers.write(answer)
