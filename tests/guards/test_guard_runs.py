"""``pytest --cit-source``."""

import json

import pytest

SWITCHES = "ABCDEF"


@pytest.fixture
def deep(project):
    project.model("features:\n" + "".join(f"  {n}: {{env: APP_{n}}}\n" for n in SWITCHES))
    project.write(
        "src/app.py",
        """
        import os
        A, B, C, D, E, F = (os.getenv("APP_A"), os.getenv("APP_B"), os.getenv("APP_C"),
                            os.getenv("APP_D"), os.getenv("APP_E"), os.getenv("APP_F"))
        def go():
            if A and not B and C and not D and E and F:
                return "deep"
        def untested():
            if A:
                return "idle"
        """,
    )
    project.write("src/broken.py", "def f(:")
    return project


def section(result):
    [lines] = [s["lines"] for s in result.report["sections"] if s["title"] == "source guards"]
    return "\n".join(lines)


def test_takes_the_deep_branch_and_names_what_no_test_reached(deep):
    deep.tests("from src import app\ndef test_it(): assert app.go() is None")
    result = deep.cit("--cit-source=src", "-p", "pytest_cov", "--cov=src", "--cov-report=", t=1)
    assert result.parseoutcomes()["failed"] == 1
    assert len(result.report["products"]) <= 3
    assert "4 of 4 decision goals covered" in section(result)
    assert "Enabled, but no test reaches:\n  src/app.py:8: `A` is true (needs A)" in section(result)
    assert "src/app.py:5" not in section(result)
    assert "src/broken.py:1: the file does not parse" in section(result)


def test_a_product_that_ran_no_test_covers_no_branch(deep):
    deep.tests("from src import app\ndef test_it():\n    if app.go(): pytest.skip()")
    text = section(deep.cit("--cit-source=src", t=1))
    assert "3 of 4 decision goals covered\nNo product enables:\n  src/app.py:5: " in text
    assert "--cit-product='A and not B and C and not D and E and F'" in text


def test_a_stronger_criterion_plans_for_each_operand(deep):
    deep.tests("def test_it(): pass")
    result = deep.run("--cit-source=src", "--cit-criterion=mcdc", "--cit-t=1", "--cit-list=json")
    products = [product["features"] for product in json.loads(result.stdout.str())["products"]]
    wanted = dict(zip(SWITCHES, (True, False, True, False, True, True), strict=True))
    assert all(wanted | {name: not wanted[name]} in products for name in SWITCHES)


def test_a_source_that_is_not_there_is_an_error(deep):
    deep.tests("def test_it(): pass")
    result = deep.run("--cit-source=scr")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*scr: there is no such file or folder to scan"])
