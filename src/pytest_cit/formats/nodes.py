"""What the user wrote, and where: the tree that YAML, TOML and Python literals all become.

A node keeps the spelling of an unquoted scalar, so that nothing is silently retyped: the
reader of a name takes the spelling, and the reader of a value checks that it survives.
"""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from pytest_cit.errors import CitError, Place, did_you_mean
from pytest_cit.model import Value, label

MAX_DEPTH = 100
MAX_NODES = 500_000

FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

Pairs: TypeAlias = "tuple[tuple[Node, Node], ...]"


@dataclass(slots=True)
class Node:
    """A scalar, a list of nodes, or a mapping as a tuple of pairs."""

    data: Value | list[Node] | Pairs
    place: Place
    #: The spelling of an unquoted scalar.
    written: str | None = None

    @property
    def is_list(self) -> bool:
        return isinstance(self.data, list)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.data, tuple)

    def error(self, message: str) -> CitError:
        return CitError(message, self.place)

    def unexpected(self, wanted: str, hint: str = "") -> CitError:
        if isinstance(self.data, list | tuple):
            found = "a list" if self.is_list else "a mapping"
        elif self.data is None and not self.written:
            found = "nothing"
        else:
            found = repr((self.written or label(self.data))[:60])
        return self.error(f"expected {wanted}, found {found}{hint}")

    def text(self, wanted: str) -> str:
        """A scalar as it is spelled, whatever type it seems to have."""
        if isinstance(self.data, list | tuple):
            raise self.unexpected(wanted, "; if it is text, put it in quotes")
        if self.data is None and not self.written:
            raise self.unexpected(wanted)
        text = self.written or label(self.data)
        if "\0" in text:
            raise self.unexpected(wanted, "; remove the NUL character")
        return text

    def name(self, wanted: str) -> str:
        """Text that is not blank, and shows all that it holds."""
        text = self.text(wanted)
        if not text or text != text.strip() or not text.isprintable():
            raise self.unexpected(wanted, "; remove outer spaces and invisible characters")
        return text

    def file(self, folder: Path) -> Path:
        """The file that a path names."""
        path = folder / self.text("the path of a file")
        if not os.path.isfile(path):
            raise self.error(f"there is no file {path}; the path is relative to this file's folder")
        return path

    def value(self) -> Value:
        """A scalar with its type. A number must print back as it was written."""
        data = self.data
        if isinstance(data, list | tuple) or self.written == "":
            raise self.unexpected("text, a number, true, false or null")
        if isinstance(data, int | float) and not isinstance(data, bool):
            text = self.written or label(data)
            if text != label(data) or (isinstance(data, float) and not math.isfinite(data)):
                raise self.error(f'{text} would be read as the number {data}; quote it: "{text}"')
        return data

    def flag(self, key: str) -> bool:
        wanted = f"true or false for {key!r}"
        flag = None if self.is_list or self.is_mapping else FLAGS.get(self.text(wanted).lower())
        if flag is None:
            raise self.unexpected(wanted)
        return flag

    def several(self) -> list[Node]:
        """The items of a list. A lone item needs no brackets, and nothing is an empty list."""
        if isinstance(self.data, list):
            return self.data
        return [] if self.data is None else [self]

    def pairs(self, wanted: str) -> Pairs:
        """The entries of a mapping, whose keys are all different."""
        if self.data is None:
            return ()
        if not isinstance(self.data, tuple):
            raise self.unexpected(wanted)
        seen: dict[str, Node] = {}
        for key, _ in self.data:
            text = key.spelling()
            if text in seen:
                raise key.repeats(f"the key {text!r}", seen[text].place)
            seen[text] = key
        return self.data

    def spelling(self) -> str:
        """The text of a key or value, which may be null."""
        return "null" if self.data is None and not self.written else self.text("a name")

    def fields(self, owner: str, known: Collection[str]) -> dict[str, Node]:
        """A mapping whose keys are all among the known ones."""
        fields = {}
        for key, node in self.pairs(f"a mapping for {owner}"):
            text = key.spelling()
            if text not in known:
                hint = did_you_mean(text, known) or f"; the keys are {', '.join(known)}"
                raise key.error(f"unknown key {text!r} in {owner}{hint}")
            fields[text] = node
        return fields

    def repeats(self, what: str, first: Place | None) -> CitError:
        line = first.line if first and first != self.place else None
        return self.error(f"{what} is given twice" + (f", first on line {line}" if line else ""))


def check_size(nodes: int, depth: int, place: Place) -> None:
    if depth > MAX_DEPTH:
        raise CitError(f"the model is nested deeper than the limit of {MAX_DEPTH} levels", place)
    if nodes > MAX_NODES:
        raise CitError(f"the model is over the limit of {MAX_NODES:,} keys and values", place)


def from_data(
    data: object, place: Place, locate: Callable[[object, Place], Place] = lambda _, after: after
) -> Node:
    """The tree of plain Python data. ``locate`` finds a scalar at or after a place."""
    nodes = 0

    def convert(data: object, place: Place, depth: int) -> Node:
        nonlocal nodes
        nodes += 1
        check_size(nodes, depth, place)
        if isinstance(data, Node):
            return Node(data.data, locate(data.written, place), data.written)
        if data is None or isinstance(data, str | int | float):
            return Node(data, locate(data, place))
        after = place
        if isinstance(data, Mapping):
            pairs = []
            for key, value in data.items():
                name = convert(key, after, depth + 1)
                after = name.place
                pairs.append((name, convert(value, after, depth + 1)))
            return Node(tuple(pairs), place)
        if isinstance(data, list | tuple | range):
            items = []
            for value in data:
                items.append(convert(value, after, depth + 1))
                after = items[-1].place
            return Node(items, place)
        fix = "use a list, which has an order" if isinstance(data, set) else "write it as text"
        raise CitError(f"a model cannot hold a {type(data).__name__}; {fix}", place)

    return convert(data, place, 0)
