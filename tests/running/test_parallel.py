"""Products side by side, in shards, and on remote workers."""

import json
import os
import re
import socket
import subprocess
import sys

import pytest

MODEL = "features: {A: {env: APP_A}, B: {env: APP_B}}"


@pytest.fixture
def app(project):
    project.model(MODEL)
    project.tests("""
        import time
        def test_slow_at_first(product): time.sleep(0.3 * (product.id == "default"))
        @pytest.mark.requires_feature("A")
        def test_crashes(product):
            if product["B"]: os._exit(1)
        def test_fails(product): assert not product["B"]
    """)
    return project


def test_side_by_side_gives_the_same_results_in_the_same_order(app):
    def story(*args):
        return re.findall(
            r"^test_it.py::\S+ [A-Z]+", app.cit("-v", "--cache-clear", *args).stdout.str(), re.M
        )

    alone = story()
    assert len(alone) == 10
    assert story("--cit-jobs=3") == alone
    assert story("--cit-jobs=3", "--maxfail=2") == story("--maxfail=2")


def test_products_do_overlap_and_the_longest_starts_first(project):
    project.model("features: {DB: [a, b, c, d]}")
    project.tests("""
        import pathlib, time
        with open("starts", "a") as log: print(pytest_cit.current()["DB"], file=log)
        def test_it():
            while pathlib.Path("starts").read_text().count("\\n") < 2: time.sleep(0.01)
    """)
    *others, last = project.cit("--cit-jobs=2", "--cit-timeout=60").report["products"]
    seconds = {product["id"]: 1 for product in others} | {last["id"]: 100}
    project.write(".pytest_cache/v/cit/seconds", json.dumps(seconds))
    (project.path / "starts").unlink()
    project.cit("--cit-jobs=2").assert_outcomes(passed=4)
    assert project.lines("starts")[1] == last["features"]["DB"]


@pytest.mark.skipif(os.name != "posix", reason="the build is a POSIX command")
def test_builds_that_share_a_folder_take_turns_even_between_sessions(project):
    project.model(f"{MODEL}\nbuild: echo $APP_A > built")
    project.tests("""
        import pathlib, time
        def test_it(product):
            time.sleep(0.3)
            assert bool(pathlib.Path("built").read_text().strip()) == product["A"]
    """)
    command = [sys.executable, "-m", "pytest", "--cit-t=1", "--cit-jobs=2"]
    sessions = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    outputs = [session.communicate(timeout=120)[0] for session in sessions]
    assert [session.returncode for session in sessions] == [0, 0]
    assert "cit: products run one at a time" in outputs[0]


def test_shards_share_one_plan_and_split_it(app):
    reports = [app.cit(f"--cit-shard={n}/2", "--cache-clear").report for n in (1, 2)]
    assert reports[0]["shard"]["plan"] == reports[1]["shard"]["plan"]
    ran = [product["id"] for report in reports for product in report["products"]]
    assert sorted(ran) == sorted(reports[0]["shard"]["products"])
    other = app.cit("--cit-shard=9/9", "-k", "slow")
    assert other.ret == 0
    assert other.report["shard"]["plan"] != reports[0]["shard"]["plan"]


def test_the_github_list_is_all_that_is_printed(app):
    app.write("conftest.py", "print('noise')")
    result = app.run("--cit-list=github", "-s")
    jobs = json.loads(result.stdout.str())["include"]
    assert result.ret == 0
    assert [job["shard"] for job in jobs] == ["1/4", "2/4", "3/4", "4/4"]
    assert jobs[0]["product"] == "default"


def test_no_plan_is_listed_if_collection_failed(app):
    app.write("test_broken.py", "import missing")
    result = app.run("--cit-list=github")
    assert (result.ret, result.outlines) == (pytest.ExitCode.INTERRUPTED, [])
    result.stderr.fnmatch_lines(["E*No module named 'missing'"])


@pytest.fixture
def socket_worker(project, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    code = (
        "import execnet.gateway_base as base, execnet.script.socketserver as server\n"
        "model = base.get_execmodel('thread')\n"
        f"listening = server.bind_and_listen({address!r}, model)\n"
        "print('ready', flush=True)\n"
        "server.execmodel = model\n"
        "server.startserver(listening, loop=True)"
    )
    command = [sys.executable, "-c", code]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert "ready" in server.stdout.readline()
            yield address
        finally:
            server.kill()


@pytest.mark.skipif(os.name != "posix", reason="the build is a POSIX command")
def test_a_remote_worker_gets_each_product_in_a_fresh_process(project, socket_worker, tmp_path):
    project.model(
        "features: {A: {env: APP_A}, YAML: {modules: [yaml]}}\nbuild: echo $APP_A > built.txt"
    )
    project.tests(f"""
        import importlib.util, pathlib
        AT_IMPORT = "APP_A" in os.environ
        def test_it(product):
            assert __file__.startswith({str(tmp_path)!r})
            assert AT_IMPORT == product["A"]
            built = pathlib.Path(__file__).with_name("built.txt").read_text()
            assert bool(built.strip()) == AT_IMPORT
            assert bool(importlib.util.find_spec("yaml")) == product["YAML"]
    """)
    remote = ["-p", "xdist", "-d", f"--tx=socket={socket_worker}", "--rsyncdir=."]
    result = project.cit(
        *remote, "--rsyncignore=built.txt", "-Wignore::DeprecationWarning", str(project.path), t=1
    )
    result.assert_outcomes(passed=2)
