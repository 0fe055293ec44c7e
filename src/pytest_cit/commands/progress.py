"""Progress of long work, on stderr."""

from __future__ import annotations

import sys
from time import monotonic
from typing import Self

#: Seconds. Quick work shows nothing, and a log gets far fewer lines than a terminal.
QUIET, TERMINAL_PAUSE, LOG_PAUSE = 1.0, 0.1, 5.0


class Progress:
    """Call it as often as you like. A terminal shows one line, which is wiped at the end."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._start = monotonic()
        self._due = self._start + QUIET
        self._width = 0

    def __call__(self, text: str) -> None:
        now = monotonic()
        if now < self._due:
            return
        line = f"{text} ({now - self._start:.0f} s)"
        if self._terminal:
            print(f"\r{line:{self._width}}", end="", file=sys.stderr, flush=True)
            self._width = len(line)
        else:
            print(line, file=sys.stderr, flush=True)
        self._due = now + (TERMINAL_PAUSE if self._terminal else LOG_PAUSE)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)
