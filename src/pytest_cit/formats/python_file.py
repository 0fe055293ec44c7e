"""A conftest's ``feature_model`` marker, which holds the model or the path of one."""

from __future__ import annotations

import ast
from pathlib import Path

from pytest_cit.errors import CitError, Place
from pytest_cit.files import read_bytes
from pytest_cit.formats import read as read_model
from pytest_cit.formats.building import build
from pytest_cit.formats.marks import assigned_marks, is_mark, parse_if_mentions
from pytest_cit.formats.nodes import Node, check_size
from pytest_cit.model import Model

MARKER = "feature_model"
_USAGE = f"pytestmark = pytest.mark.{MARKER}(...)"


def read(path: Path) -> Model:
    model = find(path)
    if model is None:
        raise CitError(f"the file is not valid Python, or has no {_USAGE}", Place(str(path)))
    return model


def find(path: Path) -> Model | None:
    source = read_bytes(path)
    module = parse_if_mentions(source, MARKER)
    argument = _argument(module, str(path)) if module else None
    if argument is None:
        return None
    node = _Literals(source, str(path)).node(argument)
    if node.is_mapping:
        return build(node, path.parent)
    if not isinstance(node.data, str):
        raise node.unexpected("a mapping such as {'features': [...]}, or the path of a model")
    target = path.parent / node.text("a path")
    if target.suffix.lower() == ".py":
        raise node.error("the marker cannot name a Python file; move the model to a YAML file")
    if not target.is_file():
        raise node.error(f"there is no file {target}; the path is relative to this file's folder")
    return read_model(target)


def _argument(module: ast.Module, source: str) -> ast.expr | None:
    calls = assigned_marks(module, MARKER)
    found = [call.func for call in calls]
    for node in ast.walk(module):
        # Passing over such a marker would run the suite as if it had no model.
        if isinstance(node, ast.Attribute) and is_mark(node, MARKER) and node not in found:
            problem = f"this marker has no effect; write {_USAGE} once, at the top level"
            raise CitError(problem, Place(source, node.lineno))
    if not calls:
        return None
    place = Place(source, calls[-1].lineno)
    if len(calls) > 1:
        raise CitError(f"a second {MARKER} marker; a project has one model", place)
    if len(calls[0].args) != 1 or calls[0].keywords:
        raise CitError(f"{MARKER} takes one argument: a mapping, or the path of a model", place)
    return calls[0].args[0]


class _Literals:
    """Unlike ``ast.literal_eval``, keeps lines, repeated keys and the spelling of floats."""

    def __init__(self, code: bytes, source: str) -> None:
        self._lines = code.removeprefix(b"\xef\xbb\xbf").splitlines()
        self._source = source
        self._nodes = 0

    def node(self, expression: ast.expr, depth: int = 0) -> Node:
        place = Place(self._source, expression.lineno)
        self._nodes += 1
        check_size(self._nodes, depth, place)
        match expression:
            case ast.Constant(float() as number):
                line = self._lines[expression.lineno - 1]
                written = line[expression.col_offset : expression.end_col_offset]
                return Node(number, place, written.decode(errors="replace"))
            case ast.Constant(str() | int() | None as value):
                return Node(value, place)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number) as operand):
                digits = self.node(operand).written
                return Node(-number, place, digits and f"-{digits}")
            case ast.List(items) | ast.Tuple(items):
                return Node([self.node(item, depth + 1) for item in items], place)
            case ast.Dict(keys, values) if all(keys):
                pairs = [
                    (self.node(key, depth + 1), self.node(value, depth + 1))
                    for key, value in zip(filter(None, keys), values, strict=True)
                ]
                return Node(tuple(pairs), place)
            case ast.Set():
                raise CitError("a model cannot hold a set; use a list, which has an order", place)
        raise CitError(
            f"{MARKER} takes a literal mapping or path, and {ast.unparse(expression)[:60]} is not "
            "a literal. The marker is read without importing this file, because the product "
            "must be in place before the application is imported",
            place,
        )
