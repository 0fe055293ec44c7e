"""Products on stdout: a table for people, CSV for spreadsheets and JSON for programs.

CSV and JSON are written a product at a time, since an array can have millions of values.
"""

from __future__ import annotations

import csv
import io
import json
import shutil
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pytest_cit.errors import plural
from pytest_cit.formats import cells
from pytest_cit.model import Feature, Product, Value, label
from pytest_cit.reports import layout

if TYPE_CHECKING:
    from pytest_cit.sampling import Coverage

#: A table with more values than this is cut down to its first features and products.
MOST_CELLS = 20_000
FIRST_FEATURES, FIRST_BLOCKS = 40, 1


def width() -> int:
    return shutil.get_terminal_size().columns


def print_wrapped(text: str, indent: int = 0) -> None:
    for line in layout.wrap(text, width(), indent=indent):
        print(line.text)


def print_table(products: Sequence[Product]) -> None:
    """A line for each product if that fits the terminal, and else a line for each feature."""
    names = list(products[0]) if products else []
    if len(names) < width():
        rows = [layout.Row(p.id, [_shown(value) for value in p.values()]) for p in products]
        lines, _ = layout.table([layout.Row("product", names), *rows], width())
        if len(lines) <= 1 + len(rows):
            print("\n".join(line.text for line in lines))
            return
    whole = len(names) * len(products) <= MOST_CELLS
    shown = names if whole else names[:FIRST_FEATURES]
    rows = [layout.Row(name, [_shown(product[name]) for product in products]) for name in shown]
    heading = layout.Row("product", [product.id for product in products])
    lines, count = layout.table([heading, *rows], width(), None if whole else FIRST_BLOCKS)
    print("\n".join(line.text for line in lines))
    if not whole:
        print_wrapped(
            f"These are {len(shown):,} of {plural(len(names), 'feature')} in {count:,} of "
            f"{plural(len(products), 'product')}. For all, add --format csv."
        )


def _shown(value: Value) -> str:
    return "-" if value is None or value is False else "on" if value is True else label(value)


def print_csv(products: Sequence[Product]) -> None:
    """A row for each product, with its id first, as ``formats.tables`` reads it back."""
    if not products:
        return
    model = products[0].model
    texts = {}
    for name in model.concrete:
        if model.features[name].is_option:
            texts[-model.variables[name]] = _no_value(model.features[name])
        texts |= {literal: cells.guard(text) for text, literal in model.choices[name].items()}
    header = ["" if "id" in model.features else "id", *map(cells.guard, model.concrete)]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # Before Python 3.13, a lone carriage return is not quoted, and would start a new row.
    returns = any("\r" in text for text in (*header, *texts.values()))
    writer = csv.writer(
        sys.stdout, lineterminator="\n", quoting=csv.QUOTE_ALL if returns else csv.QUOTE_MINIMAL
    )
    writer.writerow(header)
    for product in products:
        literals = map(product.literal, model.concrete)
        writer.writerow([cells.guard(product.id), *map(texts.__getitem__, literals)])


def _no_value(feature: Feature) -> str:
    """The cell of an option whose parent is off: a dash, unless that is one of its values."""
    return next((text for text in ("-", "n/a") if cells.meanings(feature, text) == [None]), "")


def print_json(products: Sequence[Product], t: int, lower_bound: int, coverage: Coverage) -> None:
    """The first five keys of a run's JSON report, with a line for each product."""
    print(f'{{"format": 1, "t": {t}, "lower_bound": {lower_bound}, "products": [')
    for number, product in enumerate(products, 1):
        entry = {"id": product.id, "features": dict(product), "origin": "plan"}
        print(f" {json.dumps(entry)}{',' if number < len(products) else ''}")
    print(f'], "coverage": {json.dumps({"valid": coverage.valid, "covered": coverage.covered})}}}')
