"""``pytest-cit sample``: print a covering array."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from pytest_cit import formats
from pytest_cit.api import sample
from pytest_cit.commands import common
from pytest_cit.commands.progress import Progress
from pytest_cit.sampling import Goal, measure


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_model(parser)
    common.add_strength(parser)
    parser.add_argument("--seed", type=common.whole_number(0), default=0)
    parser.add_argument("--effort", type=float, default=1)
    parser.add_argument("--from", dest="earlier", metavar="PRODUCTS", type=Path)
    common.add_format(parser, "csv")


def run(arguments: argparse.Namespace) -> int:
    model = formats.load(arguments.model)
    with Progress() as progress:
        array = sample(
            model, arguments.t, seed=arguments.seed, effort=arguments.effort, progress=progress
        )
    coverage = measure(model, Goal(arguments.t), array)
    products = [{"id": p.id, "features": dict(p), "origin": "plan"} for p in array]
    print(
        json.dumps(
            {
                "format": 1,
                "t": arguments.t,
                "lower_bound": array.lower_bound,
                "products": products,
                "coverage": {"valid": coverage.valid, "covered": coverage.covered},
            }
        )
    )
    return 0
