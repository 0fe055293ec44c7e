"""Calls and attributes: what is called, and what that gives."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from pytest_cit.guards import operations
from pytest_cit.guards.deciding import Decider
from pytest_cit.guards.following import PROPERTIES, follow_call
from pytest_cit.guards.frames import (
    Class,
    Function,
    Instance,
    Method,
)
from pytest_cit.guards.reading import ENVIRON
from pytest_cit.guards.sources import last_name
from pytest_cit.guards.values import (
    DOUBTED,
    UNKNOWN,
    Outside,
    Thing,
    Value,
    compute,
    constant,
    lost,
)

_TYPES = {f"builtins.{kind.__name__}": kind for kind in (str, bool, int, float)}


class Caller(Decider):
    def member(self, owner: Value, name: str) -> Value:
        if owner is UNKNOWN:
            return owner
        value = self.program.attribute(owner, name)
        method = value.only
        if isinstance(method, Method) and method.function.decorators & PROPERTIES:
            return follow_call(self.program, method, (), {}, self.frame.depth)
        self.program.touches += bool(value.basis.features)
        return value

    def call(self, node: ast.Call) -> Value:
        receiver = UNKNOWN
        if isinstance(node.func, ast.Attribute):
            receiver = self.value(node.func.value)
            function = self.member(receiver, node.func.attr)
        else:
            function = self.value(node.func)
        positional = [self.value(argument) for argument in node.args]
        keywords = {keyword.arg or "": self.value(keyword.value) for keyword in node.keywords}
        starred = "" in keywords or any(isinstance(each, ast.Starred) for each in node.args)
        result = None if starred else self._result(node, function, receiver, positional, keywords)
        if result is None or result is UNKNOWN:
            given = [receiver, *positional, *keywords.values()]
            if last_name(node.func) in ("setenv", "delenv") and positional:
                self.setting(positional[0])
            elif (starred or isinstance(function.only, Thing)) and constant(
                Outside(ENVIRON)
            ) in given:
                self.setting(UNKNOWN)
            self.hand_over(given)
            return lost(given)
        return result

    def _result(
        self,
        node: ast.Call,
        function: Value,
        receiver: Value,
        positional: Sequence[Value],
        keywords: dict[str, Value],
    ) -> Value | None:
        callee = function.only
        if isinstance(callee, Function | Method):
            result = follow_call(self.program, callee, positional, keywords, self.frame.depth)
            return result if result is UNKNOWN else result.on(function.basis)
        if isinstance(callee, Class):
            if callee.is_enum:
                return positional[0].on(DOUBTED) if len(positional) == 1 else None
            self.hand_over([*positional, *keywords.values()])
            return constant(Instance(callee))
        if isinstance(callee, Outside):
            named = [keywords[name] for name in ("key", "name", "default") if name in keywords]
            read = self.outside_call(function, [*positional, *named], node)
            if read is not None or keywords:
                return read
            return self._builtin(callee.name, positional)
        method = last_name(node.func)
        if method in operations.TEXT_METHODS and receiver is not UNKNOWN and not keywords:
            return operations.call_method(method, receiver, positional)
        return None

    def _builtin(self, name: str, arguments: Sequence[Value]) -> Value | None:
        match name, arguments:
            case "builtins.bool", [value]:
                return self.as_bool(value, self.truth(value))
            case "typing.cast", [_, value]:
                return value
            case "builtins.isinstance", [value, Value(cases=((Outside(kind), _),))] if (
                kind in _TYPES
            ):
                return compute(lambda item: isinstance(item, _TYPES[kind]), value)
            case "builtins.getattr", [owner, Value(cases=((str(attribute), _),)), *_]:
                found = self.member(owner, attribute)
                return found.on(DOUBTED) if found.basis.features else None
            case _, [_, *_] if name in operations.FUNCTIONS:
                return compute(operations.FUNCTIONS[name], *arguments)
        return None
