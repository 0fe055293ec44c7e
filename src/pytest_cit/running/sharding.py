"""The plan in parts, for several machines: ``--cit-shard`` and ``--cit-list``."""

from __future__ import annotations

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import pytest

from pytest_cit.model import Product
from pytest_cit.reports import terminal
from pytest_cit.reports.json_report import plan_to_json
from pytest_cit.reports.results import Report

if TYPE_CHECKING:
    from pytest_cit.running.census import Census

#: GitHub Actions runs at most this many jobs from one matrix.
MAX_GITHUB_JOBS = 256


def part(products: Sequence[Product], number: int, count: int) -> list[Product]:
    """The products of one shard. Only the plan decides, since caches differ by machine."""
    return list(products[number - 1 :: count])


def digest(config: pytest.Config, census: Census, report: Report, per_test: bool) -> str:
    """The same for the shards of one run, and for no others."""
    option = config.option
    facts = [
        (report.t, report.coverage.valid, per_test),
        [(product.id, product.features) for product in report.products],
        sorted(census.bindings()),
        # Not the tests' parameters, which may hold a path or a time.
        sorted(census.cases.items()),
        sorted(arg.partition("::")[2] for arg in config.args if "[" in arg),
        (option.keyword, option.markexpr, sorted(option.deselect or ())),
        config.getoption("setuponly", False),
    ]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]


def listing(report: Report, form: str, width: int) -> str:
    if form == "github":
        return json.dumps({"include": list(_github_jobs(report))})
    if form == "json":
        return plan_to_json(report).rstrip()
    lines = [*terminal.plan(report, width), *terminal.products(report, width)]
    return "\n".join(line.text for line in lines)


def _github_jobs(report: Report) -> Iterable[dict[str, Any]]:
    count = min(len(report.products), MAX_GITHUB_JOBS)
    for index in range(count):
        products = report.products[index::count]
        job = {"id": "+".join(product.id for product in products), "shard": f"{index + 1}/{count}"}
        # A condition names one product, so it would leave out the others of a job that has more.
        yield job | {"product": products[0].condition} if count == len(report.products) else job


class Listing:
    """Keeps standard output for the plan alone: all else that is printed goes to standard error."""

    def __init__(self, config: pytest.Config) -> None:
        self.text = ""
        # Before pytest-cov starts: it would hold a run with no tests to its threshold.
        config.known_args_namespace.no_cov = True
        self._stdout = os.dup(1)
        os.dup2(2, 1)
        config.add_cleanup(self._print)

    def _print(self) -> None:
        sys.stdout.flush()
        os.dup2(self._stdout, 1)
        os.close(self._stdout)
        if self.text:
            print(self.text)
