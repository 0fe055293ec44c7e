"""The model's ``guards``: expressions that stand for a feature, such as ``settings.{feature}``."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable
from types import EllipsisType

from pytest_cit.errors import CitError

_HOLE = "__feature__"

#: What a name stands for: a text, if it holds one, and the dotted name that it was imported as.
Meaning = Callable[[ast.expr], tuple[object, str]]


class Patterns:
    def __init__(self, patterns: Iterable[str], features: Iterable[str]) -> None:
        self._trees = [_parse(pattern) for pattern in patterns]
        #: The kinds of node that can match.
        self.kinds = {type(tree) for tree in self._trees}
        self._exact = set(features)
        self._folded: dict[str, str | None] = {}
        for name in self._exact:
            self._folded[_fold(name)] = None if _fold(name) in self._folded else name

    def feature(self, node: ast.expr, meaning: Meaning) -> str | None:
        """The feature that the expression stands for, in any letter case."""
        for tree in self._trees:
            found: list[str] = []
            if _match(tree, node, meaning, found) and len(set(found)) == 1:
                name = found[0] if found[0] in self._exact else self._folded.get(_fold(found[0]))
                if name:
                    return name
        return None


def _fold(name: str) -> str:
    return re.sub(r"\W", "_", name.casefold())


def _parse(pattern: str) -> ast.expr:
    try:
        return ast.parse(pattern.replace("{feature}", _HOLE).strip(), mode="eval").body
    except (SyntaxError, ValueError):
        raise CitError(
            f"the pattern {pattern!r} under 'guards' is not a Python expression; "
            'write it as the source does, as in flags.enabled("{feature}")'
        ) from None


def _match(pattern: object, node: object, meaning: Meaning, found: list[str]) -> bool:
    match pattern, node:
        case str(text), str(actual) if _HOLE in text:
            before, _, after = text.partition(_HOLE)
            found.append(actual[len(before) : len(actual) - len(after)])
            return actual.startswith(before) and actual.endswith(after)
        case ast.Name(name), ast.Attribute(attr=last) if name != _HOLE:
            return _match(name, last, meaning, found)  # self.settings, app.conf.settings
        case ast.Name(name), ast.Name(actual) as expression if name != actual and _HOLE not in name:
            return meaning(expression)[1].rpartition(".")[2] == name
        case ast.Attribute(), ast.Name() as expression:
            *owners, last = meaning(expression)[1].split(".")
            owner = ast.Attribute(ast.Constant(None), owners[-1]) if owners else None
            spelled = ast.Attribute(owner, last) if owner else None
            return _match(pattern, spelled, meaning, found)
        case ast.Constant(str(text)), ast.Name() as expression:
            return _match(text, meaning(expression)[0], meaning, found)
        case ast.Call(_, [*_, ast.Constant(EllipsisType())], []), ast.Call(
            function, given, [_, *_]
        ):
            return _match(pattern, ast.Call(function, given, []), meaning, found)
        case ast.AST() as tree, _:
            return type(tree) is type(node) and all(
                _match(getattr(tree, field), getattr(node, field), meaning, found)
                for field in tree._fields
                if field not in ("ctx", "kind")
            )
        case list(patterns), list(nodes):
            if patterns and getattr(patterns[-1], "value", None) is ...:
                patterns, nodes = patterns[:-1], nodes[: len(patterns) - 1]
            return len(patterns) == len(nodes) and all(
                _match(one, other, meaning, found)
                for one, other in zip(patterns, nodes, strict=True)
            )
    return pattern == node
