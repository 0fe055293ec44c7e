"""Why tests failed, for the terminal: the causes, the suspects, and the matrix of both."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pytest_cit.errors import plural
from pytest_cit.model import Value, label
from pytest_cit.reports import matrix
from pytest_cit.reports.layout import Line, Page, Row, Style, clip, escape, item, table, wrap
from pytest_cit.reports.results import Cause, Kind, Report
from pytest_cit.reports.suspects import Suspect, Symptom, symptoms

# The limits of a summary that is not verbose.
MOST_ITEMS = 8
MOST_EXAMPLES = 3
MOST_BLOCKS = 2

UNBOUND = "(unbound)"
KINDS: dict[Kind, str] = {
    "always": "These tests fail whatever the other features are.",
    "disruption": "A feature that these tests are not bound to breaks them.",
    "hidden-dependency": "These tests need a feature, and the model does not say so.",
    "core-feature": "Products do not build or start without this feature.",
    "interaction": "It takes these values together to make the tests fail.",
    "unstable": "A repeat on the same product did not fail in the same way.",
}
_CONFIRMED, _SUSPECT = "!", "*"


def value_text(value: Value) -> str:
    return ("on" if value else "off") if isinstance(value, bool) else label(value)


def _setting(feature: str, value: Value) -> str:
    return f"{feature}={value_text(value)}"


class Blame:
    def __init__(self, report: Report, page: Page) -> None:
        self.report = report
        self.page = page
        self.new = [cause for cause in report.causes if not cause.accepted]
        self.accepted = [cause for cause in report.causes if cause.accepted]
        #: The failures that diagnosis has not looked at.
        self.symptoms = symptoms(report)

    def new_causes(self) -> Iterator[Line]:
        return self._causes("Causes:", self.new)

    def accepted_causes(self) -> Iterator[Line]:
        return self._causes("Accepted causes, whose failures are expected:", self.accepted)

    def _causes(self, title: str, causes: Sequence[Cause]) -> Iterator[Line]:
        shown = self.page.first(causes, MOST_ITEMS)
        for number, cause in enumerate(shown, 1):
            yield from [Line("")] if number > 1 else wrap(title, self.page.width, "bold")
            yield from self._cause(number, cause)
        yield from self.page.rest(len(causes), len(shown), "cause")

    def _cause(self, number: int, cause: Cause) -> Iterator[Line]:
        page, width = self.page, self.page.width
        style: Style = "red" if cause.confirmed and not cause.accepted else "yellow"
        yield from wrap(f"{number}. {_heading(cause)}", width, style, indent=2)
        names = page.first(cause.tests, MOST_EXAMPLES)
        yield from (item(name, width, indent=5) for name in names)
        yield from page.rest(len(cause.tests), len(names), "test", indent=5)
        if cause.failure:
            text, room = escape(f"error:  {cause.failure.message}"), width - 5
            yield item(text if len(text) <= room else f"{text[: room - 3]}...", width, indent=5)
        for name, text in (("reason", cause.reason), ("model", cause.advice)):
            if text:
                yield from wrap(f"{name + ':':7} {clip(text, 4 * width)}", width, indent=5)
        if command := cause.reproduce:
            # Whole and on one line, however long, so that it can be pasted.
            yield Line(f"     run:    {command if command.isprintable() else escape(command)}")

    def suspects(self) -> Iterator[Line]:
        if not self.symptoms:
            return
        page, width = self.page, self.page.width
        text = "Suspects (in every product where the test failed, and none where it passed):"
        yield from wrap(text, width, "bold")
        shown = page.first(self.symptoms, MOST_ITEMS)
        for symptom in shown:
            yield from wrap(_accusation(symptom), width, "red", indent=2)
            names = page.first(symptom.tests, MOST_EXAMPLES)
            yield from (item(name, width, indent=6) for name in names)
            yield from page.rest(len(symptom.tests), len(names), "test", indent=6)
        total, listed = (sum(len(s.tests) for s in some) for some in (self.symptoms, shown))
        yield from page.rest(total, listed, "failing test")

    def _accused(self) -> Iterator[tuple[str, Value, list[str], str]]:
        """Each feature value that is named above, with its tests and its mark."""
        for causes in (self.new, self.accepted):
            for cause in self.page.first(causes, MOST_ITEMS):
                for feature, value in cause.when.items():
                    yield feature, value, cause.tests, _CONFIRMED if cause.confirmed else _SUSPECT
        for symptom in self.page.first(self.symptoms, MOST_ITEMS):
            for suspect in _named(symptom):
                yield from ((c.feature, c.value, symptom.tests, _SUSPECT) for c in suspect)

    def features(self) -> set[str]:
        return {feature for feature, *_ in self._accused()}

    def cells(self) -> Iterator[Line]:
        """The tested features, against the feature values that break them or may."""
        page, tests = self.page, self.report.tests
        every = {_setting(c.feature, c.value): c for c in matrix.columns(self.report.products)}
        marks: dict[str, dict[str, str]] = defaultdict(dict)
        columns: dict[str, matrix.Column] = {}
        for feature, value, names, mark in sorted(self._accused(), key=lambda a: a[3] == _SUSPECT):
            if names and (setting := _setting(feature, value)) in every:
                columns[setting] = every[setting]
                for name in tests.keys() & names:
                    marks[tests[name].requires].setdefault(setting, mark)
        runs = matrix.rows(self.report) if columns else {}
        if not runs:
            return
        rows = [Row("binding", [f" {setting} " for setting in columns], "bold")]
        bindings = page.first(sorted(runs, key=lambda name: not marks[name]), MOST_ITEMS)
        for binding in bindings:
            cells = []
            for setting, column in columns.items():
                ran, failed = runs[binding].under(column)
                cells.append(f"{failed}/{ran}{marks[binding].get(setting, ' ')}" if ran else "- ")
            rows.append(Row(binding or UNBOUND, cells))
        lines, shown = table(rows, page.width, None if page.verbose else MOST_BLOCKS)
        used = {mark for row in marks.values() for mark in row.values()}
        meanings = {_CONFIRMED: "confirmed cause", _SUSPECT: "suspect"}
        legend = ", ".join(f"{mark} {text}" for mark, text in meanings.items() if mark in used)
        yield from wrap(f"Failed/ran, by binding and feature value ({legend}):", page.width, "bold")
        yield from lines
        yield from page.rest(len(columns), shown, "feature value")
        yield from page.rest(len(runs), len(bindings), "failing binding")


def _heading(cause: Cause) -> str:
    count = len(cause.tests) or len(cause.products)
    who = plural(count, "test" if cause.tests else "product")
    if cause.kind == "unstable":
        return f"{who} failed, but not on a repeat (unstable: no feature is blamed)"
    settings = " and ".join(_setting(*pair) for pair in cause.when.items())
    when = f"when {cause.condition or settings}" if cause.condition or settings else "everywhere"
    what = f"{who} {'fails' if count == 1 else 'fail'} {when}"
    kind = cause.kind.replace("-", " ")
    return f"{what} ({kind}, confirmed)" if cause.confirmed else f"UNCONFIRMED suspect: {what}"


def _named(symptom: Symptom) -> list[Suspect]:
    # Not lifted by -v: one failing product can leave thousands of pairs, all of them guesses.
    return symptom.suspects[:MOST_EXAMPLES]


def _accusation(symptom: Symptom) -> str:
    ran = plural((symptom.failing | symptom.passing).bit_count(), "product")
    counts = f"failed on {symptom.failing.bit_count():,} of {ran}"
    if not symptom.passing:
        return f"no suspect: {counts}, and passed on none"
    if not symptom.suspects:
        return f"no one value or pair fits: {counts}"
    named = _named(symptom)
    text = ", or ".join(" and ".join(_setting(*c[:2]) for c in suspect) for suspect in named)
    if others := len(symptom.suspects) - len(named):
        text += f", or {plural(others, 'other')}"
    return f"{text}: {counts}"
