from collections import OrderedDict
from dataclasses import dataclass

import pytest

from pytest_cit.running.ballots import count, spell

TESTS = """
    def test_sorts(product, vote):
        vote({"rows": [2, 1] if product["DB"] == "memory" and product["CACHE"] else [1, 2]})

    def test_agrees(vote):
        vote({"x", "y", "z"}, "letters")

    def test_plain(): pass
"""


def failing(result, name):
    features = {product["id"]: product["features"] for product in result.report["products"]}
    assert len(features) == len(result.report["products"])
    results = result.report["tests"][f"test_it.py::{name}"]["results"]
    return [features[id] for id, outcome in results.items() if outcome == "failed"]


@pytest.mark.parametrize("options", [(), ("-p", "xdist", "-n", "2")], ids=["plain", "xdist"])
def test_the_odd_one_out_fails_with_a_diff(project, options):
    project.model("""
        features:
          CACHE: {default: true}
          DB: {values: [files, sqlite, memory], interchangeable: true}
        constraints: [CACHE]
    """)
    project.tests(TESTS)
    result = project.cit("--junitxml=j.xml", *options)
    result.assert_outcomes(passed=8, failed=1)
    assert failing(result, "test_sorts") == [{"CACHE": True, "DB": "memory"}]
    result.stdout.fnmatch_lines(
        ["vote: DB == memory is the odd one out against DB == files, DB == sqlite, *", "+    2,"]
    )
    assert (project.path / "j.xml").read_text().count("<failure ") == 1


def test_missing_siblings_run_only_the_voting_tests_and_a_lost_vote_has_a_cause(project):
    project.model("features: [CACHE, {DB: {values: [files, sqlite, memory], interchangeable: on}}]")
    project.tests(TESTS)
    result = project.cit("--cit-probes=100", "--cit-accept", t=1)
    assert result.ret == 0
    assert failing(result, "test_sorts") == [{"CACHE": True, "DB": "memory"}]
    assert len(result.report["tests"]["test_it.py::test_plain"]["results"]) == 3
    assert len(result.report["tests"]["test_it.py::test_agrees"]["results"]) == 6
    (cause,) = result.report["causes"]
    assert (cause["when"], cause["confirmed"]) == ({"CACHE": True, "DB": "memory"}, True)
    project.cit(t=1).assert_outcomes(passed=14, xfailed=1)


def test_a_product_is_judged_in_every_choice_before_its_pass_is_believed(project):
    project.model("""
        features:
          DB: {values: [a, b], interchangeable: true}
          OS: {values: [c, d], interchangeable: true}
          PARSER: {values: [py, rust], interchangeable: {trusted: py}}
    """)
    project.tests("def test_it(product, vote):\n    vote(product['PARSER'])")
    report = project.cit("--cit-probes=100", t=1).report
    assert [(c["when"], c["confirmed"]) for c in report["causes"]] == [({"PARSER": "rust"}, True)]


def test_a_member_or_a_test_that_was_never_compared_is_named(project):
    project.model("""
        features: [NET, {DB: {values: [a, b, remote], interchangeable: true}}]
        constraints: [NET iff DB == remote]
    """)
    project.tests("def test_votes(vote): vote(1)\ndef test_forgets(vote): pass")
    project.cit().stdout.fnmatch_lines(
        [
            "Where DB == a, * 1 test were compared with nothing: test_it.py::test_forgets.",
            "Where DB == remote, * 2 tests were compared with nothing: *",
        ]
    )


def test_a_sibling_that_another_shard_runs_keeps_its_name(project):
    project.model("""
        features: {DB: {values: [files, sqlite], interchangeable: true}}
        products: {shipped: DB == sqlite}
    """)
    project.tests("def test_it(product, vote):\n    vote(product['DB'])")
    report = project.cit("--cit-shard=1/2", "--cit-probes=20").report
    assert [product["id"] for product in report["products"]] == ["default", "shipped"]
    (cause,) = report["causes"]
    assert "--cit-shard=1/2" in cause["reproduce"]
    assert "report" not in cause["reproduce"]


def test_a_trusted_member_of_a_group_outvotes_the_rest(project):
    project.model("""
        features:
          PARSER: {mandatory: true, one_of: [PY, C, RUST], interchangeable: {trusted: PY}}
    """)
    project.tests("def test_it(product, vote):\n    vote(product['PY'])")
    result = project.cit()
    assert [features["PY"] for features in failing(result, "test_it")] == [False, False]
    assert "against the trusted PY" in result.stdout.str()


def test_a_run_that_stops_early_still_reports_held_results(project):
    project.model("features: {DB: {values: [a, b], interchangeable: true}}")
    project.tests("def test_votes(vote): vote(1)\ndef test_fails(): assert False")
    result = project.cit("-x")
    result.assert_outcomes(passed=1, failed=1)
    assert "compared with nothing" in result.stdout.str()


def test_a_vote_with_nothing_interchangeable_is_an_error(project):
    project.model("features: [A]")
    project.tests("def test_it(vote): vote(1)")
    project.run().stdout.fnmatch_lines(["*vote has nothing to compare*", "*1 error*"])


def test_without_a_majority_every_member_fails():
    ballots = {"a": {"x": "1"}, "b": {"x": "2"}}
    assert [member for member, _ in count(ballots, None)] == ["a", "b"]
    assert [member for member, _ in count(ballots, "b")] == ["a"]


def test_each_observation_is_counted_apart_and_a_missing_one_loses():
    ballots = {"a": {"x": "0", "y": "1"}, "b": {"x": "1"}, "c": {"x": "1", "y": "1"}}
    assert [member for member, _ in count(ballots, None)] == ["a", "b"]


def test_observations_are_spelled_by_their_content():
    @dataclass
    class Row:
        id: int

    assert spell({"b": {2, 1}, "a": Row(1)}) == spell({"a": {"id": 1}, "b": {1, 2}})
    different = [1, "1", True, 1.0, [1], [[1]], {1}, "a\nb", ["a\n", "b"], "a\nb\n", [], {}, set()]
    assert len(set(map(spell, different))) == len(different)
    assert spell(OrderedDict(a=1, b=2)) != spell(OrderedDict(b=2, a=1))
    with pytest.raises(TypeError, match="cannot compare a"):
        spell([object()])
