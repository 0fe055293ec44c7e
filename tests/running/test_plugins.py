"""With the plugins that people have, and under coverage.py."""

import json
import re
import sys

import pytest
from coverage import CoverageData

SWITCH = "features: {A: {env: APP_A}}"
APP = "import os\nif 'APP_A' in os.environ:\n    x = 1\nelse:\n    x = 2"


def test_randomly_gives_every_product_the_printed_seed(project):
    project.model(SWITCH)
    project.tests("""
        def test_it(pytestconfig):
            with open("seeds", "a") as log: print(pytestconfig.getoption("randomly_seed"), file=log)
    """)
    seed = re.search(r"--randomly-seed=(\d+)", project.cit("-p", "randomly").stdout.str())[1]
    assert project.lines("seeds") == [seed, seed]


def test_a_rerun_that_passes_is_a_pass(project):
    project.model(SWITCH)
    project.tests("tries = []\ndef test_it():\n    tries.append(1)\n    assert len(tries) == 2")
    result = project.cit("-p", "rerunfailures", "--reruns=1")
    assert result.parseoutcomes() == {"passed": 2, "rerun": 2}
    assert set(result.report["tests"]["test_it.py::test_it"]["results"].values()) == {"passed"}


def test_asyncio_tests_run(project):
    project.model(SWITCH)
    project.tests("""
        @pytest.mark.asyncio
        async def test_it(product): assert product["A"] == ("APP_A" in os.environ)
    """)
    scope = "asyncio_default_fixture_loop_scope=function"
    project.cit("-p", "asyncio", "-o", scope).assert_outcomes(passed=2)


def test_timeout_may_end_the_process(project):
    project.model(SWITCH)
    project.tests("""
        import time
        @pytest.mark.timeout(1, method="thread")
        def test_hangs(product): time.sleep(60 * product["A"])
        def test_after(): pass
    """)
    project.cit("-p", "timeout").assert_outcomes(passed=3, failed=1)


def test_django_settings_see_the_product(project):
    project.model(SWITCH)
    project.write(
        "settings.py",
        """
        import os
        SECRET_KEY, USE_TZ, A = "x", True, "APP_A" in os.environ
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
        """,
    )
    project.tests("def test_it(db, settings, product): assert settings.A == product['A']")
    project.cit("-p", "django", "--ds=settings").assert_outcomes(passed=2)


@pytest.mark.parametrize(
    "command",
    [
        ["pytest", "-p", "pytest_cov", "--cov=app", "--cov-branch"],
        ["coverage", "run", "--source=app", "--branch", "-m", "pytest"],
    ],
)
def test_each_product_is_a_coverage_context(project, command):
    project.model(SWITCH)
    project.write("app.py", APP)
    project.write("conftest.py", "def pytest_cit_report(report): print('LINES', report.lines)")
    project.tests("def test_it(): import app")
    result = project.pytester.run(sys.executable, "-m", *command, "--cit-t=2")
    result.assert_outcomes(passed=2)
    assert "Warning" not in result.stderr.str()
    other = re.search(r"2/2\] product (\w+)", result.stdout.str())[1]
    assert f"LINES {{'app.py': {{'3': ['{other}'], '5': ['default']}}}}" in result.stdout.str()
    data = CoverageData(project.path / ".coverage")
    data.read()
    contexts = data.contexts_by_lineno(str(project.path / "app.py"))
    assert (contexts[3], contexts[5]) == ([f"cit:{other}"], ["cit:default"])


def test_no_value_of_the_environment_gets_into_a_report(project, monkeypatch):
    monkeypatch.setenv("AAA_TOKEN", "hunter2")
    monkeypatch.setenv("AAA_PIN", "7351")
    monkeypatch.setenv("LONG_KEY", f"opening{'-' * 80}closing")
    monkeypatch.setenv("DEPLOY_URL", "postgres://me:swordfish@db")
    project.model(SWITCH)
    project.tests("""
        def test_copy(): assert dict(os.environ) == {}
        def test_long(): assert os.environ["LONG_KEY"] == "x"
        def test_all(): os.environ["MISSING"]
        def test_one(): raise ValueError(os.environ["AAA_TOKEN"], os.environ["DEPLOY_URL"])
        @pytest.mark.parametrize("url", [os.environ["DEPLOY_URL"], "other"])
        def test_id(url): assert url == "other"
    """)
    for args in (["-vv", "--showlocals"], []):
        project.cit(*args, t=1).assert_outcomes(failed=10, passed=2)
        text = (project.path / "report.json").read_text()
        assert "${DEPLOY_URL}" in text
        assert not re.search("hunter2|swordfish|'7351'|opening|closing", text)
    pasted = "test_it.py::test_id[${env:DEPLOY_URL}]"
    assert pasted in json.loads(text)["tests"]
    project.run(pasted).assert_outcomes(failed=1)


def test_no_secret_of_the_command_line_gets_into_a_report(project):
    project.model(SWITCH)
    project.write(
        "conftest.py",
        """
        def pytest_addoption(parser):
            for name in ("--api-token", "--url", "--dsn", "--keyboard"): parser.addoption(name)
        """,
    )
    project.tests("""
        def test_it(product, pytestconfig):
            given = pytestconfig.option
            assert not product["A"], (given.api_token, given.url, given.dsn, given.keyboard)
    """)
    args = ["--api-token", "hunter2", "--url=pg://me:swordfish@db", "--dsn=user=me password=sesame"]
    report = project.cit(*args, "--keyboard=qwertyuiop", "--cit-probes=2").report
    assert not re.search("hunter2|swordfish|sesame", json.dumps(report))
    assert re.search(r"\${API_TOKEN}.*qwertyuiop", report["failures"][0]["message"])
    assert "--keyboard=qwertyuiop" in report["causes"][0]["reproduce"]


def test_a_coverage_threshold_does_not_fail_the_list_of_products(project):
    project.model(SWITCH)
    project.tests("def test_it(): pass")
    result = project.run("-p", "pytest_cov", "--cov=.", "--cov-fail-under=100", "--cit-list=github")
    assert result.ret == 0
    assert len(json.loads(result.stdout.str())["include"]) == 2
