"""The sampler against brute force, on seeded random models."""

from itertools import combinations
from random import Random

import pytest
from brute_force import (
    all_products,
    coverable,
    interactions,
    make_model,
    random_condition,
    random_goal,
    random_model,
)

from pytest_cit.model import TRUE
from pytest_cit.sampling import Goal, cover, measure

EFFORT = 0.03


def achieved(model, goals, products, *, or_weaker=False):
    return {
        (number, interaction)
        for number, goal in enumerate(goals)
        for t in (range(goal.t + 1) if or_weaker else [None])
        for interaction in interactions(model, goal, products, t)
    }


def check(model, goals, keep=(), pinned=(), within=TRUE, effort=EFFORT):
    array = cover(model, goals, keep=keep, pinned=pinned, within=within, effort=effort)
    products = list(array.products)
    allowed = [product for product in all_products(model) if product.holds(within)]
    assert products[: len(keep)] == list(keep)
    assert set(products[len(keep) :]) <= set(allowed)
    assert len(set(products)) == len(products)
    assert all(products[at].holds(pin) for at, pin in zip(array.pinned, pinned, strict=True))

    wanted = achieved(model, goals, allowed, or_weaker=True)
    assert wanted <= achieved(model, goals, products, or_weaker=True)
    each = [achieved(model, goals, [product], or_weaker=True) for product in products]
    for index in set(range(len(keep), len(products))) - set(array.pinned):
        assert wanted - set().union(*each[:index], *each[index + 1 :]), "a needless product"

    assert len(keep) <= array.lower_bound <= len(products)
    if not pinned and 1 < array.lower_bound <= 6:
        left = achieved(model, goals, allowed) - achieved(model, goals, keep)
        sets = [achieved(model, goals, [product]) for product in allowed]
        assert not coverable(sets, left, array.lower_bound - len(keep) - 1), "an unsound bound"
    return array


@pytest.mark.parametrize("t", [1, 2, 3, 4])
def test_plain_arrays_are_valid_complete_and_soundly_bounded(t):
    for seed in range(40):
        check(random_model(Random(f"plain {t} {seed}")), [Goal(t)])


def test_bounds_from_exclusive_switches_are_sound():
    for seed in range(25):
        random = Random(f"exclusive {seed}")
        rules = [
            f"not ({one} and {other})"
            for one, other in combinations("abcdefg", 2)
            if random.random() < (0.9 if (one < "d") == (other < "d") else 0.15)
        ]
        model = make_model(dict.fromkeys("abcdefg"), *rules)
        goals = [Goal(2)]
        products = all_products(model)
        sets = [achieved(model, goals, [product]) for product in products]
        bound = check(model, goals, effort=0).lower_bound
        assert not coverable(sets, set().union(*sets), bound - 1)


@pytest.mark.parametrize("effort", [0, EFFORT])
def test_mixed_strengths_and_conditions_are_all_met(effort):
    for seed in range(80):
        random = Random(f"mixed {effort} {seed}")
        model = random_model(random)
        goals = [Goal(random.randint(0, 3))]
        goals += [random_goal(random, model) for _ in range(random.randint(1, 5))]
        check(model, goals, effort=effort)


def test_kept_products_count_even_outside_within():
    for seed in range(150):
        random = Random(f"keep {seed}")
        model = random_model(random, most=6)
        products = all_products(model)
        keep = random.sample(products, min(len(products), random.randint(0, 3)))
        goals = [random_goal(random, model) for _ in range(random.randint(0, 3))]
        check(model, goals, keep, within=random.choice([TRUE, random_condition(random, model)]))


def random_clauses(random, switches, count):
    names = [f"p{number}" for number in range(switches)]
    while True:
        clauses = [
            " or ".join(random.choice(["", "not "]) + name for name in random.sample(names, size))
            for size in random.choices([2, 3, 3, 3, 4], k=count)
        ]
        model = make_model(dict.fromkeys(names), *clauses)
        if model.space.possible():
            return model


def test_bounds_stay_sound_when_the_solver_has_time_to_raise_them():
    for seed in range(15):
        check(random_clauses(Random(f"proof {seed}"), 6, 7), [Goal(2)], effort=0.5)


def test_edits_keep_products_valid_under_dense_constraints():
    for seed in range(20):
        model = random_clauses(Random(f"dense {seed}"), 25, 55)
        products = cover(model, [Goal(2)], effort=0.2).products
        assert all(p.holds(rule.condition) for p in products for rule in model.constraints)
        assert not measure(model, Goal(2), products).missing(1)


def most_distinct(choices, taken=frozenset()):
    if not choices:
        return len(taken)
    return max(most_distinct(choices[1:], taken | {product}) for product in choices[0][:5])


def test_pinned_conditions_get_different_products_where_they_can():
    for seed in range(120):
        random = Random(f"pinned {seed}")
        model = random_model(random, most=5)
        products = all_products(model)
        conditions = dict.fromkeys(random_condition(random, model) for _ in range(4))
        pinned = [pin for pin in conditions if any(product.holds(pin) for product in products)]
        keep = random.sample(products, random.randint(0, 1))
        array = check(model, [Goal(random.randint(0, 3))], keep, pinned)
        choices = [[product for product in products if product.holds(pin)] for pin in pinned]
        assert len(set(array.pinned)) == most_distinct(choices)
