"""A model while a reader of another tool's format collects it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress

from pytest_cit.errors import CitError, Place, did_you_mean
from pytest_cit.formats.nodes import MAX_DEPTH
from pytest_cit.formats.tree import MAX_VALUES, check_totals
from pytest_cit.model import (
    Condition,
    Constraint,
    Feature,
    Group,
    Model,
    On,
    Pinned,
    Remark,
    Strength,
    Value,
)


class Draft:
    def __init__(self, source: str) -> None:
        self.source = source
        self.features: dict[str, Feature] = {}
        self.groups: list[Group] = []
        self.constraints: list[Constraint] = []
        self.strength: list[Strength] = []
        self.pinned: list[Pinned] = []
        self.remarks: list[Remark] = []
        self._depths: dict[str | None, int] = {None: 0}
        self._values = 0

    def add(self, feature: Feature) -> None:
        """Add a feature, after its parent."""
        name, place = feature.name, feature.place
        if not name:
            raise CitError("a feature has no name", place)
        if not name.isprintable():
            raise CitError(f"the name {name!r} holds an invisible character; remove it", place)
        if name in self.features:
            first = self.features[name].place
            raise CitError(f"the feature {name!r} is given twice, first at {first}", place)
        self._depths[name] = self._depths[feature.parent] + 1
        check_depth(self._depths[name], place)
        check_values(name, len(feature.values), place)
        self._values += len(feature.values)
        check_totals(len(self.features) + 1, self._values, place)
        if any("\0" in text for text in feature.labels):
            raise CitError(f"a value of {name} holds a NUL character; remove it", place)
        self.features[name] = feature

    def group(
        self, parent: str, members: Sequence[str], least: int, most: int | None, place: Place
    ) -> None:
        """With no ``most``, all members may be on."""
        if most is not None and least > most:
            raise CitError(f"the group asks for at least {least} but at most {most}", place)
        if not members:
            raise CitError("the group has no members", place)
        most = len(members) if most is None else min(most, len(members))
        if least or most < len(members):
            self.groups.append(Group(parent, tuple(members), least, most, place))

    def on(self, name: str, place: Place) -> Condition:
        if name not in self.features:
            raise CitError(f"unknown feature {name!r}{did_you_mean(name, self.features)}", place)
        return On(name)

    def model(self) -> Model:
        if all(feature.abstract for feature in self.features.values()):
            lack = "only abstract features" if self.features else "no features"
            raise CitError(f"the model has {lack}", Place(self.source))
        return Model(
            self.features,
            tuple(self.groups),
            tuple(self.constraints),
            pinned=tuple(self.pinned),
            strength=tuple(self.strength),
            remarks=tuple(self.remarks),
            place=Place(self.source),
        )


def check_depth(depth: int, place: Place | None) -> None:
    if depth > MAX_DEPTH:
        raise CitError(f"features are nested deeper than the limit of {MAX_DEPTH} levels", place)


def check_values(name: str, count: int, place: Place | None) -> None:
    if count > MAX_VALUES:
        raise CitError(f"{name} has {count:,} values, over the limit of {MAX_VALUES:,}", place)


def typed(text: str) -> Value:
    """A number if it prints back as this text, and otherwise the text."""
    for kind in (int, float):
        with suppress(ValueError, OverflowError):
            if str(number := kind(text)) == text and math.isfinite(number):
                return number
    return text
