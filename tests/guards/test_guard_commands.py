"""``pytest-cit guards`` and ``pytest-cit init``."""

import json
import subprocess
import sys

import pytest

from pytest_cit import formats
from pytest_cit.cli import main
from pytest_cit.running import locking

APP = """
import os
A, B = os.getenv("APP_A"), os.getenv("APP_B")
def go(x):
    if A:
        if B:
            print("both")
        if os.getenv("APP_DB") == "memory":
            print("never")
    elif x:
        if not B:
            print("untested")
    if B and x:
        print("untested")
go(False)
"""


@pytest.fixture
def command(source, monkeypatch, capsys):
    monkeypatch.chdir(source.folder)
    monkeypatch.setenv("COLUMNS", "200")

    def run(*words, status=0):
        assert main(words) == status
        output = capsys.readouterr()
        return output.err if status else json.loads(output.out) if "json" in words else output.out

    return run


def test_lists_blocks_misses_dead_code_and_unread_features(source, command):
    source.write("app.py", APP)
    source.write("products.csv", "A,B\ntrue,false\nfalse,true\nfalse,false")
    words = ("guards", "cit.yaml", "app.py", "--products", "products.csv")
    text = command(*words)
    assert "5 decisions on features in 1 file (14 lines)\n8 of 9 decision goals covered" in text
    assert "app.py:5: if B  [tangling 5]\n  true:  A and B\n  false: A and not B\n" in text
    assert "No product enables:\n  app.py:5: `B` is true; try --cit-product='A and B'\n" in text
    assert "  true:  no product (needs A and DB == memory)\n" in text
    assert "Dead under the model:\n  app.py:7: " in text
    assert "Never read in the source:\n  C\n  workers\n  FAST\n" in text
    document = command(*words, "--format", "json")
    [missed] = document["missed"]
    assert missed["product"] == dict(source.model.space.default) | {"A": True, "B": True}
    assert [(each["line"], each["block"]) for each in document["dead"]] == [(7, [8, 8])]
    assert document["coverage"] == [{"t": 1, "valid": 9, "covered": 8}]


def test_coverage_data_tells_unreached_from_not_enabled(source, command):
    source.write("app.py", APP)
    source.write("products.csv", "A,B\nfalse,false")
    subprocess.run([sys.executable, "-m", "coverage", "run", "--branch", "app.py"], check=True)
    words = ("guards", "cit.yaml", ".", "--products", "products.csv", "--coverage", ".coverage")
    assert "Enabled, but no test reaches:\n  app.py:10: `not B` is true" in command(*words)
    branches = command(*words, "--format", "json")["branches"]
    states = {(b["line"], b["outcome"]): (b["enabled"], b["reached"]) for b in branches}
    assert states[4, True] == (False, False)
    assert states[10, True] == (True, False)
    assert states[12, False] == (True, True)


def test_the_end_of_a_generator_in_a_test_is_not_its_false_outcome(source, command):
    source.write("app.py", "import os\nif all(x for x in 'a') and not os.getenv('APP_A'):\n pass")
    subprocess.run([sys.executable, "-m", "coverage", "run", "--branch", "app.py"], check=True)
    found = command("guards", "cit.yaml", ".", "--coverage", ".coverage", "--format", "json")
    assert [branch["reached"] for branch in found["branches"]] == [True, False]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nowhere"], "no such file or folder"),
        (["empty"], "no Python file"),
        (["app.py", "--coverage", "nothing"], "no such file"),
        (["app.py", "--coverage", "cit.yaml"], "not a data file of coverage.py"),
        (["app.py", "--coverage", "empty/file"], "not a data file of coverage.py"),
    ],
)
def test_refuses_bad_input_and_changes_no_file(source, command, words, message):
    source.write("app.py", APP)
    empty = source.write("empty/file", "")
    assert message in command("guards", "cit.yaml", *words, status=4)
    assert empty.read_bytes() == b""


def test_the_products_may_be_those_of_a_lock(source, command):
    source.use("features: {workers: {values: [1, 4], env: WORKERS}}")
    source.write("app.py", "import os\nif int(os.environ['WORKERS']) > 1: pass")
    locking.write(
        source.folder / "cit.lock", 1, 0, [], locking.create(source.model, 1, [], 0, 1, None)
    )
    found = command("guards", "cit.yaml", "app.py", "--products", "cit.lock", "--format", "json")
    assert [branch["enabled"] for branch in found["branches"]] == [True, True]


@pytest.fixture
def newcomer(source):
    (source.folder / "cit.yaml").unlink()
    source.write(
        "pyproject.toml",
        """
        [project]
        dependencies = ["openpyxl"]
        optional-dependencies = {config = ["PyYAML>=6"], dev = ["libcst"]}
        [tool.pytest.ini_options]
        pythonpath = ["."]
        markers = ["needs_git"]
        """,
    )
    source.write(
        "app/__init__.py",
        """
        import os
        def flag(name, default="0"):
            return os.environ.get(name, default).lower() in ("1", "true")
        GIT, CACHE = flag("APP_GIT"), flag("APP_CACHE", "1")
        DB = os.getenv("APP_DB", "sqlite")
        KIND = {"sqlite": 1, "postgres": 2, "memory": 3}[DB]
        if GIT and DB == "memory":
            raise RuntimeError
        if CACHE and os.getenv("APP_DEBUG") and not os.getenv("CI"):
            print("debugging")
        print("1" if os.getenv("APP_DEBUG") else "")
        if log := os.getenv("APP_LOG"):
            open(log)
        if ascii(os.getenv("APP_VERSION")) in ("1.0", "2.0"):
            pass
        try:
            import not_installed, openpyxl, pip, ssl
        except ImportError:
            pass
        """,
    )
    source.write("app/config.py", "import yaml")
    source.write("docs/conf.py", "import os\nif os.getenv('APP_DOCS'): pass")
    source.write("tests/test_config.py", "from app import config\ndef test_it(): pass")
    source.write(
        "tests/test_app.py",
        """
        import app, pytest
        @pytest.mark.needs_git
        def test_git(): assert app.GIT
        @pytest.mark.requires_feature("UNDO and DB != memory")
        def test_undo(): pass
        """,
    )
    return source


def test_drafts_from_variables_imports_extras_and_markers(newcomer, command):
    draft = command("init", "--format", "json")
    assert draft["features"] == {
        "CACHE": {"default": True, "env": {"APP_CACHE": {"off": "0"}}},
        "DB": {"values": ["sqlite", "memory", "postgres"], "env": "APP_DB"},
        "DEBUG": {"env": "APP_DEBUG"},
        "GIT": {"env": "APP_GIT"},
        "CONFIG": {"modules": ["yaml"]},
        "NOT_INSTALLED": {"modules": ["not_installed"]},
        "UNDO": {},
    }
    assert list(draft["left_out"]) == ["APP_LOG", "APP_VERSION", "CI"]
    model = formats.load(newcomer.folder / "cit.yaml")
    rules = [rule.text for rule in model.constraints]
    assert rules == ["not GIT or DB != memory", "not NOT_INSTALLED"]
    assert {pattern.glob: pattern.condition for pattern in model.tests} == {
        "tests/test_app.py::test_git": "GIT",
        "tests/test_config.py": "CONFIG",
    }


def test_the_draft_runs(project, newcomer, command):
    command("init")
    result = project.run(f"--rootdir={newcomer.folder}", "--cit-t=1", newcomer.folder / "tests")
    assert result.ret == 0
    assert result.parseoutcomes()["passed"] >= 3


def test_the_draft_hides_nothing_that_a_conftest_a_package_or_django_needs(source, command):
    (source.folder / "cit.yaml").unlink()
    optional = ("yaml", "openpyxl", "et_xmlfile", "markdown_it")
    attempts = (f"try: import {name}\nexcept ImportError: pass\n" for name in optional)
    source.write("app/__init__.py", "".join(attempts))
    source.write("app/text/__init__.py", "import markdown_it")
    source.write("app/text/plain.py", "")
    source.write("tests/conftest.py", "import yaml")
    source.write("tests/settings.py", "INSTALLED_APPS = ['et_xmlfile.apps.Config', 'app']")
    source.write("examples/settings.py", "INSTALLED_APPS = ['openpyxl']")
    source.write("tests/test_plain.py", "import app.text.plain")
    source.write("tests/sheets/conftest.py", "import openpyxl")
    source.write("tests/sheets/test_sheets.py", "")
    draft = command("init", "--format", "json")
    assert sorted(draft["constraints"]) == ["ET_XMLFILE", "YAML"]
    assert draft["tests"] == {
        "tests/test_plain.py": ["MARKDOWN_IT"],
        "tests/sheets/**": ["OPENPYXL"],
    }
    assert len(formats.load(source.folder / "cit.yaml").constraints) == 2


def test_init_names_django_settings_but_drafts_none_since_nothing_would_apply_them(source, command):
    source.write(
        "app.py",
        """
        from django.conf import settings as conf
        if not conf.USE_TZ and conf.TIME_ZONE == "UTC" and other.FLAG:
            folded = getattr(conf, "APP_FOLD", False), getattr(conf, "APP_SIZE", 1)
        """,
    )
    assert "settings:\n  APP_FOLD\n  USE_TZ\nTo vary" in command("init", "-o", "-", status=4)
    source.write("more.py", "import os\nif os.getenv('GIT'): pass")
    command("init", "-o", "new.yaml")
    assert list(formats.load(source.folder / "new.yaml").features) == ["GIT"]
    assert "#   USE_TZ" in (source.folder / "new.yaml").read_text()


@pytest.mark.parametrize(
    ("name", "text"),
    [("cit.yaml", "mine"), ("pyproject.toml", "[tool.pytest-cit]\nfeatures = ['A']")],
)
def test_init_replaces_no_model(newcomer, command, name, text):
    path = newcomer.write(name, text)
    before = sorted(newcomer.folder.iterdir())
    assert "pytest-cit init -o -" in command("init", status=4)
    assert "APP_GIT" in command("init", "-o", "-")
    assert (path.read_text(), sorted(newcomer.folder.iterdir())) == (text, before)


def test_init_writes_nothing_if_it_finds_nothing(source, command):
    source.write("app.py", "x = 1")
    assert "nothing to draft" in command("init", "-o", "new.yaml", status=4)
    assert not (source.folder / "new.yaml").exists()
