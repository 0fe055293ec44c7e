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


class Keeper:
    def __init__(self, product: Product) -> None:
        self.product = product
        #: The variables as collection left them.
        self._texts: dict[str, str | None] = {}
        #: The variables that each live fixture of a wider scope than one test has changed.
        self._lent: dict[object, set[str]] = {}
        self._displaced: list[str] = []

    def _now(self) -> dict[str, str | None]:
        return {name: os.environ.get(name) for name in self._texts}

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
        for name, text in self._texts.items() - self._now().items():
            if any(name in names for names in self._lent.values()):
                continue
            if text is None:
                del os.environ[name]
            else:
                os.environ[name] = text

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.when == "setup":
            same = self._now() == self._texts
            self._displaced = [] if same else applying.displaced(self.product)
        elif call.when == "call" and self._displaced:
            setattr(report, DISPLACED, self._displaced)
        return report
