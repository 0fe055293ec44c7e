"""Following a call into a short function of the source, such as ``env_flag("APP_GIT")``."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pytest_cit.guards.frames import Frame, Function, Instance, Method, Names, choose, summed
from pytest_cit.guards.program import Program
from pytest_cit.guards.sources import parameters
from pytest_cit.guards.values import DOUBTED, UNKNOWN, Value, constant

MAX_DEPTH = 4
MAX_LINES = 60

PROPERTIES = frozenset({"property", "cached_property"})
#: Decorators that leave a function's result alone.
TRANSPARENT = PROPERTIES | {"cache", "lru_cache", "staticmethod", "classmethod"}


def body_frame(function: Function, given: Names) -> Frame:
    """A fresh frame for the body, in which other parameters may be anything."""
    names = {parameter.arg: UNKNOWN for parameter in parameters(function.node)}
    if function.owner and function.node.args.args and "staticmethod" not in function.decorators:
        names[next(iter(names))] = constant(Instance(function.owner))
    return replace(function.start, names=names | given, raised=[], returned=[], breaks=[])


def follow_call(
    program: Program,
    callee: Function | Method,
    positional: Sequence[Value],
    keywords: Mapping[str, Value],
    depth: int,
) -> Value:
    """What the call returns; unknown unless features have a say in it."""
    function = callee.function if isinstance(callee, Method) else callee
    if depth >= MAX_DEPTH or not _can_follow(function):
        return UNKNOWN
    if function.reads is None:
        function.reads, before = False, program.touches
        _run(program, function, {}, depth)
        function.reads = program.touches > before
    if not function.reads and not any(v.basis.features for v in (*positional, *keywords.values())):
        return UNKNOWN
    program.touches += function.reads
    signature = function.node.args
    names = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
    if isinstance(callee, Method) and callee.is_bound:
        names = names[1:]
    named = {*names, *(parameter.arg for parameter in signature.kwonlyargs)}
    given = function.defaults | dict(zip(names, positional, strict=False))
    given |= {name: value for name, value in keywords.items() if name in named}
    # With the types, since True == 1.
    key = tuple((name, value, *(type(c[0]) for c in value.cases)) for name, value in given.items())
    if (result := function.results.get(key)) is None:
        result = _run(program, function, given, depth)
        # Until then, the names that it sees may still change.
        if program.frame(function.start.module).finished:
            function.results[key] = result
    if not result.basis.features:
        return UNKNOWN
    program.followed.add(function.node)
    return result.on(DOUBTED) if isinstance(callee, Method) else result


def _can_follow(function: Function) -> bool:
    node = function.node
    return (
        not isinstance(node, ast.AsyncFunctionDef)
        and node not in function.start.module.generators
        and (node.end_lineno or 0) - node.lineno < MAX_LINES
    )


def _run(program: Program, function: Function, given: Names, depth: int) -> Value:
    frame = body_frame(function, given)
    frame.route, frame.depth = (), depth + 1
    program.walk(frame)
    if not frame.returned:
        return UNKNOWN
    return choose([value for value, _ in frame.returned], [summed(r) for _, r in frame.returned])
