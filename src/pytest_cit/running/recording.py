"""From the results of the products to the report, claiming only what was tested."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path

import pytest

from pytest_cit.errors import plural
from pytest_cit.model import Condition, Model, Product, names
from pytest_cit.reports.nodeids import is_within
from pytest_cit.reports.results import ProductResult, Report, Tally, TestResult
from pytest_cit.running.census import Census
from pytest_cit.running.globs import fixed_folder
from pytest_cit.running.results import Results
from pytest_cit.sampling import Goal, curve, measure


def tally(model: Model, goal: Goal, products: Sequence[Product]) -> Tally:
    coverage = measure(model, goal, products)
    return Tally(coverage.valid, coverage.covered)


def product_result(results: Results) -> ProductResult:
    product = results.product
    return ProductResult(
        id=product.id,
        features=dict(product),
        condition=product.selector,
        origin=results.origin,
        status=results.status,
        seconds=results.seconds,
        failure=results.failure,
        covers=results.covers,
    )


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
            if failure := results.failures.get(nodeid) or results.excused.get(nodeid):
                test.failures[id] = failure
    covering = [results.product for results in everything if results.covers]
    coverage = tally(census.model, Goal(t), covering)
    totals = iter(curve(census.model, Goal(t), covering))
    steps = [next(totals) if results.covers else 0 for results in everything]
    products = list(map(product_result, everything))
    return Report(t, products, coverage, tests, curve=list(accumulate(steps, max)))


def exercised(census: Census, everything: Sequence[Results]) -> dict[str, list[Product]]:
    """By binding, the products on which one of its tests ran."""
    found: dict[str, list[Product]] = {
        text: [] for text in sorted({*census.asked.values(), *census.unopened.values()})
    }
    for results in everything:
        for text in {census.asked.get(key) for key in results.outcomes if results.ran(key)}:
            if text and results.whole:
                found[text].append(results.product)
    return found


def missed(
    census: Census,
    everything: Sequence[Results],
    elsewhere: Sequence[Product],
    goal: Callable[[Condition], Goal],
    partial: bool,
) -> Iterator[tuple[str, Tally]]:
    """The bindings that did not get all their products, with what their tests saw of the goal.

    Other shards run the products ``elsewhere``, and answer for them.
    """
    planned = [*elsewhere, *(results.product for results in everything if results.whole)]
    for text, ours in exercised(census, everything).items():
        binding = census.condition(text)
        products = [*(product for product in elsewhere if product.holds(binding)), *ours]
        if partial or len(products) < max(1, sum(product.holds(binding) for product in planned)):
            yield text, tally(census.model, goal(binding), products)


def is_whole_suite(config: pytest.Config) -> bool:
    """Do the arguments leave out no file? ``-k`` and ``-m`` may still leave out tests."""
    root = config.rootpath
    suite = [root / path for path in config.getini("testpaths")] or [root / "tests"]
    return all(_is_collected(config, path if path.exists() else root) for path in suite)


def _is_collected(config: pytest.Config, folder: Path) -> bool:
    """Is all of this folder among the arguments, and none of it left out for this run?"""
    here = config.invocation_params.dir
    given = [(here / arg).resolve() for arg in config.option.file_or_dir]
    if not given and config.rootpath in here.parents:
        given = [here.resolve()]
    if ignores_files(config) or config.getoption("lf", False):
        return False
    return not given or any(map(folder.resolve().is_relative_to, given))


def ignores_files(config: pytest.Config) -> bool:
    """Those in addopts are left out of every run, so they are no part of the suite."""
    always = {word.rpartition("=")[2] for word in config.getini("addopts")}
    return not always.issuperset(
        [*(config.option.ignore or ()), *(config.option.ignore_glob or ())]
    )


def idle_globs(config: pytest.Config, census: Census) -> Iterator[str]:
    """A note for each glob that matched nothing, although all it could match was collected."""
    for test in census.model.tests:
        folder = fixed_folder(test.glob)
        may_hide = any(
            is_within(path, folder) or is_within(folder, path) for path in census.unopened
        )
        collected = is_whole_suite(config) or _is_collected(config, config.rootpath / folder)
        if test.glob not in census.matched and collected and not may_hide:
            yield f"{test.place}: the pattern {test.glob!r} matches no test"


def idle_features(census: Census, everything: Sequence[Results]) -> Iterator[str]:
    """A note if features were varied that nothing applied: their coverage would mean nothing."""
    model = census.model
    if model.build or model.variants or any(results.asked for results in everything):
        return
    used = {name for binding in census.bindings().values() for name in names(binding)}
    for name, feature in reversed(list(model.features.items())):
        if (feature.effects or name in used) and feature.parent:
            used.add(feature.parent)  # which acts through its child
    products = [results.product for results in everything if results.covers]
    idle = [
        name
        for name in model.concrete
        if name not in used
        and not model.features[name].effects
        and len({product.literal(name) for product in products}) > 1
    ]
    if idle:
        listed = ", ".join(idle[:8]) + (f" and {len(idle) - 8} more" if idle[8:] else "")
        yield (
            f"Varying {listed} changed nothing: the model gives no env, modules or args, "
            "and no test or hook asked for the product."
        )


def displaced_products(everything: Sequence[Results]) -> Iterator[str]:
    """A note if fixtures left no test with the product's own variables."""
    lost = [r for r in everything if r.displaced and r.whole and r.complete and not r.covers]
    if variables := sorted({name for r in lost for each in r.displaced.values() for name in each}):
        yield (
            f"Fixtures changed the model's {', '.join(variables)} for every test of "
            f"{plural(len(lost), 'product')}, whose interactions so do not count as covered."
        )
