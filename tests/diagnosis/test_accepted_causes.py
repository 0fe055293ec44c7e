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


@pytest.mark.parametrize(("how", "phase"), [("teardown", "teardown"), ("crashed", "call")])
def test_an_entry_expects_no_other_way_to_fail(project, how, phase):
    project.model("features: [A]")
    project.write(FILE, "causes: [{when: A, tests: test_it.py::test_it}]")
    project.tests(f"""
        @pytest.fixture(scope="session", autouse=True)
        def server(product):
            yield
            assert not product["A"] or "{phase}" != "teardown"

        def test_it(product):
            if product["A"] and "{phase}" == "call":
                os._exit(3)
            assert not product["A"]
    """)
    result = project.cit()
    assert result.ret == 1
    assert "xfailed" not in result.report["tests"]["test_it.py::test_it"]["results"].values()
    result.stdout.fnmatch_lines([f"{FILE}: test_it.py::test_it failed in a new way ({how})."])
    if how == "teardown":  # a crash is accepted in test_diagnosing_runs.py
        assert project.cit(PROBES, "--cit-accept").ret == 0
        assert "how: teardown" in (project.path / FILE).read_text()
        assert project.cit().ret == 0


@pytest.mark.parametrize("option", ["--cit-probes=0", "--cit-shard=2/4", "--cit-max-products=2"])
def test_a_rewrite_drops_nothing_that_the_run_cannot_vouch_for(project, option):
    project.model("features: [A, B]\nproducts: {first: A and not B}")
    failing(project, "narrowed", "A and B")
    project.tests("def test_quick(): pass\ndef test_slow(): assert False")
    project.write(
        "conftest.py",
        """
        def pytest_collection_modifyitems(items):
            items[:] = [item for item in items if item.name != "test_slow"]
        """,
    )
    tests = ["test_it.py::test_slow", "test_narrowed.py::test_it"]
    project.write(FILE, f"causes: [{{when: A, reason: by design, tests: {tests}}}]")
    report = project.cit("--cit-accept", option).report
    assert report["tests"]["test_narrowed.py::test_it"]["results"]["first"] == "passed"
    assert stored(project) == {"A": ("by design", tests)}


def test_causes_that_turn_out_to_be_one_keep_all_their_reasons(model):
    def entry(when, reason=""):
        return Entry(when, model.parse(when), "interaction", frozenset(["t"]), reason)

    before = Accepted((entry("A and B", "one"), entry("A and not B", "two")))
    (merged,) = Accepted().adding([entry("A")], before).entries
    assert merged.reason == "one\ntwo"


def test_a_reason_follows_a_renamed_feature(model):
    before = Accepted((Entry("OLD", None, "disruption", frozenset(["t"]), "by design"),))
    after = before.adding([Entry("A", model.parse("A"), "disruption", frozenset(["t"]))], before)
    assert [(e.when, e.reason) for e in after.entries] == [("A", "by design"), ("OLD", "by design")]


def test_what_would_let_tests_run_nowhere_is_not_accepted(project):
    project.model("features: [A]")
    project.tests("os.environ['SPOILED'] = '1'\ndef test_it(): pass", "test_a.py")
    project.tests("assert 'SPOILED' not in os.environ\ndef test_it(): pass", "test_b.py")
    assert project.cit(PROBES, "--cit-accept").ret == 1
    project.model("features: [A]\nbuild: exit 1")
    assert project.cit(PROBES, "--cit-accept").ret == 1
    assert not (project.path / FILE).exists()


def test_no_secret_reaches_the_file_or_a_report(project, monkeypatch):
    project.model("features: [A]")
    project.write("conftest.py", "def pytest_addoption(parser): parser.addoption('--api-key')")
    project.tests("""
        @pytest.mark.parametrize("login", [os.environ["LOGIN"]])
        def test_it(product, login): assert not product["A"]
    """)
    monkeypatch.setenv("LOGIN", "hunter2-first")
    report = project.cit(PROBES, "--cit-accept", "--api-key=hunter2-typed").report
    assert stored(project) == {"A": ("", ["test_it.py::test_it[${env:LOGIN}]"])}
    assert "hunter2" not in str(report)
    monkeypatch.setenv("LOGIN", "hunter2-second")
    project.cit("--cit-accept").assert_outcomes(passed=1, xfailed=1)
    assert "hunter2" not in (project.path / FILE).read_text()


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
    project.tests("def test_victim(): assert False")
    project.cit().stdout.fnmatch_lines(["*test_victim is listed as unstable, but failed on every*"])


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
        ("causes:\n  - when: A\n    how: badly", ":3: 'how' must be one of teardown, "),
        ("causes: [", ":1: this is not valid YAML"),
    ],
)
def test_a_damaged_file_is_an_error_with_its_line(tmp_path, model, text, problem):
    (tmp_path / FILE).write_text(text)
    with pytest.raises(CitError, match=problem):
        accepting.read(tmp_path / FILE, model)
