"""``features``, ``one_of`` and ``any_of``: the tree of features in a model's mapping."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from pytest_cit.errors import CitError, Place, did_you_mean
from pytest_cit.formats import effects
from pytest_cit.formats.effects import Setting, Settings, find_label
from pytest_cit.formats.nodes import FLAGS, Node, check_size
from pytest_cit.model import Alternatives, Effects, Feature, Group, Model, Value, label

MAX_VALUES = 1_000
MAX_FEATURES = 100_000
#: Of all options together. A range or a reused parameter gives many in a few letters.
MAX_ALL_VALUES = 100_000

CHILDREN = ("features", "one_of", "any_of")
_KEYS = ("values", "default", "abstract", "mandatory", *effects.KEYS, *CHILDREN, "interchangeable")
#: The keys that may be added to an imported feature.
_ADDED = (*effects.KEYS, "default", "values", "interchangeable")
_OWN_KEYS = "a mapping from values to their env, modules and args"
#: Keys that hold a list. Indented wrongly, each would pass for the short form of an option.
LIST_KEYS = {*CHILDREN, "values", "modules", "args", "constraints"}


def check_totals(features: int, values: int, place: Place | None) -> None:
    if features > MAX_FEATURES:
        raise CitError(f"the model is over the limit of {MAX_FEATURES:,} features", place)
    if values > MAX_ALL_VALUES:
        raise CitError(f"the model is over the limit of {MAX_ALL_VALUES:,} values", place)


class Tree:
    """Collects features, parents first, with their groups and settings."""

    def __init__(self) -> None:
        self.features: dict[str, Feature] = {}
        self.groups: list[Group] = []
        self.alternatives: list[Alternatives] = []
        self.settings: dict[str, Settings] = {}
        self._depths: dict[str | None, int] = {None: 0}
        self._values = 0

    def adopt(self, model: Model, fields: Mapping[str, Node]) -> None:
        """Take an imported model's features, with what ``features`` adds to them."""
        self.features, self.groups = dict(model.features), list(model.groups)
        for name, feature in model.features.items():
            self.settings[name] = effects.settings_of(feature)
        for kind in ("one_of", "any_of"):
            if kind in fields:
                raise fields[kind].error(f"the imported file has the groups; remove {kind!r}")
        for key, spec in _entries(fields["features"], "features"):
            name = key.name("the name of a feature")
            if name not in self.features:
                hint = did_you_mean(name, self.features)
                raise key.error(f"the imported model has no feature {name!r}{hint}")
            self._amend(self.features[name], spec.fields(f"the imported feature {name}", _ADDED))

    def _amend(self, feature: Feature, fields: Mapping[str, Node]) -> None:
        name, settings = feature.name, self.settings[feature.name]
        _check_concrete(name, fields, abstract=feature.abstract, mandatory=feature.mandatory)
        group = next((group for group in self.groups if name in group.members), None)
        if feature.is_option:
            effects.apply(fields, name, settings, settings)
            for key, spec in fields["values"].pairs(_OWN_KEYS) if "values" in fields else ():
                _value(name, find_label(key, name, settings), spec, settings)
        elif "values" in fields:
            raise fields["values"].error(f"{name} is a switch in the imported model")
        else:
            exclusive = group is not None and group.most == 1
            _switch(name, fields, settings, mandatory=feature.mandatory, exclusive=exclusive)
        if "default" in fields:
            feature = replace(feature, default=find_label(fields["default"], name, settings))
        self.features[name] = replace(feature, effects=_effects(settings))
        if "interchangeable" in fields:
            self._add_alternatives(name, fields["interchangeable"])

    def add_children(self, fields: Mapping[str, Node], parent: str | None) -> None:
        for kind, node in fields.items():
            if kind not in CHILDREN:
                continue
            members = tuple(
                self._add(key, spec, parent, kind) for key, spec in _entries(node, kind)
            )
            if kind == "features":
                continue
            if not members:
                raise node.error(f"{kind} has no members")
            chosen = [name for name in members if self.features[name].default == "true"]
            if kind == "one_of" and len(chosen) > 1:
                raise node.error(f"{chosen[0]} and {chosen[1]} cannot both be a one_of's default")
            most = 1 if kind == "one_of" else len(members)
            self.groups.append(Group(parent, members, 1, most, node.place))

    def _add(self, key: Node, spec: Node, parent: str | None, kind: str) -> str:
        name = key.name("the name of a feature")
        _check_single(key)
        if name in self.features:
            raise key.repeats(f"the feature {name!r}", self.features[name].place)
        # YAML aliases can nest features deeper than the text does.
        self._depths[name] = self._depths[parent] + 1
        check_size(len(self.features), self._depths[name], key.place)
        fields = _fields(key, spec)
        abstract, mandatory = (
            word in fields and fields[word].flag(word) for word in ("abstract", "mandatory")
        )
        if mandatory and kind == "one_of":
            raise key.error(f"{name} is mandatory, so no other member of its one_of could be on")
        _check_concrete(name, fields, abstract=abstract, mandatory=mandatory)
        values: tuple[Value, ...] = ()
        if "values" in fields:
            values, settings = _option(name, fields)
        else:
            settings = effects.settings_of(Feature(name))
            _switch(name, fields, settings, mandatory=mandatory, exclusive=kind == "one_of")
        self._values += len(values)
        check_totals(len(self.features) + 1, self._values, key.place)
        self.settings[name] = settings
        self.features[name] = Feature(
            name,
            parent,
            values,
            default=find_label(fields["default"], name, settings) if "default" in fields else None,
            abstract=abstract,
            mandatory=mandatory,
            effects=_effects(settings),
            place=key.place,
        )
        self.add_children(fields, name)
        if "interchangeable" in fields:
            self._add_alternatives(name, fields["interchangeable"])
        return name

    def _add_alternatives(self, name: str, node: Node) -> None:
        if not node.is_mapping and not node.flag("interchangeable"):
            return
        is_option = self.features[name].is_option
        groups = [g for g in self.groups if g.parent == name and g.least == g.most == 1]
        if not is_option and not groups:
            raise node.error(f"{name} needs 'values' or 'one_of' to be interchangeable")
        said = node.fields("'interchangeable'", ["trusted"]) if node.is_mapping else {}
        trusted = None
        if said and is_option:
            trusted = find_label(said["trusted"], name, self.settings[name])
        elif said:
            trusted = said["trusted"].text("a member of the one_of")
            members = groups[0].members
            if trusted not in members:
                hint = did_you_mean(trusted, members)
                raise said["trusted"].error(f"{name} has no member {trusted!r}{hint}")
        self.alternatives.append(Alternatives(name, trusted))


def _entries(node: Node, kind: str) -> Iterator[tuple[Node, Node]]:
    """Each name with its description, from a mapping or from a list of names and mappings."""
    if not node.is_list:
        yield from node.pairs(f"a list such as [A, B], or a mapping, for {kind!r}")
        return
    for item in node.several():
        if item.is_list:
            raise item.unexpected("the name of a feature")
        yield from item.pairs("a feature") if item.is_mapping else [(item, Node(None, item.place))]


def _check_single(node: Node) -> None:
    """YAML reads ``- A, B``, and a ``- B`` indented below ``- A``, as one piece of text."""
    if node.written and (", " in node.written or " - " in node.written):
        raise node.error(
            f"{node.written!r} is read as one item; give each its own line, "
            "equally indented, or put it in quotes if it is one"
        )


def _fields(key: Node, spec: Node) -> dict[str, Node]:
    name = key.spelling()
    if spec.is_list:
        if name in LIST_KEYS:
            raise key.error(
                f"{name!r} stands where a feature's name should; check its indentation "
                f"or, for an option of that name, write {name}: {{values: [...]}}"
            )
        return {"values": spec}
    if spec.data is not None and not spec.is_mapping:
        text = spec.spelling()
        meant = f"{{default: {text}}}" if text.lower() in FLAGS else f"[{text}]"
        hint = "check the indentation" if name in _KEYS else f"did you mean {name}: {meant}?"
        raise spec.unexpected(f"a mapping or a list of values for the feature {name}", f"; {hint}")
    return spec.fields(f"the feature {name}", _KEYS)


def _check_concrete(
    name: str, fields: Mapping[str, Node], *, abstract: bool, mandatory: bool
) -> None:
    for word in ("values",) if mandatory else ("values", *effects.KEYS):
        if abstract and word in fields:
            problem = f"{name} is abstract, so its {word!r} would not be tested"
            raise fields[word].error(f"{problem}; remove 'abstract'")


def _effects(settings: Settings) -> dict[str, Effects]:
    done = {text: setting.effects() for text, setting in settings.items()}
    return {text: effect for text, effect in done.items() if effect != Effects()}


def _switch(
    name: str, fields: Mapping[str, Node], settings: Settings, *, mandatory: bool, exclusive: bool
) -> None:
    effects.apply(fields, name, settings, {"true": settings["true"]})
    if "default" in fields:
        on = fields["default"].flag("default")
        if mandatory and not on:
            raise fields["default"].error(f"{name} is mandatory, so it cannot be off by default")
    else:
        on = bool(settings["true"].modules) and not exclusive
    if on and not mandatory and "env" in fields:
        effects.check_sides(fields["env"], name, exclusive=exclusive)


def _option(name: str, fields: Mapping[str, Node]) -> tuple[tuple[Value, ...], Settings]:
    node = fields["values"]
    if node.is_list:
        entries = [(item, Node(None, item.place)) for item in node.several()]
    else:
        entries = list(node.pairs(f"a list such as [a, b], or a mapping, for the values of {name}"))
    if not entries:
        raise node.error(f"{name} has no values; list some, or leave them out to make a switch")
    if len(entries) > MAX_VALUES:
        raise node.error(f"{name} has {len(entries):,} values, over the limit of {MAX_VALUES:,}")
    words = [(key.written or "").lower() for key, _ in entries]
    boolean = set(words) in ({"on", "off"}, {"yes", "no"})
    values = [FLAGS[word] for word in words] if boolean else [key.value() for key, _ in entries]
    settings: dict[str, Setting] = {}
    for value, (key, _) in zip(values, entries, strict=True):
        _check_single(key)
        if label(value) in settings:
            raise key.repeats(f"the value {label(value)!r} of {name}", None)
        settings[label(value)] = Setting(None if value is None else key.spelling())
    effects.apply(fields, name, settings, settings)
    for text, (_, spec) in zip(settings, entries, strict=True):
        _value(name, text, spec, settings)
    return tuple(values), settings


def _value(name: str, text: str, spec: Node, settings: Settings) -> None:
    # To its own keys a value is a switch, so that ``env: NAME`` gives "1".
    settings[text].text = "1"
    own = {text: settings[text]}
    effects.apply(spec.fields(f"the value {text} of {name}", effects.KEYS), name, own, own)
