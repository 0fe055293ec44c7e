"""pytest's FAILURES and ERRORS, with each traceback once and not once for each product."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest

from pytest_cit.errors import plural
from pytest_cit.reports.nodeids import untag
from pytest_cit.reports.results import Failure
from pytest_cit.running.probing import signature
from pytest_cit.running.results import headline


class Tracebacks:
    """The reporter prints the tracebacks, then lets plugins add theirs, then lists and counts.

    So the repeats are taken from its ``stats`` around the first step only.
    """

    def __init__(self) -> None:
        self._whole: dict[str, list[Any]] = {}

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_terminal_summary")
    def pytest_hide_repeats(self, terminalreporter: Any) -> Generator[None, object, object]:
        stats = terminalreporter.stats
        self._whole = {key: stats[key] for key in ("failed", "error") if key in stats}
        for key, reports in self._whole.items():
            first: dict[object, str | None] = {}
            stats[key] = [r for r in reports if first.setdefault(_key(r), _id(r)) == _id(r)]
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: Any, config: pytest.Config) -> None:
        stats = terminalreporter.stats
        repeats = sum(len(reports) - len(stats[key]) for key, reports in self._whole.items())
        stats.update(self._whole)
        if repeats and config.option.tbstyle != "no" and not config.option.no_summary:
            text = f"Left out: {plural(repeats, 'traceback')} of the same errors on other products."
            terminalreporter.write_line(f"\n{text}")


def _id(report: pytest.TestReport) -> str | None:
    return untag(report.nodeid)[1]


def _key(report: pytest.TestReport) -> object:
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is None:
        error = headline(report.longreprtext)
    else:
        error = signature(
            Failure(crash.message.partition("\n")[0], "", f"{crash.path}:{crash.lineno}")
        )
    return untag(report.nodeid)[0], report.when, error
