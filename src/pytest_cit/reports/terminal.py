"""What the terminal shows before and after a run, as lines for the caller to draw.

Each part of the summary has a limit, and says what it left out. ``verbose`` lifts the limits.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from pytest_cit.errors import plural
from pytest_cit.model import Value, label
from pytest_cit.reports import matrix
from pytest_cit.reports.layout import Line, Row, clip, item, table, wrap
from pytest_cit.reports.results import ProductResult, Report, Tally, TestResult
from pytest_cit.reports.suspects import Suspect, Symptom, symptoms

__all__ = ["Line", "plan", "products", "size", "summary"]

_T = TypeVar("_T")

# The limits of a summary that is not verbose.
MOST_ITEMS = 8
MOST_EXAMPLES = 3
MOST_FEATURES = 20
MOST_BLOCKS = 2

_BLANK = Line("")
_UNBOUND = "(unbound)"
_RESULTS = {"passed": "pass", "failed": "FAIL", "build-failed": "BUILD", "not-run": "-"}


def size(products: int, lower_bound: int) -> str:
    """The number of products, and how far it may be from the fewest possible."""
    if products <= lower_bound:
        return f"{plural(products, 'product')} (minimal)"
    verb = "is" if lower_bound == 1 else "are"
    return f"{plural(products, 'product')} (at least {lower_bound:,} {verb} needed)"


def plan(report: Report, width: int) -> list[Line]:
    """What is about to run."""
    first = f"cit: {size(len(report.products), report.lower_bound)}, t={report.t},"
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
    return _Summary(report, width, verbose).lines()


def _share(tally: Tally) -> str:
    return f"{tally.covered:,} of {plural(tally.valid, 'interaction')}"


def _text(value: Value) -> str:
    return ("on" if value else "off") if isinstance(value, bool) else label(value)


def _setting(column: matrix.Column) -> str:
    return f"{column.feature}={_text(column.value)}"


def _features(shown: Sequence[ProductResult]) -> list[str]:
    return list(shown[0].features) if shown else []


def _heading(shown: Sequence[ProductResult]) -> Row:
    return Row("product", [product.id for product in shown], "bold")


def _feature_row(name: str, shown: Sequence[ProductResult]) -> Row:
    values = (product.features.get(name) for product in shown)
    return Row(name, ["-" if value is None or value is False else _text(value) for value in values])


@dataclass
class _Summary:
    report: Report
    width: int
    verbose: bool

    def __post_init__(self) -> None:
        self.symptoms = symptoms(self.report)
        self.broken = [p for p in self.report.products if p.failure or p.status == "build-failed"]
        self.red = bool(self.symptoms or self.broken) or any(
            product.status == "failed" for product in self.report.products
        )
        self.failed_tests = sum(len(symptom.tests) for symptom in self.symptoms)
        self.complete = self.report.coverage.covered >= self.report.coverage.valid
        self.left_out = False

    def lines(self) -> list[Line]:
        lines = [Line("interaction-failure matrix", "title"), *self.verdict()]
        for part in (self.suspects, self.broken_products, self.cells, self.products, self.coverage):
            if more := list(part()):
                lines += [_BLANK, *more]
        if self.left_out:
            how = "--cit-report=cit.json" if self.verbose else "-v or --cit-report=cit.json"
            lines += wrap(f"For what was left out, add {how}.", self.width)
        return lines

    def first(self, things: Sequence[_T], most: int) -> Sequence[_T]:
        return things if self.verbose else things[:most]

    def rest(self, total: int, shown: int, noun: str, indent: int = 2) -> Iterator[Line]:
        """The line that says what a limit left out, if it left out anything."""
        if total > shown:
            self.left_out = True
            yield item(f"... and {plural(total - shown, f'more {noun}')}", self.width, "", indent)

    def verdict(self) -> list[Line]:
        report = self.report
        busy = {
            id
            for test in report.tests.values()
            for id, outcome in test.results.items()
            if outcome != "skipped"
        }
        # A product that ran no test has not passed anything.
        statuses = Counter(
            "idle" if product.status == "passed" and product.id not in busy else product.status
            for product in report.products
        )
        total = plural(len(report.products), "product")
        all_passed = statuses["passed"] == len(report.products)
        if self.red:
            text = f"{statuses['failed'] + statuses['build-failed']:,} of {total} failed"
        else:
            text = f"{total} passed" if all_passed else f"{statuses['passed']:,} of {total} passed"
        for count, noun, what in (
            (self.failed_tests, "test", "failed"),
            (statuses["build-failed"], "product", "did not build"),
            (statuses["not-run"], "product", "did not run"),
            (statuses["idle"], "product", "ran no test"),
        ):
            if count:
                text += f"; {plural(count, noun)} {what}"
        gaps = report.stopped or report.unrun or report.shortfalls
        whole = all_passed and self.complete and not gaps
        return wrap(f"{text}.", self.width, "red" if self.red else "green" if whole else "yellow")

    def suspects(self) -> Iterator[Line]:
        if not self.symptoms:
            return
        text = "Suspects (in every product where the test failed, and none where it passed):"
        yield from wrap(text, self.width, "bold")
        shown = self.first(self.symptoms, MOST_ITEMS)
        for symptom in shown:
            yield from wrap(self.accusation(symptom), self.width, "red", indent=2)
            names = self.first(symptom.tests, MOST_EXAMPLES)
            yield from (item(name, self.width, indent=6) for name in names)
            yield from self.rest(len(symptom.tests), len(names), "test", indent=6)
        listed = sum(len(symptom.tests) for symptom in shown)
        yield from self.rest(self.failed_tests, listed, "failing test")

    def accusation(self, symptom: Symptom) -> str:
        ran = plural((symptom.failing | symptom.passing).bit_count(), "product")
        counts = f"failed on {symptom.failing.bit_count():,} of {ran}"
        if not symptom.passing:
            return f"no suspect: {counts}, and passed on none"
        if not symptom.suspects:
            return f"no one value or pair fits: {counts}"
        named = self.named(symptom)
        text = ", or ".join(" and ".join(map(_setting, suspect)) for suspect in named)
        if others := len(symptom.suspects) - len(named):
            text += f", or {plural(others, 'other')}"
        return f"{text}: {counts}"

    def named(self, symptom: Symptom) -> list[Suspect]:
        # Not lifted by -v: one failing product can leave thousands of pairs, all of them guesses.
        return symptom.suspects[:MOST_EXAMPLES]

    def broken_products(self) -> Iterator[Line]:
        groups: dict[tuple[str, str], list[str]] = defaultdict(list)
        for product in self.broken:
            what = "did not build" if product.status == "build-failed" else "failed outside a test"
            groups[what, product.failure.message if product.failure else ""].append(product.id)
        shown = self.first(list(groups.items()), MOST_ITEMS)
        for (what, message), ids in shown:
            named = self.first(ids, MOST_ITEMS)
            text = f"{plural(len(ids), 'product')} {what}: {', '.join(named)}"
            yield from wrap(text, self.width, "red")
            yield from self.rest(len(ids), len(named), "product")
            yield from wrap(clip(message, 2 * self.width), self.width, indent=2)
        yield from self.rest(len(self.broken), sum(len(ids) for _, ids in shown), "broken product")

    def cells(self) -> Iterator[Line]:
        """The bindings and the feature values that ``suspects`` names."""
        accused: dict[str, set[str]] = defaultdict(set)
        columns: dict[str, matrix.Column] = {}
        for symptom in self.first(self.symptoms, MOST_ITEMS):
            named = {_setting(column): column for each in self.named(symptom) for column in each}
            columns |= named
            for name in symptom.tests:
                accused[self.report.tests[name].requires].update(named)
        if not columns:
            return
        runs = matrix.rows(self.report)
        rows = [Row("binding", [f" {setting} " for setting in columns], "bold")]
        bindings = self.first(sorted(runs, key=lambda name: not accused[name]), MOST_ITEMS)
        for binding in bindings:
            cells = []
            for setting, column in columns.items():
                ran, failed = runs[binding].under(column)
                mark = "*" if setting in accused[binding] else " "
                cells.append(f"{failed}/{ran}{mark}" if ran else "- ")
            rows.append(Row(binding or _UNBOUND, cells))
        lines, shown = table(rows, self.width, None if self.verbose else MOST_BLOCKS)
        yield from wrap("Failed/ran, by binding and feature value (* suspect):", self.width, "bold")
        yield from lines
        yield from self.rest(len(columns), shown, "feature value")
        yield from self.rest(len(runs), len(bindings), "failing binding")

    def suites(self) -> list[tuple[str, matrix.Runs]]:
        """The runs of each binding, or file of unbound tests, that has failures; worst first."""
        groups: dict[str, list[TestResult]] = defaultdict(list)
        for name, test in self.report.tests.items():
            groups[test.requires or name.partition("::")[0] or _UNBOUND].append(test)
        suites = [
            (name, matrix.Runs(tests))
            for name, tests in groups.items()
            if any(test.failed for test in tests)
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

        def draw(shown: Sequence[ProductResult]) -> tuple[list[Line], int]:
            rows = [_heading(shown), *(_feature_row(name, shown) for name in features)]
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
        yield from self.rest(len(everything), count, "product")
        yield from self.rest(len(all_features), len(features), "feature")
        yield from self.rest(len(all_suites), len(suites), "failing suite")

    def telling_features(self) -> list[str]:
        """The features in the model's order or, if not all will be shown, the suspects first."""
        features = _features(self.report.products)
        if self.verbose or len(features) <= MOST_FEATURES:
            return features
        accused = {
            column.feature
            for symptom in self.symptoms[:MOST_ITEMS]
            for suspect in self.named(symptom)
            for column in suspect
        }
        return sorted(features, key=lambda name: name not in accused)

    def coverage(self) -> Iterator[Line]:
        report, width = self.report, self.width
        text = f"Covered {_share(report.coverage)} at t={report.t}."
        yield from wrap(text, width, "green" if self.complete else "yellow")
        if report.stopped:
            yield from wrap(f"Stopped early: {report.stopped}", width, "yellow")
        shortfalls = [
            f"{binding or _UNBOUND}: {_share(tally)}"
            for binding, tally in report.shortfalls.items()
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
