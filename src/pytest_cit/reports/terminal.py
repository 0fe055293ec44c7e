"""What the terminal shows before and after a run, as lines for the caller to draw.

Each part of the summary has a limit, and says what it left out. ``verbose`` lifts the limits.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from pytest_cit.errors import plural
from pytest_cit.reports import matrix
from pytest_cit.reports.causes import MOST_BLOCKS, MOST_ITEMS, UNBOUND, Blame, value_text
from pytest_cit.reports.layout import Line, Page, Row, clip, item, table, wrap
from pytest_cit.reports.results import ProductResult, Report, Tally, TestResult

__all__ = ["Line", "findings", "plan", "products", "size", "summary", "verdict"]

MOST_FEATURES = 20

_BLANK = Line("")
_RESULTS = {"passed": "pass", "failed": "FAIL", "build-failed": "BUILD", "not-run": "-"}


def size(products: int, lower_bound: int) -> str:
    """The number of products, and how far it may be from the fewest possible."""
    if products <= lower_bound:
        return f"{plural(products, 'product')} (minimal)"
    verb = "is" if lower_bound == 1 else "are"
    return f"{plural(products, 'product')} (at least {lower_bound:,} {verb} needed)"


def plan(report: Report, width: int) -> list[Line]:
    """What is about to run."""
    count, whole = len(report.products), report.coverage.covered >= report.coverage.valid
    # The bound is for a complete array, and says nothing of what a budget leaves.
    least = size(count, report.lower_bound) if whole else plural(count, "product")
    first = f"cit: {least}, t={report.t},"
    second = f"{_share(report.coverage)} covered, seed {report.seed}"
    if len(first) + len(second) < width:
        return [Line(f"{first} {second}", "bold")]
    return wrap(first, width, "bold") + wrap(second, width, "bold", indent=len("cit: "))


def products(report: Report, width: int) -> list[Line]:
    """Every feature of every product, as a table."""
    shown = report.products
    rows = [_heading(shown), *(_feature_row(name, shown) for name in _features(shown))]
    return table(rows, width)[0]


def summary(report: Report, width: int, verbose: bool) -> list[Line]:
    """What failed and under which feature values, then what was really covered."""
    page = _Summary(report, width, verbose)
    blame = page.blame
    return page.lines(
        "interaction-failure matrix",
        *(blame.new_causes, blame.suspects, page.broken_products, blame.accepted_causes),
        *(blame.cells, page.products, page.sections, page.coverage),
    )


def findings(report: Report, width: int, verbose: bool) -> list[Line]:
    """The summary for tests that were picked with their products, which make no array."""
    page = _Summary(report, width, verbose)
    blame = page.blame
    return page.lines(
        "products",
        *(blame.new_causes, page.broken_products, blame.accepted_causes),
        *(page.sections, page.remarks),
    )


def _share(tally: Tally) -> str:
    return f"{tally.covered:,} of {plural(tally.valid, 'interaction')}"


def _features(shown: Sequence[ProductResult]) -> list[str]:
    return list(shown[0].features) if shown else []


def _is_partial(product: ProductResult) -> bool:
    """Is it a top-up for some tests only?"""
    return (
        product.origin == "top-up" and not product.covers and product.status in ("passed", "failed")
    )


def _heading(shown: Sequence[ProductResult]) -> Row:
    return Row("product", [product.id for product in shown], "bold")


def _feature_row(name: str, shown: Sequence[ProductResult]) -> Row:
    values = (product.features.get(name) for product in shown)
    return Row(
        name, ["-" if value is None or value is False else value_text(value) for value in values]
    )


def _is_broken(product: ProductResult) -> bool:
    return product.failure is not None or product.status == "build-failed"


def verdict(report: Report) -> Line:
    """The first sentence. It is green only if nothing failed and nothing was left out."""
    busy = {
        id
        for test in report.tests.values()
        for id, outcome in test.results.items()
        if outcome != "skipped"
    }
    new = [cause for cause in report.causes if not cause.accepted]
    accepted = [cause for cause in report.causes if cause.accepted]
    expected = {id for cause in accepted if not cause.tests for id in cause.products}
    # A product that ran no test has not passed anything.
    statuses = Counter(
        "idle" if product.status == "passed" and product.id not in busy else product.status
        for product in report.products
    )
    failed_tests = sum(test.failed for test in report.tests.values())
    failed = [p.id for p in report.products if p.status == "failed" or _is_broken(p)]
    total = plural(len(report.products), "product")
    all_passed = statuses["passed"] == len(report.products)
    if failed:
        text = f"{len(failed):,} of {total} failed"
    else:
        text = f"{total} passed" if all_passed else f"{statuses['passed']:,} of {total} passed"
    for count, noun, what in (
        (failed_tests, "test", "failed"),
        (statuses["build-failed"], "product", "did not build"),
        (statuses["not-run"], "product", "did not run"),
        (statuses["idle"], "product", "ran no test"),
        (len(accepted), "cause", "accepted"),
    ):
        if count:
            text += f"; {plural(count, noun)} {what}"
    if failed_tests or new or not expected.issuperset(failed):
        return Line(f"{text}.", "red")
    gaps = report.stopped or report.unrun or report.shortfalls or report.exit_status
    whole = all_passed and report.coverage.covered >= report.coverage.valid and not gaps
    return Line(f"{text}.", "green" if whole else "yellow")


class _Summary(Page):
    def __init__(self, report: Report, width: int, verbose: bool) -> None:
        super().__init__(width, verbose)
        self.report = report
        self.blame = Blame(report, self)

    def lines(self, title: str, *parts: Callable[[], Iterator[Line]]) -> list[Line]:
        text, style = verdict(self.report)
        lines = [Line(title, "title"), *wrap(text, self.width, style)]
        for part in parts:
            if more := list(part()):
                lines += [_BLANK, *more]
        if self.left_out:
            how = "--cit-report=cit.json" if self.verbose else "-v or --cit-report=cit.json"
            lines += wrap(f"For what was left out, add {how}.", self.width)
        return lines

    def broken_products(self) -> Iterator[Line]:
        groups: dict[tuple[str, str], list[str]] = defaultdict(list)
        broken = list(filter(_is_broken, self.report.products))
        for product in broken:
            what = "did not build" if product.status == "build-failed" else "failed outside a test"
            groups[what, product.failure.message if product.failure else ""].append(product.id)
        shown = self.first(list(groups.items()), MOST_ITEMS)
        for (what, message), ids in shown:
            named = self.first(ids, MOST_ITEMS)
            text = f"{plural(len(ids), 'product')} {what}: {', '.join(named)}"
            yield from wrap(text, self.width, "red")
            yield from self.rest(len(ids), len(named), "product")
            yield from wrap(clip(message, 2 * self.width), self.width, indent=2)
        yield from self.rest(len(broken), sum(len(ids) for _, ids in shown), "broken product")

    def suites(self) -> list[tuple[str, matrix.Runs]]:
        """The runs of each binding, or file of unbound tests, that has failures; worst first."""
        groups: dict[str, list[TestResult]] = defaultdict(list)
        for name, test in self.report.tests.items():
            groups[test.requires or name.partition("::")[0] or UNBOUND].append(test)
        suites = [
            (name, matrix.Runs(tests))
            for name, tests in groups.items()
            if any(map(matrix.has_failures, tests))
        ]
        return sorted(suites, key=lambda suite: -suite[1].failed.total())

    def products(self) -> Iterator[Line]:
        """One table, with a column for each product: its features, then its failures."""
        everything = self.report.products
        if not everything:
            return
        all_features, all_suites = self.telling_features(), self.suites()
        features = self.first(all_features, MOST_FEATURES)
        suites = self.first(all_suites, MOST_ITEMS)
        has_partial = any(map(_is_partial, everything))

        def draw(shown: Sequence[ProductResult]) -> tuple[list[Line], int]:
            rows = [_heading(shown), *(_feature_row(name, shown) for name in features)]
            if has_partial:
                rows.append(Row("tests", ["some" if _is_partial(p) else "all" for p in shown]))
            if any(product.status != "passed" for product in everything):
                rows.append(Row("result", [_RESULTS[product.status] for product in shown], "bold"))
            if suites:
                rows.append(Row("failed tests", [], "bold"))
            for name, runs in suites:
                cells = [str(runs.failed[p.id]) if runs.ran[p.id] else "-" for p in shown]
                rows.append(Row(f"  {name}", cells, "red"))
            return table(rows, self.width, None if self.verbose else MOST_BLOCKS)

        lines, count = draw(everything)
        if count < len(everything):
            lines, count = draw(sorted(everything, key=lambda p: p.status in ("passed", "not-run")))
        yield from lines
        if has_partial:
            yield from wrap(
                "(some: a top-up for the tests that vote, or that a cause masks)", self.width
            )
        yield from self.rest(len(everything), count, "product")
        yield from self.rest(len(all_features), len(features), "feature")
        yield from self.rest(len(all_suites), len(suites), "failing suite")

    def telling_features(self) -> list[str]:
        """The features in the model's order or, if not all will be shown, the suspects first."""
        features = _features(self.report.products)
        if self.verbose or len(features) <= MOST_FEATURES:
            return features
        accused = self.blame.features()
        return sorted(features, key=lambda name: name not in accused)

    def sections(self) -> Iterator[Line]:
        for number, section in enumerate(self.report.sections):
            yield from [_BLANK] * bool(number) + wrap(section.title, self.width, "bold")
            shown = self.first(section.lines, MOST_ITEMS)
            for line in shown:
                indent = min(2 + len(line) - len(line.lstrip(" ")), 20)
                yield from wrap(line.lstrip(" "), self.width, indent=indent)
            yield from self.rest(len(section.lines), len(shown), "line")

    def coverage(self) -> Iterator[Line]:
        report, width = self.report, self.width
        text = f"Covered {_share(report.coverage)} at t={report.t}"
        if report.weight_coverage is not None:
            # Rounded down, so that only all of it is 100%.
            text += f", and {int(1000 * report.weight_coverage + 1e-6) / 10:g}% of the usage weight"
        complete = report.coverage.covered >= report.coverage.valid
        yield from wrap(f"{text}.", width, "green" if complete else "yellow")
        if shard := report.shard:
            yield from wrap(
                f"This is shard {shard.number}/{shard.count}. All shards together plan "
                f"{plural(len(shard.products), 'product')} and {_share(shard.coverage)}; "
                "pytest-cit merge joins their reports and checks the whole.",
                width,
            )
        yield from self.remarks()

    def remarks(self) -> Iterator[Line]:
        report, width = self.report, self.width
        if report.probes:
            yield from wrap(f"Diagnosis ran {plural(report.probes, 'probe')}.", width)
        if report.stopped:
            yield from wrap(f"Stopped early: {report.stopped}", width, "yellow")
        shortfalls = [
            f"{binding or UNBOUND}: {_share(tally)}" for binding, tally in report.shortfalls.items()
        ]
        yield from self.listing(shortfalls, "binding", "fell short of the goal")
        yield from self.listing(report.unrun, "test", "ran on no product")
        for note in report.notes:
            yield from wrap(note, width, "yellow")

    def listing(self, entries: Sequence[str], noun: str, problem: str) -> Iterator[Line]:
        if entries:
            yield from wrap(f"{plural(len(entries), noun)} {problem}:", self.width, "yellow")
            shown = self.first(entries, MOST_ITEMS)
            yield from (item(entry, self.width) for entry in shown)
            yield from self.rest(len(entries), len(shown), noun)
