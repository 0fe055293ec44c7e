"""Feature values that would explain a test's failures, judged from the run's results alone.

A suspect is a value, or failing that a pair of values, that every product has on which the
test failed, and none on which it passed. It is a guess: with few products, innocent values
fit as well as the guilty one. Sets of products are integers, with one bit for each product.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from typing import TypeAlias

from pytest_cit.model import DEFAULT
from pytest_cit.reports.matrix import Column, columns
from pytest_cit.reports.results import FAILURES, Report

Suspect: TypeAlias = tuple[Column, ...]
_Indexes: TypeAlias = tuple[tuple[int, ...], ...]


@dataclass
class Symptom:
    """Failing tests with the same suspects, and the products where some failed, or passed."""

    #: Any one of these fits. There is none for tests that never passed.
    suspects: list[Suspect]
    tests: list[str] = field(default_factory=list)
    failing: int = 0
    passing: int = 0


def symptoms(report: Report) -> list[Symptom]:
    """The failing tests that have no cause, grouped by their suspects, the largest group first."""
    explained = {(test, id) for c in report.causes for test in c.tests for id in c.products}
    bit = {product.id: 1 << n for n, product in enumerate(report.products)}
    # Suites are written for the default product, so the values that it lacks are likelier.
    values = sorted(columns(report.products), key=lambda column: DEFAULT in column.products)
    having = [sum([bit[id] for id in column.products]) for column in values]

    @cache
    def fitting(failing: int, passing: int) -> _Indexes:
        shared = [
            (index, passing & products)
            for index, products in enumerate(having)
            if not failing & ~products and passing & ~products
        ]
        return tuple((index,) for index, passed in shared if not passed) or tuple(
            (first, second)
            for (first, passed), (second, also_passed) in combinations(shared, 2)
            if not passed & also_passed
        )

    groups: dict[tuple[_Indexes, bool], Symptom] = {}
    for name, test in report.tests.items():
        results = test.evidence.items()
        if not test.failed or all((name, id) in explained for id, o in results if o in FAILURES):
            continue
        failing = sum([bit[id] for id, outcome in results if outcome in FAILURES])
        # A skip or an expected failure clears no product.
        passing = sum([bit[id] for id, outcome in results if outcome in ("passed", "xpassed")])
        found = fitting(failing, passing)
        symptom = groups.get(key := (found, bool(passing)))
        if symptom is None:
            symptom = groups[key] = Symptom([tuple(values[i] for i in each) for each in found])
        symptom.tests.append(name)
        symptom.failing |= failing
        symptom.passing |= passing
    return sorted(groups.values(), key=lambda symptom: -len(symptom.tests))
