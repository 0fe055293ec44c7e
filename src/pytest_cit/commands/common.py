"""Arguments and output that several subcommands share."""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable
from pathlib import Path

from pytest_cit.errors import Place
from pytest_cit.model import DEFAULT, TRUE, Model, Product


def whole_number(least: int, most: int | None = None) -> Callable[[str], int]:
    """An argparse type."""

    def convert(text: str) -> int:
        if text.isdecimal() and int(text) >= least and (most is None or int(text) <= most):
            return int(text)
        limits = f"of {least} or more" if most is None else f"from {least} to {most}"
        raise argparse.ArgumentTypeError(f"expected a whole number {limits}, found {text!r}")

    return convert


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=Path, help="a model, in any format")


def add_products(parser: argparse.ArgumentParser) -> None:
    kinds = "the JSON of `sample` or of a run, cit.lock, or a table in CSV or XLSX"
    parser.add_argument("products", metavar="PRODUCTS", type=Path, help=kinds)


def add_strength(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-t", type=whole_number(1, 6), default=2, help="the strength (default: 2)")


def add_format(parser: argparse.ArgumentParser, *more: str) -> None:
    parser.add_argument("--format", choices=("table", "json", *more), default="table")


def product(model: Model, text: str) -> Product:
    """What ``--product`` names: a pinned product, or the nearest that meets a condition."""
    place = Place("--product")
    named = {DEFAULT: TRUE} | {pinned.name: pinned.condition for pinned in model.pinned}
    condition = named[text] if text in named else model.parse(text, place)
    model.space.demand(condition, f"no product meets '{text}'", place)
    product = model.space.nearest(condition)
    assert product is not None
    return product.named(text) if text in named else product


def print_json(data: object) -> None:
    print(json.dumps(data))
