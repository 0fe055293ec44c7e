"""``pytest-cit compose``: one product's suite, one suite for all, or what composing gains."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from pytest_cit import formats
from pytest_cit.commands import common
from pytest_cit.compose import Family, Suite, mirroring
from pytest_cit.errors import CitError, Place, plural
from pytest_cit.files import read_bytes
from pytest_cit.model import Product


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_model(parser)
    add = parser.add_argument
    add("--product", action="append", default=[], metavar="CONDITION", help="the one to compose")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--merged", action="store_true", help="write one suite for all products")
    mode.add_argument(
        "--compare",
        action="store_true",
        help="run the composed suite and the variants on each --product (default: all pairs)",
    )
    add("-o", "--output", type=Path, metavar="FOLDER", help="where to write (default: print)")
    add("--force", action="store_true", help="overwrite the files that are there")
    add("--source", type=Path, metavar="FOLDER", help="the code to measure in --compare")
    common.add_format(parser)


def run(arguments: argparse.Namespace) -> int:
    family = Family(formats.load(arguments.model))
    products = [_product(family, text) for text in arguments.product]
    if arguments.compare:
        from pytest_cit.commands import reuse

        return reuse.compare(family, products, arguments)
    if len(products) != (0 if arguments.merged else 1):
        raise CitError("give one --product, or --merged, or --compare")
    suite = family.merged() if arguments.merged else family.compose(products[0])
    if arguments.output:
        _write(suite, arguments.output, arguments.force)
    if arguments.format == "json":
        files = {name: data.decode(errors="replace") for name, data in suite.files.items()}
        hints = [asdict(hint) | {"places": list(map(str, hint.places))} for hint in suite.hints]
        common.print_json({"files": files, "hints": hints})
    else:
        _print(suite, arguments.output)
    return 1 if suite.conflicts else 0


def _product(family: Family, text: str) -> Product:
    product, place = common.product(family.model, text), Place("--product")
    for option in family.options_of(product):
        if option not in family.options:
            raise CitError(f"no variant was written for '{option}', and no code is invented", place)
    return product


def _write(suite: Suite, folder: Path, force: bool) -> None:
    for name, data in suite.files.items():
        path = folder / name
        if not force and path.exists() and read_bytes(path) != data:
            raise CitError("this file exists; nothing was written. Add --force", Place(str(path)))
    mirroring.write(suite, folder)


def _print(suite: Suite, folder: Path | None) -> None:
    if folder is None:
        names: Sequence[str] = [name for name in suite.files if name.endswith(".py")]
        for name in names:
            print(f"# {name}\n" * (len(names) > 1) + suite.files[name].decode())
    else:
        print(f"Wrote {plural(len(suite.files), 'file')} to {folder}.")
    for hint in suite.hints:
        print(hint, file=sys.stderr if folder is None else sys.stdout)
    if suite.conflicts:
        advice = "Compose such a product, repair it, and add it to the model as a further variant."
        print(f"{plural(len(suite.conflicts), 'conflict')}. {advice}", file=sys.stderr)
