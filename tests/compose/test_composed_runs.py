"""Composed suites under pytest, and the compose command."""

import json
import shutil
from pathlib import Path

import pytest

from pytest_cit.cli import main

EXAMPLE = Path(__file__).parents[2] / "examples" / "tracker"
MODEL = "features: [a, b]\nvariants: {v/base: default, v/a: a, v/b: b}"


@pytest.fixture
def tracker(project):
    shutil.copytree(EXAMPLE, project.path, dirs_exist_ok=True)
    return project


def by_name(report):
    return {nodeid.partition("::")[2]: test["results"] for nodeid, test in report["tests"].items()}


def test_the_merged_suite_and_the_composed_ones_agree_on_every_product(tracker):
    composed = tracker.cit("--cit-jobs=2", t=5)
    assert composed.ret == 0
    assert len(composed.report["products"]) == 32
    assert main(["compose", "cit.yaml", "--merged", "-o", "merged"]) == 0
    tracker.model((EXAMPLE / "cit.yaml").read_text().partition("variants:")[0])
    shutil.rmtree("variants")
    assert by_name(tracker.cit("--cit-jobs=2", "merged", t=5).report) == by_name(composed.report)


def test_compare_measures_both_kinds_of_reuse(tracker, capsys):
    product = "NEED_TEXT and CONFIRM"
    assert main(["compose", "cit.yaml", "--compare", "--product", product, "--format=json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)["products"]
    assert (row["composed"]["passed"], row["composed"]["tests"]) == (3, 3)
    assert [score["passed"] for score in row["direct"]] == [1, 0]
    assert row["composed"]["coverage"] > row["direct"][1]["coverage"]


def test_compose_overwrites_nothing_unasked(tracker, capsys):
    mine = tracker.write("out/test_bugs.py", "mine")
    command = ["compose", "cit.yaml", "--product=CONFIRM", "-o", "out"]
    assert main(command) == 4
    assert [path.read_text() for path in mine.parent.iterdir()] == ["mine"]
    assert main([*command, "--force"]) == 0
    assert mine.read_text() == Path("variants/confirm/test_bugs.py").read_text()


@pytest.mark.parametrize("mode", ["prepend", "importlib"])
def test_a_failure_leads_to_the_line_in_its_variant(project, mode):
    project.model(MODEL)
    for name, extra in {"base": "", "a": "    n += 1\n", "b": "    assert n == 0\n"}.items():
        project.write(f"v/{name}/test_it.py", f"def test_it(zero):\n    n = zero\n{extra}")
        project.write(
            f"v/{name}/conftest.py", "import pytest\n@pytest.fixture\ndef zero(): return 0"
        )
    project.write("v/b/test_more.py", "def test_more(zero): pass")
    result = project.cit(f"--import-mode={mode}")
    result.assert_outcomes(passed=5, failed=1)
    result.stdout.fnmatch_lines(
        ["E*assert 1 == 0", "*v/b/test_it.py:3: AssertionError", "*hints of composition*", "order*"]
    )
    assert result.report["tests"]["v/b/test_more.py::test_more"]["requires"] == "b"


def test_a_conflict_is_an_error_and_no_fault_of_the_product(project):
    project.model(MODEL)
    test = """
        import pytest, helper
        @pytest.mark.xfail
        def test_it(): helper.make()
        def test_ok(): pass
    """
    for name in ("base", "a", "b"):
        project.write(f"v/{name}/helper.py", f"def make():\n    return {name!r}\n")
        project.write(f"v/{name}/test_it.py", test)
    result = project.cit("--cit-probes=20")
    result.assert_outcomes(passed=4, xpassed=3, errors=1)
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    assert result.report["causes"] == result.report["matrix"] == []
    result.stdout.fnmatch_lines(["error of composition: conflict in make*v/a/helper.py:2*"])
