"""``pytest_cit.sample``: covering arrays for programs, and for the ``sample`` command."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from pytest_cit import formats
from pytest_cit.errors import CitError, Place
from pytest_cit.model import Model, Product
from pytest_cit.sampling import MAX_T, cover, model_goals


class Sample(list[Product]):
    """The products of a covering array, and what is known about its size."""

    def __init__(
        self, products: Iterable[Product], lower_bound: int, interrupted: bool = False
    ) -> None:
        super().__init__(products)
        #: No array for the same model and strength has fewer products.
        self.lower_bound = lower_bound
        #: Ctrl-C ended the search for a smaller array. This one is complete all the same.
        self.interrupted = interrupted

    @property
    def minimal(self) -> bool:
        """Is it proven that no array is smaller?"""
        return len(self) <= self.lower_bound


def sample(
    model: str | os.PathLike[str] | Mapping[str, Any] | Model,
    t: int = 2,
    *,
    seed: int = 0,
    effort: float = 1,
    progress: Callable[[str], None] | None = None,
) -> Sample:
    """As few valid products as can be found that cover every interaction of strength t.

    ``model`` is the path of a model file, or the mapping that ``cit.yaml`` would hold. Its
    pinned products and ``strength`` are honoured. An ``effort`` of 0 only builds an array, and
    more than 1 searches longer for a smaller one. The same arguments give the same array on
    every machine. ``progress`` is called often, with a line that replaces the last.
    """
    check_strength(t)
    if type(seed) is not int:
        raise CitError(f"the seed must be a whole number, not {seed!r}")
    if not isinstance(effort, int | float) or not 0 <= effort < math.inf:
        raise CitError(f"the effort must be a number of 0 or more, not {effort!r}")
    model = _as_model(model)
    pinned = [pin.condition for pin in model.pinned]
    array = cover(
        model, model_goals(model, t), pinned=pinned, seed=seed, effort=effort, progress=progress
    )
    products = list(array.products)
    # Backwards, so that a product which serves two pins has the name of the first.
    for pin, index in reversed(list(zip(model.pinned, array.pinned, strict=True))):
        products[index] = products[index].named(pin.name)
    return Sample(products, array.lower_bound, array.interrupted)


def check_strength(t: object) -> None:
    if type(t) is not int or not 1 <= t <= MAX_T:
        raise CitError(f"t must be a whole number from 1 to {MAX_T}, not {t!r}")


def _as_model(model: object) -> Model:
    if isinstance(model, Model):
        return model
    if isinstance(model, Mapping):
        return formats.from_mapping(model, Place("the model"), Path.cwd())
    if isinstance(model, str | os.PathLike):
        return formats.load(Path(model))
    raise CitError(f"the model must be a path or a mapping, not a {type(model).__name__}")
