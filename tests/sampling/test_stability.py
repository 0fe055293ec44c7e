"""The worked examples are those of Pett's thesis, with its slips put right."""

from fractions import Fraction
from itertools import permutations
from random import Random

import pytest

from pytest_cit.sampling.matching import cheapest
from pytest_cit.sampling.stability import Version, compare

SIX = ["D", "U", "N", "C", "W", "UW"]


def array(text, features=SIX, fixed=None):
    rows = [row.split(",") for row in text.split()]
    return Version([{name: name in row for name in features} for row in rows], fixed)


def scores(old, new):
    result = compare(old, new)
    return str(result.roic), str(result.msoc), str(result.fimdc)


@pytest.mark.parametrize(
    ("old", "new", "features", "similarity"),
    [
        ("D", "D", SIX, "1"),
        ("D", "D,W", SIX, "5/6"),
        ("D,C", "U,N", SIX, "1/3"),
        ("D,C", "U,N", SIX[:4], "0"),
    ],
)
def test_similarity_counts_features_that_are_off_too(old, new, features, similarity):
    assert scores(array(old, features), array(new, features))[1:] == (similarity, similarity)


@pytest.mark.parametrize(
    ("old", "new", "roic", "optimal"),
    [
        ("D U D,C", "D D,C,UW U D,C,W U,N,W", "1/3", "17/30"),
        ("D,C U,N U,N,W D,N,UW", "D U,N D,C", "2/5", "2/3"),
        ("D U,N D,C", "D,C U,N U,N,W D,N,UW", "2/5", "2/3"),
        ("D D,C D,N D,C,N U U,N", "U,W D,C U,N,UW D,N D D,C,N,W", "1/3", "11/12"),
        ("D D,C D,N U,N", "D D,C D,N U,N", "1", "1"),
        ("D D,C D,C,N U U,N", "D D,C,W D,C,N,UW U,UW U,N,W", "1/9", "13/15"),
        ("D D,C D,C,N U U,N", "D,W D,C,W D,C,N,UW U,UW U,N,W", "0", "5/6"),
        ("D D,C D,C,N U U,N", "D D,C D,C,N U U,N D,W U,W D,UW U,UW", "5/9", "5/9"),
    ],
)
def test_worked_examples_hold_in_any_order_and_both_ways(old, new, roic, optimal):
    old, new = array(old), array(new)
    for _ in range(5):
        Random(0).shuffle(old.products)
        assert scores(old, new) == scores(new, old) == (roic, optimal, optimal)


def test_a_new_core_feature_counts_only_in_msoc():
    old = array("D D,C D,N D,C,N U", SIX[:4])
    new = "D,Z D,C,Z D,N,Z D,C,N,Z U,Z"
    assert scores(old, array(new, [*SIX[:4], "Z"])) == ("1", "4/5", "1")
    assert scores(old, array(new, [*SIX[:4], "Z"], fixed=())) == ("0", "4/5", "4/5")


def test_a_feature_that_goes_from_core_to_dead_counts():
    assert scores(array("Z,A Z", "AZ"), array("A -", "AZ")) == ("0", "1/2", "1/2")


def test_an_option_is_one_feature_and_true_is_not_1():
    old = Version([{"DB": "sqlite", "N": 1, "A": True}])
    assert scores(old, Version([{"DB": "memory", "N": True, "A": True}]))[1] == "1/3"


def test_empty_arrays():
    assert scores(Version([]), Version([])) == ("1", "1", "1")
    assert scores(Version([]), array("D")) == ("0", "0", "0")
    assert scores(Version([{}]), Version([{}])) == ("1", "1", "1")


def test_counts_say_what_was_matched():
    result = compare(array("D U D,C"), array("D D,C,UW U D,C,W U,N,W"))
    assert (result.kept, result.edited, result.added, result.dropped) == (2, 1, 2, 0)
    assert result.roic == Fraction(1, 3)


def test_matching_is_as_cheap_as_brute_force():
    random = Random(0)
    for _ in range(400):
        columns, most = random.randint(1, 6), random.choice([1, 4, 60])
        costs = [
            [random.randint(0, most) for _ in range(columns)]
            for _ in range(random.randint(0, columns))
        ]
        found = cheapest(costs, columns, random.choice([most, 100_000]))
        assert len(set(found)) == len(costs)
        assert sum(map(list.__getitem__, costs, found)) == min(
            sum(map(list.__getitem__, costs, choice))
            for choice in permutations(range(columns), len(costs))
        )
