"""The parser of conditions. It checks every name and value against the features."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from pytest_cit.errors import CitError, Place, did_you_mean
from pytest_cit.model.conditions import (
    FALSE,
    KEYWORDS,
    TRUE,
    WORD,
    And,
    Condition,
    Count,
    Iff,
    Implies,
    Is,
    Not,
    On,
    Or,
    all_of,
    any_of,
    quote,
)
from pytest_cit.model.features import Feature

T = TypeVar("T")

MAX_DEPTH = 50

_TOKEN = re.compile(
    rf"""(?P<quoted>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
    rf"|(?P<word>(?!->){WORD.pattern})|(?P<sign><[=-]>|[=-]>|[=!<>]=|&&|\|\||\S)",
    re.DOTALL,
)
COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_BOOLEANS = {"on": "true", "yes": "true", "true": "true"} | dict.fromkeys(
    ("off", "no", "false"), "false"
)
#: What other languages write, and what to write here.
_FOREIGN = {
    **{word.upper(): word for word in KEYWORDS},
    "&": "and",
    "&&": "and",
    "|": "or",
    "||": "or",
    "!": "not",
    "=": "==",
    "is": "==",
    "=>": "implies",
    "->": "implies",
    "requires": "implies",
    "excludes": "implies not",
    "xor": "iff not",
    "<->": "iff",
    "<=>": "iff",
    ",": "and",
}


class _Token(NamedTuple):
    text: str
    kind: str


_END = _Token("", "end")


def parse(text: str, features: Mapping[str, Feature], place: Place | None = None) -> Condition:
    return _Parser(text, features, place).whole()


def parse_or_none(text: str, features: Mapping[str, Feature]) -> Condition | None:
    """For trying many texts: a failure costs no search for a similar name."""
    try:
        return _QuietParser(text, features, None).whole()
    except CitError:
        return None


def _tokens(text: str) -> list[_Token]:
    tokens = []
    for match in _TOKEN.finditer(text):
        if match["quoted"]:
            tokens.append(_Token(re.sub(r"""\\([\\"'])""", r"\1", match[0][1:-1]), "quoted"))
        else:
            is_word = match["word"] and match[0] not in KEYWORDS
            tokens.append(_Token(match[0], "word" if is_word else "sign"))
    return tokens


def _are_versions(numbers: Mapping[str, float]) -> bool:
    """Do they rise as versions do, though not as numbers?"""
    if not all(re.fullmatch(r"[1-9]\d*(\.\d+)?", text) for text in numbers):
        return False
    as_versions = sorted(numbers, key=lambda text: [*map(int, text.split("."))])
    return list(numbers) == as_versions != sorted(numbers, key=numbers.__getitem__)


class _Parser:
    """Recursive descent; each method below ``nested`` binds tighter than the one before."""

    def __init__(self, text: str, features: Mapping[str, Feature], place: Place | None) -> None:
        self.text = text
        self.features = features
        self.place = place
        self.tokens = _tokens(text)
        self.position = 0
        self.depth = 0

    def error(self, message: str) -> CitError:
        text = self.text if len(self.text) < 200 else self.text[:200] + "..."
        return CitError(f"in the condition {text!r}: {message}", self.place)

    def unexpected(self, wanted: str) -> CitError:
        token = self.peek()
        if token is _END:
            return self.error(f"expected {wanted} at the end")
        if token.text in ('"', "'"):
            return self.error("a quote is never closed")
        hint = f"; write {_FOREIGN[token.text]!r}" if token.text in _FOREIGN else ""
        return self.error(f"expected {wanted}, found {token.text!r}{hint}")

    def peek(self, ahead: int = 0) -> _Token:
        position = self.position + ahead
        return self.tokens[position] if position < len(self.tokens) else _END

    def take(self, *texts: str) -> bool:
        """Step over these unquoted tokens, if they come next."""
        for ahead, text in enumerate(texts):
            token = self.peek(ahead)
            if token.text != text or token.kind == "quoted":
                return False
        self.position += len(texts)
        return True

    def expect(self, text: str) -> None:
        if not self.take(text):
            raise self.unexpected(repr(text))

    def word(self, wanted: str) -> _Token:
        token = self.peek()
        if token.kind not in ("word", "quoted"):
            raise self.unexpected(wanted)
        self.position += 1
        return token

    def separated(self, separator: str, item: Callable[[], T]) -> tuple[T, ...]:
        items = [item()]
        while self.take(separator):
            items.append(item())
        return tuple(items)

    def bracketed(self, item: Callable[[], T]) -> tuple[T, ...]:
        self.expect("[")
        items = self.separated(",", item)
        self.expect("]")
        return items

    def nested(self, rule: Callable[[], Condition]) -> Condition:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.error(f"it is nested more than {MAX_DEPTH} levels deep; split it")
        condition = rule()
        self.depth -= 1
        return condition

    def whole(self) -> Condition:
        if self.text.strip() in self.features:
            return On(self.text.strip())
        condition = self.equivalence()
        if self.peek() is not _END:
            raise self.unexpected("'and', 'or' or the end")
        return condition

    def equivalence(self) -> Condition:
        left = self.implication()
        return Iff(left, self.nested(self.equivalence)) if self.take("iff") else left

    def implication(self) -> Condition:
        left = self.disjunction()
        return Implies(left, self.nested(self.implication)) if self.take("implies") else left

    def disjunction(self) -> Condition:
        parts = self.separated("or", self.conjunction)
        return Or(parts) if len(parts) > 1 else parts[0]

    def conjunction(self) -> Condition:
        parts = self.separated("and", self.operand)
        return And(parts) if len(parts) > 1 else parts[0]

    def operand(self) -> Condition:
        if self.take("not"):
            return Not(self.nested(self.operand))
        if self.take("("):
            condition = self.nested(self.equivalence)
            self.expect(")")
            return condition
        for words in (("exactly",), ("at", "least"), ("at", "most")):
            if self.peek(len(words)).text.isdecimal() and self.take(*words):
                return self.count(words[-1])
        token = self.word("a feature")
        if token.text in self.features:
            return self.test(self.features[token.text])
        if token in (_Token("true", "word"), _Token("false", "word")):
            return TRUE if token.text == "true" else FALSE
        raise self.error(f"unknown feature {token.text!r}{self.hint(token.text)}")

    def hint(self, word: str) -> str:
        for name, feature in self.features.items():
            if name != quote(name) and name.startswith(word) and name in self.text:
                return f"; write {quote(name)} with the quotes"
            if feature.is_option and word in feature.labels:
                return f"; did you mean '{Is(name, (word,))}'?"
        if word in _FOREIGN:
            return f"; write {_FOREIGN[word]!r}"
        return did_you_mean(word, self.features)

    def count(self, kind: str) -> Condition:
        number = int(self.word("a number").text[:18])
        self.expect("of")
        parts = self.bracketed(lambda: self.nested(self.equivalence))
        if kind != "most" and number > len(parts):
            raise self.error(f"it asks for {number}, but lists only {len(parts)}")
        return Count(
            0 if kind == "most" else number, len(parts) if kind == "least" else number, parts
        )

    def test(self, feature: Feature) -> Condition:
        negated = self.take("not", "in")
        if negated or self.take("in"):
            return self.among(feature, self.bracketed(lambda: self.value(feature)), negated)
        sign = self.peek().text
        if sign not in COMPARISONS or not self.take(sign):
            return On(feature.name)
        other = self.features.get(self.peek().text)
        if other and other.is_option and feature.is_option and other.name not in feature.labels:
            self.position += 1
            return self.between(feature, sign, other)
        if sign in ("==", "!="):
            return self.among(feature, (self.value(feature),), sign == "!=")
        text = self.word("a number").text
        with suppress(ValueError):
            if math.isfinite(bound := float(text)):
                return self.compared(feature, sign, bound)
        raise self.error(f"{sign!r} compares numbers, and {text!r} is not one")

    def value(self, feature: Feature) -> str:
        text = self.word(f"a value of {feature.name}").text
        for candidate in (text, _BOOLEANS.get(text.lower())):
            if candidate in feature.labels:
                return candidate
        hint = did_you_mean(text, feature.labels) or f"; it has {', '.join(feature.labels[:12])}"
        if text in self.features and not feature.is_option:
            hint = "; to say that two switches agree, write 'iff'"
        raise self.error(f"{feature.name} has no value {text!r}{hint}")

    def among(self, feature: Feature, labels: tuple[str, ...], negated: bool) -> Condition:
        if feature.is_option:
            return Is(feature.name, labels, negated)
        on = On(feature.name)
        return any_of(
            side for text, side in (("true", on), ("false", Not(on))) if (text in labels) != negated
        )

    def numbers(self, feature: Feature, sign: str) -> dict[str, float]:
        """The option's numeric values by label. Others, such as null or auto, never compare."""
        numbers = {
            text: value
            for text, value in zip(feature.labels, feature.domain, strict=True)
            if isinstance(value, int | float) and not isinstance(value, bool)
        }
        for text in feature.labels:
            if not numbers or (text not in numbers and text.lstrip("+-.")[:1].isdecimal()):
                raise self.error(
                    f"{sign!r} compares numbers, and the value {text!r} of {feature.name} "
                    "is not one; list the values with 'in [...]'"
                )
        if _are_versions(numbers):
            raise self.error(
                f"{sign!r} compares numbers, and the values of {feature.name} are in the order "
                "of versions, where 3.9 comes before 3.11; list the values with 'in [...]'"
            )
        return numbers

    def compared(self, feature: Feature, sign: str, bound: float) -> Condition:
        numbers = self.numbers(feature, sign)
        labels = tuple(text for text in numbers if COMPARISONS[sign](numbers[text], bound))
        return Is(feature.name, labels) if labels else FALSE

    def between(self, feature: Feature, sign: str, other: Feature) -> Condition:
        """A comparison of two options, spelled out for each value of the second."""
        if sign not in ("==", "!="):
            return any_of(
                all_of((Is(other.name, (text,)), self.compared(feature, sign, number)))
                for text, number in self.numbers(other, sign).items()
            )
        same = any_of(
            And((Is(feature.name, (text,)), Is(other.name, (text,))))
            for text in feature.labels
            if text in other.labels
        )
        if same == FALSE:
            raise self.error(f"{feature.name} and {other.name} have no value in common")
        return same if sign == "==" else And((On(feature.name), On(other.name), Not(same)))


class _QuietParser(_Parser):
    def hint(self, word: str) -> str:
        return ""
