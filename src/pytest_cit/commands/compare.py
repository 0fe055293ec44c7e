"""``pytest-cit compare``: how alike two arrays are."""

from __future__ import annotations

import argparse
import math
import sys
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path

from pytest_cit import formats
from pytest_cit.commands import common
from pytest_cit.errors import CitError, plural
from pytest_cit.formats import tables
from pytest_cit.model import Not, Product
from pytest_cit.sampling.stability import Version, compare


def configure(parser: argparse.ArgumentParser) -> None:
    kinds = "the JSON of `sample` or of a run, a table in CSV or XLSX, or a .lock file"
    parser.add_argument("old", metavar="OLD", type=Path, help=kinds)
    parser.add_argument("new", metavar="NEW", type=Path, help="likewise")
    parser.add_argument(
        "--models",
        nargs=2,
        metavar=("OLD_MODEL", "NEW_MODEL"),
        type=Path,
        default=(None, None),
        help="take core and dead features from these, and leave out invalid products",
    )
    common.add_format(parser)


def run(arguments: argparse.Namespace) -> int:
    result = compare(*map(_version, (arguments.old, arguments.new), arguments.models))
    if arguments.format == "json":
        fields = asdict(result).items()
        common.print_json(
            {"format": 1} | {k: float(v) if isinstance(v, Fraction) else v for k, v in fields}
        )
        return 0
    for name, score, meaning in (
        ("FIMDC", result.fimdc, "similarity of matched products, without core and dead features"),
        ("MSoC", result.msoc, "similarity of matched products, in all features"),
        ("RoIC", result.roic, "share of the products that are identical"),
    ):
        # Rounded down, so that only an unchanged array reads 1.
        print(f"{name:6}{math.floor(1000 * score) / 1000:.3f}  {meaning}")
    print(
        f"{plural(result.kept, 'product')} identical, {result.edited:,} matched with a different "
        f"one, {result.added:,} added, {result.dropped:,} dropped"
    )
    return 0


def _version(path: Path, model_path: Path | None) -> Version:
    if model_path is None:
        return Version([row.values for row in tables.read(path, None)])
    model = formats.load(model_path)
    products: list[Product] = []
    for row in tables.read(path, model):
        try:
            products.append(tables.complete(model, row))
        except CitError:
            print(f"{row.place}: product {row.name} is not valid, and is left out", file=sys.stderr)
    fixed = [
        name
        for name in model.concrete
        if len(literals := {product.literal(name) for product in products}) == 1
        and not model.space.possible(Not(model.condition(*literals)))
    ]
    return Version(list(map(dict, products)), fixed)
