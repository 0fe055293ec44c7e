"""Feature values that would explain a test's failures, judged from the run's results alone.

A suspect is a value, or failing that a pair of values, that every product has on which the
test failed, and none on which it passed. It is a guess: with few products, innocent values
fit as well as the guilty one. Sets of products are integers, with one bit for each product.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import TypeAlias

from pytest_cit.reports.matrix import Column, columns
from pytest_cit.reports.results import FAILURES, Report

Suspect: TypeAlias = tuple[Column, ...]


@dataclass
class Symptom:
    """Tests of one binding that failed on the same products, and passed on the same."""

    binding: str
    tests: list[str]
    failing: int
    passing: int
    #: Every feature value, with the products that have it.
    having: list[tuple[Column, int]]

    @cached_property
    def suspects(self) -> list[Suspect]:
        """The smallest explanations, any one of which fits. None if the tests never passed."""
        shared = [
            (column, self.passing & products)
            for column, products in self.having
            if not self.failing & ~products and self.passing & ~products
        ]
        return [(column,) for column, passed in shared if not passed] or [
            (first, second)
            for (first, passed), (second, also_passed) in combinations(shared, 2)
            if not passed & also_passed
        ]


def symptoms(report: Report) -> list[Symptom]:
    """The failing tests in groups that behave alike, the largest group first."""
    bit = {product.id: 1 << n for n, product in enumerate(report.products)}
    groups: dict[tuple[str, int, int], list[str]] = defaultdict(list)
    for name, test in report.tests.items():
        if test.failed:
            results = test.results.items()
            failing = sum([bit[id] for id, outcome in results if outcome in FAILURES])
            # A skip or an expected failure clears no product.
            passing = sum([bit[id] for id, outcome in results if outcome in ("passed", "xpassed")])
            groups[test.requires, failing, passing].append(name)
    having = [
        (column, sum(map(bit.__getitem__, column.products))) for column in columns(report.products)
    ]
    return [
        Symptom(binding, tests, failing, passing, having)
        for (binding, failing, passing), tests in sorted(groups.items(), key=lambda g: -len(g[1]))
    ]
