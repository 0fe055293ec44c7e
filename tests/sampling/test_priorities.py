"""Weights, order, budgets and suggestions, against Johansen's worked example and brute force."""

from dataclasses import replace
from fractions import Fraction
from itertools import combinations
from math import prod
from random import Random

import pytest
from brute_force import all_products, interactions, make_model, random_model

from pytest_cit.model import FALSE, Segment
from pytest_cit.sampling import Goal, cover, measure
from pytest_cit.sampling.budgeting import trim
from pytest_cit.sampling.ordering import order
from pytest_cit.sampling.suggesting import suggest
from pytest_cit.sampling.weights import Scale, weight_coverage

EXAMPLE = replace(
    make_model(dict.fromkeys("RABCDE"), "R", "D implies A", "E implies A"),
    usage=(
        Segment("1", {"R": True, "A": False, "B": True, "D": False, "E": False}, 100),
        Segment("2", {"R": True, "B": True, "C": True}, 10),
    ),
)


def weight(model, interaction):
    settings = list(map(model.meaning, interaction))
    return sum(
        Fraction(segment.weight)
        * prod(
            segment.values[name] == value
            if name in segment.values
            else Fraction(1, len(model.features[name].domain))
            for name, value in settings
        )
        for segment in model.usage
    )


def worth(model, t, products):
    """The weight, and then the number, of the interactions that the products cover."""
    covered = interactions(model, Goal(t), products)
    return sum(weight(model, interaction) for interaction in covered), len(covered)


def cases(seed, count, most=6):
    """Models, half of them with usage, each with a strength and all its products."""
    random = Random(seed)
    for _ in range(count):
        model = random_model(random, most)
        usage = [
            Segment(
                "",
                {name: value for name, value in product.items() if random.random() < 0.7},
                random.choice([0.5, 1, 30]),
            )
            for product in random.choices(all_products(model), k=random.choice([0, 3]))
        ]
        model = replace(model, usage=tuple(usage))
        if model.concrete:
            yield random, model, random.randint(1, 3), all_products(model)


def test_the_worked_example_has_these_weights_and_this_best_product():
    weights = {literal: weight(EXAMPLE, [literal]) for literal in (1, 2, -2, 3, -3, 4, -4, 5, -5)}
    assert list(weights.values()) == [110, 5, 105, 110, 0, 60, 50, 5, 105]
    complete = cover(EXAMPLE, [Goal(1)]).products
    (best,) = trim(EXAMPLE, 1, complete, most=1, required={})
    assert [name for name, on in best.items() if on] == ["R", "B", "C"]
    assert weight_coverage(EXAMPLE, 1, [best]) == 595 / 660
    coverage = measure(EXAMPLE, Goal(1), [best])
    assert (coverage.covered, coverage.valid) == (6, 11)
    assert order(EXAMPLE, 1, all_products(EXAMPLE))[0] == best


def test_all_the_weight_can_be_covered_before_all_interactions_are():
    model = replace(EXAMPLE, usage=EXAMPLE.usage[:1])
    products = trim(model, 2, cover(model, [Goal(2)]).products, target=1, required={})
    assert (len(products), weight_coverage(model, 2, products)) == (2, 1)
    coverage = measure(model, Goal(2), products)
    assert coverage.covered < coverage.valid


def test_weight_coverage_is_that_of_the_definition():
    for random, model, t, valid in cases(0, 80):
        some = random.choices(valid, k=random.randint(0, 3))
        if total := worth(model, t, valid)[0]:
            assert weight_coverage(model, t, some) == float(worth(model, t, some)[0] / total)


def test_each_product_adds_most_to_those_before_it():
    for random, model, t, valid in cases(1, 60):
        products = random.sample(valid, min(len(valid), 6))
        first = products[-1:] if random.random() < 0.5 else []
        ordered = order(model, t, products, first)
        assert sorted(ordered, key=products.index) == products
        assert ordered[: len(first)] == first
        for n in range(len(first), len(ordered)):
            best = max(worth(model, t, [*ordered[:n], other]) for other in ordered[n:])
            assert worth(model, t, ordered[: n + 1]) == best


def test_a_long_array_is_in_greedy_order_too():
    model = make_model(dict.fromkeys("ab", 7) | dict.fromkeys("cdef"))
    ordered, scale = order(model, 2, cover(model, [Goal(2)], effort=0).products), Scale(model, 2)
    for n in (17, 33, 40):
        best = max(scale.worth([*ordered[:n], other]) for other in ordered[n:])
        assert scale.worth(ordered[: n + 1]) == best


def test_two_products_are_the_best_two_of_all():
    for _, model, t, valid in cases(2, 40, most=5):
        if 2 < len(valid) <= 24:
            complete = cover(model, [Goal(t)], effort=0).products
            products = trim(model, t, complete, most=2, required={})
            assert len(products) <= 2
            assert set(products) <= set(valid)
            best = max(worth(model, t, pair) for pair in combinations(valid, 2))
            assert worth(model, t, products) == best


def test_a_budget_beats_the_first_products_of_a_complete_array():
    model = make_model(dict.fromkeys(f"s{n}" for n in range(24)), "s0 implies s1", "s2 or s3")
    default, pin = model.space.default, model.parse("s5 and s6 and s7")
    array = cover(model, [Goal(2)], keep=[default], pinned=[pin], effort=0)
    complete = [p.named("pin") if n in array.pinned else p for n, p in enumerate(array.products)]
    request = {"required": {default: FALSE, complete[array.pinned[0]]: pin}, "most": 4}
    picked = trim(model, 2, complete, effort=0, **request)
    improved = {product.id: product for product in trim(model, 2, complete, **request)}
    assert set(picked) < set(complete)
    assert worth(model, 2, improved.values()) > worth(model, 2, picked)
    assert improved["default"] == default
    assert improved["pin"].holds(pin)


@pytest.mark.parametrize(("target", "size"), [(0.25, 1), (0.5, 2), (0.51, 3), (1, 4)])
def test_a_target_gets_the_fewest_products_that_reach_it(target, size):
    model = make_model(dict.fromkeys("abc"))
    complete = cover(model, [Goal(2)]).products
    products = trim(model, 2, complete, target=target, required={})
    assert len(products) == size
    assert measure(model, Goal(2), products).covered >= target * 12


def test_a_budget_leans_towards_the_bindings():
    model = make_model(dict.fromkeys("abcde"))
    binding = model.parse("a and not b and c")
    for seed in range(3):
        complete = cover(model, [Goal(2)], seed=seed).products
        products = trim(model, 2, complete, most=2, required={}, bindings=[binding])
        assert any(product.holds(binding) for product in products)


def test_suggestions_are_the_best_valid_changes_of_each_size():
    sizes = set()
    for random, model, t, valid in cases(3, 90, most=7):
        if len(valid) > 100:
            continue
        products = random.choices(valid, k=random.randint(1, 4))

        def after(index, product, model=model, t=t, products=products):
            return worth(model, t, [*products[:index], product, *products[index + 1 :]])

        best = dict.fromkeys(range(4), worth(model, t, products))
        for index, old in enumerate(products):
            for new in valid:
                if (size := sum(old[name] != new[name] for name in old)) in best:
                    best[size] = max(best[size], after(index, new))
        expected = {n: best[n] for n in (1, 2, 3) if best[n] > max(map(best.get, range(n)))}
        found, exhaustive = suggest(model, t, products, count=1)
        assert exhaustive
        assert all(each.product in valid for each in found)
        assert {len(each.features): after(each.index, each.product) for each in found} == expected
        sizes.update(expected)
    assert sizes == {1, 2, 3}
