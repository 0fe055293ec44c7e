"""Coverage counts against brute force."""

from random import Random

import pytest
from brute_force import (
    all_products,
    interactions,
    make_model,
    random_condition,
    random_goal,
    random_model,
    uniform,
)

from pytest_cit.errors import CitError
from pytest_cit.model import TRUE, Product
from pytest_cit.sampling import Goal, curve, measure


def cases(name):
    for seed in range(300):
        random = Random(f"{name} {seed}")
        model = random_model(random)
        products = all_products(model)
        given = random.choices(products, k=random.randint(0, 8))
        yield random, model, random_goal(random, model), products, given


def test_valid_covered_and_missing_interactions_are_exact():
    for random, model, goal, products, given in cases("measure"):
        within = random.choice([TRUE, random_condition(random, model)])
        valid = interactions(model, goal, [p for p in products if p.holds(within)])
        covered = valid & interactions(model, goal, given)
        coverage = measure(model, goal, given, within=within)
        assert (coverage.valid, coverage.covered) == (len(valid), len(covered))
        missing = coverage.missing(10**6)
        assert len(missing) == len(valid - covered)
        assert set(map(frozenset, missing)) == valid - covered
        assert coverage.missing(2) == missing[:2]


def test_the_curve_counts_what_each_prefix_covers():
    for _, model, goal, _, given in cases("curve"):
        prefixes = [given[:end] for end in range(1, len(given) + 1)]
        assert curve(model, goal, given) == [len(interactions(model, goal, p)) for p in prefixes]


def test_an_invalid_product_covers_nothing():
    model = make_model({"A": None, "B": None}, "A implies B")
    coverage = measure(model, Goal(1), [Product(model, bytes([0, 1, 0]))])
    assert (coverage.valid, coverage.covered) == (4, 0)


def test_a_hopeless_count_is_refused():
    with pytest.raises(CitError, match="too many interactions to count"):
        measure(uniform(None, 300), Goal(6), [])
