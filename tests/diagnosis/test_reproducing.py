"""The words of a printed command."""

import shlex
from pathlib import Path

import pytest

from pytest_cit.errors import Place
from pytest_cit.formats.building import build
from pytest_cit.formats.nodes import from_data
from pytest_cit.running import reproducing


@pytest.fixture
def command(pytester, monkeypatch):
    monkeypatch.setenv("HOOK", "https://chat.example/T0123")
    monkeypatch.setenv("STAGE", "integration")
    pytester.makeconftest("""
        def pytest_addoption(parser):
            for name in ("--api-key", "--url", "--set", "--keyboard"):
                parser.addoption(name)
    """)
    product = build(from_data({"features": ["A"]}, Place("model")), Path()).space.default

    def command(given, timeout=None):
        config = pytester.parseconfig(*shlex.split(given))
        return reproducing.command(config, product, "", timeout)

    return command


@pytest.mark.parametrize(
    ("given", "printed"),
    [
        ("--api-key=abc", '--api-key="${API_KEY:?}"'),
        ("--api-key YWJj==", '--api-key "${API_KEY:?}"'),
        ("--url=db://me:pw@host/x", '--url="${URL:?}"'),
        ("--url 'https://chat.example/T0123/a b'", """--url "${HOOK:?}"'/a b'"""),
        ("--set db.password=abc", '--set db.password="${DB_PASSWORD:?}"'),
        ("--set=token=abc", '--set=token="${TOKEN:?}"'),
        ("-m integration -k token --keyboard=us", "-m integration -k token --keyboard=us"),
    ],
)
def test_a_value_that_may_be_secret_is_left_to_the_shell(command, given, printed):
    assert command(given) == f"pytest --cit-product=default {printed}"


def test_a_test_that_hung_is_given_the_same_time(command):
    assert command("", 1.5) == "pytest --cit-product=default --cit-timeout=1.5"
