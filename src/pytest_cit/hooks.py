"""The hooks that pytest-cit calls. Implement them in a conftest or a plugin."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pytest_cit.model import Product
    from pytest_cit.reports.results import Report


@pytest.hookspec(historic=True)
def pytest_cit_setup_product(product: Product) -> None:
    """Put the product in place, in each process that collects or runs its tests.

    Called before any test module is imported; in the conftest of a folder that pytest
    reaches later, as soon as that conftest is loaded.
    """


@pytest.hookspec
def pytest_cit_report(report: Report) -> None:
    """Receive the finished result, once, in the process that the user started."""
