"""Products on stdout: a table for people, CSV for spreadsheets and JSON for programs.

CSV and JSON are written a product at a time, since an array can have millions of values.
"""

from __future__ import annotations

import csv
import io
import json
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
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
    features = [products[0].model.features[name] for name in products[0]] if products else []
    taken = any(feature.name.strip().casefold() == "id" for feature in features)
    # Before Python 3.13, a lone carriage return is not quoted, and would start a new row.
    returns = any("\r" in text for each in features for text in (each.name, *each.labels))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    writer = csv.writer(
        sys.stdout, lineterminator="\n", quoting=csv.QUOTE_ALL if returns else csv.QUOTE_MINIMAL
    )
    writer.writerow(["" if taken else "id", *(cells.guard(feature.name) for feature in features)])
    writer.writerows([cells.guard(id), *texts] for id, texts in _rendered(products, _cell))


def _cell(feature: Feature, value: Value) -> str:
    if value is not None or None in feature.values:
        return cells.guard(label(value))
    # An option whose parent is off has a dash, unless that is one of its values.
    return next((text for text in ("-", "n/a") if cells.meanings(feature, text) == [None]), "")


def print_json(products: Sequence[Product], t: int, lower_bound: int, coverage: Coverage) -> None:
    """The first five keys of a run's JSON report, with a line for each product."""
    print(f'{{"format": 1, "t": {t}, "lower_bound": {lower_bound}, "products": [')
    for number, (id, members) in enumerate(_rendered(products, _member), 1):
        entry = f'"id": {json.dumps(id)}, "features": {{{", ".join(members)}}}, "origin": "plan"'
        print(f" {{{entry}}}{',' if number < len(products) else ''}")
    print(f'], "coverage": {json.dumps({"valid": coverage.valid, "covered": coverage.covered})}}}')


def _member(feature: Feature, value: Value) -> str:
    return f"{json.dumps(feature.name)}: {json.dumps(value)}"


def _rendered(
    products: Sequence[Product], render: Callable[[Feature, Value], str]
) -> Iterator[tuple[str, list[str]]]:
    """Each product's id, and a text for each of its values. A switch's two are rendered once."""
    if not products:
        return
    model = products[0].model
    states = b"".join(product.state for product in products)
    columns: list[Iterable[str]] = []
    for feature in map(model.features.__getitem__, model.concrete):
        if feature.is_option:
            columns.append([render(feature, product[feature.name]) for product in products])
        else:
            sides = render(feature, False), render(feature, True)
            flags = states[model.variables[feature.name] :: model.size + 1]
            columns.append(map(sides.__getitem__, flags))
    for id, *texts in zip((product.id for product in products), *columns, strict=True):
        yield id, texts
