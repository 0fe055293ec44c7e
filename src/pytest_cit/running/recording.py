"""From the results of the products to the report, claiming only what was tested."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

import pytest

from pytest_cit.model import Condition, Model, Product
from pytest_cit.reports.results import ProductResult, Report, Tally, TestResult
from pytest_cit.running.census import Census
from pytest_cit.running.globs import fixed_folder
from pytest_cit.running.results import Results
from pytest_cit.running.selecting import is_within
from pytest_cit.sampling import Goal, measure


def tally(model: Model, goal: Goal, products: Sequence[Product]) -> Tally:
    coverage = measure(model, goal, products)
    return Tally(coverage.valid, coverage.covered)


def product_result(results: Results) -> ProductResult:
    product = results.product
    return ProductResult(
        id=product.id,
        features=dict(product),
        condition=selector(product),
        origin=results.origin,
        status=results.status,
        seconds=results.seconds,
        failure=results.failure,
    )


def selector(product: Product) -> str:
    """What ``--cit-product`` takes to give this product on any machine."""
    model = product.model
    if product == model.space.default:
        return "default"
    text = str(model.space.describe(product))
    # An id wins over a feature of the same name.
    is_id = text == "default" or any(pinned.name == text for pinned in model.pinned)
    return f"({text})" if is_id else text


def report(t: int, census: Census, everything: Sequence[Results]) -> Report:
    tests: dict[str, TestResult] = {}
    for results in everything:
        id = results.product.id
        for nodeid, outcome in results.outcomes.items():
            test = tests.get(nodeid)
            if test is None:
                test = tests[nodeid] = TestResult(census.tests.get(nodeid, ""))
            test.results[id] = outcome
            test.seconds[id] = results.durations.get(nodeid, 0.0)
            if nodeid in results.failures:
                test.failures[id] = results.failures[nodeid]
    covering = [results.product for results in everything if results.covers]
    coverage = tally(census.model, Goal(t), covering)
    return Report(t, list(map(product_result, everything)), coverage, tests)


def shortfalls(
    census: Census, everything: Sequence[Results], goal: Callable[[Condition], Goal]
) -> Iterator[tuple[str, Tally]]:
    """The bindings whose tests did not see all that they should have."""
    exercised: dict[str, list[Product]] = {
        text: [] for text in sorted({*census.tests.values(), *census.unopened.values()} - {""})
    }
    for results in everything:
        for text in {
            census.tests.get(nodeid) for nodeid in results.outcomes if results.ran(nodeid)
        }:
            if text:
                exercised[text].append(results.product)
    for text, products in exercised.items():
        binding = census.condition(text)
        planned = sum(results.product.holds(binding) for results in everything)
        if len(products) < planned or not planned:
            seen = tally(census.model, goal(binding), products)
            if seen.covered < seen.valid:
                yield text, seen


def unrun(census: Census, tested: Iterable[str]) -> list[str]:
    """What was collected, or left unopened, and has no result on any product."""
    done = set(tested)
    # Parameters may depend on the product, so a sibling with the same binding will do.
    siblings = {(_function(nodeid), census.tests.get(nodeid, "")) for nodeid in done}
    whole = [nodeid for nodeid in done if "::" not in nodeid]
    missing = [
        nodeid
        for nodeid, binding in census.tests.items()
        if nodeid not in done
        and (_function(nodeid), binding) not in siblings
        and not any(is_within(nodeid, file) for file in whole)
    ]
    return [*missing, *census.unopened]


def _function(nodeid: str) -> str:
    path, _, name = nodeid.partition("::")
    return f"{path}::{name.partition('[')[0]}"


def idle_globs(config: pytest.Config, census: Census) -> Iterator[str]:
    """A note for each glob that matched nothing, although all it could match was collected."""
    options = config.option
    if options.ignore or options.ignore_glob or getattr(options, "lf", False):
        return
    given = [config.invocation_params.dir / arg for arg in options.file_or_dir]
    wholes = [
        (config.rootpath / path).resolve() for path in config.getini("testpaths") or ["tests"]
    ]
    folders = [path.resolve() for path in given]

    def is_collected(folder: str) -> bool:
        path = (config.rootpath / folder).resolve()
        return not given or set(wholes) <= set(folders) or any(map(path.is_relative_to, folders))

    for test in census.model.tests:
        folder = fixed_folder(test.glob)
        may_hide = any(
            is_within(path, folder) or is_within(folder, path) for path in census.unopened
        )
        if test.glob not in census.matched and is_collected(folder) and not may_hide:
            yield f"{test.place}: the pattern {test.glob!r} matches no test"
