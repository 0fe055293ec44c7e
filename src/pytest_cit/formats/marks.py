"""The marks of a module, read from its source: importing it would import the application."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator
from pathlib import Path

from pytest_cit.files import read_bytes


def module_marks(path: Path, name: str) -> list[ast.Call]:
    """The calls of ``pytest.mark.<name>`` that the module's top level puts in ``pytestmark``."""
    module = parse_if_mentions(read_bytes(path), name)
    return assigned_marks(module, name) if module else []


def parse_if_mentions(source: bytes, name: str) -> ast.Module | None:
    """None also for source that does not parse: pytest reports that, as it does warnings."""
    if name.encode() not in source:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def assigned_marks(module: ast.Module, name: str) -> list[ast.Call]:
    marks: list[ast.expr] = []
    for statement in module.body:
        match statement:
            case ast.Assign(targets, value) if any(map(_is_pytestmark, targets)):
                marks = list(_items(value, marks))
            case ast.AnnAssign(target, value=ast.expr() as value) if _is_pytestmark(target):
                marks = list(_items(value, marks))
            case ast.AugAssign(target, ast.Add(), value) if _is_pytestmark(target):
                marks += list(_items(value, marks))
            case ast.Expr(ast.Call(ast.Attribute(owner, "append" | "extend"), [value])):
                marks += list(_items(value, marks)) if _is_pytestmark(owner) else []
    return [mark for mark in marks if isinstance(mark, ast.Call) and is_mark(mark.func, name)]


def is_mark(node: ast.AST, name: str) -> bool:
    match node:
        case ast.Attribute(ast.Name("mark") | ast.Attribute(ast.Name(), "mark"), attribute):
            return attribute == name
    return False


def _is_pytestmark(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id == "pytestmark"


def _items(node: ast.expr, earlier: list[ast.expr]) -> Iterator[ast.expr]:
    match node:
        case ast.List(items) | ast.Tuple(items):
            for item in items:
                yield from _items(item, earlier)
        case ast.BinOp(left, ast.Add(), right):
            yield from _items(left, earlier)
            yield from _items(right, earlier)
        case ast.Starred(value):
            yield from _items(value, earlier)
        case _:
            yield from earlier if _is_pytestmark(node) else [node]
