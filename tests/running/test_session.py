"""Many processes feel like one session."""

import json
import re
import sys
from xml.etree import ElementTree

import pytest

SWITCH = "features: {A: {env: APP_A}}"


@pytest.fixture
def app(project):
    project.model(SWITCH)
    project.tests("""
        def test_one(): pass
        def test_two(product): assert not product["A"], "planted"
        @pytest.mark.skip(reason="not today")
        def test_three(): pass
        @pytest.mark.xfail(reason="known")
        def test_four(): assert False
    """)
    return project


def test_outcomes_tracebacks_summary_and_junit(app):
    result = app.cit("-rA", "--junitxml=junit.xml")
    result.assert_outcomes(passed=3, failed=1, skipped=2, xfailed=2)
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stdout.fnmatch_lines(
        [
            "cit: 2 products (minimal)*",
            "*_ test_two[[]cit:*] _*",
            "E*AssertionError: planted",
            "*interaction-failure matrix*",
            "SKIPPED*not today",
        ]
    )
    assert result.stdout.str().count("test session starts") == 1
    assert {"binding": "", "feature": "A", "value": True, "failed": 1}.items() <= next(
        cell for cell in result.report["matrix"] if cell["value"]
    ).items()
    cases = list(ElementTree.parse(app.path / "junit.xml").iter("testcase"))
    assert len({case.get("name") for case in cases}) == 8
    assert sum(case.find("failure") is not None for case in cases) == 1


def test_progress_never_runs_backwards_and_ends_at_100(project):
    project.model("features: [A, B]")
    project.tests("""
        @pytest.mark.parametrize("n", range(1 + 9 * pytest_cit.current()["A"]))
        def test_it(n): pass
    """)
    shares = [int(share) for share in re.findall(r"(\d+)%\]", project.cit("-v").stdout.str())]
    assert len(shares) == 22
    assert shares == sorted(shares)
    assert shares[-1] == 100


def test_k_and_m_select_and_count(app):
    app.cit("-k", "one or four", "-m", "xfail", "-q").assert_outcomes(xfailed=2, deselected=6)
    assert app.cit("-k", "nothing").ret == pytest.ExitCode.NO_TESTS_COLLECTED


def test_maxfail_counts_across_products(project):
    project.model("features: {DB: [a, b, c]}")
    project.tests("""
        @pytest.mark.parametrize("n", [1, 2])
        def test_it(n):
            with open("ran", "a") as log: print(n, file=log)
            assert False
    """)
    result = project.cit("--maxfail=3")
    result.assert_outcomes(failed=3)
    assert project.lines("ran") == ["1", "2", "1"]
    assert [p["status"] for p in result.report["products"]] == ["failed", "failed", "not-run"]
    assert result.report["coverage"]["covered"] == 1


def test_uncaptured_output_stays_in_order(project):
    project.model(SWITCH)
    project.tests("def test_a(): print('from a')\ndef test_b(): print('from b')")
    lines = ["*test_a[[]cit:*] from a", "PASSED", "*test_b[[]cit:*] from b", "PASSED"]
    result = project.cit("-s", "-v")
    result.stdout.fnmatch_lines(lines, consecutive=True)
    result.stdout.fnmatch_lines(lines * 2)


def test_warnings_are_relayed(project):
    project.model(SWITCH)
    project.tests("import warnings\ndef test_it(): warnings.warn('take care', FutureWarning)")
    result = project.cit("-W", "default")
    result.assert_outcomes(passed=2, warnings=2)
    result.stdout.fnmatch_lines(["test_it.py::test_it[[]cit:default]", "*FutureWarning: take care"])


def test_collect_only_lists_ids_that_a_run_would_have(app):
    result = app.cit("--collect-only", "-q")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["test_it.py::test_one[[]cit:default]", "8 tests collected*"])


def test_pdb_gets_the_terminal_and_the_summary_is_printed_once(app):
    command = [sys.executable, "-m", "pytest", "--cit-t=2", "--pdb"]
    result = app.pytester.run(*command, stdin=b"p 'in ' + str(dict(product))\nc\n", timeout=60)
    result.stdout.fnmatch_lines(["*in {'A': True}*"])
    assert result.stdout.str().count("1 failed, 3 passed") == 1


def test_quitting_pdb_ends_the_whole_run(project):
    project.model(SWITCH)
    project.tests("def test_it(): assert False")
    command = [sys.executable, "-m", "pytest", "--cit-t=2", "--pdb"]
    result = project.pytester.run(*command, stdin=b"q\n", timeout=60)
    assert result.ret == pytest.ExitCode.INTERRUPTED
    result.assert_outcomes(failed=1)


def test_a_reporting_conftest_hears_each_result_once(app):
    app.write(
        "conftest.py",
        """
        def pytest_runtest_logreport(report):
            if report.when == "setup":
                with open("heard", "a") as log: print(report.nodeid, file=log)
        def pytest_terminal_summary(terminalreporter): terminalreporter.line("my summary")
        """,
    )
    assert app.cit().stdout.str().count("my summary") == 1
    assert len(app.lines("heard")) == len(set(app.lines("heard"))) == 8


def test_products_keep_their_temporary_folders_and_share_the_log_file(project):
    project.model(f"{SWITCH}\nproducts: {{with.a: A}}")
    project.tests("""
        import logging
        def test_it(tmp_path, product):
            (tmp_path / "kept").touch()
            logging.error(product.id)
    """)
    project.cit("--basetemp=base", "--log-file=log").assert_outcomes(passed=2)
    assert len({path.resolve() for path in project.path.glob("base/**/kept")}) == 2
    assert len(project.lines("log")) == 2 or pytest.version_tuple < (8, 1)


def test_properties_reach_junit_even_those_that_json_lacks(project):
    project.model(SWITCH)
    project.tests("def test_it(record_property): record_property('thing', {(1, 2): object()})")
    project.cit("--junitxml=junit.xml").assert_outcomes(passed=2)
    assert len(list(ElementTree.parse(project.path / "junit.xml").iter("property"))) == 2


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="subtests came with pytest 9")
def test_a_failed_subtest_fails_its_test(project):
    project.model(SWITCH)
    project.tests("def test_it(subtests, product):\n with subtests.test(): assert not product['A']")
    results = project.cit().report["tests"]["test_it.py::test_it"]["results"]
    assert list(results.values()) == ["passed", "failed"]
    project.run("--lf").assert_outcomes(failed=2)


@pytest.mark.parametrize("args", [["--collect-only", "-pno:terminal"], ["--setup-only"]])
def test_a_run_needs_no_terminal_cache_or_capture(app, args):
    assert app.cit(*args, "-pno:cacheprovider", "-pno:capture").ret == 0


def test_a_breakpoint_is_not_timed_and_does_not_stop_a_probe(project):
    project.model(SWITCH)
    project.tests("def test_it(product):\n if product['A']: breakpoint(); assert False")
    command = [sys.executable, "-m", "pytest", "--cit-t=2", "--cit-timeout=3"]
    result = project.pytester.run(*command, stdin=b"!import time; time.sleep(3.5)\nc\n")
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stdout.fnmatch_lines(["*fails when A*confirmed*", "*error:*assert False"])


def test_xdist_workers_get_the_product(project):
    project.model("features: {A: {env: APP_A}, YAML: {modules: [yaml]}}")
    project.tests("""
        import importlib.util
        def test_it(product, worker_id):
            assert worker_id.startswith("gw") and product["A"] == ("APP_A" in os.environ)
            assert product["YAML"] == bool(importlib.util.find_spec("yaml"))
        @pytest.mark.requires_feature("A")
        def test_bound(): pass
    """)
    result = project.cit("-p", "xdist", "-n2", t=1)
    result.assert_outcomes(passed=3)
    assert result.report["tests"]["test_it.py::test_bound"]["requires"] == "A"
    project.run("-p", "xdist", "-n1", "--cit-product=not YAML").assert_outcomes(passed=1, skipped=1)


@pytest.mark.parametrize("workers", [[], ["-p", "xdist", "-n2"]])
def test_coverage_is_merged_and_judged_on_the_total(project, workers):
    project.model(SWITCH)
    project.write("app.py", "import os\nif 'APP_A' in os.environ:\n    x = 1\nelse:\n    x = 2")
    project.tests("def test_it(): import app")
    cov = ["-p", "pytest_cov", "--cov=app", "--cov-fail-under=100", "--cov-report=json"]
    result = project.cit(*cov, *workers)
    assert result.ret == 0
    assert "Warning" not in result.stderr.str() + result.stdout.str()
    assert json.loads((project.path / "coverage.json").read_text())["totals"]["missing_lines"] == 0
    assert [path.name for path in project.path.glob(".coverage*")] == [".coverage"]


def test_each_line_of_tests_has_one_percentage_and_the_probes_have_none(app):
    lines = app.cit("--cit-probes=2").outlines
    assert [line.count("%]") for line in lines if line.startswith("test_it.py ")] == [1, 1]
    assert [line.count("%]") for line in lines if "looking for causes" in line] == [0]


def test_the_last_failures_are_not_judged_as_an_array(app):
    app.cit()
    said = app.run("--lf").stdout.str()
    assert "1 of 1 product failed" in said
    assert not re.search("Covered|suspect", said)


def test_other_plugins_read_true_reports_however_many_passed(project):
    project.model(SWITCH)
    project.tests("""
        @pytest.mark.parametrize("n", range(3))
        def test_it(n, record_property): record_property("n", n); print(n)
    """)
    project.write(
        "conftest.py",
        """
        import copy, pytest, pytest_cit.running.replaying
        pytest_cit.running.replaying.WHOLE_PASSES = 2
        heard = []
        def pytest_runtest_logreport(report):
            if report.when == "call": heard.append(report)
        def pytest_terminal_summary(terminalreporter, config):
            def read(report):
                data = config.hook.pytest_report_to_serializable(config=config, report=report)
                return data, report.nodeid, report.capstdout, copy.copy(report).duration
            kept = terminalreporter.getreports("passed")
            assert list(map(read, kept)) == list(map(read, heard))
            assert all(isinstance(report, pytest.TestReport) for report in kept)
            print("packed", sum(a is not b for a, b in zip(kept, heard)))
        """,
    )
    result = project.cit()
    result.assert_outcomes(passed=6)
    result.stdout.fnmatch_lines(["packed 4"])
