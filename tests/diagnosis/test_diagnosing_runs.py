"""Diagnosis in real runs."""

import json
import shlex
from itertools import combinations
from itertools import product as cross

import pytest

PROBES = "--cit-probes=200"


def causes(result):
    return {(c["condition"], c["kind"], c["confirmed"]): c for c in result.report["causes"]}


def rerun(project, cause):
    program, *arguments = shlex.split(cause["reproduce"])
    assert program == "pytest"
    return project.run(*arguments)


def test_the_command_for_a_variant_that_ran_as_it_is_does_not_compose(project):
    project.model("features: [A]\nvariants: {base: default, a: A}")
    project.write("base/test_it.py", "def test_it(): pass")
    project.write("a/test_it.py", "def test_it(product): assert product['A']")
    (cause,) = project.cit("--cit-direct", "a", "--cit-probes=20").report["causes"]
    assert cause["reproduce"] == "pytest --cit-product=default --cit-direct a/test_it.py::test_it"


def test_causes_are_confirmed_shown_once_and_reproduced(project):
    project.write("other model.yaml", "features: [GIT, {CACHE: {default: true}}, dark mode]")
    project.tests("""
        @pytest.mark.requires_feature("GIT")
        def test_log(product):
            assert product["CACHE"], "no cache"

        @pytest.mark.parametrize("text", ["it's $HOME"])
        def test_colour(product, text):
            assert not product["dark mode"], "too dark"

        def test_plain():
            raise ValueError("everywhere")
    """)
    result = project.cit(
        PROBES, "--cit-model", "other model.yaml", "--junitxml=j.xml", "test_it.py"
    )
    found = causes(result)
    assert list(found) == [
        ("not CACHE", "hidden-dependency", True),
        ('"dark mode"', "disruption", True),
        ("", "always", True),
    ]
    assert found["not CACHE", "hidden-dependency", True]["when"] == {"CACHE": False}
    result.stdout.fnmatch_lines(
        [
            "cit: looking for causes, with at most 200 probes ???*",
            "Left out: * tracebacks of the same errors on other products.",
            "*1. 1 test fails when not CACHE (hidden dependency, confirmed)",
            "*error:  AssertionError: no cache",
            "*model:  add the constraint: GIT implies CACHE",
            "*(! confirmed cause):",
        ]
    )
    assert result.stdout.str().count('raise ValueError("everywhere")') == 1

    # Probes are in no count, JUnit file or cache.
    outcomes = [o for test in result.report["tests"].values() for o in test["results"].values()]
    failed = outcomes.count("failed")
    result.assert_outcomes(passed=outcomes.count("passed"), failed=failed)
    assert sum(line.startswith("FAILED ") for line in result.outlines) == failed
    assert (project.path / "j.xml").read_text().count("<testcase ") == len(outcomes)
    assert (
        len(json.loads((project.path / ".pytest_cache/v/cache/lastfailed").read_text())) == failed
    )

    for cause in found.values():
        assert "junit" not in cause["reproduce"]
        rerun(project, cause).assert_outcomes(failed=1)


def test_no_feature_is_blamed_for_flaky_or_order_dependent_tests(project):
    project.model("features: [A, B]")
    project.tests("""
        spoiled, prepared = [], []

        def test_spoils_and_fails(product):
            spoiled.append(product["A"])
            assert not product["A"]

        def test_victim():
            assert not any(spoiled)

        def test_prepares(product):
            prepared.append(product["B"])

        def test_needs_preparing():
            assert any(prepared)

        def test_flaky(product):
            if product["B"] and not os.path.exists("seen"):
                open("seen", "w").close()
                assert False
    """)
    found = causes(project.cit(PROBES))
    assert {key: [test.split("::")[1] for test in c["tests"]] for key, c in found.items()} == {
        ("A", "disruption", True): ["test_spoils_and_fails"],
        ("", "unstable", False): ["test_flaky", "test_needs_preparing", "test_victim"],
    }


def test_an_error_whose_place_varies_is_not_unstable(project):
    project.model("features: [A, B]")
    project.tests("""
        def test_it(product, tmp_path):
            exec(compile(f"assert not {product['A']}", tmp_path / "generated.py", "exec"))
    """)
    assert list(causes(project.cit(PROBES))) == [("A", "disruption", True)]


def test_the_command_for_a_test_outside_the_rootdir_fails(project):
    project.write("root/cit.yaml", "features: [A]")
    project.tests("def test_it(product): assert not product['A']", "outside/test_it.py")
    (cause,) = project.cit(PROBES, "--rootdir=root", "outside").report["causes"]
    rerun(project, cause).assert_outcomes(failed=1)


def test_what_a_broken_product_lost_is_covered_again(project):
    project.model("features: [{CORE: {default: true}}, A, B, C]")
    project.write("conftest.py", "import pytest_cit\nassert pytest_cit.current()['CORE']")
    project.tests("def test_it(): pass")
    result = project.cit(PROBES)
    (cause,) = result.report["causes"]
    assert (cause["when"], cause["kind"], cause["tests"]) == ({"CORE": False}, "core-feature", [])
    assert "make CORE mandatory" in cause["advice"]
    assert rerun(project, cause).ret != 0
    ran = [p["features"] for p in result.report["products"] if p["status"] == "passed"]
    for a, b in combinations("ABC", 2):
        assert len({(features[a], features[b]) for features in ran}) == 4
    assert result.report["coverage"] == {"valid": 24, "covered": 18}

    assert project.cit(PROBES, "--cit-accept").ret == 0
    again = project.cit(PROBES, "-rs")
    assert (again.ret, again.report["probes"]) == (0, 0)
    assert again.report["coverage"] == {"valid": 24, "covered": 18}


def test_a_product_whose_tests_all_fail_in_setup_covers_nothing(project):
    project.model("features: [{CORE: {default: true}}, A, B, C]")
    project.tests("""
        @pytest.fixture(scope="session", autouse=True)
        def app(product):
            assert product["CORE"]

        def test_one(): pass
        def test_two(): pass
    """)
    assert project.cit(PROBES, "--cit-accept").ret == 0
    again = project.cit(PROBES)
    assert (again.ret, again.report["probes"]) == (0, 0)
    assert again.report["coverage"] == {"valid": 24, "covered": 18}


def test_a_masked_test_is_run_again_away_from_its_cause(project):
    project.model("features: [A, B, C, D]")
    project.tests("""
        def test_masked(product):
            assert not product["A"]
            assert not (product["B"] and product["C"])

        def test_other(): pass
    """)
    result = project.cit(PROBES, "--cit-jobs=2")
    assert set(causes(result)) == {("A", "disruption", True), ("B and C", "interaction", True)}
    report = result.report
    results = report["tests"]["test_it.py::test_masked"]["results"]
    passed = [p["features"] for p in report["products"] if results.get(p["id"]) == "passed"]
    for (a, b), values in cross(combinations("BCD", 2), cross([False, True], repeat=2)):
        is_cause = (a, b, values) == ("B", "C", (True, True))
        assert any((f[a], f[b]) == values for f in passed) != is_cause
    top_ups = [p for p in report["products"] if p["origin"] == "top-up"]
    assert top_ups and not any(p["covers"] for p in top_ups)
    assert not report["shortfalls"]

    on_budget = project.cit(PROBES, "--cit-max-products=4").report
    assert len(on_budget["products"]) == 4
    assert any("not A" in name for name in on_budget["shortfalls"])


def test_a_file_that_does_not_import_and_a_crash_have_causes(project):
    project.model("features: [A, B]")
    project.tests("assert not pytest_cit.current()['A']\ndef test_it(): pass", "test_file.py")
    project.tests("def test_crash(product):\n    if product['B']: os._exit(3)")
    found = causes(project.cit(PROBES, "--cit-accept"))
    assert {key: cause["tests"] for key, cause in found.items()} == {
        ("A", "disruption", True): ["test_file.py"],
        ("B", "disruption", True): ["test_it.py::test_crash"],
    }
    assert project.cit("--junitxml=j.xml", "-ra").ret == 0


@pytest.mark.parametrize(("option", "probes"), [("--cit-probes=1", 1), ("-x", 0)])
def test_a_guess_is_never_confirmed_or_accepted(project, option, probes):
    project.model("features: [A, B, C]")
    project.tests("def test_it(product):\n    assert not product['A']")
    result = project.cit(PROBES, option, "--cit-accept")
    assert (result.ret, result.report["probes"]) == (1, probes)
    assert not any(cause["confirmed"] for cause in result.report["causes"])
    assert ("UNCONFIRMED suspect" in result.stdout.str()) == bool(probes)
    assert not (project.path / "cit-accepted.yaml").exists()


def test_ctrl_c_in_a_probe_keeps_the_results_and_calls_nothing_unstable(project):
    project.model("features: [A]")
    project.tests("""
        def test_it(product):
            if product["A"] and os.path.exists("seen"):
                raise KeyboardInterrupt
            if product["A"]:
                open("seen", "w").close()
                assert False
    """)
    result = project.cit(PROBES, "--cit-accept")
    assert result.ret == pytest.ExitCode.INTERRUPTED
    assert list(causes(result)) == [("A", "disruption", False)]
    assert not (project.path / "cit-accepted.yaml").exists()


def test_the_command_works_from_the_users_folder(project, monkeypatch):
    project.model("features: [A]")
    project.write("elsewhere/helper.py", "")
    project.tests("import helper\ndef test_it(product): assert not product['A']", "sub/test_it.py")
    monkeypatch.chdir(project.path / "elsewhere")
    (cause,) = project.cit("--cit-probes", "9", "-p", "xdist", "-n", "1", "..").report["causes"]
    assert cause["reproduce"] == (
        "pytest --cit-product=A -o 'pythonpath=. elsewhere' -p xdist ../sub/test_it.py::test_it"
    )
    rerun(project, cause).assert_outcomes(failed=1)
