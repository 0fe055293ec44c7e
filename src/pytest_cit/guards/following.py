"""Functions of the source, and calls of short ones, such as ``env_flag("APP_GIT")``."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence

from pytest_cit.guards.frames import Frame, Function, Instance, Method, Names, choose, summed
from pytest_cit.guards.program import Program
from pytest_cit.guards.sources import last_name, parameters
from pytest_cit.guards.values import DOUBTED, UNKNOWN, Value, constant

MAX_DEPTH = 4
MAX_LINES = 60

PROPERTIES = frozenset({"property", "cached_property"})
#: Decorators that leave a function's result alone.
TRANSPARENT = PROPERTIES | {"cache", "lru_cache", "staticmethod", "classmethod"}


def define(
    program: Program,
    frame: Frame,
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda,
    defaults: Names,
) -> Function:
    """A function, whose body is scanned later, under the route to its definition."""
    host = frame
    while host.host:
        host = host.host
    host.exposed = True
    outer = None if host.scope is host.module.tree else (host, dict(host.names))
    start = Frame(frame.module, node, frame.route, outer=outer, parent=frame.parent)
    decorators = (getattr(each, "func", each) for each in getattr(node, "decorator_list", ()))
    function = Function(node, start, defaults, frozenset(map(last_name, decorators)))
    if not frame.depth:
        # An initializer goes first: other methods read what it stores.
        is_first = getattr(node, "name", "") == "__init__"
        program.functions.insert(0 if is_first else len(program.functions), function)
    return function


def body_frame(function: Function, given: Names) -> Frame:
    """A fresh frame for the body, in which other parameters may be anything."""
    names = {parameter.arg: UNKNOWN for parameter in parameters(function.node)}
    if function.owner and function.node.args.args and "staticmethod" not in function.decorators:
        names[next(iter(names))] = constant(Instance(function.owner))
    start = function.start
    return Frame(
        start.module, start.scope, start.route, names | given, start.outer, parent=start.parent
    )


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
    # Until its module is complete, the names that it sees change from statement to statement.
    top = program.frame(function.start.module)
    when = None if top.finished else top.statement
    # With the types, since True == 1.
    key = when, *((name, v, *(type(item) for item, _ in v.cases)) for name, v in given.items())
    if (result := function.results.get(key)) is None:
        result = function.results[key] = _run(program, function, given, depth)
    if not result.basis.features:
        return UNKNOWN
    program.followed.add(function.node)
    return result.on(DOUBTED) if isinstance(callee, Method) else result


def _can_follow(function: Function) -> bool:
    node = function.node
    return (
        (isinstance(node, ast.Lambda) or node in function.start.module.returning)
        and not isinstance(node, ast.AsyncFunctionDef)
        and node not in function.start.module.generators
        and (node.end_lineno or 0) - node.lineno < MAX_LINES
    )


def _run(program: Program, function: Function, given: Names, depth: int) -> Value:
    frame = body_frame(function, {name: program.held(name, v) for name, v in given.items()})
    frame.route, frame.depth = (), depth + 1
    program.walk(frame)
    if not frame.returned:
        return UNKNOWN
    return choose([value for value, _ in frame.returned], [summed(r) for _, r in frame.returned])
