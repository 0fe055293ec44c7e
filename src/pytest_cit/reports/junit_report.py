"""JUnit XML, by Jenkins's schema: a suite for each product, with its features as properties.

CI servers tell tests apart by class and name, and show no properties. So a test's name holds
its product's id, and a failure's text starts with the product's condition. What fails a run
outside any test is a case too: a page of green cases must mean a green run.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from html import escape

from pytest_cit.model import label
from pytest_cit.reports import wording
from pytest_cit.reports.results import FAILURES, Failure, ProductResult, Report

_CLASS = "cit"
_ELEMENTS = {
    "failed": "failure",
    "error": "error",
    "crashed": "error",
    "timeout": "error",
    "build-failed": "error",
    "skipped": "skipped",
    "xfailed": "skipped",
    "not-run": "skipped",
}
_WHITESPACE = str.maketrans({"\t": "&#9;", "\n": "&#10;", "\r": "&#13;"})


@dataclass
class _Suite:
    name: str
    seconds: float = 0.0
    properties: dict[str, str] = field(default_factory=dict)
    cases: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    def add(self, names: str, outcome: str, why: Failure | None = None, seconds: float = 0) -> None:
        """``names`` is the case's attributes, up to the quote that closes its name."""
        start = f'<testcase {names}" time="{seconds:.3f}"'
        element = _ELEMENTS.get(outcome)
        if element is None:
            self.cases.append(f"{start}/>")
            return
        self.counts[element] += 1
        why = why or Failure(outcome)
        message = _attribute(wording.shorten(why.message, 1000))
        text = escape(wording.printable(why.details), quote=False)
        inner = f'<{element} type="{outcome}" message="{message}">{text}</{element}>'
        self.cases.append(f"{start}>{inner}</testcase>")

    def text(self) -> str:
        properties = "".join(
            f'\n<property name="{_attribute(name)}" value="{_attribute(value)}"/>'
            for name, value in self.properties.items()
        )
        totals = _totals(len(self.cases), self.counts, self.seconds)
        start = f'<testsuite name="{_attribute(self.name)}" {totals}'
        start += f' skipped="{self.counts["skipped"]}">\n<properties>{properties}\n</properties>'
        return "\n".join([start, *self.cases, "</testsuite>"])


def render(report: Report) -> bytearray:
    """Encoded suite by suite, so that hundreds of megabytes are not held twice."""
    data, counts, cases = bytearray(), Counter[str](), 0
    for suite in _suites(report):
        data += f"\n{suite.text()}".encode(errors="backslashreplace")
        counts += suite.counts
        cases += len(suite.cases)
    totals = _totals(cases, counts, sum(product.seconds for product in report.products))
    start = f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="pytest-cit" {totals}>'
    data[:0] = start.encode()
    data += b"\n</testsuites>\n"
    return data


def _suites(report: Report) -> Iterator[_Suite]:
    names = {nodeid: _names(nodeid) for nodeid in report.tests}
    accepted = {id for c in report.causes if c.accepted and not c.tests for id in c.products}
    red = False
    for product in report.products:
        id, tag = product.id, _attribute(f"[cit:{product.id}]")
        features = {name: label(value) for name, value in product.features.items()}
        suite = _Suite(id, product.seconds, features)
        for nodeid, test in report.tests.items():
            if outcome := test.results.get(id):
                why = None
                if outcome in FAILURES or id in test.failures:  # an accepted one is xfailed
                    why = _located(test.failures.get(id) or Failure(outcome), product, nodeid)
                suite.add(names[nodeid] + tag, outcome, why, test.seconds.get(id, 0))
        if product.failure:
            severity = "xfailed" if id in accepted else "error"
            suite.add(_own("product") + tag, severity, _located(product.failure, product))
        elif product.status == "not-run":
            suite.add(_own("product") + tag, "not-run", Failure("the product did not finish"))
        red = red or bool(suite.counts["failure"] or suite.counts["error"])
        yield suite

    suite = _Suite("pytest-cit")
    for nodeid in report.unrun:
        severity = "error" if report.exit_status else "not-run"
        suite.add(_names(nodeid), severity, Failure("ran on no product"))
    if report.stopped:
        suite.add(_own("run"), "error", Failure(f"stopped early: {report.stopped}"))
    elif report.exit_status and not (red or report.unrun):
        notes = "\n".join(report.notes)
        suite.add(_own("run"), "error", Failure(f"exit status {report.exit_status}", notes))
    if suite.cases:
        yield suite


def _located(failure: Failure, product: ProductResult, nodeid: str = "") -> Failure:
    heading = f"Product {product.id}: {product.condition}\n$ {wording.command(product, nodeid)}"
    details = wording.shorten(failure.details or failure.message)
    return Failure(failure.message, f"{heading}\n\n{details}")


def _names(nodeid: str) -> str:
    """The class and name, as pytest's own ``--junitxml`` has them."""
    path, _, rest = nodeid.partition("::")
    address, bracket, parameters = rest.partition("[")
    *classes, name = address.split("::")
    classname = ".".join([path.removesuffix(".py").replace("/", "."), *classes])
    name = name + bracket + parameters or path
    return f'classname="{_attribute(classname)}" name="{_attribute(name)}'


def _own(name: str) -> str:
    return f'classname="{_CLASS}" name="{name}'


def _totals(cases: int, counts: Counter[str], seconds: float) -> str:
    failures, errors = counts["failure"], counts["error"]
    return f'tests="{cases}" failures="{failures}" errors="{errors}" time="{seconds:.3f}"'


@lru_cache(maxsize=4096)
def _attribute(text: str) -> str:
    return escape(wording.printable(text)).translate(_WHITESPACE)
