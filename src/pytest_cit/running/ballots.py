"""Observations as text that is the same in every process, and the count of a vote on them."""

from __future__ import annotations

import dataclasses
import datetime
import difflib
import enum
import numbers
import uuid
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from pathlib import PurePath
from typing import TypeAlias

#: What one test observed on one product, by the name of each observation.
Ballot: TypeAlias = Mapping[str, str]

#: Types whose ``repr`` holds all of the value, and nothing of the process.
_SCALARS = (
    *(type(None), str, bytes, bytearray, numbers.Number, enum.Enum, PurePath, uuid.UUID),
    *(datetime.date, datetime.time, datetime.timedelta),
)
_MOST_LINES = 60


def spell(value: object) -> str:
    """The value with a line for each part. Mappings and sets are sorted."""
    return "\n".join(_lines(value))


def _lines(value: object) -> list[str]:
    if hasattr(value, "tolist"):  # arrays, whose repr leaves out the middle
        value = value.tolist()
    if isinstance(value, str) and "\n" in value:
        return [repr(line) for line in value.splitlines(keepends=True)]
    if isinstance(value, _SCALARS):
        return [repr(value)]
    if dataclasses.is_dataclass(value):
        value = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.compare}
    if isinstance(value, OrderedDict):  # whose order is part of its value
        value = list(value.items())
    if isinstance(value, Mapping):
        pairs = sorted((" ".join(_lines(key)), _lines(part)) for key, part in value.items())
        return _nest("{}", [[f"{key}: {lines[0]}", *lines[1:]] for key, lines in pairs])
    if isinstance(value, Set):
        return _nest("{}", sorted(map(_lines, value))) if value else ["set()"]
    if isinstance(value, Sequence):
        return _nest("[]", list(map(_lines, value)))
    raise TypeError(
        f"vote() cannot compare a {type(value).__name__} across processes; give it plain data, "
        "such as text, numbers, lists and dicts"
    )


def _nest(brackets: str, parts: list[list[str]]) -> list[str]:
    inner = [f"  {line}" for part in parts for line in (*part[:-1], f"{part[-1]},")]
    return [brackets[0], *inner, brackets[1]]


def count(ballots: Mapping[str, Ballot], trusted: str | None) -> Iterator[tuple[str, str]]:
    """Each member that lost a vote, with the reason and a diff.

    The trusted member wins, or else more than half. Without either, nobody is known to be right.
    """
    for name in dict.fromkeys(name for ballot in ballots.values() for name in ballot):
        camps: dict[str, list[str]] = defaultdict(list)
        for member, ballot in ballots.items():
            camps[ballot.get(name, "(no such vote)")].append(member)
        ranked = sorted(camps, key=lambda text: (trusted not in camps[text], -len(camps[text])))
        best = camps[ranked[0]]
        decided = trusted in best or 2 * len(best) > len(ballots)
        for text in ranked[decided:]:
            other = ranked[text == ranked[0]]
            rivals = f"the trusted {trusted}" if trusted in best else ", ".join(camps[other])
            for member in camps[text]:
                verdict = "is the odd one out against" if decided else "has no majority against"
                diff = list(
                    difflib.unified_diff(
                        other.split("\n"), text.split("\n"), rivals, member, lineterm=""
                    )
                )
                cut = (
                    [f"... and {len(diff) - _MOST_LINES:,} more lines"]
                    if diff[_MOST_LINES:]
                    else []
                )
                heading = f"vote: {member} {verdict} {rivals}, on {name}"
                yield member, "\n".join([heading, "", *diff[:_MOST_LINES], *cut])
