"""``--cit-timeout`` for the project's code that runs in the controller itself."""

from __future__ import annotations

import signal
import threading
import traceback
from contextlib import ExitStack
from types import FrameType

import pytest


class Alarm:
    """Raises a usage error in whatever runs for too long. Windows has no such signal."""

    def __init__(self, seconds: float | None) -> None:
        self.seconds = seconds
        self._undo = ExitStack()

    def start(self) -> None:
        self.stop()
        in_main = threading.current_thread() is threading.main_thread()
        if not (self.seconds and in_main and hasattr(signal, "setitimer")):
            return
        if signal.getitimer(signal.ITIMER_REAL)[0]:  # the caller of pytest.main has its own
            return
        self._undo.callback(
            signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, self._ring)
        )
        self._undo.callback(signal.setitimer, signal.ITIMER_REAL, 0)
        # Again and again, since a loop that waits for a server may swallow the error.
        seconds = min(self.seconds, 10**6)
        signal.setitimer(signal.ITIMER_REAL, seconds, seconds)

    def stop(self) -> None:
        self._undo.close()

    def _ring(self, number: int, frame: FrameType | None) -> None:
        stack = "".join(traceback.format_stack(frame, limit=5)).rstrip()
        raise pytest.UsageError(
            f"the session did not start within {self.seconds:g} seconds (--cit-timeout):\n{stack}"
        )
