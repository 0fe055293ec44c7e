"""coverage.py: each job measures into its own folder, and the controller merges the data.

This serves both pytest-cov and ``coverage run``, which each leave a running ``Coverage``
object in the controller.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_cit.reports.ranges import ranges

if TYPE_CHECKING:
    from coverage import Coverage, CoverageData

_DATA = ".coverage"
_CONTEXT = "cit:"
_GATHERED = pytest.StashKey["CoverageData"]()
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


def gather(config: pytest.Config, folder: Path, product_id: str) -> None:
    """Take in a job's data, with the product leading each context."""
    for path in folder.glob(f"{_DATA}*"):
        import sqlite3  # late, because a product may hide it

        from coverage import CoverageData

        try:
            # The schema is documented, and the API cannot rename a context.
            with closing(sqlite3.connect(path)) as database, database:
                rename = "UPDATE context SET context = rtrim(? || '|' || context, '|')"
                database.execute(rename, [f"{_CONTEXT}{product_id}"])
        except sqlite3.DatabaseError:
            continue  # the job was killed while it wrote, and has failed for that
        measured = CoverageData(path)
        measured.read()
        config.stash.setdefault(_GATHERED, CoverageData(folder.parent / _DATA)).update(measured)


def data(config: pytest.Config) -> CoverageData | None:
    """What the jobs have measured so far, if anything."""
    return config.stash.get(_GATHERED, None)


def hand_over(config: pytest.Config) -> None:
    """Give the jobs' data to whoever measures the controller, to save and report as its own."""
    coverage, gathered = _running(), data(config)
    if coverage is not None and gathered is not None:
        coverage.get_data().update(gathered)


def partial_lines(
    config: pytest.Config, ids: Sequence[str], in_shard: bool
) -> dict[str, dict[str, list[str]]]:
    """For each file, the lines that some of these products reach and some do not.

    A shard lists those that all of its products reach too: another shard's may not.
    """
    gathered, files = data(config), {}
    if gathered is None:
        return {}
    for name in sorted(gathered.measured_files()):
        groups: dict[tuple[str, ...], list[int]] = {}
        for line, contexts in sorted(gathered.contexts_by_lineno(name).items()):
            seen = {context.removeprefix(_CONTEXT).partition("|")[0] for context in contexts}
            reaching = tuple(id for id in ids if id in seen)
            if line > 0 and reaching and (in_shard or len(reaching) < len(ids)):
                groups.setdefault(reaching, []).append(line)
        if groups:
            path = Path(name)
            shown = path.relative_to(config.rootpath) if config.rootpath in path.parents else path
            files[shown.as_posix()] = {ranges(lines): list(key) for key, lines in groups.items()}
    return files
