import enum
import itertools
import random
import re

import pytest

import pytest_cit
from pytest_cit import CitError


class Color(enum.Enum):
    RED = 1
    BLUE = 2


def cases(*mapping, **arguments):
    return pytest_cit.parametrize(*mapping, **arguments).args[1]


def rows(*mapping, **arguments):
    return [case.values for case in cases(*mapping, **arguments)]


def ids(*mapping, **arguments):
    return [case.id for case in cases(*mapping, **arguments)]


def interactions(some_rows, t):
    return {each for row in some_rows for each in itertools.combinations(enumerate(row), t)}


@pytest.mark.parametrize("t", [1, 2, 3, 4])
def test_cases_meet_the_condition_and_hold_every_interaction_that_it_allows(t):
    lists = {"a": [1, 2, 3], "b": ["x", "y", None], "c": [True, False], "d": [0.5, 2]}
    where = "(c implies b != None) and (a > d or b in [x, null])"
    allowed = [
        (a, b, c, d)
        for a, b, c, d in itertools.product(*lists.values())
        if (not c or b is not None) and (a > d or b in ("x", None))
    ]
    found = rows(t=t, where=where, **lists)
    assert set(found) <= set(allowed)
    assert len(set(found)) == len(found)
    assert interactions(found, t) == interactions(allowed, t)


def test_the_cross_product_is_never_built():
    found = rows(**{f"a{number}": [0, 1] for number in range(100)})
    assert len(found) == 10
    assert len(interactions(found, 2)) == 4 * 100 * 99 // 2


@pytest.mark.parametrize("t", [1, 2, 3])
def test_long_lists_are_covered_with_no_case_to_spare(t):
    lists = {"a": range(90), "b": range(3), "c": range(20), "d": range(2)}
    allowed = [row for row in itertools.product(*lists.values()) if row[0] < 50 or row[3] == 1]
    found = rows(t=t, where="a >= 50 implies d == 1", **lists)
    assert set(found) <= set(allowed)
    assert interactions(found, t) == interactions(allowed, t)
    assert len(found) == [90, 90 * 20, 90 * 20 * 3][t - 1]


def test_fewer_arguments_than_t_give_every_combination():
    assert rows(a=[1, 2], b=["x", "y"], t=3) == [(1, "x"), (1, "y"), (2, "x"), (2, "y")]
    assert rows(a=[(1, 2), (3, 4)]) == [((1, 2),), ((3, 4),)]


def test_values_are_passed_as_they_are_even_if_unhashable_or_equal():
    values = [[], [], {"k": 1}, 1, True, 1.0, "1"]
    found = rows(a=values)
    assert all(row[0] is value for row, value in zip(found, values, strict=True))
    assert ids(a=values) == ["a0", "a1", "a2", "1_3", "True", "1.0", "1_6"]


def test_ids_name_each_value_as_pytest_would():
    values = [None, b"raw", Color.RED, re.compile("a+"), len, "x" * 200, pytest.param([], id="no")]
    expected = ["None", "raw", "Color.RED", "a+", "len", "a5", "no"]
    assert ids(a=values, b=[7]) == [f"{id}-7" for id in expected]


@pytest.mark.parametrize("seed", range(6))
def test_no_interaction_depends_on_a_case_that_another_value_may_skip(seed):
    chance = random.Random(seed)
    t = 2 + seed % 2
    marked = {(n, value) for n in range(4) for value in range(3) if chance.random() < 0.25}
    lists = {
        f"a{n}": [
            pytest.param(value, marks=pytest.mark.skip) if (n, value) in marked else value
            for value in range(3)
        ]
        for n in range(4)
    }
    found = cases(t=t, **lists)
    for case in found:
        assert len(case.marks) == len(marked & set(enumerate(case.values)))
    for size in range(len(marked) + 1):
        for skipped in map(set, itertools.combinations(marked, size)):
            ran, stacked = (
                [row for row in some if skipped.isdisjoint(enumerate(row))]
                for some in ([c.values for c in found], itertools.product(range(3), repeat=4))
            )
            assert interactions(ran, t) == interactions(stacked, t)


def test_a_mapping_names_t_and_where_and_arguments_that_vary_together():
    together = [("a", 1), pytest.param("bb", 2, id="two"), ["ccc", 3]]
    mapping = {"t": [0], "where": ["here"], "text, size": together}
    mark = pytest_cit.parametrize(mapping, seed=[5], where="size >= 2")
    assert mark.args[0] == ["t", "where", "text", "size", "seed"]
    assert [case.id for case in mark.args[1]] == ["0-here-two-5", "0-here-ccc-3-5"]


def test_any_iterable_will_do_and_a_set_is_sorted():
    assert ids(a=(n for n in (2, 1)), b=range(1), c={"k": 1}) == ["2-0-k", "1-0-k"]
    assert ids(a=set("qwerty")) == sorted("qwerty")


@pytest.mark.parametrize(
    ("values", "where", "expected"),
    [
        ([Color.RED, Color.BLUE], "a == Color.BLUE", ["Color.BLUE"]),
        ([pytest.param({}, id="empty"), {1: 2}], "a != empty", ["a1"]),
        ([[1], [2]], "a == a1", ["a1"]),
        ([pytest.param(1, id="1k"), 2], "a < 2", ["1k"]),
        ([pytest.param(1, id="one"), 2], "a == one and a == 1", ["one"]),
        (["dark mode", "light"], "a == 'dark mode'", ["dark mode"]),
        ([True, False], "not a", ["False"]),
        ([True, False, None], "a == True", ["True"]),
        ([1, 2, 3], "exactly 1 of [a > 1, a > 2]", ["2"]),
    ],
)
def test_a_condition_names_a_value_by_itself_or_by_its_id(values, where, expected):
    assert ids(a=values, where=where) == expected


@pytest.mark.parametrize("values", [[0, 1, None], [True, False], [[1], [2], "x"]], ids=str)
def test_a_condition_compares_two_arguments(values):
    copies = [value.copy() if isinstance(value, list) else value for value in reversed(values)]
    pairs = list(itertools.product(values, copies))
    assert rows(a=values, b=copies, where="a != b") == [(a, b) for a, b in pairs if a != b]
    assert rows(a=values, b=copies, where="a == b") == [(a, b) for a, b in pairs if a == b]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "at least one list"),
        ({"a": "abc"}, "a takes a list of values, not a str"),
        ({"a": 3}, "a takes a list of values"),
        ({"a": {(1,), (2,)}}, "no stable order"),
        ({"a": itertools.count()}, "over 100,000 values"),
        ({"a": [pytest.param(1, 2)]}, "index 0 holds 2"),
        ({"a": [1], "a,b": [(1, 2)]}, "'a' is given twice"),
        ({"a": [1], "t": [1, 2]}, "in a mapping"),
        ({"a": [1], "where": ["here"]}, "in a mapping"),
        ({"a": [1], "t": 0}, "from 1 to 6"),
        ({"size": [1], "where": "sise == 1"}, "did you mean 'size'"),
        ({"a": [1, 2], "where": "a == 3"}, "a has no value '3'"),
        ({"a": [1, 2], "where": "a > 2"}, "no combination"),
        ({"a": [0, 1], "where": "not a"}, "compare it, as in 'a == 0'"),
        ({"a": [1, "1"], "where": "a == 1"}, "more than one value"),
        ({"t": 6} | {f"a{n}": [0, 1] for n in range(200)}, r"interactions.*\. Lower t$"),
        ({"a": range(999), "b": range(999)}, r"limit is 100,000\. Lower t$"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(CitError, match=message):
        pytest_cit.parametrize(**arguments)


SUITE = """
    @pytest_cit.parametrize(a={"x", "y", "z"}, b=[[], {}], c=[1, 2], where="a == x implies c == 1")
    @pytest.mark.parametrize("d", [1, 2])
    def test_stacked(a, b, c, d, tmp_path):
        assert (a, c) != ("x", 2)

    @pytest_cit.parametrize(a=[1, pytest.param(2, marks=pytest.mark.xfail(strict=True))], b=[1, 2])
    class TestClass:
        def test_method(self, a, b):
            assert a == 1

    @pytest_cit.parametrize(a=[], b=[1, 2])
    def test_empty(a, b):
        raise AssertionError

    @pytest.fixture
    def doubled(request):
        return 2 * request.param

    @pytest_cit.parametrize(doubled=[1], b=[2]).with_args(indirect=["doubled"])
    def test_indirect(doubled, b):
        assert doubled == b
"""


def test_it_runs_with_no_model_and_collects_alike_under_any_hash_seed(project, monkeypatch):
    project.tests(SUITE)
    collected = []
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        collected.append([line for line in project.run("--co", "-q").outlines if "::" in line])
    assert collected[0] == collected[1]
    assert "test_it.py::TestClass::test_method[2-1]" in collected[0]
    pytest.importorskip("xdist")
    monkeypatch.setenv("PYTHONHASHSEED", "random")
    project.run("-p", "xdist", "-n", "2").assert_outcomes(passed=15, xfailed=2, skipped=1)


def test_an_error_points_at_the_decorator(project):
    project.tests("""
        @pytest_cit.parametrize(a=[1, 2], where="a = 1")
        def test_it(a): ...
    """)
    result = project.run()
    result.stdout.fnmatch_lines(["test_it.py:3: in <module>", "*", "E *write '=='"])
    result.stdout.no_fnmatch_line("*parsing.py*")
