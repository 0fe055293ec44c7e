"""Top-ups that run only some tests."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from pytest_cit.model import Product
from pytest_cit.running.jobs import Job
from pytest_cit.running.results import Results

if TYPE_CHECKING:
    from pytest_cit.running.controller import Controller


def job_for(controller: Controller, product: Product, tests: Collection[str] | None) -> Job:
    """A job for these tests, or for all, on a product that the user may not have named."""
    picks = controller.picks
    targets = (*picks.plain, *(target for each in picks.pasted.values() for target in each))
    only = None if tests is None else frozenset(tests)
    return Job(product, only=only, targets=targets if picks.pasted else None)


def top_up(controller: Controller, wanted: Mapping[Product, Collection[str] | None]) -> bool:
    """Run these tests, or all, on each product. Returns whether there were any left to run.

    A product that has run before is listed once, and runs no test twice.
    """
    earlier = {results.product: results for results in controller.results}
    # A product that another shard runs keeps its pinned or locked id, so that reports merge.
    named = {product: product for product in controller.products}
    jobs = []
    for product, tests in wanted.items():
        done = earlier.get(product, Results(named.get(product, product), whole=False))
        left = None if tests is None else set(tests).difference(done.outcomes)
        is_done = done.failure is not None or (done.whole and controller.covering)
        if not is_done and left != set():
            job = job_for(controller, done.product, left)
            jobs.append(replace(job, skip=frozenset(done.outcomes)))
    before = len(controller.results)
    try:
        runs = controller.run(jobs, "top-up")
    finally:
        for job, results in zip(jobs, controller.results[before:], strict=False):
            results.whole = job.only is None
    del controller.results[before:]
    for run in runs:
        if run.job.product in earlier:
            run.results = _joined(earlier[run.job.product], run.results)
        else:
            controller.results.append(run.results)
    return bool(jobs)


def _joined(results: Results, more: Results) -> Results:
    results.outcomes |= more.outcomes
    results.failures |= more.failures
    results.excused |= more.excused
    results.uncalled |= more.uncalled
    results.displaced |= more.displaced
    results.durations |= more.durations
    results.selected = [*(results.selected or ()), *(more.selected or ())]
    results.failure = more.failure
    results.complete &= more.complete
    results.whole |= more.whole
    results.seconds += more.seconds
    return results
