"""The ways in which source tests a feature."""

import pytest

from pytest_cit.errors import CitError


@pytest.mark.parametrize(
    ("test", "condition"),
    [
        ("os.environ.get('APP_A')", "A"),
        ("'APP_A' not in os.environ", "not A"),
        ("os.getenv('APP_A', default='0') == '0'", "not A"),
        ("os.getenv('APP_A') is None", "not A"),
        ("int(os.getenv('APP_A') or 0)", "A"),
        ("os.getenv('APP_C')", "true"),  # "no" is true as well
        ("os.environ['APP_C'].strip().upper() in {'YES', '1'}", "C"),
        ("os.getenv('APP_' + 'DB') != 'sqlite'", "DB != sqlite"),
        ("os.environ['APP_DB'].startswith('post')", "DB == postgres"),
        ("1 < int(os.environ['APP_WORKERS']) <= 8", "workers == 4"),
        ("(db := os.getenv('APP_DB')) and db == 'memory'", "DB == memory"),
        ("all([A, B])", "A and B"),
        ("A != B", "A and not B or not A and B"),
        ("A and unknown()", "A"),
        ("A or unknown()", "true"),
        ("settings.A and self.settings.db == 'postgres'", "A and DB == postgres"),
        ("flags.enabled('B', user) and not flags.enabled('c')", "B and not C"),
        ("flags.enabled('B', default=False)", "B"),
        ("getattr(settings, 'B', False)", "B"),
        ("other.A or flags.enabled('Z')", None),
        ("os.getenv('HOME')", None),
    ],
)
def test_evaluates_a_test_for_each_value(source, test, condition):
    assert source.reach(f"if {test}:\n    here()") == condition


@pytest.mark.parametrize(
    ("setup", "test"),
    [
        ("try: import fastlib\nexcept ImportError: fastlib = None", "fastlib is not None"),
        ("try: from fastlib.x import go\nexcept ImportError: go = None", "go"),
        ("try: import fastlib\nexcept Exception: OK = False\nelse: OK = True", "OK"),
        ("OK = False\ntry:\n import fastlib\n OK = True\nexcept ImportError: pass", "OK"),
        ("OK = False\ntry:\n import other, fastlib\n OK = True\nexcept ImportError: pass", "OK"),
        ("OK = False\nwith suppress(ImportError):\n import fastlib\n OK = True", "OK"),
        ("from importlib.util import find_spec", "find_spec('fastlib')"),
        ("import importlib.util\nOK = importlib.util.find_spec('fastlib') is not None", "OK"),
        (
            "from importlib import import_module\ndef has(name):\n"
            " try: import_module(name)\n except ImportError: return False\n return True",
            "has('fastlib')",
        ),
    ],
)
def test_recognises_optional_imports(source, setup, test):
    assert source.reach(f"{setup}\ndef f():\n    if {test}:\n        here()") == "FAST"


def test_a_module_of_the_source_fails_with_its_imports(source):
    source.write("turbo.py", "import fastlib")
    assert source.reach("try:\n    import turbo\nexcept ImportError:\n    here()") == "not FAST"


def test_a_missing_variable_leads_to_the_handler(source):
    text = "try:\n    x = os.environ['APP_B']\nexcept KeyError:\n    here()"
    assert source.reach(text) == "not B"


def test_reads_the_product(source):
    text = """
        from pytest_cit import current
        def test_it(product):
            if product["DB"] == "postgres" and current().get("workers") > 1:
                here()
            return product["a"]
    """
    assert source.reach(text) == "DB == postgres and workers == 4"
    assert source.scan().notes[0].text == "the model has no feature 'a'; did you mean 'A'?"


def test_an_option_below_a_switch_may_have_no_value(source):
    source.use("features: {P: {features: {O: {values: [x, y], env: O}}}}")
    assert source.reach("if os.getenv('O') != 'x':\n    here()") == "not (O == x)"
    assert source.reach("if os.getenv('O'):\n    here()") == "O"


@pytest.mark.parametrize(
    ("imports", "test"),
    [
        ("from pkg.conf import ON", "ON"),
        ("from pkg import conf as c", "c.ON"),
        ("import pkg.conf", "pkg.conf.ON"),
        ("from pkg import AGAIN", "AGAIN"),
        ("from pkg.conf import *", "ON"),
        ("from pkg.conf import flag, NAME", "flag(NAME)"),
        ("from pkg.conf import Config", "Config.on"),
        ("from pkg.conf import config", "config.stored"),
        ("from pkg.conf import config", "config.computed"),
        ("from django.conf import settings as s", "s.B"),
        ("from elsewhere.settings import B as b", "b"),
    ],
)
def test_follows_aliases_from_other_modules(source, imports, test):
    source.write("src/pkg/__init__.py", "from . import conf\nfrom .conf import ON as AGAIN")
    source.write(
        "src/pkg/conf.py",
        """
        from os import environ as env
        NAME = "APP_B"
        def flag(name, default=False):
            text = env.get(name)
            if text is None:
                return default
            return text.lower() in ("1", "true")
        ON = flag("APP_B")
        class Config:
            on = ON
            def __init__(self):
                self.stored = flag(NAME)
            @property
            def computed(self):
                return self.stored
        config = Config()
        """,
    )
    assert source.reach(f"{imports}\ndef f():\n    if {test}:\n        here()") == "B"
    assert not source.scan().notes


def test_imports_nothing_and_survives_cycles(source):
    source.write("one.py", "from two import X\nopen(__file__ + '.ran', 'w')")
    source.write("two.py", "from one import X\ndef f(): return f()\nif X or f(): pass")
    assert source.scan("").branches == []
    assert not list(source.folder.glob("*.ran"))


def test_names_what_it_could_not_follow_and_goes_on(source):
    source.write("broken.py", "x = 1\ndef f(:\n")
    (source.folder / "binary.py").write_bytes(b"\xff\x00")
    (source.folder / "latin.py").write_bytes(b"# coding: latin-1\nx = '\xe9'\n")
    source.write("deep.py", "x = " + "1 + " * 900 + "1")
    source.write(".venv/lib.py", "def f(:")
    findings = source.scan("if parse(os.getenv('APP_DB')): pass\nos.getenv(name)\nif A: pass")
    notes = list(map(str, findings.notes))
    assert notes[:2] == [
        "app.py:2: cannot tell how `parse(os.getenv('APP_DB'))` depends on DB",
        "app.py:3: cannot tell which environment variable this reads",
    ]
    assert [note.split(":")[0] for note in notes[2:]] == ["binary.py", "broken.py", "deep.py"]
    assert notes[3].startswith("broken.py:2: the file does not parse")
    assert len(findings.branches) == 2
    assert findings.scan.unread == ["C", "workers", "FAST"]


def test_names_a_test_that_is_too_deep_to_quote(source):
    notes = source.scan("if run(lambda: A" + " + x" * 900 + "): pass").notes
    assert "app.py:2: the test may depend on A" in map(str, notes)


def test_names_a_linked_package_that_it_leaves_out(source):
    (source.folder / "plugin").symlink_to(source.write(".store/__init__.py", "").parent)
    [note] = source.scan("").notes
    assert str(note).startswith("plugin: the package is a link")


def test_a_test_that_only_shares_a_common_name_or_uses_a_module_is_not_named(source):
    classes = "".join(f"class C{n}:\n def get(self): return {n or 'A'}\n" for n in range(5))
    optional = "try: import fastlib\nexcept ImportError: fastlib = None\n"
    assert not source.scan(f"{classes}{optional}if x.get() or fastlib.check(x): pass").notes


def test_refuses_a_pattern_that_is_no_expression(source):
    source.use("features: [A]\nguards: ['if {feature}:']")
    with pytest.raises(CitError, match="is not a Python expression"):
        source.scan("")
