"""Line numbers as text, such as ``12-14, 20``."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby


def ranges(lines: Sequence[int]) -> str:
    """The text of sorted line numbers."""
    runs = ([n for _, n in run] for _, run in groupby(enumerate(lines), lambda p: p[1] - p[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def numbers(text: str) -> Iterator[int]:
    for run in text.split(", "):
        first, _, last = run.partition("-")
        yield from range(int(first), int(last or first) + 1)
