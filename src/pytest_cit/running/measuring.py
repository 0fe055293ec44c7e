"""coverage.py: each job measures into its own folder, and the controller merges the data.

This serves both pytest-cov and ``coverage run``, which each leave a running ``Coverage``
object in the controller.
"""

from __future__ import annotations

import sqlite3
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from coverage import Coverage

_DATA = ".coverage"
#: What ``coverage run`` can set on its command line.
_OPTIONS = ("branch", "concurrency", "context", "cover_pylib", "include", "omit", "source", "timid")


def _running() -> Coverage | None:
    coverage = sys.modules.get("coverage")
    return coverage.Coverage.current() if coverage else None


def settings(config: pytest.Config) -> dict[str, Any] | None:
    """How a job can measure as this process does; None if it does not, or pytest-cov does."""
    coverage = _running()
    if coverage is None or config.pluginmanager.has_plugin("_cov"):
        return None
    options = {name: coverage.get_option(f"run:{name}") for name in _OPTIONS}
    options = {name: value for name, value in options.items() if value}
    return {**options, "config_file": coverage.config.config_file or False}


@contextmanager
def as_the_controller_does(options: Mapping[str, Any] | None, folder: Path) -> Iterator[None]:
    if options is None:
        yield
        return
    from coverage import Coverage

    coverage = Coverage(data_file=folder / _DATA, **options)
    with coverage.collect():
        yield
    coverage.save()


def redirect_pytest_cov(config: pytest.Config, folder: Path, patch: pytest.MonkeyPatch) -> None:
    """In a job, before pytest-cov starts: keep the data apart, and report nothing."""
    options = config.known_args_namespace
    if getattr(options, "cov_source", None):
        patch.setenv("COVERAGE_FILE", str(folder / _DATA))
        options.cov_report = {"": None}
        options.cov_fail_under = 0


def expect_gaps() -> None:
    """One process sees a part of the run, so a module that it never imports is no news."""
    if coverage := _running():
        disabled = coverage.get_option("run:disable_warnings")
        assert isinstance(disabled, list)
        more = ["module-not-imported", "no-data-collected"]
        coverage.set_option("run:disable_warnings", disabled + more)


def merge(folder: Path, product_id: str) -> None:
    """Add a job's data to the controller's, with the product leading each context."""
    coverage = _running()
    if coverage is None:
        return
    from coverage import CoverageData

    for path in folder.glob(f"{_DATA}*"):
        try:
            # The schema is documented, and the API cannot rename a context.
            with closing(sqlite3.connect(path)) as database, database:
                rename = "UPDATE context SET context = rtrim(? || '|' || context, '|')"
                database.execute(rename, [f"cit:{product_id}"])
        except sqlite3.DatabaseError:
            continue  # the job was killed while it wrote, and has failed for that
        data = CoverageData(path)
        data.read()
        coverage.get_data().update(data)
