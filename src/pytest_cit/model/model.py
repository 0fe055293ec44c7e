"""The model: features, the rules between them, and their numbering as variables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pytest_cit.errors import CitError, Place, did_you_mean
from pytest_cit.model.conditions import (
    TRUE,
    And,
    Condition,
    Count,
    Implies,
    Is,
    Not,
    On,
    Value,
    label,
    quote,
)
from pytest_cit.model.features import (
    Alternatives,
    Constraint,
    Feature,
    Group,
    Pattern,
    Pinned,
    Remark,
    Segment,
    Strength,
    Variant,
)
from pytest_cit.model.parsing import parse

if TYPE_CHECKING:
    from pytest_cit.model.cnf import Cnf
    from pytest_cit.model.space import Space


@dataclass(frozen=True, eq=False)
class Model:
    """An immutable feature model. ``features`` lists parents before their children.

    The k-th feature is variable k, true while the feature is on or has a value. After these
    comes a variable for each value of each option. A *literal* is a variable or its negative.
    """

    features: Mapping[str, Feature]
    groups: tuple[Group, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    tests: tuple[Pattern, ...] = ()
    pinned: tuple[Pinned, ...] = ()
    strength: tuple[Strength, ...] = ()
    build: str | None = None
    alternatives: tuple[Alternatives, ...] = ()
    usage: tuple[Segment, ...] = ()
    #: How the source tests a feature, such as ``settings.{feature}``.
    guards: tuple[str, ...] = ()
    variants: tuple[Variant, ...] = ()
    place: Place | None = None
    remarks: tuple[Remark, ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        # The caches stay behind: one holds a solver.
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def concrete(self) -> tuple[str, ...]:
        return tuple(name for name, feature in self.features.items() if not feature.abstract)

    @cached_property
    def variables(self) -> Mapping[str, int]:
        return {name: number for number, name in enumerate(self.features, 1)}

    @cached_property
    def choices(self) -> Mapping[str, Mapping[str, int]]:
        """For each feature, the literal of each of its values, by label."""
        choices: dict[str, dict[str, int]] = {}
        last = len(self.features)
        for variable, (name, feature) in enumerate(self.features.items(), 1):
            if feature.is_option:
                choices[name] = {text: n for n, text in enumerate(feature.labels, last + 1)}
                last += len(feature.values)
            else:
                choices[name] = {"false": -variable, "true": variable}
        return choices

    @cached_property
    def size(self) -> int:
        """The number of variables."""
        return sum(1 + len(feature.values) for feature in self.features.values())

    @cached_property
    def _meanings(self) -> Mapping[int, tuple[str, Value]]:
        return {
            literal: (name, value)
            for name, feature in self.features.items()
            for literal, value in zip(self.literals(name), feature.domain, strict=True)
        }

    def feature(self, name: str, place: Place | None = None) -> Feature:
        """The feature of this name, or an error that suggests one."""
        if name not in self.features:
            raise CitError(f"unknown feature {name!r}{did_you_mean(name, self.features)}", place)
        return self.features[name]

    def literals(self, name: str) -> tuple[int, ...]:
        """A literal for each value of the feature, in the order of its domain."""
        return tuple(self.choices[name].values())

    def literal(self, name: str, value: Value) -> int:
        return self.choices[name][label(value)]

    def meaning(self, literal: int) -> tuple[str, Value]:
        """The feature and value that one of ``literals()`` stands for."""
        return self._meanings[literal]

    def setting(self, name: str, value: Value) -> Condition:
        """The condition that the feature has this value; for an option, None may mean none."""
        if not self.features[name].is_option:
            return On(name) if value else Not(On(name))
        if value is None and "null" not in self.choices[name]:
            return Not(On(name))
        return Is(name, (label(value),))

    def condition(self, literal: int) -> Condition:
        """Any literal of the model as a condition."""
        if literal < 0:
            return Not(self.condition(-literal))
        if literal <= len(self.features):
            return On(self._names[literal - 1])
        return self.setting(*self.meaning(literal))

    @cached_property
    def _names(self) -> tuple[str, ...]:
        return tuple(self.features)

    def sources(self) -> set[str]:
        """The files that it was read from."""
        parts = (self, *self.features.values(), *self.pinned, *self.usage)
        return {place.source for part in parts if (place := getattr(part, "place", None))}

    def parse(self, text: str, place: Place | None = None) -> Condition:
        return parse(text, self.features, place)

    @cached_property
    def required(self) -> frozenset[str]:
        """The features that are on, or have a value, whenever their parent is on."""
        grouped = {name for group in self.groups for name in group.members}
        return frozenset(
            name
            for name, feature in self.features.items()
            if feature.mandatory or (feature.is_option and name not in grouped)
        )

    def rules(self) -> Iterator[Constraint]:
        """All that the user said about valid products: the tree, the groups, the constraints."""
        for name, feature in self.features.items():
            parent = On(feature.parent) if feature.parent else TRUE
            if feature.parent:
                text = f"{quote(name)} is a child of {parent}"
                yield Constraint(Implies(On(name), parent), text, feature.place)
            if name in self.required:
                text = f"{quote(name)} {'needs a value' if feature.is_option else 'is mandatory'}"
                yield Constraint(Implies(parent, On(name)), text, feature.place)
        for group in self.groups:
            members = tuple(map(On, group.members))
            parent = On(group.parent) if group.parent else TRUE
            # Members already need their parent, so only the lower limit depends on it.
            enough = Implies(parent, Count(group.least, len(members), members))
            whole = Count(group.least, group.most, members)
            text = f"{parent} has {whole}" if group.parent else str(whole)
            yield Constraint(And((enough, Count(0, group.most, members))), text, group.place)
        yield from self.constraints

    def cnf(self) -> Cnf:
        """The clauses of the model, as a copy that the caller may add to."""
        return self._cnf.copy()

    @cached_property
    def _cnf(self) -> Cnf:
        from pytest_cit.model.cnf import Cnf

        cnf = Cnf(self)
        for rule in self.rules():
            cnf.require(rule.condition)
        return cnf

    @cached_property
    def space(self) -> Space:
        """The valid products, for questions that need a solver."""
        from pytest_cit.model.space import Space

        return Space(self)
