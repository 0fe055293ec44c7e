"""Markdown for job summaries and merge requests.

It fits the smallest of their limits, that of a GitHub comment. Whatever came from users is set
as code, where neither markup nor ``@name`` and ``#1`` mean anything.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pytest_cit.errors import plural
from pytest_cit.reports import matrix, terminal, wording
from pytest_cit.reports.causes import UNBOUND, value_text
from pytest_cit.reports.results import FAILURES, Cause, Report, Section

#: GitHub takes 65,536 characters in a comment; this leaves room for a caller's own lines.
MAX_BYTES = 60_000

_MARKS = {"green": "✅", "red": "❌"}
_MOST_COLUMNS = 12


def render(report: Report) -> str:
    facts = list(_facts(report))
    for most in (50, 20, 10, 5, 2, 1):
        text = "\n\n".join([*facts, *_Page(report, most).blocks()]) + "\n"
        if len(text.encode()) <= MAX_BYTES:
            return text
    return "\n\n".join([*facts, "The rest does not fit here; see the HTML or JSON report.\n"])


def _facts(report: Report) -> Iterator[str]:
    text, style = wording.verdict(report)
    yield f"## {_MARKS.get(style, '⚠️')} pytest-cit: {text}"
    coverage = report.coverage
    facts = [
        f"Covered **{wording.share(coverage)}** at t={report.t}"
        f" ({wording.percent(coverage.covered, coverage.valid)})",
        terminal.size(len(report.products), report.lower_bound),
        plural(len(report.tests), "test"),
        f"seed {report.seed}",
    ]
    if report.weight_coverage is not None:
        facts.insert(1, f"{wording.percent(report.weight_coverage, 1)} of the usage weight")
    yield " · ".join(facts)


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    text = " ".join(wording.printable(wording.shorten(text, 300)).splitlines())
    fence, pad = _fence(text, 1), " " * ("`" in text)
    return f"{fence}{pad}{text}{pad}{fence}" if text.strip() else ""


def _block(text: str) -> str:
    text = wording.printable(text)
    return f"{_fence(text, 3)}text\n{text}\n{_fence(text, 3)}"


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    # A bar ends a cell even inside code.
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def _cell(text: str) -> str:
    # Readers differ on whether a backslash can be escaped, so none may stand before a bar.
    return text.replace("\\|", "\\\N{ZERO WIDTH SPACE}|").replace("|", "\\|")


def _folded(summary: str, *blocks: str) -> str:
    return "\n\n".join([f"<details><summary>{summary}</summary>", *blocks, "</details>"])


@dataclass
class _Page:
    report: Report
    #: The length of each list.
    most: int

    def blocks(self) -> Iterator[str]:
        for part in (self.causes, self.gaps, self.matrix, self.tests, self.products, self.more):
            yield from part()

    def rest(self, total: int, noun: str, most: int | None = None) -> Iterator[str]:
        if (left := total - (most or self.most)) > 0:
            yield f"… and {plural(left, f'more {noun}')}."

    def listing(self, lines: Sequence[str], most: int) -> str:
        shown = [wording.shorten(line, 300) for line in lines[:most]]
        return _block("\n".join([*shown, *self.rest(len(lines), "line", most)]))

    def causes(self) -> Iterator[str]:
        causes = wording.causes(self.report)
        if causes:
            yield "### Causes"
        for number, cause in enumerate(causes[: self.most], 1):
            yield from self.cause(number, cause)
        yield from self.rest(len(causes), "cause")
        if suspects := wording.suspects(self.report):
            yield self.listing(suspects, self.most)

    def cause(self, number: int, cause: Cause) -> Iterator[str]:
        yield f"#### {number}. {_code(wording.when(cause)) or wording.without_values(cause)}"
        yield f"**{cause.kind}**, {wording.standing(cause)}: {wording.reach(cause)}."
        for title, text in (("Accepted because", cause.reason), ("Advice", cause.advice)):
            if text:
                yield f"{title}: {_code(text)}"
        if cause.failure:
            yield f"{_code(cause.failure.message)} {_code(cause.failure.where)}".strip()
        if cause.reproduce:
            yield _block(cause.reproduce)
        more = [self.listing(cause.tests, self.most)] if cause.tests else []
        if cause.failure and cause.failure.details:
            more.append(_block(wording.shorten(cause.failure.details, 100 * self.most)))
        if more:
            yield _folded("Tests and traceback" if cause.tests else "Output", *more)

    def gaps(self) -> Iterator[str]:
        gaps = list(wording.gaps(self.report))
        if gaps:
            yield "### Gaps and notes"
        yield from self.sections(gaps, "note")

    def sections(self, sections: Sequence[Section], noun: str) -> Iterator[str]:
        most = max(self.most, 5)
        for section in sections[:most]:
            yield f"**{_code(section.title)}**"
            if section.lines:
                yield self.listing(section.lines, self.most)
        yield from self.rest(len(sections), noun, most)

    def matrix(self) -> Iterator[str]:
        """Turned on its side, since a page is narrow; the values that fail most come first."""
        rows = matrix.rows(self.report)
        if not rows:
            return
        bindings = sorted(rows, key=lambda name: -rows[name].failed.total())[:_MOST_COLUMNS]
        values = [
            (column, [rows[name].under(column) for name in bindings])
            for column in matrix.columns(self.report.products)
        ]
        # A telling value has much of a binding's failures, and little else of its runs.
        totals = [(rows[name].ran.total(), rows[name].failed.total()) for name in bindings]
        values.sort(
            key=lambda row: min(
                ran / all_ran - failed / (all_failed or 1)
                for (ran, failed), (all_ran, all_failed) in zip(row[1], totals, strict=True)
            )
        )
        table = _table(
            ["Failed/ran", *(_code(name) or UNBOUND for name in bindings)],
            (
                [
                    _code(f"{column.feature}={value_text(column.value)}"),
                    *(f"{failed}/{ran}" if ran else "" for ran, failed in cells),
                ]
                for column, cells in values[: self.most]
            ),
        )
        yield _folded(
            "Interaction-failure matrix",
            table,
            *self.rest(len(values), "feature value"),
            *self.rest(len(rows), "binding", _MOST_COLUMNS),
        )

    def tests(self) -> Iterator[str]:
        failing = [(name, test) for name, test in self.report.tests.items() if test.failed]
        rows = []
        for name, test in failing[: self.most]:
            ids = [id for id, outcome in test.results.items() if outcome in FAILURES]
            message = next((failure.message for failure in test.failures.values()), "")
            count = f"{len(ids)} of {len(test.results)}: {self.ids(ids)}"
            rows.append([_code(name), count, _code(message)])
        if rows:
            table = _table(["Test", "Failed on", "Message"], rows)
            yield _folded(
                plural(len(failing), "failing test"), table, *self.rest(len(failing), "test")
            )

    def ids(self, ids: Sequence[str]) -> str:
        return " ".join(map(_code, ids[:5])) + " …" * (len(ids) > 5)

    def products(self) -> Iterator[str]:
        products = sorted(self.report.products, key=lambda product: product.status == "passed")
        rows = (
            [
                _code(product.id),
                f"{product.status} {_code(product.failure.message) if product.failure else ''}",
                _code(product.condition),
                f"{product.seconds:.1f} s",
            ]
            for product in products[: self.most]
        )
        table = _table(["Product", "Result", "Condition", "Time"], rows)
        yield _folded(plural(len(products), "product"), table, *self.rest(len(products), "product"))

    def more(self) -> Iterator[str]:
        groups = wording.lines(self.report)
        if groups:
            rows = (
                [_code(file), _code(at), self.ids(ids)] for file, at, ids in groups[: self.most]
            )
            table = _table(["File", "Lines", "Products"], rows)
            yield _folded(wording.LINES, table, *self.rest(len(groups), "group"))
        yield from self.sections(self.report.sections, "section")
