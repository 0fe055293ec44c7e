"""ACTS text files: ``[Parameter]``, ``[Relation]``, ``[Constraint]`` and ``[Test Set]``."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path
from typing import ClassVar

from pytest_cit.errors import CitError, Place, did_you_mean
from pytest_cit.files import read_text
from pytest_cit.formats.arithmetic import Operand, Term, among, constant, number, variable
from pytest_cit.formats.drafts import Draft, check_values
from pytest_cit.formats.expressions import Parser, Token, scan
from pytest_cit.model import (
    FALSE,
    TRUE,
    Condition,
    Constraint,
    Feature,
    Model,
    Pinned,
    Remark,
    Strength,
    Value,
    all_of,
    label,
)
from pytest_cit.model.features import MAX_T

_SECTIONS = ("system", "parameter", "relation", "constraint", "test set")
_HEADER = re.compile(r"\[([\w ]+)\]\s*(?:--.*)?")
_COMMENT = re.compile(r"""("[^"]*")|(?:^--|\s--\s).*""")
_PARAMETER = re.compile(r"([^():]+)(?:\(([^()]*)\)\s*)?:(.*)")
_RELATION = re.compile(r"(?:[^:(]*:\s*)?\((.*),\s*(\d{1,9})\s*\)")
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")
_RANGE = re.compile(r"\[?\s*(-?[0-9]{1,30})\s*\.\.\s*(-?[0-9]{1,30})\s*\]?")
_TYPES = {"enum": "enum", "boolean": "boolean", "bool": "boolean"} | dict.fromkeys(
    ("int", "integer", "number", "range"), "int"
)
_TOKENS = re.compile(
    r"""(?:^\w+\s*:)|(?P<text>"[^"]*"|'[^']*')|(?P<number>[0-9]+(?![\w.]))"""
    r"|(?P<name>[\w.$]+)|(?P<sign>&&|\|\||=>|[=!<>]=|\S)"
)

Lines = list[tuple[str, Place]]


def read(path: Path) -> Model:
    draft = Draft(str(path))
    sections = _sections(path)
    for line, place in sections["parameter"]:
        _parameter(draft, line, place)
    draft.strength += (_relation(draft, line, place) for line, place in sections["relation"])
    for line, place in sections["constraint"]:
        draft.constraints.append(_Constraint(line, place, draft).whole())
    if sections["test set"]:
        _test_set(draft, sections["test set"])
    return draft.model()


def _sections(path: Path) -> dict[str, Lines]:
    sections: dict[str, Lines] = defaultdict(list)
    name = ""
    for index, whole in enumerate(read_text(path).split("\n"), 1):
        line, place = _COMMENT.sub(r"\1", whole.strip()).strip(), Place(str(path), index)
        if header := _HEADER.fullmatch(line):
            name = header[1].strip().lower().removesuffix("s")
            if name not in _SECTIONS:
                hint = did_you_mean(name, map(str.title, _SECTIONS))
                raise CitError(f"the section [{header[1]}] is not supported{hint}", place)
        elif line:
            if not name or (name == "system" and not re.match(r"name\s*:", line, re.IGNORECASE)):
                raise CitError("this line belongs in a section, such as [Parameter]", place)
            sections[name].append((line, place))
    return sections


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


def _parameter(draft: Draft, line: str, place: Place) -> None:
    found = _PARAMETER.fullmatch(line)
    if found is None:
        raise CitError("expected a parameter such as 'Name (enum) : a, b'", place)
    name, texts = found[1].strip(), [text for text in _items(found[3]) if text]
    if not texts:
        raise CitError(f"{name} has no values", place)
    if found[2] is not None:
        kind = _TYPES.get(found[2].strip().lower())
    elif all(map(_INTEGER.fullmatch, texts)):
        kind = "int"
    else:
        kind = "boolean" if set(map(str.lower, texts)) == {"true", "false"} else "enum"
    if kind is None:
        raise CitError(f"the type {found[2]!r} is not supported; use enum, boolean or int", place)
    values: dict[Value, None] = {}
    for text in texts:
        if kind == "enum":
            values[_unquoted(text)] = None
        elif kind == "boolean" and text.lower() in ("true", "false"):
            values[text.lower() == "true"] = None
        elif kind == "int" and _INTEGER.fullmatch(text):
            values[int(text)] = None
        elif kind == "int" and (ends := _RANGE.fullmatch(text)) and int(ends[1]) <= int(ends[2]):
            check_values(name, len(values) + int(ends[2]) - int(ends[1]) + 1, place)
            values |= dict.fromkeys(range(int(ends[1]), int(ends[2]) + 1))
        else:
            wanted = "a whole number" if kind == "int" else "true or false"
            raise CitError(f"expected {wanted} for {name}, found {text!r}", place)
    feature = Feature(name, values=() if kind == "boolean" else tuple(values), place=place)
    draft.add(feature)
    if kind == "boolean" and len(values) == 1:
        draft.constraints.append(Constraint(among(feature, map(label, values)), line, place))


def _feature(draft: Draft, name: str, place: Place) -> Feature:
    draft.on(name, place)
    return draft.features[name]


def _relation(draft: Draft, line: str, place: Place) -> Strength:
    found = _RELATION.fullmatch(line)
    if found is None:
        raise CitError("expected a relation such as 'R1 : (A, B, C, 3)'", place)
    names = tuple(dict.fromkeys(_feature(draft, name, place).name for name in _items(found[1])))
    if not 1 <= int(found[2]) <= MAX_T:
        raise CitError(f"expected a strength from 1 to {MAX_T}, found {found[2]}", place)
    return Strength(int(found[2]), names, place)


def _test_set(draft: Draft, lines: Lines) -> None:
    """Tests that an array must extend become pinned products. ``*`` leaves a value open."""
    (header, place), *rows = lines
    features = [_feature(draft, name, place) for name in _items(header)]
    space = draft.model().space
    for index, (line, place) in enumerate(rows, 1):
        texts = _items(line)
        if len(texts) != len(features):
            raise CitError(f"expected {len(features)} values, found {len(texts)}", place)
        settings = []
        for feature, text in zip(features, map(_unquoted, texts), strict=True):
            wanted = text if feature.is_option else text.lower()
            if wanted in feature.labels:
                settings.append(among(feature, [wanted]))
            elif text != "*":
                raise CitError(f"{feature.name} has no value {text!r}", place)
        space.check()
        space.demand(all_of(settings), "this test is not valid", place)
        draft.pinned.append(Pinned(f"test{index}", all_of(settings), place))


class _Constraint(Parser):
    operators: ClassVar = {
        "=>": "implies",
        "||": "or",
        "&&": "and",
        "!": "not",
        "=": "==",
        "/": "div",
        "%": "mod",
        **{sign: sign for sign in ("==", "!=", "<", "<=", ">", ">=", "+", "-", "*")},
    }

    def __init__(self, line: str, place: Place, draft: Draft) -> None:
        super().__init__(line, scan(_TOKENS, line, place.line or 1), place.source)
        self.draft = draft
        #: The last atom, if it was an enum parameter, and whether the last operator compares.
        self._enum: Feature | None = None
        self._comparing = False

    def advance(self) -> Token:
        if self.token.text in self.operators:
            self._comparing = self.operators[self.token.text] in ("==", "!=")
        return super().advance()

    def whole(self) -> Constraint:
        constraint = self.constraint()
        self.take(";")
        if self.token.kind != "end":
            raise self.unexpected("'&&', '||', '=>' or the end of the line")
        return constraint

    def atom(self, depth: int) -> Operand:
        enum = self._enum if self._comparing else None
        self._enum = None
        if self.token.kind not in ("text", "number", "name"):
            raise self.unexpected("a parameter or a value")
        kind, text, *_ = self.advance()
        if kind == "text":
            if enum and text[1:-1] not in enum.labels:
                hint = did_you_mean(text[1:-1], enum.labels)
                remark = Remark(f"{enum.name} never has the value {text}{hint}", self.place, True)
                self.draft.remarks.append(remark)
            return constant(text[1:-1])
        feature = self.draft.features.get(text)
        # ACTS wants quotes around an enum's value, but other tools write files without them.
        if enum and text in enum.labels and not (feature and _is_enum(feature)):
            return constant(text)
        if kind == "number":
            return constant(number(text, self.error))
        if feature is None and text.lower() in ("true", "false"):
            return TRUE if text.lower() == "true" else FALSE
        return self._parameter(_feature(self.draft, text, self.place))

    def _parameter(self, feature: Feature) -> Condition | Term:
        if not feature.is_option:
            return among(feature, ["true"])
        if not _is_enum(feature):
            return variable(feature, {text: int(text) for text in feature.labels})
        if self.token.text in ("<", "<=", ">", ">="):
            raise self.error(f"{feature.name} is an enum, whose values have no order")
        self._enum = feature
        return variable(feature, {text: text for text in feature.labels})


def _is_enum(feature: Feature) -> bool:
    return feature.is_option and isinstance(feature.values[0], str)
