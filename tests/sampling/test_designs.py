"""Algebraic starts: the arithmetic, and the sizes that only they reach."""

from itertools import product

import pytest
from brute_force import make_model, uniform

from pytest_cit import sample
from pytest_cit.sampling import Goal, cover, measure
from pytest_cit.sampling.fields import Field, is_prime_power


def test_prime_powers_are_told_from_other_numbers():
    assert list(filter(is_prime_power, range(18))) == [2, 3, 4, 5, 7, 8, 9, 11, 13, 16, 17]


@pytest.mark.parametrize("order", [2, 3, 4, 7, 8, 9, 16, 25, 27])
def test_fields_divide_and_distribute(order):
    field = Field(order)
    plus, times = field.plus, field.times
    assert all(sorted(row) == list(range(order)) for row in plus + times[1:])
    for a, b, c in product(range(order), repeat=3):
        assert times[a][plus[b][c]] == plus[times[a][b]][times[a][c]]


@pytest.mark.parametrize(
    ("values", "count", "t", "size"),
    [(9, 10, 2, 81), (5, 6, 3, 125), (4, 16, 2, 28), (3, 10, 3, 51), (5, 10, 2, 36), (3, 6, 3, 33)],
    ids=["orthogonal", "Bush", "two blocks", "hash family", "cyclic starter", "affine group"],
)
def test_known_constructions_are_found_around_a_kept_product(values, count, t, size):
    model = uniform(values, count)
    products = cover(model, [Goal(t)], keep=[model.space.default]).products
    coverage = measure(model, Goal(t), products)
    assert coverage.covered == coverage.valid
    assert len(products) <= size


@pytest.mark.parametrize(
    ("members", "count", "t", "mandatory", "size"),
    [(7, 8, 2, True, 49), (6, 8, 2, False, 49), (3, 5, 3, False, 64)],
)
def test_groups_of_switches_get_the_designs_of_options(members, count, t, mandatory, size):
    groups = {
        f"G{n}": {"mandatory": mandatory, "one_of": [f"G{n}_{m}" for m in range(members)]}
        for n in range(count)
    }
    array = sample({"features": groups}, t)
    assert len(array) == array.lower_bound == size


def test_a_design_gives_way_to_constraints():
    model = make_model(dict.fromkeys("abcdef", 7), "a != 0 or b != 0", "c == 1 implies d != 2")
    products = cover(model, [Goal(2)]).products
    coverage = measure(model, Goal(2), products)
    assert coverage.covered == coverage.valid == 15 * 49 - 2
    assert all(product.holds(rule.condition) for product in products for rule in model.constraints)
    assert len(products) <= 56
