"""What a cell of a product table says about a feature."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable

from pytest_cit.errors import CitError, Place, did_you_mean
from pytest_cit.model import Feature, Value, label

TICKS = frozenset({"x", "✓", "✔", "☑"})
ON = TICKS | {"true", "1", "1.0", "on", "yes", "y", "+"}
DASHES = frozenset({"-", "\N{EN DASH}", "\N{EM DASH}", "\N{MINUS SIGN}"})
OFF = DASHES | {"false", "0", "0.0", "off", "no", "n", "☐"}
OPEN = frozenset({"", "?", "*"})
_NO_VALUE = DASHES | {"null", "none", "n/a"}

_NUMBER = re.compile(r"[-+]?(\d{1,30}([.,]\d{0,30})?|[.,]\d{1,30})(e[-+]?\d{1,2})?", re.IGNORECASE)
#: Digits in groups of three, and what separates them.
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,'\s])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")


def guard(text: str) -> str:
    """With an apostrophe in front, if a spreadsheet would take the text for a formula."""
    risky = text.lstrip().startswith(("=", "+", "-", "@", "'")) or text.startswith(("\t", "\r"))
    return f"'{text}" if risky and text != "-" and number(text) is None else text


def unguard(text: str) -> str:
    return text[1:].strip() if text.startswith("'") else text


def mark(text: str) -> str:
    return unguard(text).casefold()


def number(text: str) -> float | None:
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def _amounts(text: str) -> set[float]:
    """The numbers that it may be: ``1,000`` is one, or a thousand."""
    grouped = _GROUPED.fullmatch(text)
    spellings = (text, text.replace(grouped[1], "")) if grouped else (text,)
    return {amount for amount in map(number, spellings) if amount is not None}


def weight(text: str, place: Place, decimal_commas: bool = False) -> float | None:
    """``1,200`` is refused, and so is ``1.200`` as text, or beside decimal commas."""
    is_text, text = text.startswith("'"), unguard(text)
    if text in OPEN:
        return None
    if grouped := _GROUPED.fullmatch(text):
        plain = text.replace(grouped[1], "")
        if grouped[2] or grouped[3] or grouped[1] not in ".,":
            text = plain
        elif grouped[1] == "," or decimal_commas or is_text:
            raise CitError(f"the weight {text} is ambiguous; write {plain} or {text}0", place)
    value = number(text.removesuffix("%").strip())
    if value is None or not 0 <= value < math.inf:
        raise CitError(f"a weight is a plain number of 0 or more, not {text!r}", place)
    return value / 100 if text.endswith("%") else value


def meanings(feature: Feature, text: str) -> list[Value]:
    """The values that the text may stand for, by the most literal reading that gives any."""
    word, amounts = mark(text), _amounts(unguard(text))
    truth = True if word in ON else False if word in OFF else None
    if not feature.is_option:
        if truth is None and amounts & {0, 1}:
            truth = 1 in amounts
        return [] if truth is None else [truth]
    values = list(zip(feature.values, feature.labels, strict=True))
    return (
        [value for value, name in values if name == text]
        or [value for value, name in values if name == unguard(text)]
        or [value for value, name in values if name == feature.aliases.get(unguard(text))]
        or [value for value, name in values if name.strip().casefold() == word]
        or [value for value, name in values if amounts and number(name) in amounts]
        or [value for value, _ in values if truth is not None and value is truth]
        or ([None] if word in _NO_VALUE else [])
    )


def misfit(feature: Feature, text: str, found: list[Value]) -> str:
    """Why the text gives no one value."""
    if found:
        return f"{text!r} could be {' or '.join(map(label, found))} of {feature.name!r}"
    if not feature.is_option:
        return f"{feature.name!r} is a switch: write X, - or ? (or true or false), not {text!r}"
    known = did_you_mean(text, feature.labels) or f"; it has {', '.join(feature.labels[:12])}"
    return f"{feature.name!r} has no value {text!r}{known}"


def guess(name: str, texts: Iterable[str]) -> Feature:
    """A feature that could have these cells, for a table that no model explains."""
    given = {unguard(text) for text in texts} - OPEN
    words = {text.casefold() for text in given}
    # A dash is off beside ticks alone. Beside 1 or "on", it is an option with no value.
    if words <= TICKS | DASHES or words <= (ON | OFF) - DASHES:
        return Feature(name)
    return Feature(name, values=tuple({typed(text) for text in given - DASHES}))


def typed(text: str) -> Value:
    """A number or truth value where that prints back the same, else the text."""
    amount = number(text)
    candidates: list[Value] = [True, False, None]
    if amount is not None:
        candidates = [int(amount), amount]
    return next((value for value in candidates if label(value) == text.lower()), text)
