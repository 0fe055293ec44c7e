"""The model that a mapping describes, whichever language the mapping was written in."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from pytest_cit.errors import CitError
from pytest_cit.formats.effects import check_variables, find_label
from pytest_cit.formats.nodes import Node
from pytest_cit.formats.tree import CHILDREN, Tree
from pytest_cit.model import (
    DEFAULT,
    TRUE,
    Constraint,
    Model,
    On,
    Pattern,
    Pinned,
    Strength,
    Variant,
    all_of,
    quote,
)
from pytest_cit.model.parsing import parse_or_none

TEMPLATE = "{feature}"
MAX_STRENGTH = 6

_KEYS = (*CHILDREN, "constraints", "tests", "products", "strength", "build", "guards", "variants")
_PRODUCT_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,63}")


def build(root: Node, folder: Path) -> Model:
    """A model that has a valid product, and whose every part was checked against its features."""
    fields = defaultdict(lambda: Node(None, root.place), root.fields("the model", _KEYS))
    tree = Tree()
    tree.add_children(fields, None)
    # So far only enough of the model to parse conditions with.
    model = Model(tree.features, tuple(tree.groups), place=root.place)
    if not model.concrete:
        lack = "only abstract features" if model.features else "no features"
        raise root.error(f"the model has {lack}; list some, as in features: [GIT, CACHE]")
    _check_names(model)
    model = replace(
        model,
        constraints=tuple(_constraint(node, model) for node in fields["constraints"].several()),
        tests=tuple(
            _pattern(glob, node, model)
            for glob, node in fields["tests"].pairs("a mapping from globs to conditions")
        ),
        pinned=tuple(
            _pinned(name, node, model, tree)
            for name, node in fields["products"].pairs("a mapping from names to conditions")
        ),
        strength=tuple(_strength(node, model) for node in fields["strength"].several()),
        build=None if fields["build"].data is None else fields["build"].text("one shell command"),
        alternatives=tuple(tree.alternatives),
        guards=tuple(map(_guard, fields["guards"].several())),
        variants=tuple(
            _variant(path, node, model, folder)
            for path, node in fields["variants"].pairs("a mapping from paths to conditions")
        ),
    )
    _check_possible(model)
    check_variables(model, tree.settings)
    return model


def _check_names(model: Model) -> None:
    """A name needs no quotes when it stands alone, so it must not read as another condition."""
    for name, feature in model.features.items():
        other = parse_or_none(f"({name})", model.features) if quote(name) != name else None
        if name in ("true", "false") or other not in (None, On(name)):
            raise CitError(f"the name {name!r} reads as a condition; choose another", feature.place)


def _check_possible(model: Model) -> None:
    space = model.space
    space.check()
    for pinned in model.pinned:
        space.demand(pinned.condition, f"the product {pinned.name!r} is not valid", pinned.place)
    conditions = [(variant.condition, variant.place) for variant in model.variants]
    for pattern in model.tests:
        if TEMPLATE not in pattern.condition:
            conditions.append((model.parse(pattern.condition), pattern.place))
    for condition, place in conditions:
        space.demand(condition, f"no valid product meets '{condition}'", place)


def _constraint(node: Node, model: Model) -> Constraint:
    text = node.text("a condition").strip()
    return Constraint(model.parse(text, node.place), " ".join(text.splitlines()), node.place)


def _text(node: Node, model: Model) -> str:
    """One condition, from itself or from a list of conditions that must all hold."""
    texts = [item.text("a condition").strip() for item in node.several()]
    if not texts:
        raise node.error("a condition is missing here")
    if len(texts) == 1:
        return texts[0]
    return " and ".join(quote(text) if text in model.features else f"({text})" for text in texts)


def _pattern(key: Node, node: Node, model: Model) -> Pattern:
    glob, text = key.name("a path or node-id glob"), _text(node, model)
    if TEMPLATE not in text:
        model.parse(text, node.place)
    elif TEMPLATE not in glob:
        raise key.error(f"the condition uses {TEMPLATE}, so the glob {glob!r} must too")
    else:
        _check_template(text, node, model)
    return Pattern(glob, text, key.place)


def _check_template(text: str, node: Node, model: Model) -> None:
    """Refuse a condition that makes sense for no feature."""
    if not any(
        parse_or_none(text.replace(TEMPLATE, quote(name)), model.features)
        for name in model.features
    ):
        model.parse(text.replace(TEMPLATE, quote(model.concrete[0])), node.place)


def _pinned(key: Node, node: Node, model: Model, tree: Tree) -> Pinned:
    name = key.text("the name of a product")
    if name.lower() == DEFAULT:
        raise key.error(f"{name!r} is the id of the default product; choose another name")
    if not _PRODUCT_NAME.fullmatch(name):
        hint = "; it goes into test ids, so use up to 64 ASCII letters, digits and _ . + -"
        raise key.unexpected("the name of a product", hint)
    if node.is_mapping:
        literals = []
        for feature, value in node.pairs("values"):
            known = model.feature(feature.spelling(), feature.place).name
            literals.append(model.choices[known][find_label(value, known, tree.settings[known])])
        condition = all_of(map(model.condition, literals))
    else:
        condition = model.parse(_text(node, model), node.place)
    return Pinned(name, condition, key.place)


def _strength(node: Node, model: Model) -> Strength:
    fields = node.fields("an entry of 'strength'", ["t", "features"])
    if "t" not in fields or "features" not in fields or not fields["features"].several():
        raise node.error(
            "an entry of 'strength' needs both keys, as in {t: 3, features: [A, B, C]}"
        )
    t = fields["t"].data
    if type(t) is not int or not 1 <= t <= MAX_STRENGTH:
        raise fields["t"].unexpected(f"a whole number from 1 to {MAX_STRENGTH} for 't'")
    names: dict[str, None] = {}
    for item in fields["features"].several():
        feature = model.feature(item.text("the name of a feature"), item.place)
        if feature.abstract:
            raise item.error(f"{feature.name} is abstract; list the features below it")
        if feature.name in names:
            raise item.repeats(f"the feature {feature.name!r}", None)
        names[feature.name] = None
    return Strength(t, tuple(names), node.place)


def _guard(node: Node) -> str:
    wanted = f"a source pattern with {TEMPLATE} in it, such as settings.{TEMPLATE}"
    text = node.text(wanted)
    if TEMPLATE not in text:
        raise node.unexpected(wanted)
    return text


def _variant(key: Node, node: Node, model: Model, folder: Path) -> Variant:
    condition = TRUE if node.data == DEFAULT else model.parse(_text(node, model), node.place)
    return Variant(folder / key.name("a path"), condition, key.place)
