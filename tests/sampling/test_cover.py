"""What users see of the sampler: sizes, bounds, repeatability, limits and Ctrl-C."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from brute_force import make_model, random_condition, uniform

from pytest_cit.errors import CitError
from pytest_cit.formats import load
from pytest_cit.model import FALSE, Feature, Group, Model, On, Strength
from pytest_cit.sampling import Goal, cover, measure, model_goals


def covered(model, goal, array):
    coverage = measure(model, goal, array.products)
    assert coverage.covered == coverage.valid
    return coverage.covered


def test_four_switches_at_t3_cover_all_32_interactions():
    model = uniform(None, 4)
    array = cover(model, [Goal(3)])
    assert covered(model, Goal(3), array) == 32
    assert len(array.products) == array.lower_bound == 8


def test_one_forbidden_pair_leaves_every_other_pair_covered():
    model = make_model({"a": 3, "b": 3, "c": 3}, "not (a == 0 and b == 0)")
    array = cover(model, [Goal(2)])
    assert covered(model, Goal(2), array) == 26
    assert not any(product["a"] == product["b"] == 0 for product in array.products)


def test_exactly_one_of_three_gives_three_products_when_t_exceeds_the_features():
    model = Model({name: Feature(name) for name in "ABC"}, (Group(None, tuple("ABC"), 1, 1),))
    chosen = [[name for name in p if p[name]] for p in cover(model, [Goal(5)]).products]
    assert sorted(chosen) == [["A"], ["B"], ["C"]]


def test_options_under_a_parent_that_is_off_have_no_value():
    options = {f"o{n}": Feature(f"o{n}", "parent", ("a", "b", "c", "d")) for n in range(8)}
    model = Model({"parent": Feature("parent"), **options})
    array = cover(model, [Goal(2)])
    assert covered(model, Goal(2), array) == 28 * 16 + 8 * 4
    (off,) = (product for product in array.products if not product["parent"])
    assert {off[name] for name in options} == {None}
    assert len(array.products) <= 24


def test_the_hash_seed_changes_neither_products_nor_order():
    script = (
        "from random import Random; from brute_force import *;"
        "from pytest_cit.sampling import cover;"
        "model = make_model({name: 3 for name in 'abcdefg'}, 'a != 0 or b != 1');"
        "pins = [random_condition(Random(n), model) for n in range(3)];"
        "goals = [Goal(2), *(Goal(2, tuple('abc'), pin) for pin in pins)];"
        "print([p.state for p in cover(model, goals, pinned=pins, effort=0.3).products])"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=Path(__file__).parent,
            env={**os.environ, "PYTHONHASHSEED": seed},
        )
        for seed in ("1", "2")
    }
    assert len(outputs) == 1


def test_another_seed_gives_another_array():
    model = uniform(None, 12)
    first, second = (cover(model, [Goal(2)], seed=seed).products for seed in (0, 1))
    assert set(first) != set(second)


def test_effort_zero_only_builds():
    model, lines = uniform(None, 30), []
    array = cover(model, [Goal(2)], effort=0, progress=lines.append)
    assert covered(model, Goal(2), array)
    assert {line.split(":")[0] for line in lines} == {"building"}
    assert len(array.products) > len(cover(model, [Goal(2)]).products)


@pytest.mark.parametrize(
    ("values", "count", "t", "least"),
    [(None, 35, 2, 8), (None, 36, 2, 9), (None, 11, 3, 12), (3, 4, 2, 9), (None, 7, 6, 64)],
)
def test_known_minimal_sizes_are_reached_and_proven(values, count, t, least):
    model = uniform(values, count)
    array = cover(model, [Goal(t)], keep=[model.space.default])
    assert covered(model, Goal(t), array)
    assert len(array.products) == array.lower_bound == least


def test_the_solver_proves_a_bound_that_no_clique_gives():
    # No orthogonal array has five columns of three values, so nine products are too few.
    array = cover(uniform(3, 5), [Goal(2)])
    assert 9 < array.lower_bound <= len(array.products) == 11


def test_goals_that_the_base_goal_implies_change_nothing():
    model = make_model({"A": None, "B": None, "C": None, "db": 3, "size": 4})
    bindings = ["A", "not B", "db != 1", "A or C", "B implies size == 2"]
    goals = [Goal(1, condition=model.parse(text)) for text in bindings]
    array = cover(model, [Goal(2), *goals])
    assert array == cover(model, [Goal(2)])
    assert all(covered(model, goal, array) for goal in goals)


def test_hundreds_of_conditions_share_few_products():
    model, random = uniform(None, 20), Random(0)
    goals = [Goal(0, condition=random_condition(random, model, 3)) for _ in range(300)]
    possible = [goal.condition for goal in goals if model.space.possible(goal.condition)]
    products = cover(model, [Goal(2), *goals], effort=0.3).products
    assert all(any(product.holds(condition) for product in products) for condition in possible)
    assert len(products) <= 12


def test_a_models_strength_adds_goals():
    entries = (Strength(3, ("p0", "p1", "p2")), Strength(None, ("p1", "p3"), None, On("p0")))
    model = replace(uniform(None, 5), strength=entries)
    assert model_goals(model, 2) == [
        Goal(2),
        Goal(3, ("p0", "p1", "p2")),
        Goal(2, ("p1", "p3"), On("p0")),
    ]


def test_an_impossible_condition_asks_for_nothing():
    model = make_model({"A": None, "B": None}, "A implies B")
    assert cover(model, [Goal(2, condition=model.parse("A and not B"))]).products == ()
    assert cover(model, [Goal(2)], within=FALSE).products == ()


def test_an_impossible_pin_is_an_error_that_names_the_constraint():
    model = make_model({"A": None, "B": None}, "A implies B")
    with pytest.raises(CitError, match=r"no product has A and not B.*\n.*A implies B"):
        cover(model, [Goal(2)], pinned=[model.parse("A and not B")])


@pytest.mark.parametrize(
    ("values", "count", "t", "estimate"),
    [(None, 200, 5, "GB; the limit"), (50, 4, 3, "125,000 products"), (10, 100, 3, "minutes")],
)
def test_a_hopeless_request_is_refused_with_an_estimate(values, count, t, estimate):
    with pytest.raises(CitError, match=f"t={t} over {count} features.*{estimate}.*Lower t"):
        cover(uniform(values, count), [Goal(t)])


def test_a_strength_above_six_is_an_error():
    with pytest.raises(CitError, match="at most 6"):
        Goal(7)


def test_200_constrained_switches_at_t3_show_progress():
    chains = [f"p{n} implies p{n + 1}" for n in range(0, 200, 4)]
    model, lines = make_model({f"p{n}": None for n in range(200)}, *chains), []
    array = cover(model, [Goal(3)], effort=0.02, progress=lines.append)
    assert lines[0] == "building: 1 product"
    assert lines[-1] == f"shrinking: {len(array.products)} products"
    assert covered(model, Goal(3), array)


def test_ctrl_c_while_shrinking_keeps_the_best_complete_array():
    model, sizes = uniform(None, 20), []

    def interrupt(line):
        if line.startswith("shrinking"):
            sizes.append(int(line.split()[1]))
            if len(set(sizes)) == 2:
                raise KeyboardInterrupt

    array = cover(model, [Goal(3)], progress=interrupt)
    assert array.interrupted
    assert len(array.products) == sizes[-1] < sizes[0]
    assert covered(model, Goal(3), array)


@pytest.mark.parametrize(
    ("name", "size"), [("axtls.cnf", 27), ("apache.yaml", 30), ("uclibc_*.dimacs", 365)]
)
def test_public_models_get_their_best_published_size_with_a_proof(data, name, size):
    model = load(next((data / "arrays").glob(name)))
    array = cover(model, [Goal(2)])
    assert covered(model, Goal(2), array)
    assert len(array.products) == array.lower_bound == size
