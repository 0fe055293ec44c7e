"""How alike two arrays are, by the three metrics of Tobias Pett (2018), with optimal matching."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import chain
from operator import methodcaller
from typing import NamedTuple

from pytest_cit.model import Value, label
from pytest_cit.sampling.bits import bitset, columns, from_flags
from pytest_cit.sampling.matching import cheapest


class Version(NamedTuple):
    """An array, as the values of its products. A feature that a product lacks is off."""

    products: Sequence[Mapping[str, Value]]
    #: The features that the model fixes. None takes those that several products all agree on.
    fixed: Collection[str] | None = None


@dataclass(frozen=True)
class Stability:
    """Each metric runs from 0 to 1, which means unchanged."""

    #: Ratio of identical configurations: those in both arrays, of those in either.
    roic: Fraction
    #: Mean similarity of configurations. One that has no partner scores 0.
    msoc: Fraction
    #: Filter identical, match different configurations: MSoC without core and dead features.
    fimdc: Fraction
    #: Products that are in both arrays, have a partner that differs, or have no partner.
    kept: int
    edited: int
    added: int
    dropped: int


def compare(old: Version, new: Version) -> Stability:
    """Compare over the features of both. Neither the order nor a repeated product matters."""
    products, split = [*old.products, *new.products], len(old.products)
    names = list(dict.fromkeys(chain.from_iterable(products)))
    # A row has a bit for each feature's value, so two rows share a bit where they agree.
    holders: dict[tuple[str, str], int] = {}
    for name in names:
        texts = list(map(_text, map(methodcaller("get", name), products)))
        for text in dict.fromkeys(texts):
            holders[name, text] = from_flags(bytes(map(text.__eq__, texts)))
    rows = list(map(from_flags, columns(holders.values(), len(products))))
    if not old.products or not new.products:
        score = Fraction(not rows)
        return Stability(score, score, score, 0, 0, len({*rows[split:]}), len({*rows[:split]}))

    constant = _constant(holders, old, new)
    varying = bitset(number for number, (name, _) in enumerate(holders) if name not in constant)
    # A constant feature adds the same to every pair, so one matching serves both metrics.
    before, after = ({row & varying for row in side} for side in (rows[:split], rows[split:]))
    same = before & after
    fewer, more = sorted((list(before - same), list(after - same)), key=len)
    size = len(names) - len(constant)
    costs = (map(size.__sub__, map(int.bit_count, map(row.__and__, more))) for row in fewer)
    partners = cheapest(costs, len(more), size)
    agreed = len(same) * size
    agreed += sum((row & more[n]).bit_count() for row, n in zip(fewer, partners, strict=True))
    pairs, most = len(same) + len(fewer), len(same) + len(more)
    steady = (rows[0] & rows[-1] & ~varying).bit_count()
    return Stability(
        roic=Fraction(len(same), len(before | after)),
        msoc=_mean(agreed + pairs * steady, len(names), pairs, most),
        fimdc=_mean(agreed, size, pairs, most),
        kept=len(same),
        edited=len(fewer),
        added=len(after) - pairs,
        dropped=len(before) - pairs,
    )


@lru_cache(maxsize=4096, typed=True)
def _text(value: Value) -> str:
    # By the label, which is all that a lock has of a null value.
    return "false" if (text := label(value)) == "null" else text


def _mean(agreed: int, features: int, pairs: int, most: int) -> Fraction:
    return Fraction(agreed, features * most) if features else Fraction(pairs, most)


def _constant(holders: Mapping[tuple[str, str], int], *versions: Version) -> set[str]:
    """The features that are fixed to one and the same value in every version that has them."""
    having = {name: 0 for name, _ in holders}
    free: set[str] = set()
    start = 0
    for products, fixed in versions:
        own = set(chain.from_iterable(products))
        if fixed is None:
            fixed = own if len(products) > 1 else ()
        free |= own.difference(fixed)
        for name in own:
            having[name] |= (1 << len(products)) - 1 << start
        start += len(products)
    return {name for (name, _), its in holders.items() if not having[name] & ~its} - free
