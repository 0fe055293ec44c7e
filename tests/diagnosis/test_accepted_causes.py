from pathlib import Path

import pytest
import yaml

from pytest_cit.errors import CitError, Place
from pytest_cit.formats.building import build
from pytest_cit.formats.nodes import from_data
from pytest_cit.running import accepting
from pytest_cit.running.accepting import Accepted, Entry

PROBES = "--cit-probes=200"
FILE = "cit-accepted.yaml"


@pytest.fixture
def model():
    return build(from_data({"features": ["A", "B", "dark mode"]}, Place("model")), Path())


def stored(project):
    causes = yaml.safe_load((project.path / FILE).read_text())["causes"]
    return {cause["when"]: (cause.get("reason", ""), cause["tests"]) for cause in causes}


def failing(project, name, condition):
    values = "A, B = product['A'], product['B']"
    body = f"def test_it(product):\n    {values}\n    assert not ({condition})"
    project.tests(body, f"test_{name}.py")


def test_accepted_failures_are_expected_and_new_ones_still_fail(project):
    project.model("features: [A, B]")
    failing(project, "one", "A")
    assert project.cit(PROBES, "--cit-accept").ret == 0
    assert stored(project) == {"A": ("", ["test_one.py::test_it"])}

    result = project.cit(PROBES, "-x")
    result.assert_outcomes(passed=2, xfailed=2)
    assert (result.ret, result.report["probes"]) == (0, 0)
    assert [cause["accepted"] for cause in result.report["causes"]] == [True]
    result.stdout.fnmatch_lines(["Accepted causes*", "*when A (*", "(unbound) *2/2!"])
    assert project.run("--cit-product=A").ret == 1
    assert project.cit("--cit-ignore-accepted").ret == 1

    failing(project, "one", "A or B")
    failing(project, "two", "A")
    result = project.cit(PROBES)
    assert result.ret == 1
    assert {
        (c["condition"], *c["tests"]) for c in result.report["causes"] if not c["accepted"]
    } == {
        ("B", "test_one.py::test_it"),
        ("A", "test_two.py::test_it"),
    }


def test_a_rewrite_keeps_reasons_and_what_the_run_did_not_see(project):
    project.model("features: [A, B]")
    failing(project, "fixed", "False")
    failing(project, "narrowed", "A and B")
    failing(project, "same", "not A")
    project.write(
        FILE,
        """
        format: 1
        causes:
          - {when: B, reason: mended, tests: [test_fixed.py::test_it, test_gone.py::test_it]}
          - {when: A, reason: "#1: by design", tests: test_narrowed.py::test_it}
          - {when: not A, reason: later, tests: [test_same.py::test_it]}
          - {when: REMOVED, tests: [test_same.py::test_it]}
        unstable:
          - test: test_same.py::test_flaky
        """,
    )
    result = project.cit()
    assert result.ret == 0
    assert [(c["kind"], c["confirmed"]) for c in result.report["causes"]] == [
        ("hidden-dependency", True),
        ("disruption", False),
    ]
    result.stdout.fnmatch_lines(
        [f"{FILE}:3: no longer fails when B: *", f"{FILE}:6: the model cannot read 'REMOVED'*"]
    )
    before = stored(project)
    assert project.cit(PROBES, "--cit-accept", "test_same.py").ret == 0
    assert stored(project)["B"] == before["B"] and stored(project).keys() == before.keys()

    assert project.cit(PROBES, "--cit-accept").ret == 0
    assert stored(project) == {
        "A and B": ("#1: by design", ["test_narrowed.py::test_it"]),
        "REMOVED": ("", ["test_same.py::test_it"]),
        "not A": ("later", ["test_same.py::test_it"]),
    }


def test_an_unstable_test_is_accepted_by_name(project):
    project.model("features: [A]")
    project.tests("""
        spoiled = []
        def test_spoils(product): spoiled.append(product["A"])
        def test_victim(): assert not any(spoiled)
    """)
    assert project.cit(PROBES, "--cit-accept").ret == 0
    assert yaml.safe_load((project.path / FILE).read_text()) == {
        "format": 1,
        "unstable": [{"test": "test_it.py::test_victim", "reason": ""}],
    }
    project.cit(PROBES).assert_outcomes(passed=3, xfailed=1)


def test_what_an_accepted_failure_leaks_fails_no_later_test(project):
    project.model("features: [A]")
    project.write(FILE, "causes: [{when: A, tests: test_it.py::test_leaks}]")
    project.tests("""
        import gc
        async def work(): pass

        def test_leaks(product):
            cycle = [work()] if product["A"] else []
            cycle.append(cycle)
            assert not product["A"]

        def test_later(): gc.collect()
    """)
    assert project.cit().ret == 0
    assert project.cit("--cit-ignore-accepted").parseoutcomes()["failed"] == 2


@pytest.mark.parametrize("text", ["no", "a: b # c", "two\nlines", "caf\xe9 \u2028'\"", "007", "*"])
def test_any_text_survives_the_file(tmp_path, model, text):
    entries = [
        Entry('"dark mode"', model.parse("dark mode"), "disruption", frozenset([text, ""]), text),
        Entry("true", model.parse("true"), "always", frozenset(["t"])),
        Entry("", model.parse("true"), "unstable", frozenset([text]), text),
    ]
    accepting.write(tmp_path / FILE, Accepted().adding(reversed(entries), Accepted()))
    assert list(accepting.read(tmp_path / FILE, model).entries) == entries


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("format: 2\nnovelty: 1", ":1: .*upgrade pytest-cit"),
        ("causes:\n  - tests: [a]", ":2: a cause needs 'when'"),
        ("causes:\n  - when: A\n    test: [a]", ":3: .*did you mean 'tests'"),
        ("causes: [", ":1: this is not valid YAML"),
    ],
)
def test_a_damaged_file_is_an_error_with_its_line(tmp_path, model, text, problem):
    (tmp_path / FILE).write_text(text)
    with pytest.raises(CitError, match=problem):
        accepting.read(tmp_path / FILE, model)
