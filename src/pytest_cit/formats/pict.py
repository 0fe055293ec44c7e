"""PICT models: parameters, then sub-models, then constraints."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from pytest_cit.errors import CitError, Place, did_you_mean
from pytest_cit.files import read_text
from pytest_cit.formats.drafts import Draft, check_values, typed
from pytest_cit.formats.pict_constraints import Constraints, Parameter
from pytest_cit.model import Constraint, Count, Feature, Is, Model, Remark, Strength, all_of, negate
from pytest_cit.model.features import MAX_T

#: The first line of the constraints. Parameters may be called ``if`` or ``not``, as in PICT.
_CONSTRAINT = re.compile(
    r"(?:if\b)?(?:[\s(]|not\b)*+(?:$|\[[^\]]*\](?!\s*[:,])|is(?:negative|positive)\s*\()"
    r"|if\b[^:,\[]*\[|if\s(?=.*;$).*\bthen\b",
    re.IGNORECASE,
)
_FUNCTION = re.compile(r"is(?:negative|positive)\s*\(", re.IGNORECASE)
_SUBMODEL = re.compile(r"\{([^}]*)\}\s*(?:@\s*(0*[1-9]\d{0,8}))?")
_ORDERED = re.compile(r"([^@]*)@\s*(\d{1,9})")
_WEIGHTED = re.compile(r"(.*)\(\s*(0*[1-9]\d{0,17})(?:\.\d*)?\s*\)")


@dataclass(frozen=True)
class Options:
    """Those of PICT's command-line options that change what a file means."""

    case_sensitive: bool = False
    separator: str = ","
    alias: str = "|"
    negative: str = "~"

    @classmethod
    def parse(cls, text: str, place: Place) -> Options:
        given = {}
        for word in text.split():
            if not re.fullmatch(r"[/-](?:c|[dan]:.)", word, re.IGNORECASE):
                raise CitError(f"expected /c, /d:C, /a:C or /n:C, found {word!r}", place)
            given[word[1].lower()] = word[-1]
        return cls("c" in given, given.get("d", ","), given.get("a", "|"), given.get("n", "~"))

    def fold(self, text: str) -> str:
        return text if self.case_sensitive else text.upper()


class _Value(NamedTuple):
    names: tuple[str, ...]
    negative: bool
    weight: int


def read(path: Path, options: Options | None = None) -> Model:
    reader = _Reader(str(path), options or Options())
    lines = ["" if line.lstrip()[:1] == "#" else line for line in read_text(path).split("\n")]
    for index, line in enumerate(map(str.strip, lines)):
        place = Place(str(path), index + 1)
        if line.startswith("{") and "}" in line:
            reader.submodel(line, place)
        elif _FUNCTION.match(line):
            problem = "PICT takes this for a parameter; start the first constraint with IF or ["
            raise CitError(problem, place)
        elif line and (_CONSTRAINT.match(line) or (line.endswith(";") and "]" in line)):
            text = "\n" * index + "\n".join(lines[index:])
            Constraints(text, reader.draft, reader.parameters, reader.options.fold).read_all()
            break
        elif line:
            reader.parameter(line, place)
    return reader.model()


class _Reader:
    def __init__(self, source: str, options: Options) -> None:
        self.draft = Draft(source)
        self.options = options
        #: These two are by folded name.
        self.parameters: dict[str, Parameter] = {}
        self._values: dict[str, list[_Value]] = {}
        self._orders: dict[str, int] = {}

    def parameter(self, line: str, place: Place) -> None:
        fold = self.options.fold
        name, found, rest = line.partition(":" if ":" in line else self.options.separator)
        if not found:
            raise CitError(f"expected 'Name: value, value', found {line[:60]!r}", place)
        name = name.strip()
        if ordered := _ORDERED.fullmatch(name):
            name = ordered[1].strip()
            self._orders[name] = int(ordered[2])
        if other := self.parameters.get(fold(name)):
            first = other.feature.place
            case = "" if other.feature.name == name else ", and PICT ignores letter case"
            raise CitError(f"the parameter {name!r} is given twice, first at {first}{case}", place)
        values: dict[tuple[str, bool], _Value] = {}
        for text in map(str.strip, rest.split(self.options.separator)):
            reused = self._values.get(fold(text[1:-1])) if text[:1] + text[-1:] == "<>" else None
            if reused is None and (near := self._near(text)):
                self._remark(
                    f"{text} names no earlier parameter, so it is a value{near}", place, True
                )
            for value in reused or [self._value(text)]:
                values.setdefault((value.names[0], value.negative), value)
            check_values(name, len(values), place)
        self._values[fold(name)] = list(values.values())
        self.parameters[fold(name)] = self._add(name, list(values.values()), place)

    def _near(self, text: str) -> str:
        is_reference = text[:1] + text[-1:] == "<>"
        return did_you_mean(text[1:-1], self.draft.features) if is_reference else ""

    def _value(self, text: str) -> _Value:
        weighted = _WEIGHTED.fullmatch(text)
        first, *others = map(
            str.strip, (weighted[1] if weighted else text).split(self.options.alias)
        )
        plain = first.removeprefix(self.options.negative)
        return _Value((plain.strip(), *others), plain != first, int(weighted[2]) if weighted else 1)

    def _add(self, name: str, values: list[_Value], place: Place) -> Parameter:
        positive = {value.names[0]: value.weight for value in values if not value.negative}
        if not positive:
            raise CitError(f"{name} has only negative values", place)
        texts: dict[str, str] = {}
        aliases: dict[str, str] = {}
        negative = []
        for value in values:
            prefix, first = self.options.negative * value.negative, value.names[0]
            text = prefix + first if first in positive else first
            texts[text] = first
            aliases |= {prefix + alias: text for alias in value.names if prefix + alias != text}
            negative += [text] * value.negative
        if any(len(value.names) > 1 for value in values):
            self._remark(f"each value of {name} goes by its first name, without aliases", place)
        if len({value.weight for value in values}) > 1:
            self._remark(f"the weights of {name} only choose its default value", place)
        if name.startswith("$"):
            self._remark(f"the result parameter {name} is combined like any other", place)
        heaviest = max(positive, key=positive.__getitem__)
        feature = Feature(
            name,
            values=tuple(map(typed, texts)),
            default=None if heaviest == next(iter(texts)) else heaviest,
            place=place,
            aliases=aliases,
        )
        self.draft.add(feature)
        return Parameter(feature, texts, tuple(negative))

    def submodel(self, line: str, place: Place) -> None:
        found = _SUBMODEL.fullmatch(line)
        if found is None or not found[1].strip():
            raise CitError("expected a sub-model such as '{ A, B, C } @ 3'", place)
        names: dict[str, None] = {}
        for text in map(str.strip, found[1].replace(self.options.separator, ",").split(",")):
            parameter = self.parameters.get(self.options.fold(text))
            if parameter is None:
                problem = f"this sub-model is skipped, as in PICT: {text!r} is not a parameter"
                return self._remark(problem + did_you_mean(text, self.draft.features), place, True)
            names[parameter.feature.name] = None
        self._remark("the sub-model adds to the strength of a run, and never lowers it", place)
        if found[2]:
            if int(found[2]) > len(names):
                raise CitError(f"the order {found[2]} is more than the sub-model's size", place)
            self.draft.strength.append(
                Strength(_strength(int(found[2]), place), tuple(names), place)
            )
        return None

    def _remark(self, text: str, place: Place, urgent: bool = False) -> None:
        self.draft.remarks.append(Remark(text, place, urgent))

    def model(self) -> Model:
        draft = self.draft
        for name, order in self._orders.items():
            # Every interaction of that strength which has this parameter in it.
            feature = draft.features[name]
            others = tuple(other for other in draft.features if other != name)
            if others and _strength(order, feature.place) > 1:
                draft.strength += (
                    Strength(order - 1, others, feature.place, Is(name, (text,)))
                    for text in feature.labels
                )
        spoiling = [parameter for parameter in self.parameters.values() if parameter.negative]
        negatives = tuple(Is(p.feature.name, p.negative) for p in spoiling)
        place = spoiling[0].feature.place if spoiling else None
        if len(negatives) > 1:
            text = "a product has at most one negative value"
            draft.constraints.append(Constraint(Count(0, 1, negatives), text, place))
        model, entries = draft.model(), draft.strength
        if negatives:
            # A negative value masks the others, so their interactions need products without one.
            clean = all_of(map(negate, negatives))
            model.space.check()
            model.space.demand(clean, "every product has a negative value", place)
            entries += [
                replace(entry, condition=all_of((entry.condition, clean)))
                for entry in (Strength(None, tuple(draft.features), place), *entries)
            ]
        wanted = tuple(entry for entry in entries if model.space.possible(entry.condition))
        return replace(model, strength=wanted) if entries else model


def _strength(order: int, place: Place | None) -> int:
    if order > MAX_T:
        raise CitError(f"an order above {MAX_T} is not supported", place)
    return order
