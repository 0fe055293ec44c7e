"""The one sampler: cover these goals, keeping these products."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from random import Random

from pytest_cit.errors import CitError, plural
from pytest_cit.model import TRUE, Condition, Model, Product
from pytest_cit.sampling import pinning
from pytest_cit.sampling.goals import Goal
from pytest_cit.sampling.problem import Problem
from pytest_cit.sampling.resuming import Resumption
from pytest_cit.sampling.search import Search

MAX_EFFORT = 1_000_000


@dataclass(frozen=True)
class Array:
    """Valid, distinct products that meet every goal. The kept ones come first."""

    products: tuple[Product, ...]
    #: For each pinned condition, the index of its product.
    pinned: tuple[int, ...]
    #: No answer to the same request has fewer products.
    lower_bound: int
    #: Ctrl-C ended the search for a smaller array. This one is complete all the same.
    interrupted: bool = False
    #: Where the search had a ``start``: for each product, its place there, or None.
    origins: tuple[int | None, ...] = ()


def cover(
    model: Model,
    goals: Sequence[Goal],
    *,
    keep: Sequence[Product] = (),
    pinned: Sequence[Condition] = (),
    within: Condition = TRUE,
    start: Sequence[Product] = (),
    movable: Collection[str] = (),
    seed: int = 0,
    effort: float = 1,
    progress: Callable[[str], None] | None = None,
) -> Array:
    """As few products as can be found that, with the kept ones, meet the goals.

    Each pinned condition gets a product, of its own where there are enough. New products meet
    ``within``, and an interaction that no such product has is not asked for. ``effort`` scales
    the search for a smaller array, which 0 skips. It is counted in steps, so the result is the
    same on every machine. ``progress`` is called often, with a line that replaces the last.

    The products of ``start``, which meet ``within``, stay unless they are needless. They are
    edited only to spare new products, and in the ``movable`` features if that is enough.
    """
    if not 0 <= effort <= MAX_EFFORT:
        raise CitError(f"the effort must be from 0 to {MAX_EFFORT:,}; got {effort:g}")
    model.space.check()
    kept = tuple(dict.fromkeys(keep))
    examples = pinning.match(model, pinned, kept, within)
    if not model.space.possible(within):
        return Array(kept, tuple(map(kept.index, examples)), len(kept))
    problem = Problem(model, goals, kept, pinned, within)
    fresh = [product for product in dict.fromkeys(examples) if product not in kept]
    pins = [
        (
            problem.row(product),
            [pin for pin, its in zip(problem.pins, examples, strict=True) if its == product],
        )
        for product in fresh
    ]

    def report(stage: str, rows: int) -> None:
        if progress:
            progress(f"{stage}: {plural(len(kept) + rows, 'product')}")

    search = (
        Resumption(problem, pins, list(map(problem.row, start)), set(movable), Random(seed), report)
        if start
        else Search(problem, pins, Random(seed), report)
    )
    interrupted = False
    try:
        search.improve(effort)
    except KeyboardInterrupt:
        interrupted = True
    return Array(
        products=(*kept, *map(problem.product, search.rows)),
        pinned=tuple(map([*kept, *fresh].index, examples)),
        lower_bound=len(kept) + search.lower_bound,
        interrupted=interrupted,
        origins=(*[None] * len(kept), *search.origins) if isinstance(search, Resumption) else (),
    )
