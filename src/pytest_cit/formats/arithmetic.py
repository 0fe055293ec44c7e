"""Comparisons and arithmetic over features' values, worked out into conditions.

A long sum of small numbers becomes one ``Count``, whose clauses grow with the size of the
numbers and not with the number of combinations. Anything else is tabulated.
"""

from __future__ import annotations

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any, TypeAlias

from pytest_cit.errors import CitError
from pytest_cit.model import (
    FALSE,
    TRUE,
    Condition,
    Count,
    Feature,
    Iff,
    Is,
    Not,
    On,
    all_of,
    any_of,
    negate,
)
from pytest_cit.model.parsing import COMPARISONS, MAX_DEPTH

MAX_COMBINATIONS = 250_000
MAX_PARTS = 10_000
#: The most unit steps of a ``Count``, and the most totals that its counter may have to tell apart.
MAX_STEPS, MAX_TOTALS = 100_000, 50_000
#: Up to this many combinations a table is better, since it needs no helper variables.
_FEW_COMBINATIONS = 512

Number: TypeAlias = int | Fraction
Operand: TypeAlias = "Condition | Term"
#: Makes an error at the place that is being read.
Fail: TypeAlias = Callable[[str], CitError]

_OPERATIONS: dict[str, Callable[[Number, Number], Number]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": Fraction,
    # As in Java, these two round toward zero.
    "div": lambda a, b: math.trunc(Fraction(a, b)),
    "mod": lambda a, b: a - b * math.trunc(Fraction(a, b)),
}


@dataclass(frozen=True)
class Part:
    """A number or text that depends on the values of some features."""

    features: tuple[Feature, ...]
    #: Takes a label for each feature, by name.
    value: Callable[[Mapping[str, str]], Any]
    depth: int = 0


@dataclass(frozen=True)
class Term:
    """A sum of parts or, if it is not ``numeric``, one part that gives text."""

    parts: tuple[Part, ...]
    numeric: bool = True

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple({f.name: f for part in self.parts for f in part.features}.values())

    def value(self, labels: Mapping[str, str]) -> Any:
        if len(self.parts) == 1:
            return self.parts[0].value(labels)
        return sum(part.value(labels) for part in self.parts)


def number(text: str, fail: Fail) -> Number:
    """The exact value of a decimal or hexadecimal number."""
    if "x" in text.lower():
        return int(text, 16)
    if len(text) > 100 or len(text.lower().partition("e")[2].lstrip("+-")) > 3:
        raise fail(f"the number {text[:20]}... is too large")
    value = Fraction(text)
    return value.numerator if value.denominator == 1 else value


def constant(value: Number | str) -> Term:
    return Term((Part((), lambda _: value),), not isinstance(value, str))


def variable(feature: Feature, values: Mapping[str, Number] | Mapping[str, str]) -> Term:
    """The term that has, for each label of the feature, this value."""
    name = feature.name
    numeric = not isinstance(values[feature.labels[0]], str)
    return Term((Part((feature,), lambda labels: values[labels[name]]),), numeric)


def applied(function: Callable[..., Number], operands: Sequence[Operand], fail: Fail) -> Term:
    terms = [_numeric(operand, fail) for operand in operands]
    whole = Term(tuple(part for term in terms for part in term.parts))
    depth = 1 + max((part.depth for part in whole.parts), default=0)
    if depth > MAX_DEPTH:
        raise fail(f"this is nested deeper than the limit of {MAX_DEPTH} levels")
    part = Part(whole.features, lambda labels: function(*[t.value(labels) for t in terms]), depth)
    return Term((part,))


def calculate(sign: str, left: Operand, right: Operand, fail: Fail) -> Term:
    left, right = _numeric(left, fail), _numeric(right, fail)
    if sign == "-":
        sign, right = "+", calculate("*", right, constant(-1), fail)
    if sign == "+":
        if len(left.parts) + len(right.parts) > MAX_PARTS:
            raise fail(f"this sum is over the limit of {MAX_PARTS:,} terms")
        return Term(left.parts + right.parts)
    if sign == "*" and not left.features:
        left, right = right, left
    if sign in ("*", "/") and not right.features:
        # Part by part, so that a sum stays a sum.
        scaled = (applied(_OPERATIONS[sign], (Term((p,)), right), fail) for p in left.parts)
        return Term(tuple(term.parts[0] for term in scaled))
    return applied(_OPERATIONS[sign], (left, right), fail)


def compare(sign: str, left: Operand, right: Operand, fail: Fail) -> Condition:
    """Where the comparison holds. It does not where it would divide by zero."""
    if not isinstance(left, Term) and not isinstance(right, Term) and sign in ("==", "!="):
        side, other = (left, right) if left in (TRUE, FALSE) else (right, left)
        same = other if side == TRUE else negate(other) if side == FALSE else Iff(left, right)
        return same if sign == "==" else negate(same)
    if not isinstance(left, Term) or not isinstance(right, Term):
        raise fail(f"'{sign}' needs a number or text on both sides, not true or false")
    if left.numeric != right.numeric:
        raise fail("a number is compared with text; only text takes quotes")
    features = Term(left.parts + right.parts).features
    combinations = math.prod(len(feature.labels) for feature in features)
    if left.numeric and len(features) > 2 and combinations > _FEW_COMBINATIONS:
        counted = _counted(calculate("-", left, right, fail), sign)
        if counted is not None:
            return counted
    if combinations > MAX_COMBINATIONS or len(features) > MAX_DEPTH:
        raise fail(
            f"this arithmetic over {len(features)} features is not supported: it has more than "
            f"{MAX_COMBINATIONS:,} combinations of values; split it, or use fewer values"
        )
    test, labels = COMPARISONS[sign], dict[str, str]()

    def tabulate(index: int) -> Condition:
        if index == len(features):
            try:
                return TRUE if test(left.value(labels), right.value(labels)) else FALSE
            except ZeroDivisionError:
                return FALSE
        feature = features[index]
        outcomes: dict[Condition, list[str]] = defaultdict(list)
        for text in feature.labels:
            labels[feature.name] = text
            outcomes[tabulate(index + 1)].append(text)
        return any_of(all_of((among(feature, texts), rest)) for rest, texts in outcomes.items())

    return tabulate(0)


def among(feature: Feature, labels: Iterable[str]) -> Condition:
    """The shortest condition that a switch, or an option that always has a value, is so."""
    inside = set(labels)
    listed = tuple(text for text in feature.labels if text in inside)
    others = tuple(text for text in feature.labels if text not in inside)
    if not listed or not others:
        return TRUE if listed else FALSE
    if not feature.is_option:
        return On(feature.name) if "true" in inside else Not(On(feature.name))
    return Is(feature.name, others, True) if len(others) < len(listed) else Is(feature.name, listed)


def _numeric(operand: Operand, fail: Fail) -> Term:
    if not isinstance(operand, Term) or not operand.numeric:
        raise fail("arithmetic needs numbers, not text or true and false")
    return operand


def _totals(rises: int, limit: int) -> int:
    return sum(min(limit, 1 << min(done, rises - done)) for done in range(rises))


def _counted(term: Term, sign: str) -> Condition | None:
    """``term <sign> 0`` as a count of unit steps, if it is a sum that has few enough."""
    if any(len(part.features) > 1 for part in term.parts):
        return None
    tables = {f.name: dict[str, Number].fromkeys(f.labels, 0) for f in term.features}
    lowest: Number = 0
    try:
        for part in term.parts:
            lowest += 0 if part.features else part.value({})
            for feature in part.features:
                for text in feature.labels:
                    tables[feature.name][text] += part.value({feature.name: text})
    except ZeroDivisionError:
        return None
    rises = []
    for feature in term.features:
        table = tables[feature.name]
        lowest += min(table.values())
        for low, high in pairwise(sorted(set(table.values()))):
            reached = among(feature, (text for text in table if table[text] >= high))
            rises.append((reached, Fraction(high - low)))
    unit = Fraction(
        math.gcd(*(rise.numerator for _, rise in rises)) or 1,
        math.lcm(*(rise.denominator for _, rise in rises)),
    )
    steps, target = sum(rise for _, rise in rises) // unit, -lowest / unit
    least = {">": math.floor(target) + 1, "<": 0, "<=": 0}.get(sign, math.ceil(target))
    most = {"<": math.ceil(target) - 1, ">": steps, ">=": steps}.get(sign, math.floor(target))
    least, most = max(least, 0), min(most, steps)
    if least > most or (least, most) == (0, steps):
        within = FALSE if least > most else TRUE
    elif steps > MAX_STEPS or _totals(len(rises), least if most == steps else most) > MAX_TOTALS:
        return None
    else:
        within = Count(least, most, tuple(c for c, rise in rises for _ in range(rise // unit)))
    return negate(within) if sign == "!=" else within
