"""Combinatorial interaction testing for pytest.

PYTEST_DONT_REWRITE: a job imports this package before pytest starts.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pytest_cit.api import sample as sample
    from pytest_cit.errors import CitError as CitError
    from pytest_cit.machines import Machine as Machine
    from pytest_cit.model import Product as Product
    from pytest_cit.parametrizing import parametrize as parametrize
    from pytest_cit.reports.results import Report as Report
    from pytest_cit.running.applying import current as current

# Every pytest run in the environment imports this package, so names load on first use.
_HOMES = {
    "CitError": "errors",
    "Machine": "machines",
    "Product": "model",
    "Report": "reports.results",
    "current": "running.applying",
    "parametrize": "parametrizing",
    "sample": "api",
}

__all__ = ["CitError", "Machine", "Product", "Report", "current", "parametrize", "sample"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
