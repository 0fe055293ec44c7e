"""The example project does what its README says, as the reports of real runs show."""

import json
import shutil
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "example_project"

PLANTED = {
    "test_ignores_an_unchanged_note": lambda f: f["GIT"] and not f["CACHE"],
    "test_finds_a_word": lambda f: f["SEARCH"] and f["COMPRESS"],
    "test_lists_titles_as_given": lambda f: f["STORAGE"] == "sqlite",
}


@pytest.fixture
def example(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:hypothesispytest")  # slow to load in each job
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    shutil.copytree(EXAMPLE, pytester.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    return pytester


def test_the_example_passes_under_plain_pytest(example):
    example.runpytest_subprocess().assert_outcomes(passed=8, skipped=4)


def test_the_example_is_green_with_its_accepted_causes(example):
    result = example.runpytest_subprocess("--cit-t=2")
    assert result.ret == pytest.ExitCode.OK
    result.stdout.fnmatch_lines(["* products passed; 3 causes accepted.", "*when not CACHE (*"])
    assert "cit-accepted.yaml:" not in result.stdout.str()


def test_pairs_expose_each_planted_fault_and_nothing_else(example):
    result = example.runpytest_subprocess("--cit-ignore-accepted", "--cit-report=cit.json")
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stdout.fnmatch_lines(["*= interaction-failure matrix =*", "*; 3 tests failed."])

    report = json.loads((example.path / "cit.json").read_text())
    features = {product["id"]: product["features"] for product in report["products"]}
    assert [(cause["when"], cause["kind"]) for cause in report["causes"] if cause["confirmed"]] == [
        ({"CACHE": False}, "hidden-dependency"),
        ({"COMPRESS": True}, "disruption"),
        ({"STORAGE": "sqlite"}, "disruption"),
    ]
    assert len(report["tests"]) == 15
    for name, test in report["tests"].items():
        broken = PLANTED.get(name.partition("::")[2], lambda f: False)
        assert test["results"]
        for id, outcome in test["results"].items():
            assert outcome == ("failed" if broken(features[id]) else "passed"), (name, id)
