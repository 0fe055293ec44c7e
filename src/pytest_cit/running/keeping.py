"""Keeping the product's variables in place from test to test.

A test or a fixture may change them for its own time. What it leaves behind is put right, or
the tests after it would run on another product.
"""

from __future__ import annotations

import os
from collections.abc import Generator

import pytest

from pytest_cit.model import Product
from pytest_cit.running import applying

#: On a test's report: the model's variables that a fixture had changed when it was called.
DISPLACED = "cit_displaced"
#: pytest's own variable, as the dictionary behind ``os.environ`` spells it.
_CURRENT_TEST = {"PYTEST_CURRENT_TEST" if os.name == "nt" else b"PYTEST_CURRENT_TEST": None}


class Keeper:
    def __init__(self, product: Product) -> None:
        self.product = product
        #: The variables as collection left them.
        self._texts: dict[str, str | None] = {}
        #: The variables that each live fixture of a wider scope than one test has changed.
        self._lent: dict[object, set[str]] = {}
        self._displaced: list[str] = []
        #: The whole environment when the variables were last seen in place.
        self._intact: object = None

    def _now(self) -> dict[str, str | None]:
        return {name: os.environ.get(name) for name in self._texts}

    def _changed(self) -> list[str]:
        # Looking up an unset variable is slow, and a model may have hundreds. The dictionary
        # behind os.environ tells at once that nothing but pytest's own variable has changed.
        whole = {**getattr(os.environ, "_data", os.environ), **_CURRENT_TEST}
        if whole == self._intact:
            return []
        changed = [name for name, _ in self._now().items() - self._texts.items()]
        self._intact = None if changed else whole
        return changed

    def pytest_collection_finish(self) -> None:
        self._texts = {
            name: os.environ.get(name) for name in applying.variables(self.product.model)
        }

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: object, request: pytest.FixtureRequest
    ) -> Generator[None, object, object]:
        if request.scope == "function":
            return (yield)
        before = self._now()
        result = yield
        if changed := {name for name, _ in self._now().items() - before.items()}:
            self._lent[fixturedef] = changed
        return result

    def pytest_fixture_post_finalizer(self, fixturedef: object) -> None:
        self._lent.pop(fixturedef, None)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logstart(self) -> None:
        self._displaced = []
        for name in self._changed():
            if any(name in names for names in self._lent.values()):
                continue
            if (text := self._texts[name]) is None:
                del os.environ[name]
            else:
                os.environ[name] = text

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self) -> None:
        self._displaced = applying.displaced(self.product) if self._changed() else []

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # First, before the report is sent anywhere.
        if self._displaced and report.when == "call":
            setattr(report, DISPLACED, self._displaced)
