"""The interaction-failure matrix: bindings against feature values.

Results are first summed by product, so the time is linear in the results plus the cells
of the products' table for each binding that has failures. A skip is not a run, and an accepted
failure still counts as a failure.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from pytest_cit.model import Value, label
from pytest_cit.reports.results import FAILURES, ProductResult, Report, TestResult


class Column(NamedTuple):
    """A feature value, and the ids of the products that have it."""

    feature: str
    value: Value
    products: tuple[str, ...]


class Cell(NamedTuple):
    """The runs of one binding's tests on the products with one feature value."""

    binding: str
    feature: str
    value: Value
    ran: int
    failed: int


def has_failures(test: TestResult) -> bool:
    """Did it fail anywhere, even as was expected, through a fault of the product?"""
    seen = test.evidence
    return not (test.failures.keys().isdisjoint(seen) and FAILURES.isdisjoint(seen.values()))


class Runs:
    """How many of some tests ran, and how many failed, by product id."""

    def __init__(self, tests: Iterable[TestResult]) -> None:
        self.ran: Counter[str] = Counter()
        self.failed: Counter[str] = Counter()
        for test in tests:
            results = test.evidence.items()
            self.ran.update([id for id, outcome in results if outcome != "skipped"])
            if has_failures(test):
                self.failed.update(
                    [id for id, o in results if o in FAILURES or id in test.failures]
                )

    def under(self, column: Column) -> tuple[int, int]:
        """The runs, and the failures, on the products that have this feature value."""
        ids = self.ran.keys() & column.products
        return sum([self.ran[id] for id in ids]), sum([self.failed.get(id, 0) for id in ids])


def columns(products: Iterable[ProductResult]) -> list[Column]:
    """Every feature value that some product has, feature by feature."""
    # By label, since True and 1 are different values of an option but equal as keys.
    found: dict[str, dict[str, tuple[Value, list[str]]]] = defaultdict(dict)
    for product in products:
        for feature, value in product.features.items():
            found[feature].setdefault(label(value), (value, []))[1].append(product.id)
    return [
        Column(feature, value, tuple(ids))
        for feature, values in found.items()
        for value, ids in values.values()
    ]


def rows(report: Report) -> dict[str, Runs]:
    """The runs of each binding that has failures; ``""`` stands for the unbound tests."""
    bound: dict[str, list[TestResult]] = defaultdict(list)
    for test in report.tests.values():
        bound[test.requires].append(test)
    return {
        binding: Runs(tests)
        for binding, tests in sorted(bound.items())
        if any(map(has_failures, tests))
    }


def matrix(report: Report) -> list[Cell]:
    """The cells, row by row. There is none where a binding's tests never met the value."""
    every = columns(report.products)
    cells = (
        Cell(binding, column.feature, column.value, *runs.under(column))
        for binding, runs in rows(report).items()
        for column in every
    )
    return [cell for cell in cells if cell.ran]
