"""``pytest-cit sample``: print a covering array."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from pytest_cit import formats
from pytest_cit.api import Sample, sample
from pytest_cit.commands import INTERRUPTED, common, tables
from pytest_cit.commands.progress import Progress
from pytest_cit.errors import plural
from pytest_cit.model import Model
from pytest_cit.sampling import Goal, measure, model_goals


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_model(parser)
    common.add_strength(parser)
    parser.add_argument(
        "--seed",
        metavar="N",
        type=common.whole_number(0),
        default=0,
        help="another seed gives another array (default: 0)",
    )
    parser.add_argument(
        "--effort",
        metavar="N",
        type=float,
        default=1,
        help="how long to search for a smaller array; 0 only builds one (default: 1)",
    )
    parser.add_argument(
        "--from",
        dest="earlier",
        metavar="PRODUCTS",
        type=Path,
        help="an earlier array, to be changed as little as possible",
    )
    common.add_format(parser, "csv")


def run(arguments: argparse.Namespace) -> int:
    model, t = formats.load(arguments.model), arguments.t
    array = _array(model, arguments)
    with Progress("counting the interactions"):
        coverage = None if arguments.format == "csv" else measure(model, Goal(t), array)
    if coverage is None:
        tables.print_csv(array)
        print(_headline(array, t), file=sys.stderr)
    elif arguments.format == "json":
        tables.print_json(array, t, array.lower_bound, coverage)
    else:
        share = f"{coverage.covered:,} of {plural(coverage.valid, 'interaction')}"
        tables.print_wrapped(f"{_headline(array, t)}, {share} covered")
        print()
        tables.print_table(array)
    if array.interrupted:
        print(
            "Interrupted: this array is complete, but there may be a smaller one.", file=sys.stderr
        )
    return INTERRUPTED if array.interrupted else 0


def _array(model: Model, arguments: argparse.Namespace) -> Sample:
    if arguments.earlier is None:
        with Progress("preparing the model") as progress:
            return sample(
                model, arguments.t, seed=arguments.seed, effort=arguments.effort, progress=progress
            )
    from pytest_cit.commands.evolving import sample_from

    return sample_from(model, model_goals(model, arguments.t), arguments)


def _headline(array: Sample, t: int) -> str:
    # JSON has no need of the terminal report, which is slow to import.
    from pytest_cit.reports.terminal import size

    return f"{size(len(array), array.lower_bound)}, t={t}"
