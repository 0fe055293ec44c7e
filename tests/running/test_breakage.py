"""A product that breaks is a result of that product, and no broken run is green."""

import json
import os
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import pytest

from pytest_cit.running import scratch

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


def test_a_shard_that_a_plugin_keeps_from_running_is_not_green(project):
    project.model(SWITCH)
    project.tests("def test_it(): pass")
    hook = "@pytest.hookimpl(tryfirst=True)\ndef pytest_runtestloop(): return True"
    project.write("conftest.py", f"import pytest\n{hook}")
    result = project.cit("--cit-shard=1/1")
    assert result.ret == result.report["exit_status"] == pytest.ExitCode.TESTS_FAILED


def test_an_interrupted_product_is_not_reported_as_passed(project):
    project.model(SWITCH)
    project.tests("def test_a(): pass\ndef test_b(): raise KeyboardInterrupt")
    project.run("--cit-report=report.json")
    report = json.loads((project.path / "report.json").read_text())
    assert (report["exit_status"], report["coverage"]["covered"]) == (2, 0)


def test_a_collection_that_hangs_is_a_result_of_its_product(project):
    project.model(SWITCH)
    project.tests("import time; time.sleep(60 * ('APP_A' in os.environ))\ndef test_it(): pass")
    result = project.cit("--cit-timeout=3")
    assert statuses(result) == ["passed", "build-failed"]
    result.stdout.fnmatch_lines(["*made no progress for 3 seconds*", "*test_it.py*line 2*"])


def test_a_failure_met_while_looking_for_bindings_is_reported(project):
    project.model("features: [A, B]")
    project.tests("def test_it(): pass")
    bound = """
        pytestmark = pytest.mark.requires_feature("A")
        with open("seen", "a") as log: print(pytest_cit.current().id, file=log)
        with open("seen") as log: assert log.readline().strip() != pytest_cit.current().id
        def test_it(): pass
    """
    project.tests(bound, "test_bound.py")
    result = project.cit(t=1)
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    assert result.report["tests"]["test_bound.py"]["results"] == {project.lines("seen")[0]: "error"}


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
@pytest.mark.parametrize(
    ("victims", "name"),
    [
        ("controller", "SIGINT"),
        ("controller", "SIGTERM"),
        ("controller", "SIGKILL"),
        ("launcher", "SIGKILL"),
        ("launcher and controller", "SIGKILL"),
    ],
)
def test_a_signal_leaves_no_process(project, monkeypatch, victims, name):
    monkeypatch.setenv("TMPDIR", str(project.path))
    project.model(SWITCH)
    project.tests("""
        import pathlib, subprocess, time
        def test_quick(): pass
        def test_slow(product):
            if product["A"]:
                helper = subprocess.Popen("trap '' INT; exec sleep 100", shell=True)
                parent = os.getppid()
                pathlib.Path("pids").write_text(f"{parent}\\n{os.getpid()}\\n{helper.pid}")
                while os.getppid() == parent: time.sleep(0.02)
        def test_next(product): time.sleep(100 * product["A"])
    """)
    command = [sys.executable, "-m", "pytest", "--cit-t=2", "--cit-report=report.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as controller:
        wait_for(lambda: len(project.lines("pids")) == 3)
        pids = {"launcher": int(project.lines("pids")[0]), "controller": controller.pid}
        controller.send_signal(signal.SIGSTOP)  # so that all are hit at once
        for victim in victims.split(" and "):
            os.kill(pids[victim], getattr(signal, name))
        controller.send_signal(signal.SIGCONT)
        output = controller.communicate(timeout=60)[0]
    wait_for(lambda: not any(map(is_alive, project.lines("pids"))))
    if name != "SIGKILL" or victims == "launcher":
        assert controller.returncode == pytest.ExitCode.INTERRUPTED
        assert "4 passed" in output
        assert (project.path / "report.json").exists()
    if victims == "launcher and controller":
        assert list(project.path.glob("pytest-cit-*"))
        monkeypatch.setattr("tempfile.tempdir", str(project.path))
        with scratch.folder() as first, scratch.folder() as second:
            assert set(project.path.glob("pytest-cit-*")) == {first, second}


def test_a_job_that_cannot_be_written_stops_the_run_without_a_traceback(project):
    project.model("features: {DB: [a, b, c]}")
    project.write(
        "conftest.py",
        """
        import errno, pathlib
        def full(*args): raise OSError(errno.ENOSPC, "No space left on device")
        def pytest_runtest_logfinish(): pathlib.Path.touch = full
        """,
    )
    project.tests("def test_it(): pass")
    result = project.cit()
    assert result.ret == pytest.ExitCode.INTERRUPTED
    assert statuses(result) == ["passed", "not-run", "not-run"]
    result.stdout.fnmatch_lines(["*Interrupted: cannot start a job*No space left*"])


def test_jobs_can_be_new_interpreters_as_on_windows(project):
    project.model(SWITCH)
    project.write("nofork.py", "import os; vars(os).pop('fork', None)")
    project.tests("""
        def test_fatal(product):
            if product["A"]: os._exit(0)
        def test_after(product): assert product["A"] == ("APP_A" in os.environ)
    """)
    command = [sys.executable, "-m", "pytest", "--cit-t=2", "--cit-probes=0", "-pnofork"]
    project.pytester.run(*command, "--cit-jobs=2").assert_outcomes(passed=3, failed=1)


def test_a_run_that_dies_leaves_no_earlier_report(project):
    project.model(SWITCH)
    project.tests("def test_it(): pass")
    paths = [project.path / f"cit.{ending}" for ending in ("json", "html", "md", "xml", "csv")]
    args = [f"--cit-report={path}" for path in paths]
    assert project.run(*args).ret == 0
    written = [path.read_bytes() for path in paths]
    assert project.run(*args, "--collect-only").ret == 0
    assert [path.read_bytes() for path in paths] == written

    assert project.run(*args, "--cit-t=9").ret == pytest.ExitCode.USAGE_ERROR
    assert not any(path.exists() for path in paths)


def test_a_report_replaces_any_file_but_the_models_own(project):
    texts = {
        "model.json": '{"import": "base.json", "products": "pins.csv"}',
        "base.json": '{"features": ["A", "B"]}',
        "pins.csv": "id,A,B\nfull,true,true\n",
    }
    files = [project.write(name, text) for name, text in texts.items()]
    project.tests("def test_it(): pass")
    for file in files:
        result = project.run("--cit-model=model.json", f"--cit-report={file.name}")
        result.stderr.fnmatch_lines([f"*{file.name}: this is a file of the model*"])
    assert [file.read_text() for file in files] == list(texts.values())

    other = project.write("junit.xml", "<testsuites/>")
    assert project.run("--cit-model=model.json", "--cit-report=junit.xml").ret == 0
    assert "test_it" in other.read_text()


@posix
def test_the_time_limit_holds_for_one_product_and_in_the_controller(project):
    project.model(SWITCH)
    project.tests("import time\ndef test_it(product): time.sleep(200 * (not product['A']))")
    result = project.run("--cit-product=default", "--cit-timeout=2")
    result.stdout.fnmatch_lines(["*made no progress for 2 seconds*", "*1 failed*"])
    project.write("conftest.py", "import os, time; time.sleep(200 * ('APP_A' not in os.environ))")
    assert statuses(project.cit("--cit-timeout=2")) == ["build-failed", "passed"]
    project.write("conftest.py", "import time\ndef pytest_configure(): time.sleep(200)")
    project.cit("--cit-timeout=2").stderr.fnmatch_lines(["*within 2 seconds*", "*conftest.py*"])
