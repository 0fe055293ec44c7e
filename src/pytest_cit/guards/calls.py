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
from pytest_cit.guards.sources import MUTATORS, last_name
from pytest_cit.guards.values import (
    DOUBTED,
    UNKNOWN,
    Outside,
    Value,
    compute,
    constant,
    lost,
)

_ONLY_LOOK = frozenset({"getattr", "hasattr", "isinstance", "issubclass", "super"})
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
            receiver = self.owner(node.func.value)
            function = self.member(receiver, node.func.attr)
            if node.func.attr in MUTATORS and not isinstance(receiver.only, Outside):
                self.program.leads.changed(self.frame, node.func.value)
        else:
            function = self.owner(node.func)
        positional = [self.value(argument) for argument in node.args]
        keywords = {keyword.arg or "": self.value(keyword.value) for keyword in node.keywords}
        arguments = [*positional, *keywords.values()]
        places: list[int | str] = [*range(len(positional)), *keywords]
        for place, value in zip(places, arguments, strict=True):
            if value is not UNKNOWN:
                self.program.leads.passed(node, place, value)
                if last_name(node.func) not in _ONLY_LOOK:
                    self.share(value)
        starred = "" in keywords or any(isinstance(each, ast.Starred) for each in node.args)
        if starred and receiver.only == Outside(ENVIRON):
            self.setting(UNKNOWN)
        result = None if starred else self._result(node, function, receiver, positional, keywords)
        if result is None or result is UNKNOWN:
            given = [receiver, *arguments]
            if last_name(node.func) in ("setenv", "delenv") and positional:
                self.setting(positional[0])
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
            for name, value in keywords.items():
                self.program.leads.assigned(self.frame, ast.Attribute(node, name), node, value)
            return constant(Instance(callee))
        if isinstance(callee, Outside):
            named = [keywords[name] for name in ("key", "name", "default") if name in keywords]
            read = self.outside_call(function, [*positional, *named], node)
            if read is not None or keywords:
                return read
            return self._builtin(callee.name, positional, node)
        method = last_name(node.func)
        if method in operations.TEXT_METHODS and receiver is not UNKNOWN and not keywords:
            return operations.call_method(method, receiver, positional)
        return None

    def _builtin(self, name: str, arguments: Sequence[Value], node: ast.Call) -> Value | None:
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
                if found.basis.features:
                    return found.on(DOUBTED)
                return self.declared(
                    ast.copy_location(ast.Attribute(node.args[0], attribute), node)
                )
            case _, [_, *_] if name in operations.FUNCTIONS:
                return compute(operations.FUNCTIONS[name], *arguments)
        return None
