"""CSV: a row for each product, followed by a row for each of its tests."""

from __future__ import annotations

import csv
import io
from functools import cache

from pytest_cit.formats.cells import guard
from pytest_cit.model import label
from pytest_cit.reports.results import Failure, Report
from pytest_cit.reports.wording import printable, shorten

_COLUMNS = ("product", "test", "requires", "result", "seconds", "message", "where", "condition")
#: Past this many cells, the features are left to the products' conditions.
MOST_FEATURE_CELLS = 10_000_000


def render(report: Report) -> bytes:
    text = cache(lambda text: guard(printable(text)))

    def why(failure: Failure | None) -> tuple[str, str]:
        return (text(shorten(failure.message)), text(failure.where)) if failure else ("", "")

    features = list(report.products[0].features) if report.products else []
    rows = len(report.products) + sum(len(test.results) for test in report.tests.values())
    if rows * len(features) > MOST_FEATURE_CELLS:
        features = []
    output = io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace", newline="")
    write = csv.writer(output).writerow
    write(
        [*_COLUMNS, *(f"feature {name}" if name in _COLUMNS else text(name) for name in features)]
    )
    for product in report.products:
        id, values = product.id, [text(label(product.features.get(name))) for name in features]
        own = [product.status, f"{product.seconds:.3f}", *why(product.failure)]
        write([text(id), "", "", *own, text(product.condition), *values])
        for name, test in report.tests.items():
            if outcome := test.results.get(id):
                run = [outcome, f"{test.seconds.get(id, 0):.3f}", *why(test.failures.get(id))]
                write([text(id), text(name), text(test.requires), *run, "", *values])
    for name in report.unrun:
        write(
            ["", text(name), "", "not-run", "", "ran on no product", "", "", *[""] * len(features)]
        )
    return output.detach().getvalue()
