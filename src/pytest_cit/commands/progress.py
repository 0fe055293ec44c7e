"""Progress of long work, on stderr."""

from __future__ import annotations

import signal
import sys
from threading import Event, Thread
from time import monotonic
from typing import Self

#: Seconds. Quick work shows nothing, and a log gets far fewer lines than a terminal.
QUIET, TERMINAL_PAUSE, LOG_PAUSE = 1.0, 0.2, 5.0


class Progress:
    """Call it with what is going on, as often as you like.

    A thread shows the last text with the time so far, so a long step does not look like a hang.
    A terminal gets one line, which is wiped at the end.
    """

    def __init__(self, text: str = "working") -> None:
        self._text = text
        self._done = Event()
        self._thread = Thread(target=self._show, daemon=True)

    def __call__(self, text: str) -> None:
        self._text = text

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _show(self) -> None:
        # The solver's handler of Ctrl-C jumps into the main thread's stack, so it must run there.
        if hasattr(signal, "pthread_sigmask"):
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        terminal, start, pause, width = sys.stderr.isatty(), monotonic(), QUIET, 0
        while not self._done.wait(pause):
            line = f"{self._text} ({monotonic() - start:.0f} s)"
            if terminal:
                print(f"\r{line.ljust(width)}", end="", file=sys.stderr, flush=True)
                pause, width = TERMINAL_PAUSE, len(line)
            else:
                print(line, file=sys.stderr, flush=True)
                pause = LOG_PAUSE
        if width:
            print(f"\r{' ' * width}\r", end="", file=sys.stderr, flush=True)
