"""The model that a mapping describes, whichever language the mapping was written in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pytest_cit.errors import CitError
from pytest_cit.formats.effects import check_variables
from pytest_cit.formats.imports import imported
from pytest_cit.formats.nodes import Node
from pytest_cit.formats.portfolio import Portfolio, condition_text, meeting, read_condition
from pytest_cit.formats.tree import CHILDREN, Tree
from pytest_cit.model import (
    DEFAULT,
    TRUE,
    Constraint,
    Model,
    On,
    Pattern,
    Strength,
    Variant,
    quote,
)
from pytest_cit.model.features import MAX_T
from pytest_cit.model.parsing import parse_or_none

TEMPLATE = "{feature}"

_KEYS = (
    *CHILDREN,
    *("constraints", "import", "tests", "products", "usage"),
    *("strength", "build", "guards", "variants"),
)


def build(root: Node, folder: Path) -> Model:
    """A model that has a valid product, and whose every part was checked against its features."""
    fields = defaultdict(lambda: Node(None, root.place), root.fields("the model", _KEYS))
    _check_strays(fields)
    tree = Tree()
    # So far only enough of the model to parse conditions with.
    if "import" in fields:
        model = imported(fields["import"], folder)
        tree.adopt(model, fields)
        alternatives = (*model.alternatives, *tree.alternatives)
        model = replace(model, features=tree.features, alternatives=alternatives, place=root.place)
    else:
        tree.add_children(fields, None)
        model = Model(
            tree.features,
            tuple(tree.groups),
            alternatives=tuple(tree.alternatives),
            place=root.place,
        )
        _check_names(model)
    if not model.concrete:
        lack = "only abstract features" if model.features else "no features"
        raise root.error(f"the model has {lack}; list some, as in features: [GIT, CACHE]")
    constraints = (_constraint(node, model) for node in fields["constraints"].several())
    tests = fields["tests"].pairs("a mapping from globs to conditions")
    variants = fields["variants"].pairs("a mapping from paths to conditions")
    command = fields["build"]
    model = replace(
        model,
        constraints=(*model.constraints, *constraints),
        tests=(*model.tests, *(_pattern(glob, node, model) for glob, node in tests)),
        strength=(*model.strength, *(_strength(n, model) for n in fields["strength"].several())),
        build=model.build if command.data is None else command.text("one shell command"),
        guards=(*model.guards, *map(_guard, fields["guards"].several())),
        variants=(*model.variants, *(_variant(*pair, model, folder) for pair in variants)),
    )
    if fields["products"].data is not None or fields["usage"].data is not None:
        model.space.check()
        portfolio = Portfolio(model, tree.settings, folder)
        pinned, usage = portfolio.pinned(fields["products"]), portfolio.usage(fields["usage"])
        model = replace(model, pinned=pinned, usage=usage)
    _check_possible(model)
    check_variables(model, tree.settings)
    return model


def _check_strays(fields: Mapping[str, Node]) -> None:
    """Below a key that maps names to conditions, the constraints would pass for one entry."""
    for owner in ("tests", "products", "variants"):
        for key, _ in fields[owner].pairs(owner) if fields[owner].is_mapping else ():
            if key.data == "constraints":
                raise key.error(
                    f"'constraints' stands inside {owner!r}; check its indentation or, "
                    "in TOML, move it above that table's header"
                )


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
    for segment in model.usage:
        problem = f"no valid product fits the segment {segment.name!r}"
        space.demand(meeting(model, segment.values), problem, segment.place)
    conditions = [(variant.condition, variant.place) for variant in model.variants]
    conditions += [(entry.condition, entry.place) for entry in model.strength]
    for pattern in model.tests:
        if TEMPLATE not in pattern.condition:
            conditions.append((model.parse(pattern.condition), pattern.place))
    for condition, place in conditions:
        space.demand(condition, f"no valid product meets '{condition}'", place)


def _constraint(node: Node, model: Model) -> Constraint:
    text = node.text("a condition").strip()
    return Constraint(read_condition(node, model), " ".join(text.splitlines()), node.place)


def _pattern(key: Node, node: Node, model: Model) -> Pattern:
    glob, text = key.name("a path or node-id glob"), condition_text(node, model)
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


def _strength(node: Node, model: Model) -> Strength:
    fields = node.fields("an entry of 'strength'", ["t", "features", "where"])
    listed = fields["features"].several() if "features" in fields else []
    if "where" not in fields and not (listed and "t" in fields):
        raise node.error(
            "an entry of 'strength' needs both keys, as in {t: 3, features: [A, B, C]}"
        )
    t = fields["t"].data if "t" in fields else None
    if not (type(t) is int and 1 <= t <= MAX_T) and "t" in fields:
        raise fields["t"].unexpected(f"a whole number from 1 to {MAX_T} for 't'")
    names: dict[str, None] = {}
    for item in listed:
        feature = model.feature(item.text("the name of a feature"), item.place)
        if feature.abstract:
            raise item.error(f"{feature.name} is abstract; list the features below it")
        if feature.name in names:
            raise item.repeats(f"the feature {feature.name!r}", None)
        names[feature.name] = None
    where = read_condition(fields["where"], model) if "where" in fields else TRUE
    return Strength(
        t if type(t) is int else None, tuple(names or model.concrete), node.place, where
    )


def _guard(node: Node) -> str:
    wanted = f"a source pattern with {TEMPLATE} in it, such as settings.{TEMPLATE}"
    text = node.text(wanted)
    if TEMPLATE not in text:
        raise node.unexpected(wanted)
    return text


def _variant(key: Node, node: Node, model: Model, folder: Path) -> Variant:
    condition = TRUE if node.data == DEFAULT else read_condition(node, model)
    return Variant(folder / key.name("a path"), condition, key.place)
