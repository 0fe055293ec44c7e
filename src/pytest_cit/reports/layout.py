"""Lines and tables for a terminal. Whatever users named or raised comes out as plain ASCII."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from pytest_cit.errors import plural

_T = TypeVar("_T")

Style: TypeAlias = Literal["", "title", "bold", "red", "green", "yellow"]

MIN_WIDTH = 40
_UNPRINTABLE = re.compile(r"[^ -~]")


class Line(NamedTuple):
    text: str
    #: A "title" is drawn as a separator.
    style: Style = ""


class Row(NamedTuple):
    name: str
    cells: Sequence[str]
    style: Style = ""


@dataclass
class Page:
    """A summary's width, and its limits, which ``verbose`` lifts."""

    width: int
    verbose: bool
    left_out: bool = False

    def first(self, things: Sequence[_T], most: int) -> Sequence[_T]:
        return things if self.verbose else things[:most]

    def rest(self, total: int, shown: int, noun: str, indent: int = 2) -> Iterator[Line]:
        """The line that says what a limit left out, if it left out anything."""
        if total > shown:
            self.left_out = True
            yield item(f"... and {plural(total - shown, f'more {noun}')}", self.width, "", indent)


def escape(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def clip(text: str, width: int) -> str:
    """The text, escaped, without its middle if it is too long: both ends tell names apart."""
    text = escape(text)
    if len(text) <= width:
        return text
    head = (width - 3) // 2
    return f"{text[:head]}...{text[len(text) - (width - 3 - head) :]}"


def item(text: str, width: int, style: Style = "", indent: int = 2) -> Line:
    """One indented line, clipped to fit."""
    return Line(" " * indent + clip(text, max(width, MIN_WIDTH) - indent), style)


def wrap(text: str, width: int, style: Style = "", indent: int = 0) -> list[Line]:
    """All of the text, on as many lines as it takes."""
    lines = textwrap.wrap(
        escape(text),
        max(width, MIN_WIDTH),
        initial_indent=" " * indent,
        subsequent_indent=" " * (indent + 2),
        break_on_hyphens=False,
    )
    return [Line(line, style) for line in lines]


def table(
    rows: Sequence[Row], width: int, most_blocks: int | None = None
) -> tuple[list[Line], int]:
    """The lines of a table, and how many of its columns they hold.

    Columns that do not fit go into further blocks below, each with the rows' names again.
    A row with no cells is a heading.
    """
    width = max(width, MIN_WIDTH)
    names = [clip(row.name, width * 2 // 5) for row in rows]
    margin = max(map(len, names)) + 1
    widest = width - margin - 1
    cells = [[clip(cell, widest) for cell in row.cells] for row in rows]
    widths = [max(map(len, column)) + 1 for column in zip(*filter(None, cells), strict=True)]

    blocks: list[list[int]] = []
    room = 0
    for column, needed in enumerate(widths):
        if needed > room:
            blocks.append([])
            room = width - margin
        blocks[-1].append(column)
        room -= needed
    blocks = blocks[:most_blocks]

    lines: list[Line] = []
    for block in blocks:
        if lines:
            lines.append(Line(""))
        for row, name, texts in zip(rows, names, cells, strict=True):
            text = "".join(texts[column].rjust(widths[column]) for column in block if texts)
            lines.append(Line((name.ljust(margin) + text).rstrip(), row.style))
    return lines, sum(map(len, blocks))
