"""One report from the reports of all the shards of a run.

The result claims no more than the shards show together: coverage is counted again from the
products that cover, and a test that every shard left to the others fails the run.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple, TypeVar

from pytest_cit.errors import CitError, Place, plural
from pytest_cit.model import Feature, Model, Product, label
from pytest_cit.reports import matrix, nodeids
from pytest_cit.reports.ranges import numbers, ranges
from pytest_cit.reports.results import (
    FAILURES,
    Cause,
    Outcome,
    ProductResult,
    Report,
    Section,
    Shard,
    Tally,
    TestResult,
)
from pytest_cit.sampling import Goal, curve

__all__ = ["merge"]

_T = TypeVar("_T")

FAILED, _NO_TESTS = 1, 5
_WORST_FIRST = ("failed", "build-failed", "passed", "not-run")


class _Part(NamedTuple):
    source: str
    report: Report
    shard: Shard

    @property
    def name(self) -> str:
        return f"{self.shard.number}/{self.shard.count}"


def merge(reports: Sequence[tuple[str, Report]]) -> Report:
    """Join reports, each given with its file's name. One whole report stays as it is."""
    if len(reports) == 1 and reports[0][1].shard is None:
        return reports[0][1]
    parts = _checked(reports)
    first, shards = parts[0], [part.report for part in parts]
    products, tests = _products(parts), _tests(shards)
    steps = _curve(products, first)
    collected = {name: text for part in parts for name, text in part.shard.collected.items()}
    report = Report(
        t=first.report.t,
        products=products,
        coverage=Tally(first.shard.coverage.valid, max(steps, default=0)),
        tests=tests,
        lower_bound=first.report.lower_bound,
        seed=first.report.seed,
        shortfalls=_shortfalls(parts, products),
        unrun=nodeids.unrun(collected, tests),
        notes=_distinct(note for shard in shards for note in shard.notes),
        stopped="; ".join(f"shard {p.name}: {p.report.stopped}" for p in parts if p.report.stopped),
        causes=_causes(shards),
        probes=sum(shard.probes for shard in shards),
        curve=steps,
        lines=_lines(shards, products),
        sections=_sections(shards),
    )
    if (
        report.coverage.covered == report.coverage.valid
        and first.report.weight_coverage is not None
    ):
        report.weight_coverage = 1.0
    # A shard whose products have no test to run has not failed, if the others ran them all.
    failed = [part for part in parts if part.report.exit_status not in (0, _NO_TESTS)]
    report.notes += [
        f"Shard {part.name} ended with exit status {part.report.exit_status}."
        for part in failed
        if not part.report.stopped and all(p.status == "passed" for p in part.report.products)
    ]
    unfinished = any(product.status == "not-run" for product in products)
    if failed or unfinished or report.stopped or report.unrun or not tests:
        report.exit_status = FAILED
    return report


def _checked(reports: Sequence[tuple[str, Report]]) -> list[_Part]:
    """The shards in order, if they are all of one run, and each is there once."""
    runs: dict[tuple[str, int], list[_Part]] = defaultdict(list)
    for source, report in reports:
        if report.shard is None:
            raise CitError(
                "this is not the report of a shard: it had no --cit-shard", Place(source)
            )
        runs[report.shard.plan, report.shard.count].append(_Part(source, report, report.shard))
    parts, *others = sorted(runs.values(), key=len, reverse=True)
    count = parts[0].shard.count
    if others:
        odd = others[0][0]
        why = "its model, seed, strength or selection of tests differs"
        why = why if odd.shard.count == count else f"that one has {plural(count, 'shard')}"
        problem = f"shard {odd.name} is of another run than {parts[0].source}: {why}"
        raise CitError(problem, Place(odd.source))
    found: dict[int, _Part] = {}
    for part in parts:
        if (other := found.setdefault(part.shard.number, part)) is not part:
            raise CitError(
                f"shard {part.name} is repeated: {other.source} has it too", Place(part.source)
            )
    if len(found) < count:
        absent = [
            f"{n}/{count}" for n in range(1, min(count, len(found) + 20) + 1) if n not in found
        ]
        more = ", ..." * (len(found) + len(absent) < count)
        subject = (
            f"shard {absent[0]} is" if len(absent) == 1 else f"shards {', '.join(absent)}{more} are"
        )
        raise CitError(f"{subject} missing; give the JSON report of every shard")
    return [found[number] for number in sorted(found)]


def _distinct(things: Iterable[_T]) -> list[_T]:
    return list(dict.fromkeys(things))


def _products(parts: Sequence[_Part]) -> list[ProductResult]:
    """In the plan's order, then the top-ups. One that two shards ran keeps its worse status."""
    found: dict[str, ProductResult] = {}
    for part in parts:
        for product in part.report.products:
            other = found.setdefault(product.id, product)
            if repr(other.features) != repr(product.features):
                problem = f"product {product.id} has other features than in an earlier shard"
                raise CitError(problem, Place(part.source))
            if other is not product:
                worse = min(other, product, key=lambda p: _WORST_FIRST.index(p.status))
                covers, seconds = other.covers or product.covers, other.seconds + product.seconds
                origin = "plan" if "plan" in (other.origin, product.origin) else product.origin
                found[product.id] = replace(worse, covers=covers, seconds=seconds, origin=origin)
    planned = parts[0].shard.products
    if lost := [id for id in planned if id not in found]:
        raise CitError(f"no shard has the planned product {lost[0]}; run the shards again")
    return [found[id] for id in _distinct([*planned, *found])]


def _rank(outcome: Outcome | None) -> int:
    return 3 if outcome in FAILURES else 0 if outcome is None else 1 if outcome == "skipped" else 2


def _tests(shards: Sequence[Report]) -> dict[str, TestResult]:
    tests: dict[str, TestResult] = {}
    for shard in shards:
        for name, test in shard.tests.items():
            joined = tests.setdefault(name, TestResult(test.requires))
            kept = {
                id: joined.results[id]
                for id in test.results.keys() & joined.results.keys()
                if _rank(joined.results[id]) > _rank(test.results[id])
            }
            joined.results |= test.results | kept
            joined.failures |= test.failures
            joined.seconds |= test.seconds
    return tests


def _curve(products: Sequence[ProductResult], first: _Part) -> list[int]:
    covering = [product for product in products if product.covers]
    counts = _counts(covering, first.report.t)
    # Where null is a value that count is too low, but the plan's own is known.
    if counts and {product.id for product in covering}.issuperset(first.shard.products):
        counts[-1] = max(counts[-1], first.shard.coverage.covered)
    totals = iter(counts)
    return list(accumulate((next(totals) if product.covers else 0 for product in products), max))


def _counts(products: Sequence[ProductResult], t: int) -> list[int]:
    """What the first so many cover, counted on a model that only has their values and no rules."""
    if not products:
        return []
    domains: dict[str, list[str]] = {name: [] for name in products[0].features}
    for column in matrix.columns(products):
        # None mostly means that an option's parent is off, and that is in no interaction.
        if column.value is not None:
            domains.setdefault(column.feature, []).append(label(column.value))
    model = Model({name: Feature(name, values=(*seen, None)) for name, seen in domains.items()})
    return curve(model, Goal(t), [_product(model, product) for product in products])


def _product(model: Model, result: ProductResult) -> Product:
    state = bytearray(model.size + 1)
    for name, value in result.features.items():
        if value is not None:
            state[model.variables[name]] = state[model.literal(name, value)] = 1
    return Product(model, bytes(state), result.id)


def _shortfalls(parts: Sequence[_Part], products: Sequence[ProductResult]) -> dict[str, Tally]:
    """A shard counts on the others, so a binding that several of them missed is counted again."""
    every = [item for part in parts for item in part.report.shortfalls.items()]
    for (text, valid), times in Counter(m for p in parts for m in p.shard.missed.items()).items():
        if times > 1:
            ids = {id for part in parts for id in part.shard.exercised.get(text, ())}
            counts = _counts([p for p in products if p.id in ids], parts[0].shard.bound_t)
            if (covered := max(counts, default=0)) < valid:
                every.append((text, Tally(valid, covered)))
    return dict(sorted(every, key=lambda item: (item[0], -item[1].covered)))


def _causes(shards: Sequence[Report]) -> list[Cause]:
    """Equal causes become one. It is confirmed only for the tests for which some shard did so."""
    joined: dict[tuple[object, ...], Cause] = {}
    found = [cause for shard in shards for cause in shard.causes]
    for cause in sorted(found, key=lambda cause: not cause.confirmed):
        values = frozenset((name, label(value)) for name, value in cause.when.items())
        what = (values, cause.kind, cause.accepted, bool(cause.tests))
        sure = joined.get((*what, True))
        if sure and not cause.confirmed and set(cause.tests) <= set(sure.tests):
            cause = replace(cause, confirmed=True)
        key = (*what, cause.confirmed)
        other = joined.get(key, cause)
        joined[key] = replace(
            other,
            tests=_distinct([*other.tests, *cause.tests]),
            products=_distinct([*other.products, *cause.products]),
            reproduce=other.reproduce or cause.reproduce,
        )
    return sorted(joined.values(), key=lambda c: (c.accepted, not c.confirmed, -len(c.tests)))


def _lines(
    shards: Sequence[Report], products: Sequence[ProductResult]
) -> dict[str, dict[str, list[str]]]:
    """A shard lists every line that it reached. Those that all products reach go now."""
    covering = [product.id for product in products if product.covers]
    files = {}
    for file in sorted({file for shard in shards for file in shard.lines}):
        reached: dict[int, set[str]] = defaultdict(set)
        for shard in shards:
            for text, ids in shard.lines.get(file, {}).items():
                for line in numbers(text):
                    reached[line].update(ids)
        groups: dict[frozenset[str], list[int]] = defaultdict(list)
        for line in sorted(reached):
            if not reached[line].issuperset(covering):
                groups[frozenset(reached[line])].append(line)
        if groups:
            files[file] = {
                ranges(lines): [id for id in covering if id in ids] for ids, lines in groups.items()
            }
    return files


def _sections(shards: Sequence[Report]) -> list[Section]:
    """Findings that the shards agree on stand once. Others stay apart: each saw only a part."""
    versions: dict[str, dict[tuple[str, ...], list[int]]] = defaultdict(dict)
    for number, shard in enumerate(shards, 1):
        for section in shard.sections:
            versions[section.title].setdefault(tuple(section.lines), []).append(number)
    return [
        Section(title if len(found) == 1 else f"{title} (shard {ranges(who)})", list(lines))
        for title, found in versions.items()
        for lines, who in found.items()
    ]
