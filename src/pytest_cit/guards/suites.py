"""What a project's tests already say about features, in markers and imports."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from pytest_cit.guards.sources import Module, Sources, last_name
from pytest_cit.model.conditions import KEYWORDS

_MARKER_PREFIX = re.compile(r"^(requires?|needs?|with|uses?|only)_|_only$")


def is_test_module(module: Module) -> bool:
    stem = PurePosixPath(module.path).stem
    return stem.startswith("test_") or stem.endswith("_test")


def needed_modules(sources: Sources, module: Module) -> set[str]:
    """What must be importable for the module to load, through other modules of the source too."""
    names: set[str] = set()
    pending, seen = [module], {module}
    while pending:
        importer = pending.pop()
        for name, level in _plain_imports(importer.tree.body):
            names.add(sources.absolute(name, level, importer))
            parts = name.split(".")
            # Importing a module runs the packages around it too.
            for end in range(1, len(parts) + 1):
                found = sources.find(".".join(parts[:end]), level, importer)
                if found and found not in seen:
                    seen.add(found)
                    pending.append(found)
    return names


def _plain_imports(body: Sequence[ast.stmt]) -> Iterator[tuple[str, int]]:
    for statement in body:
        match statement:
            case ast.Import(aliases):
                yield from ((alias.name, 0) for alias in aliases)
            case ast.ImportFrom(package, aliases, level):
                yield package or "", level
                yield from ((f"{package or ''}.{a.name}".lstrip("."), level) for a in aliases)
            case ast.Expr(ast.Call(function, [ast.Constant(str(name)), *_])) | ast.Assign(
                _, ast.Call(function, [ast.Constant(str(name)), *_])
            ) if last_name(function) == "importorskip":
                yield name, 0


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
