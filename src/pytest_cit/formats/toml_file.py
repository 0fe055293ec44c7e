"""TOML: the table ``[tool.pytest-cit]`` of a ``pyproject.toml``, or the whole of another file."""

from __future__ import annotations

import re
import tomllib
from bisect import bisect_left
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_cit.errors import CitError, Place
from pytest_cit.files import read_text

if TYPE_CHECKING:
    from pytest_cit.model import Model

TABLE = "pytest-cit"

_TOKEN = re.compile(
    r"""\#.*|(?:"(?P<basic>(?:[^"\\\n]|\\.)*)"|'(?P<literal>[^'\n]*)'|(?P<bare>\d+\.\d+|[\w-]+))"""
)


def read(path: Path) -> Model:
    model = find(path, whole=path.name.lower() != "pyproject.toml")
    if model is None:
        raise CitError(f"the file has no [tool.{TABLE}] table", Place(str(path)))
    return model


def find(path: Path, *, whole: bool = False) -> Model | None:
    """The model in the file's table or, failing that and if ``whole``, the file as a model."""
    text = read_text(path)
    data = _parse(text, str(path))
    tools = data["tool"] if isinstance(data.get("tool"), dict) else {}
    if "pytest_cit" in tools:
        raise CitError(f"write [tool.{TABLE}], with a hyphen", Place(str(path)))
    if TABLE not in tools and not whole:
        return None

    from pytest_cit.formats.building import build
    from pytest_cit.formats.nodes import Node, from_data

    # Again, now keeping the spelling of floats, which tells 3.10 from 3.1.
    place = Place(str(path))
    data = tomllib.loads(text, parse_float=lambda written: Node(float(written), place, written))
    if TABLE in tools:
        data = data["tool"][TABLE]
        header = re.search(rf"""^[ \t\[]*tool\W+{TABLE}""", text, re.MULTILINE)
        place = Place(str(path), text.count("\n", 0, header.end()) + 1 if header else None)
    return build(from_data(data, place, _Lines(text).locate), path.parent)


def _parse(text: str, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        problem, _, where = str(error).partition(" (at ")
        line = re.match(r"line (\d+)", where)
        place = Place(source, int(line[1]) if line else text.rstrip().count("\n") + 1)
        raise CitError(f"this is not valid TOML: {problem}", place) from None
    except RecursionError:
        raise CitError("the file is nested too deeply to read", Place(source)) from None


class _Lines:
    """Finds lines, which tomllib does not report, by where each word stands in the text."""

    def __init__(self, text: str) -> None:
        self._lines: dict[str, list[int]] = defaultdict(list)
        for number, line in enumerate(text.split("\n"), 1):
            for token in _TOKEN.finditer(line):
                if token.lastgroup:
                    self._lines[token[token.lastgroup].replace('\\"', '"')].append(number)

    def locate(self, scalar: object, after: Place) -> Place:
        lines = self._lines.get(scalar, []) if isinstance(scalar, str) else []
        index = bisect_left(lines, after.line or 0)
        return Place(after.source, lines[index]) if index < len(lines) else after
