import random
from itertools import product as cross
from typing import get_args

import pytest

from pytest_cit.reports.results import (
    FAILURES,
    Failure,
    Outcome,
    ProductResult,
    Report,
    Tally,
    TestResult,
)


@pytest.fixture
def run():
    """The report of some tests on all 8 products of GIT, CACHE and DB.

    A test is its binding ("GIT" or "") and a function from the features to its outcome.
    """

    def run(tests):
        products = [
            ProductResult(f"p{n}", dict(zip(("GIT", "CACHE", "DB"), values, strict=True)))
            for n, values in enumerate(cross((False, True), (True, False), ("sqlite", "memory")))
        ]
        results = {
            name: TestResult(
                binding,
                {p.id: outcome(p.features) for p in products if p.features.get(binding, True)},
            )
            for name, (binding, outcome) in tests.items()
        }
        return finished(Report(2, products, Tally(12, 12), results, lower_bound=4))

    return run


@pytest.fixture
def random_report():
    """A report that uses every field, with outcomes that follow no pattern."""

    def random_report(seed, products=6, features=4, tests=12, bindings=3):
        rng = random.Random(seed)
        domains = [(False, True), ("a", 1, True, 2.5, None)]
        made = [
            ProductResult(
                f"p{n:05}",
                {f"F{f}": rng.choice(domains[f % 4 == 3]) for f in range(features)},
                condition=f"F{n}",
                origin=rng.choice(["plan", "top-up"]),
                seconds=rng.random(),
            )
            for n in range(products)
        ]
        results = {}
        for n in range(tests):
            outcomes = {p.id: rng.choice(get_args(Outcome)) for p in made[1:] if rng.random() < 0.7}
            results[f"tests/test_{n % 40}.py::test_{n}"] = TestResult(
                rng.choice(["", *(f"F{b}" for b in range(bindings))]),
                outcomes,
                {
                    id: Failure(o, "traceback", "a.py:1")
                    for id, o in outcomes.items()
                    if o in FAILURES
                },
                {id: rng.random() for id in outcomes},
            )
        report = finished(Report(2, made, Tally(90, 80), results, lower_bound=4, seed=seed))
        made[0].status, made[0].failure = "build-failed", Failure("make exited with 2", "output")
        report.shortfalls = {f"F{b}": Tally(10, 7) for b in range(bindings)}
        report.unrun = [f"tests/test_never.py::test_{n}" for n in range(bindings)]
        report.notes, report.stopped = ["A note."], "interrupted"
        return report

    return random_report


def finished(report):
    for product in report.products:
        failed = any(test.results.get(product.id) in FAILURES for test in report.tests.values())
        product.status = "failed" if failed else "passed"
    return report
