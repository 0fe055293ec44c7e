"""One pipeline that uses the parts together, as a project's CI would."""

import json

from coverage import CoverageData

from pytest_cit.cli import main

MODEL = """
features:
  A: {env: APP_A}
  B: {env: APP_B}
  LOUD: {env: APP_LOUD}
variants:
  variants/default: default
  variants/loud: LOUD
"""
APP = """
import os
A, B, LOUD = os.getenv("APP_A"), os.getenv("APP_B"), os.getenv("APP_LOUD")
def greet():
    return "HI" if LOUD else "hi"
def size():
    if A and B and LOUD:
        return 0
    return 1
class Door:
    state = "shut"
    def lock(self):
        self.state = "locked"
"""
TESTS = """
import app
door = pytest_cit.Machine("shut", final=["shut", "locked"])
door.transition("shut", "lock", "locked", when="A and not B and not LOUD")

@pytest.mark.cit_paths(door)
def test_door(path):
    path.run(app.Door())

def test_size():
    assert app.size()
"""


def test_shards_of_a_lock_reach_each_branch_and_path_and_expect_the_accepted_cause(
    project, monkeypatch, capsys
):
    project.model(MODEL)
    project.write("app.py", APP)
    project.tests(TESTS)
    for variant, greeting in (("default", "hi"), ("loud", "HI")):
        test = f"import app\ndef test_greet():\n    assert app.greet() == {greeting!r}"
        project.write(f"variants/{variant}/test_greet.py", test)

    assert project.run("--cit-source=app.py", "--cit-lock", "--cit-accept", "--cit-jobs=2").ret == 0
    stored = project.lines("cit.lock"), project.lines("cit-accepted.yaml")

    reached = CoverageData(no_disk=True)
    for shard, parallel in ((1, ["-p", "xdist", "-n1"]), (2, ["--cit-jobs=2"])):
        monkeypatch.setenv("COVERAGE_FILE", str(project.path / f"{shard}.data"))
        result = project.run(
            *("--cit-source=app.py", "--cit-locked", f"--cit-shard={shard}/2"),
            *(f"--cit-report={shard}.json", "-p", "pytest_cov", "--cov=app", *parallel),
        )
        assert result.ret == 0
        measured = CoverageData(project.path / f"{shard}.data")
        measured.read()
        reached.update(measured)
    assert (project.lines("cit.lock"), project.lines("cit-accepted.yaml")) == stored
    assert sorted(reached.lines(str(project.path / "app.py"))) == list(range(1, 13))

    capsys.readouterr()
    assert main(["merge", "1.json", "2.json", "--format=json"]) == 0
    report = json.loads(capsys.readouterr().out)
    products = {each["id"]: each["features"] for each in report["products"]}
    planned = [each["id"] for each in report["products"] if each["origin"] == "plan"]
    assert set(planned) == set(json.loads("".join(stored[0]))["products"])
    assert reached.measured_contexts() >= {f"cit:{name}" for name in products}
    assert report["coverage"] == {"valid": 12, "covered": 12}
    assert [(each["condition"], each["accepted"]) for each in report["causes"]] == [
        ("A and B and LOUD", True)
    ]
    assert {nodeid: test["results"] for nodeid, test in report["tests"].items()} == {
        "variants/default/test_greet.py::test_greet": dict.fromkeys(planned, "passed"),
        "test_it.py::test_door[lock]": {
            name: "passed"
            for name, values in products.items()
            if name in planned and values == {"A": True, "B": False, "LOUD": False}
        },
        "test_it.py::test_size": {
            name: "xfailed" if all(values.values()) else "passed"
            for name, values in products.items()
        },
    }
