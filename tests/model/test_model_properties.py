"""Seeded random models against brute force."""

import pickle
from dataclasses import replace
from functools import cache
from itertools import product
from random import Random

import pytest

from pytest_cit.errors import CitError
from pytest_cit.formats.building import build
from pytest_cit.formats.writing import to_mapping, to_yaml
from pytest_cit.formats.yaml_file import parse
from pytest_cit.model import (
    FALSE,
    TRUE,
    And,
    Constraint,
    Count,
    Feature,
    Group,
    Iff,
    Implies,
    Is,
    Model,
    Not,
    On,
    Or,
    label,
)
from pytest_cit.model.analysis import analyse
from pytest_cit.model.counting import count
from pytest_cit.model.solver import Solver

NAMES = ["A", "dark mode", "in", "c-ext", 'say "hi"', "at", "exactly", "7", "a\\b"]
VALUES = ["x", "two words", "", "or", "A", "on", 1, 2.5, True, None]
SEEDS = range(300)


def random_condition(random, features, depth=3):
    def parts(least):
        size = random.randint(least, 4)
        return tuple(random_condition(random, features, depth - 1) for _ in range(size))

    match random.randrange(9) if depth else None:
        case 0:
            return Not(parts(1)[0])
        case 1 | 2:
            return random.choice([And, Or])(parts(2))
        case 3:
            return random.choice([Implies, Iff])(*parts(2)[:2])
        case 4:
            counted = parts(1)
            return Count(*sorted(random.choices(range(len(counted) + 1), k=2)), counted)
        case 5 if random.random() < 0.3:
            return random.choice([TRUE, FALSE])
    feature = random.choice(list(features.values()))
    if feature.is_option and random.random() < 0.8:
        labels = random.sample(feature.labels, random.randint(1, len(feature.labels)))
        return Is(feature.name, tuple(labels), random.random() < 0.5)
    return On(feature.name)


def random_model(random):
    features = {}
    for name in random.sample(NAMES, random.randint(1, 7)):
        values = tuple(random.sample(VALUES, random.choice([0, 0, 0, 1, 2, 3])))
        default = label(random.choice(values or (False, True)))
        features[name] = Feature(
            name,
            random.choice([None, random.choice([None, *features])]),
            values,
            default if random.random() < 0.3 else None,
            abstract=not values and random.random() < 0.1,
            mandatory=random.random() < 0.1,
        )
    groups = []
    for parent in [None, *features]:
        children = [name for name, feature in features.items() if feature.parent == parent]
        if len(children) > 1 and random.random() < 0.5:
            members = tuple(children[:3])
            groups.append(Group(parent, members, 1, random.choice([1, len(members)])))
    constraints = [random_condition(random, features, 2) for _ in range(random.randint(0, 2))]
    return Model(features, tuple(groups), tuple(map(Constraint, constraints)))


@cache
def case(seed):
    """A model, every choice of values, the valid ones among them, and some conditions."""
    random = Random(seed)
    model = random_model(random)
    choices = [
        [(), *((model.variables[name], value) for value in model.literals(name))]
        if feature.is_option
        else [(), (model.variables[name],)]
        for name, feature in model.features.items()
    ]
    everything = [model.space.product(sum(choice, ())) for choice in product(*choices)]
    valid = [candidate for candidate in everything if is_valid(model, candidate)]
    return model, everything, valid, [random_condition(random, model.features) for _ in range(4)]


def possible_cases():
    return [case(seed) for seed in SEEDS if case(seed)[2]]


def is_valid(model, candidate):
    """The rules of the tree, stated apart from ``Model.rules``."""

    def on(name):
        return name is None or candidate.holds(On(name))

    grouped = {name for group in model.groups for name in group.members}
    for name, feature in model.features.items():
        needed = feature.mandatory or (feature.is_option and name not in grouped)
        if on(name) != on(feature.parent) and (on(name) or needed):
            return False
    return all(
        group.least <= sum(map(on, group.members)) <= group.most
        for group in model.groups
        if on(group.parent)
    ) and all(candidate.holds(constraint.condition) for constraint in model.constraints)


def assignments(cnf):
    solver = Solver(cnf.variables, cnf.clauses)
    while solver.solve():
        literals = solver.assignment()
        yield literals
        solver.add([-literal for literal in literals])


def test_the_random_models_are_both_possible_and_impossible():
    assert len(SEEDS) / 2 < len(possible_cases()) < len(SEEDS) - 20


def test_a_printed_condition_parses_back_to_its_meaning():
    for model, everything, _, conditions in map(case, SEEDS):
        for condition in conditions:
            parsed = model.parse(str(condition))
            assert all(p.holds(parsed) == p.holds(condition) for p in everything[:60]), condition
            assert model.parse(str(parsed)) == parsed


def test_each_valid_product_is_exactly_one_assignment():
    for model, _, valid, conditions in map(case, SEEDS):
        cnf = model.cnf()
        literals = [cnf.literal(condition) for condition in conditions]
        found = []
        for assignment in assignments(cnf):
            found.append(model.space.product(assignment))
            assert [n in assignment for n in literals] == list(map(found[-1].holds, conditions))
        assert sorted(p.state for p in found) == sorted(p.state for p in valid)


def test_a_required_condition_keeps_the_products_that_meet_it():
    for model, _, valid, conditions in possible_cases():
        for condition in conditions:
            cnf = model.cnf()
            cnf.require(condition)
            expected = {p for p in valid if p.holds(condition)}
            assert set(map(model.space.product, assignments(cnf))) == expected
            assert model.space.example(condition) in (expected or {None})


def test_the_default_grants_each_stated_default_in_turn():
    for model, _, valid, _ in possible_cases():
        for name, feature in model.features.items():
            if feature.default is not None:
                wish = model.condition(model.choices[name][feature.default])
                wish = Implies(On(feature.parent), wish) if feature.parent else wish
                valid = [p for p in valid if p.holds(wish)] or valid
        assert model.space.default in valid
        assert model.space.default.id == "default"


def test_the_nearest_product_has_the_fewest_departures():
    for model, _, valid, conditions in possible_cases():
        space = model.space
        for condition in conditions:
            distances = {p: len(space.departures(p)) for p in valid if p.holds(condition)}
            assert distances.get(space.nearest(condition)) == min(distances.values(), default=None)


def test_a_description_gives_its_product_back():
    for model, _, valid, _ in possible_cases():
        for candidate in valid[:: 1 + len(valid) // 12]:
            text = str(model.space.describe(candidate))
            assert model.space.nearest(model.parse(text)) == candidate, text


def test_ids_are_distinct_and_the_same_in_a_copy_of_the_model():
    for model, _, valid, _ in possible_cases():
        assert len({candidate.id for candidate in valid}) == len(valid)
        copy = pickle.loads(pickle.dumps(model))
        assert copy.space.identify(valid[-1]) == valid[-1].id


def test_an_explanation_is_enough_and_has_no_rule_to_spare():
    for model, everything, valid, conditions in map(case, SEEDS):
        for condition in (TRUE, conditions[0]):
            rules = [rule.condition for rule in model.space.explain(condition)]
            if any(p.holds(condition) for p in valid):
                assert not rules
                continue
            broken = {
                frozenset(n for n, rule in enumerate(rules) if not p.holds(rule))
                for p in everything
                if p.holds(condition)
            }
            assert frozenset() not in broken
            assert all({n} in broken for n in range(len(rules)))
            with pytest.raises(CitError, match="because of" if rules else "contradicts itself"):
                model.space.demand(condition, "impossible")


def test_the_count_is_the_number_of_valid_products():
    for model, _, valid, _ in map(case, SEEDS):
        assert count(model) == len(valid)
        if valid:
            assert count(model, analyse(model).fixed) == len(valid)


def test_the_analysis_finds_what_all_products_share():
    for model, _, valid, _ in possible_cases():
        analysis = analyse(model)
        for name, feature in model.features.items():
            on = [candidate.holds(On(name)) for candidate in valid]
            parent = [feature.parent is None or c.holds(On(feature.parent)) for c in valid]
            is_open = not feature.is_option and not feature.mandatory
            assert (name in analysis.core) == (all(on) and not feature.is_option)
            assert (name in analysis.dead) == (not any(on))
            assert (name in analysis.false_optional) == (is_open and any(on) and on == parent)
            if feature.is_option and any(on):
                unused = (
                    t for t in feature.labels if not any(c.holds(Is(name, (t,))) for c in valid)
                )
                assert analysis.dead_values.get(name, ()) == tuple(unused)


def test_any_model_is_written_as_yaml_with_the_same_products(tmp_path):
    for model, _, valid, _ in possible_cases():
        # No reader gives a one_of with a mandatory member, or defaults that clash with the tree.
        grouped = [model.features[name] for g in model.groups if g.most == 1 for name in g.members]
        if model.concrete and not any(member.mandatory for member in grouped):
            plain = {name: replace(f, default=None) for name, f in model.features.items()}
            model = replace(model, features=plain)
            other = build(parse(to_yaml(to_mapping(model, tmp_path)), "converted"), tmp_path)
            cnf = other.cnf()
            found = [other.space.product(literals) for literals in assignments(cnf)]
            assert sorted(repr([p[name] for name in model.features]) for p in found) == sorted(
                repr([p[name] for name in model.features]) for p in valid
            )
