"""Tests that the scan sees no feature in, though their names lead back to one.

A value is lost in a dictionary, a parameter, a loop or an attribute of an unknown object. Such a
test gets no goal, so it is reported. Names are matched by spelling, which makes this a guess.
"""

from __future__ import annotations

import ast
import builtins
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_cit.guards.decisions import Note
from pytest_cit.guards.frames import Frame
from pytest_cit.guards.inputs import Inputs
from pytest_cit.guards.operations import TEXT_METHODS
from pytest_cit.guards.sources import last_name, parameters
from pytest_cit.guards.values import Value, all_data, is_solid

#: How many assignments a name is traced back through.
MAX_HOPS = 3
#: A name that is not local is too common to trace if more places assign it.
MAX_ORIGINS = 4

_SHARED, _TEXT, _ARGUMENT, _IMPORTER = "shared", "text", "argument", "importer"
_BUILTINS = frozenset(vars(builtins))
_READERS = TEXT_METHODS | {"get", "items", "values"}
_CONVERTERS = frozenset({"all", "any", "bool", "dict", "int", "len", "max", "min", "str", "sum"})


class Key(NamedTuple):
    #: The function that the name is local to, or one of the kinds above.
    space: object
    name: object


class Leads:
    def __init__(self, inputs: Inputs) -> None:
        #: The features whose values each name was seen to hold.
        self._held: dict[Key, frozenset[str]] = defaultdict(frozenset)
        self._held.update({Key(_TEXT, text): names for text, names in inputs.spelled.items()})
        #: The expressions that were assigned to each name, where their value was unknown.
        self._origins: dict[Key, list[tuple[Frame, ast.AST]]] = defaultdict(list)
        self._places: Counter[Key] = Counter()
        #: For each function, the name that it is called by, and if that call leaves out ``self``.
        self._called: dict[object, tuple[str, bool]] = {}
        self._tests: list[tuple[Frame, ast.AST]] = []
        #: Calls whose ImportError is caught, and optional imports of computed names.
        self._attempts: list[tuple[Frame, ast.Call]] = []
        self._imports: list[tuple[Frame, ast.AST]] = []
        self._traced: dict[tuple[Key, int], frozenset[str]] = {}

    def assigned(self, frame: Frame, target: ast.AST, origin: ast.AST, value: Value) -> None:
        for part in getattr(target, "elts", ()):
            self.assigned(frame, getattr(part, "value", part), origin, value)
        if key := _key(frame, target):
            self._places[key] += not frame.depth
            self._note(key, frame, origin, value)

    def changed(self, frame: Frame, target: ast.AST) -> None:
        """As in ``if GIT: backends.append("git")``."""
        if frame.parent and (key := _key(frame, target)):
            self._held[key] |= frame.parent.test.truth.basis.features

    def needed(self, frame: Frame, features: frozenset[str]) -> None:
        """The function imports a module of these features, and lets that fail."""
        self._held[Key(_IMPORTER, getattr(frame.scope, "name", None))] |= features

    def attempted(self, frame: Frame, body: Sequence[ast.stmt]) -> None:
        """A handler is ready for an import in these statements to fail."""
        if not frame.depth:
            parts = (part for statement in body for part in ast.walk(statement))
            self._attempts += [(frame, part) for part in parts if isinstance(part, ast.Call)]

    def returned(self, frame: Frame, origin: ast.AST, value: Value) -> None:
        self._note(Key(_SHARED, getattr(frame.scope, "name", "")), frame, origin, value)

    def defaulted(self, function: ast.AST, parameter: str, value: Value) -> None:
        self._hold(Key(function, parameter), value)

    def defined(self, frame: Frame, function: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self._places[Key(_SHARED, function.name)] += not frame.depth
        named_by = frame.scope if function.name == "__init__" else function
        is_static = "staticmethod" in map(last_name, function.decorator_list)
        self._called[function] = getattr(named_by, "name", ""), bool(frame.host) and not is_static

    def passed(self, call: ast.Call, place: int | str, value: Value) -> None:
        self._hold(Key(_ARGUMENT, (last_name(call.func), place)), value)

    def tested(self, frame: Frame, node: ast.AST) -> None:
        if not frame.depth and not isinstance(frame.statement, ast.Assert):
            self._tests.append((frame, node))

    def imported(self, frame: Frame, node: ast.AST) -> None:
        """An optional import of a computed name may be of any module that the file names."""
        if not frame.depth:
            self._imports.append((frame, node))

    def notes(self) -> Iterator[tuple[Note, frozenset[str]]]:
        found = [(frame, node, self._behind(frame, node, MAX_HOPS)) for frame, node in self._tests]
        found += [(frame, node, self._named_in(frame.module.tree)) for frame, node in self._imports]
        for frame, call in self._attempts:
            if not self._is_common(name := last_name(call.func)):
                found.append((frame, call, self._held[Key(_IMPORTER, name)]))
        for frame, node, features in found:
            if features:
                text = f"{_quoted(node)} may depend on {', '.join(sorted(features))}"
                yield Note(frame.place(node), text), features

    def _note(self, key: Key, frame: Frame, origin: ast.AST, value: Value) -> None:
        if frame.depth:
            return
        if value.basis.features:
            self._hold(key, value)
        elif frame.parent and isinstance(value.only, bool):
            self._held[key] |= frame.parent.test.truth.basis.features
        else:
            self._origins[key].append((frame, origin))

    def _hold(self, key: Key, value: Value) -> None:
        if value.basis.features and (all_data(value) or _is_optional(value)):
            self._held[key] |= value.basis.features

    def _is_common(self, name: object) -> bool:
        return self._places[Key(_SHARED, name)] > MAX_ORIGINS

    def _named_in(self, tree: ast.AST) -> frozenset[str]:
        texts = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
        return frozenset().union(*(self._held.get(Key(_TEXT, text), ()) for text in texts))

    def _behind(self, frame: Frame, node: ast.AST, hops: int) -> frozenset[str]:
        keys = filter(None, (_key(frame, part) for part in _parts(node)))
        return frozenset().union(*(self._trace(key, hops) for key in keys))

    def _trace(self, key: Key, hops: int) -> frozenset[str]:
        if key.space == _SHARED and self._is_common(key.name):
            return frozenset()
        if (key, hops) not in self._traced:
            origins = self._origins.get(key, ()) if hops else ()
            self._traced[key, hops] = frozenset().union(
                *(self._held.get(each, ()) for each in (key, *self._arguments(key))),
                *(self._behind(frame, origin, hops - 1) for frame, origin in origins),
            )
        return self._traced[key, hops]

    def _arguments(self, key: Key) -> Iterator[Key]:
        """Where calls give a parameter."""
        if isinstance(key.space, ast.AST) and key.space in self._called:
            name, is_bound = self._called[key.space]
            for position, parameter in enumerate(parameters(key.space), -is_bound):
                if parameter.arg == key.name and not self._is_common(name):
                    yield Key(_ARGUMENT, (name, position))
                    yield Key(_ARGUMENT, (name, parameter.arg))


def _quoted(node: ast.AST) -> str:
    try:
        return f"`{ast.unparse(node)}`"
    except RecursionError:
        return "the test"


def _is_optional(value: Value) -> bool:
    """Is it a module, or something from one, or else None?"""
    return len(value.cases) > 1 and all(item is None or is_solid(item) for item, _ in value.cases)


def _parts(node: ast.AST) -> Iterator[ast.AST]:
    """The expression, and the parts of it that are likely to pass their value on."""
    pending = [node]
    while pending:
        yield (part := pending.pop())
        match part:
            case ast.Call(ast.Attribute(owner, method), arguments) if method in _READERS:
                pending += [owner, *arguments]
            case ast.Call(function, arguments, keywords):
                given = [*arguments, *(keyword.value for keyword in keywords)]
                passes = last_name(function) in _CONVERTERS
                pending += [
                    function,
                    *(g for g in given if passes or isinstance(g, ast.Call | ast.Lambda)),
                ]
            case ast.Attribute():
                pass
            case _:
                pending += ast.iter_child_nodes(part)


def _key(frame: Frame, node: ast.AST) -> Key | None:
    match node:
        case ast.Name(name) if name not in _BUILTINS:
            return Key(_function_of(frame, name) or _SHARED, name)
        case ast.Attribute(attr=name):
            return Key(_SHARED, name)
        case (
            ast.Subscript(slice=ast.Constant(str(text)))
            | ast.Call(args=[ast.Constant(str(text)), *_])
            | ast.Compare(ast.Constant(str(text)), [ast.In() | ast.NotIn()])
        ):
            return Key(_TEXT, text)
    return None


def _function_of(frame: Frame | None, name: str) -> ast.AST | None:
    """The function that a name is local to."""
    while frame and frame.scope is not frame.module.tree:
        if name in frame.bound and name not in frame.module.declared.get(frame.scope, ()):
            return None if frame.host else frame.scope
        frame = frame.host or (frame.outer[0] if frame.outer else None)
    return None
