import json
import textwrap
from pathlib import Path

import pytest
import yaml  # noqa: F401  (its C part cannot be loaded twice, and pytester unloads late imports)


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="folder of public models, for conformance tests")


@pytest.fixture(scope="session")
def data(request):
    folder = request.config.getoption("--data")
    if folder is None or not folder.is_dir():
        pytest.skip("needs the folder of public models: pass --data=PATH")
    return folder.resolve()


class Project:
    """A small project in a temporary folder, and real pytest runs on it."""

    def __init__(self, pytester):
        self.pytester = pytester
        self.path = pytester.path
        pytester.makeini("[pytest]\npythonpath = .\nfilterwarnings = error")

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def model(self, text):
        return self.write("cit.yaml", text)

    def tests(self, text, name="test_it.py"):
        """Write a test module that has imported os, pytest and pytest_cit."""
        return self.write(name, "import os, pytest, pytest_cit\n" + textwrap.dedent(text))

    def run(self, *args):
        return self.pytester.runpytest_subprocess(*args, timeout=120)

    def cit(self, *args, t=2):
        """Run an array, with no probes unless asked. The result has the JSON as ``report``."""
        path = self.path / "report.json"
        path.unlink(missing_ok=True)
        result = self.run(f"--cit-t={t}", f"--cit-report={path}", "--cit-probes=0", *args)
        result.report = json.loads(path.read_text(encoding="utf-8")) if path.exists() else None
        return result

    def lines(self, name):
        path = self.path / name
        return path.read_text().splitlines() if path.exists() else []


@pytest.fixture
def project(pytester, monkeypatch):
    """Of the installed plugins, runs load only this one and those named with ``-p``."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p cit")
    monkeypatch.setenv("COLUMNS", "120")
    for name in (
        "CI",
        "PYTHONDONTWRITEBYTECODE",
        "PYTEST_XDIST_WORKER",
        "PYTEST_XDIST_WORKER_COUNT",
    ):
        monkeypatch.delenv(name, raising=False)
    return Project(pytester)
