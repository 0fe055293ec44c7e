"""What a project's tests already say about features, in markers and imports."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from pytest_cit.guards.sources import Module, last_name
from pytest_cit.model.conditions import KEYWORDS

_MARKER_PREFIX = re.compile(r"^(requires?|needs?|with|uses?|only)_|_only$")


def is_test_module(module: Module) -> bool:
    stem = PurePosixPath(module.path).stem
    return stem.startswith("test_") or stem.endswith("_test")


def markers(node_id: str, body: Sequence[ast.stmt]) -> Iterator[tuple[str, str]]:
    """The id of each marked module, class and function, with what its marker is named after."""
    for statement in body:
        match statement:
            case ast.Assign([ast.Name("pytestmark")], marks):
                yield from ((node_id, name) for name in _marked(getattr(marks, "elts", [marks])))
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                inner = f"{node_id}::{statement.name}"
                yield from ((inner, name) for name in _marked(statement.decorator_list))
                if isinstance(statement, ast.ClassDef):
                    yield from markers(inner, statement.body)


def _marked(marks: Sequence[ast.expr]) -> Iterator[str]:
    for mark in (getattr(mark, "func", mark) for mark in marks):
        if isinstance(mark, ast.Attribute) and last_name(mark.value) == "mark":
            yield _MARKER_PREFIX.sub("", mark.attr)


def required_features(module: Module) -> Iterator[tuple[str, list[str]]]:
    """Each feature that a ``requires_feature`` names, with any values that it is compared to."""
    for node in ast.walk(module.tree):
        if isinstance(node, ast.Call) and last_name(node.func) == "requires_feature":
            for text in (getattr(argument, "value", None) for argument in node.args):
                for name, values in _MENTION.findall(text) if isinstance(text, str) else ():
                    if name not in _NOT_NAMES and not name.isdecimal():
                        yield (
                            name,
                            [v for v in re.findall(_WORD, values) if v not in KEYWORDS],
                        )


_WORD = r"[\w.+-]+"
_MENTION = re.compile(rf"""({_WORD})(\s*[<>=!]=?\s*["']?{_WORD}|\s+(?:not\s+)?in\s*\[[^]]*\])?""")
_NOT_NAMES = KEYWORDS | {"true", "false", "exactly", "at", "least", "most", "of"}
