"""``pytest-cit sample --from``: an array that stays close to an earlier one."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Mapping, Sequence

from pytest_cit.api import Sample
from pytest_cit.commands.progress import Progress
from pytest_cit.errors import CitError, Place
from pytest_cit.formats import tables
from pytest_cit.model import Model, Value
from pytest_cit.sampling import Goal
from pytest_cit.sampling.evolving import evolve


def sample_from(model: Model, goals: Sequence[Goal], arguments: argparse.Namespace) -> Sample:
    """The evolved products. What changed goes to standard error."""
    earlier: dict[str, Mapping[str, Value]] = {}
    for row in tables.read(arguments.earlier, model, lenient=True):
        if row.name in earlier:
            raise CitError(f"two products are called {row.name!r}", row.place)
        earlier[row.name] = row.values
    if earlier and all(map(model.features.keys().isdisjoint, earlier.values())):
        raise CitError("these products have no feature of the model", Place(str(arguments.earlier)))
    with Progress() as progress:
        evolved = evolve(
            model,
            goals,
            earlier,
            seed=arguments.seed,
            effort=arguments.effort,
            progress=progress,
        )
    print(f"Evolved: {evolved.changes.describe(most=20)}", file=sys.stderr)
    return Sample(evolved.products, evolved.lower_bound, evolved.interrupted)
