"""A product that breaks is a result of that product, and no broken run is green."""

import os
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import pytest

SWITCH = "features: {A: {env: APP_A}}"
posix = pytest.mark.skipif(os.name != "posix", reason="sends signals")


def statuses(result):
    return [product["status"] for product in result.report["products"]]


def outcomes(result, name):
    return list(result.report["tests"][f"test_it.py::{name}"]["results"].values())


@pytest.mark.parametrize(
    ("action", "args", "outcome"),
    [
        ("os._exit(0)", [], "crashed"),
        ("os.abort()", [], "crashed"),
        ("time.sleep(60)", ["--cit-timeout=3"], "timeout"),
    ],
)
def test_the_open_test_fails_and_the_rest_resume(project, action, args, outcome):
    project.model(SWITCH)
    project.tests(f"""
        import time
        def test_before(): pass
        def test_fatal(product):
            if product["A"]: {action}
        def test_after(): pass
    """)
    result = project.cit("--junitxml=junit.xml", *args)
    result.assert_outcomes(passed=5, failed=1)
    assert outcomes(result, "test_fatal") == ["passed", outcome]
    assert len(list(ElementTree.parse(project.path / "junit.xml").iter("testcase"))) == 6


def test_a_failed_build_covers_nothing_and_shows_its_output(project):
    code = "import os; assert 'APP_A' not in os.environ, 'no compiler'"
    project.write("build.py", code)
    project.model(f"{SWITCH}\nbuild: '\"{sys.executable}\" build.py'")
    project.tests("def test_it(): pass")
    result = project.cit()
    result.assert_outcomes(passed=1, errors=1)
    assert statuses(result) == ["passed", "build-failed"]
    assert result.report["coverage"] == {"valid": 2, "covered": 1}
    result.stdout.fnmatch_lines(["*AssertionError: no compiler"])


@pytest.mark.parametrize("broken", [False, True])
def test_a_conftest_error_belongs_to_its_product(project, broken):
    project.model(SWITCH)
    project.write(
        "conftest.py", f"import os\nassert ('APP_A' in os.environ) != {broken}, 'no start'"
    )
    project.tests("def test_it(): pass")
    result = project.cit()
    result.assert_outcomes(passed=1, errors=1)
    assert statuses(result)[broken] == "build-failed"
    result.stdout.fnmatch_lines(["E*no start"])


def test_a_collection_error_leaves_the_other_files_to_run(project):
    project.model(SWITCH)
    project.tests("assert 'APP_A' not in os.environ\ndef test_it(): pass")
    project.tests("def test_it(): pass", "test_other.py")
    result = project.cit()
    result.assert_outcomes(passed=3, errors=1)
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    assert statuses(result) == ["passed", "failed"]


@pytest.mark.parametrize(
    ("conftest", "body"),
    [
        ("if 'APP_A' in os.environ: os._exit(0)", "pass"),
        ("", "'APP_A' in os.environ and pytest.exit('enough', returncode=0)"),
        (
            "def pytest_runtestloop():\n if 'APP_A' in os.environ: return True",
            "pass",
        ),
        (
            "def pytest_sessionfinish(session):\n if 'APP_A' in os.environ: session.exitstatus = 1",
            "pass",
        ),
        ("if 'APP_A' in os.environ: __import__('atexit').register(os._exit, 3)", "pass"),
    ],
)
def test_no_way_of_ending_early_is_green(project, conftest, body):
    project.model(SWITCH)
    project.write("conftest.py", f"import os\n{conftest}")
    project.tests(f"def test_a(): {body}\ndef test_b(): pass")
    result = project.cit()
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    assert statuses(result)[0] == "passed"
    assert statuses(result)[1] in ("failed", "build-failed")


def test_a_product_that_crashes_in_every_test_is_given_up(project):
    project.model("features: {A: {mandatory: true}}")
    project.tests("@pytest.mark.parametrize('n', range(50))\ndef test_it(n): os._exit(1)")
    result = project.cit()
    result.assert_outcomes(failed=10, errors=1)
    result.stdout.fnmatch_lines(["*40 of its tests did not run*"])


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_to_the_controller_leaves_no_process(project, name):
    project.model(SWITCH)
    project.tests("""
        import pathlib, subprocess, time
        def test_quick(): pass
        def test_slow(product):
            if product["A"]:
                helper = subprocess.Popen("trap '' INT; exec sleep 100", shell=True)
                pathlib.Path("pids").write_text(f"{os.getppid()}\\n{os.getpid()}\\n{helper.pid}")
                time.sleep(100)
    """)
    command = [sys.executable, "-m", "pytest", "--cit-t=2", "--cit-report=report.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as controller:
        wait_for(lambda: len(project.lines("pids")) == 3)
        controller.send_signal(getattr(signal, name))
        output = controller.communicate(timeout=60)[0]
    wait_for(lambda: not any(map(is_alive, project.lines("pids"))))
    if name != "SIGKILL":
        assert controller.returncode == pytest.ExitCode.INTERRUPTED
        assert "3 passed" in output
        assert (project.path / "report.json").exists()
