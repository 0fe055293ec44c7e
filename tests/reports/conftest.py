import random
from itertools import product as cross
from typing import get_args

import pytest

from pytest_cit.reports.results import (
    FAILURES,
    Cause,
    Failure,
    Outcome,
    ProductResult,
    Report,
    Section,
    Shard,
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


@pytest.fixture
def full_report(random_report):
    """A small report with something in every field, and this text wherever users' text goes."""

    def full_report(text="text"):
        report, why = random_report(0), Failure(text, f"E  {text}", text)
        ids = [product.id for product in report.products]
        for product in report.products:
            product.features[text], product.condition, product.covers = text, text, True
        report.products[0].failure, report.products[0].covers = why, False
        name = f"test_it.py::test_it[{text}]"
        report.tests[name] = TestResult(text, {ids[1]: "failed", ids[2]: "passed"}, {ids[1]: why})
        report.causes = [
            Cause({text: text}, "disruption", True, [name], text, text, ids[1:2], why, text),
            Cause({}, "always", False, [name], accepted=True, reason=text),
        ]
        report.shortfalls[text] = Tally(2, 1)
        report.unrun.append(text)
        report.notes.append(text)
        report.stopped, report.probes, report.exit_status = text, 7, 1
        report.curve, report.weight_coverage = [0, 30, 50, 70, 75, 80], 0.9
        report.lines = {text: {"3-5, 9": ids[1:3]}}
        report.sections = [Section(text, [text])]
        report.shard = Shard(1, 2, "digest", ids, Tally(90, 90), {name: text})
        return report

    return full_report
