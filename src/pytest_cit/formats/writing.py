"""A model as the mapping, and the YAML, that read back as the same products."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from pytest_cit.errors import CitError
from pytest_cit.formats.building import build
from pytest_cit.formats.tree import LIST_KEYS
from pytest_cit.formats.yaml_file import parse
from pytest_cit.model import (
    DEFAULT,
    FALSE,
    TRUE,
    Condition,
    Count,
    Effects,
    Feature,
    Group,
    Implies,
    Model,
    On,
    Strength,
)

#: Text that every YAML reader takes as text, unless it is one of ``_WORDS``.
_PLAIN = re.compile(r"(?!.*(?:, | - ))(?:[^\W\d]|[(\"]).*")
_WORDS = {"true", "false", "null", "on", "off", "yes", "no"}


class _Lines(list[Any]):
    """A list that is written one item to a line."""


def to_mapping(model: Model, folder: Path) -> dict[str, Any]:
    """Paths in it are relative to ``folder``."""
    tree = _Tree(model)
    top = tree.children(None)
    conditions = [*tree.limits, *(constraint.condition for constraint in model.constraints)]
    return top | _filled(
        constraints=_Lines(str(condition) for condition in conditions if condition != TRUE),
        tests={pattern.glob: pattern.condition for pattern in model.tests},
        products={pin.name: str(pin.condition) for pin in model.pinned},
        usage=[
            {segment.name: {"weight": segment.weight, "features": dict(segment.values)}}
            for segment in model.usage
        ],
        strength=[_strength(entry, model) for entry in model.strength],
        build=model.build,
        guards=_Lines(model.guards),
        variants={
            Path(os.path.relpath(variant.path, folder)).as_posix(): (
                DEFAULT if variant.condition == TRUE else str(variant.condition)
            )
            for variant in model.variants
        },
    )


def _filled(**entries: Any) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value}


def _strength(entry: Strength, model: Model) -> dict[str, Any]:
    plain = entry.condition == TRUE and entry.t is not None
    return _filled(
        t=entry.t,
        features=list(entry.features) if plain or entry.features != model.concrete else None,
        where=None if plain else str(entry.condition),
    )


class _Tree:
    def __init__(self, model: Model) -> None:
        self.model = model
        #: Constraints in place of the groups that are not a feature's one ``one_of`` or ``any_of``.
        self.limits: list[Condition] = []
        self._preferred: set[str] = set()
        self._interchangeable = {entry.feature: entry.trusted for entry in model.alternatives}
        kinds: dict[str, str] = {}
        taken = set()
        # A group of one member can be of either kind, so it chooses last.
        for group in sorted(model.groups, key=lambda group: len(group.members) == 1):
            members = [model.features[name] for name in group.members]
            fits = {
                "one_of": group.most == 1 and not any(member.mandatory for member in members),
                "any_of": group.most == len(members),
            }
            free = [kind for kind in fits if fits[kind] and (group.parent, kind) not in taken]
            if free and group.least == 1:
                taken.add((group.parent, free[0]))
                kinds |= dict.fromkeys(group.members, free[0])
            elif any(member.is_option for member in members):
                raise CitError("our own format cannot carry this group of options", group.place)
            else:
                self.limits.append(_limit(group))
                self._preferred.update(group.members[: group.least])
        self._children: dict[str | None, dict[str, list[Feature]]] = defaultdict(dict)
        for name, feature in model.features.items():
            kind = kinds.get(name, "features")
            self._children[feature.parent].setdefault(kind, []).append(feature)

    def children(self, parent: str | None) -> dict[str, Any]:
        keys: dict[str, Any] = {}
        for kind, features in self._children[parent].items():
            specs = {feature.name: self._spec(feature) for feature in features}
            keys[kind] = specs if any(specs.values()) else list(specs)
        return keys

    def _spec(self, feature: Feature) -> dict[str, Any] | list[Any]:
        name = feature.name
        spec = _filled(mandatory=feature.mandatory, abstract=feature.abstract)
        spec |= _option(feature) if feature.is_option else _switch(feature)
        if feature.default is not None:
            spec["default"] = feature.domain[feature.labels.index(feature.default)]
        elif name in self._preferred and not feature.effects:
            spec["default"] = True
        if name in self._interchangeable:
            trusted = self._interchangeable[name]
            spec["interchangeable"] = True if trusted is None else {"trusted": trusted}
        spec |= self.children(name)
        short = spec == {"values": list(feature.values)} and name not in LIST_KEYS
        return list(feature.values) if short else spec


def _limit(group: Group) -> Condition:
    members = tuple(map(On, group.members))
    limit = FALSE if group.least > len(members) else Count(group.least, group.most, members)
    return Implies(On(group.parent), limit) if group.parent and group.least else limit


def _keys(effects: Effects, env: Mapping[str, Any]) -> dict[str, Any]:
    return _filled(env=dict(env), modules=list(effects.modules), args=list(effects.args))


def _switch(feature: Feature) -> dict[str, Any]:
    on, off = (feature.effects.get(text, Effects()) for text in ("true", "false"))
    env: dict[str, dict[str, str]] = defaultdict(dict)
    for side, effects in (("on", on), ("off", off)):
        for variable, text in effects.env.items():
            env[variable][side] = text
    return _keys(on, env)


def _option(feature: Feature) -> dict[str, Any]:
    if not feature.effects:
        return {"values": list(feature.values)}
    effects = [feature.effects.get(text, Effects()) for text in feature.labels]
    return {"values": {v: _keys(e, e.env) for v, e in zip(feature.values, effects, strict=True)}}


def to_yaml(mapping: Mapping[str, Any]) -> str:
    class Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
        def text(self, text: str) -> Any:
            plain = _PLAIN.fullmatch(text) and text.lower() not in _WORDS
            return self.represent_scalar("tag:yaml.org,2002:str", text, None if plain else "'")

        def number(self, number: float) -> Any:
            # PyYAML would write 1e-07 as 1.0e-07, which does not print back the same.
            kind = "float" if "." in repr(number) else "str"
            return self.represent_scalar(f"tag:yaml.org,2002:{kind}", repr(number))

        def items(self, items: list[Any]) -> Any:
            inline = type(items) is list and not any(isinstance(item, dict) for item in items)
            return self.represent_sequence("tag:yaml.org,2002:seq", items, inline)

    Dumper.add_representer(str, Dumper.text)
    Dumper.add_representer(float, Dumper.number)
    Dumper.add_representer(list, Dumper.items)
    Dumper.add_representer(_Lines, Dumper.items)
    return yaml.dump(mapping, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=100)


def verify(text: str, model: Model, folder: Path) -> None:
    """Refuse text that does not read back, or that changes a feature's values."""
    try:
        written = build(parse(text, "the result"), folder)
    except CitError as error:
        raise CitError(
            f"our own format cannot carry this model: {error.message}. Use 'import:' instead",
            model.place,
        ) from None
    for name, feature in model.features.items():
        if list(map(repr, written.features[name].domain)) != list(map(repr, feature.domain)):
            raise CitError(f"this format cannot carry the types of {name}'s values", feature.place)
