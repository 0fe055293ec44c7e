"""Python's operators and pure functions, on the cases of values. None runs the user's code."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Sequence
from typing import Any

from pytest_cit.guards.values import (
    DOUBTED,
    Trust,
    Vague,
    Value,
    apply,
    compute,
    is_data,
    is_solid,
    lost,
    truthiness,
)


def text_of(item: object = "") -> object:
    return Vague.ANYTHING if _is_collection(item) else str(item)


def _strtobool(text: str) -> int:
    words = ("n", "no", "f", "false", "off", "0", "y", "yes", "t", "true", "on", "1")
    return words.index(text.lower()) // 6


#: Lists stand as tuples, and sets as frozen ones.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f"builtins.{f.__name__}": f for f in (int, float, len, any, all, abs, frozenset)},
    "builtins.str": text_of,
    "distutils.util.strtobool": _strtobool,
}

TEXT_METHODS = frozenset(
    {"lower", "upper", "casefold", "title", "capitalize", "strip", "lstrip", "rstrip"}
    | {"startswith", "endswith", "removeprefix", "removesuffix", "replace", "split", "partition"}
    | {"isdigit", "isdecimal", "isnumeric"}
)

_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
}
_ORDER: dict[type, Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def _is_collection(item: object) -> bool:
    return isinstance(item, tuple | frozenset)


def arithmetic(op: ast.operator, left: Value, right: Value) -> Value:
    function = _ARITHMETIC.get(type(op))
    return compute(function, left, right) if function else lost((left, right))


def call_method(name: str, receiver: Value, arguments: Sequence[Value]) -> Value:
    return compute(lambda text, *rest: getattr(text, name)(*rest), receiver, *arguments)


def element(value: Value, position: int) -> Value:
    return compute(lambda items: items[position] if type(items) is tuple else Vague.ANYTHING, value)


def equal(left: object, right: object) -> bool | None:
    if is_data(left) and is_data(right):
        # A list equals no tuple, and which of them this is was not kept.
        return None if _is_collection(left) and left == right else left == right
    differ = (is_solid(left) and is_data(right)) or (is_data(left) and is_solid(right))
    return False if differ else None


def identical(left: object, right: object) -> bool | None:
    for one, other in ((left, right), (right, left)):
        if one is None or isinstance(one, bool):
            if is_data(other):
                return one is other
            return False if is_solid(other) or truthiness(other) == (not one) else None
    return False if equal(left, right) is False else None


def _contained(item: Any, collection: Any) -> bool | None:
    if not (is_data(item) and is_data(collection)):
        return None
    return item in collection and (None if _is_collection(item) else True)


_RELATIONS: dict[type, tuple[Callable[[Any, Any], bool | None], bool]] = {
    ast.Eq: (equal, True),
    ast.NotEq: (equal, False),
    ast.Is: (identical, True),
    ast.IsNot: (identical, False),
    ast.In: (_contained, True),
    ast.NotIn: (_contained, False),
}


def compare(op: ast.cmpop, left: Value, right: Value) -> Value:
    if type(op) in _ORDER:
        return checked(compute(_ORDER[type(op)], left, right))
    relation, wanted = _RELATIONS[type(op)]

    def related(one: object, other: object) -> object:
        answer = relation(one, other)
        return Vague.ANYTHING if answer is None else answer == wanted

    return checked(apply(related, left, right))


def checked(result: Value) -> Value:
    """A comparison that a pattern's values never change may just expect another type."""
    suspect = result.basis.trust is Trust.DECLARED and len(result.cases) < 2
    return result.on(DOUBTED) if suspect else result


def matches(pattern: ast.pattern, item: object, value_of: Callable[[ast.expr], Value]) -> Any:
    """Whether a ``case`` pattern takes the item; None if that is unknown."""
    match pattern:
        case ast.MatchValue(value):
            expected = value_of(value)
            return None if expected.basis.features else equal(item, expected.only)
        case ast.MatchSingleton(value):
            return identical(item, value)
        case ast.MatchAs(inner):
            return True if inner is None else matches(inner, item, value_of)
        case ast.MatchOr(patterns):
            answers = {matches(each, item, value_of) for each in patterns}
            return True if True in answers else None if None in answers else False
        case ast.MatchSequence(patterns) if isinstance(item, tuple) and len(item) == len(patterns):
            pairs = zip(patterns, item, strict=True)
            answers = {matches(each, part, value_of) for each, part in pairs}
            return False if False in answers else None if None in answers else True
    return None
