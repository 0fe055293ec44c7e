"""What interactions are worth to users, after Martin Fagereng Johansen (2013).

A segment gives its weight to each interaction that agrees with it, divided by the number of
values of each of the interaction's features that it leaves open. All worth is kept in whole
numbers, so every machine and every Python makes the same choices.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from math import comb, lcm
from typing import NamedTuple, TypeAlias

from pytest_cit.model import Model, Product, Value, label
from pytest_cit.sampling import Goal, cover
from pytest_cit.sampling.bits import bitset, columns, from_flags, members, union

#: The most sets of products whose values a table remembers.
_REMEMBERED = 50_000


class _Factors(NamedTuple):
    """What each value multiplies a segment's weight by: 0 if the segment has another."""

    by_value: Sequence[int]
    #: Each factor above 0, with the set of its values.
    classes: Sequence[tuple[int, int]]


#: The segments that agree with some values, each with what is left of its weight.
Shares: TypeAlias = Sequence[tuple[int, _Factors]]


class Scale:
    """Gives each interaction of strength t its worth.

    That is its usage weight, or 1 if the model has no usage or ``usage`` is off. With ``ties``,
    it is both: no number of interactions outweighs the least weight.

    A *value* is the position of a literal in ``literals``, and a *row* is a product's values.
    """

    def __init__(self, model: Model, t: int, *, usage: bool = True, ties: bool = False) -> None:
        self.model = model
        self.t = min(t, len(model.concrete))
        self.literals = [literal for name in model.concrete for literal in model.literals(name)]
        self.values = {literal: value for value, literal in enumerate(self.literals)}
        self._variables = list(map(abs, self.literals))
        self._negative = bitset(v for v, literal in enumerate(self.literals) if literal < 0)
        self._unit = lcm(*(len(model.features[name].domain) for name in model.concrete))
        everything = (1 << len(self.literals)) - 1
        plain = (1, _Factors([1] * len(self.literals), [(1, everything)]))
        segments = model.usage if usage else ()
        weights = [Fraction(str(segment.weight)) for segment in segments]
        boost = lcm(*(weight.denominator for weight in weights))
        if ties:
            boost *= comb(len(self.literals), self.t) << 16
        self.shares: Shares = [
            *(
                (int(weight * boost), self._factors(segment.values))
                for weight, segment in zip(weights, segments, strict=True)
            ),
            *([plain] if ties or not segments else []),
        ]

    def _factors(self, values: Mapping[str, Value]) -> _Factors:
        factors: list[int] = []
        for name in self.model.concrete:
            labels = self.model.features[name].labels
            if name in values:
                factors += [self._unit * (text == label(values[name])) for text in labels]
            else:
                factors += [self._unit // len(labels)] * len(labels)
        classes = [
            (factor, from_flags(bytes(other == factor for other in factors)))
            for factor in sorted(set(factors) - {0})
        ]
        return _Factors(factors, classes)

    @cached_property
    def heaviest(self) -> int:
        """No interaction is worth more."""
        return sum(worth * max(its.by_value) ** self.t for worth, its in self.shares)

    def row(self, product: Product) -> int:
        return from_flags(bytes(map(product.state.__getitem__, self._variables))) ^ self._negative

    def worth(self, products: Sequence[Product]) -> int:
        """The worth of all that these valid products cover."""
        if not self.t:
            return int(bool(products))
        return sum(worth * lasts.bit_count() for _, lasts, worth in Table(self, products).bundles())

    def total(self, products: Sequence[Product] = ()) -> int:
        """The worth of all valid interactions. Products that cover many of them save time."""
        return self.worth(cover(self.model, [Goal(self.t)], keep=products, effort=0).products)


def narrow(shares: Shares, value: int) -> Shares:
    """The shares that are left once an interaction has this value."""
    return [(worth * factor, its) for worth, its in shares if (factor := its.by_value[value])]


class Table:
    """Rows, and what they cover. An interaction is a prefix of t-1 values and a last one.

    ``holders[value]`` is the set of the rows that have the value.
    """

    def __init__(self, scale: Scale, products: Sequence[Product]) -> None:
        self.scale = scale
        self.rows = list(map(scale.row, products))
        self.everyone = (1 << len(products)) - 1
        self.holders = list(map(from_flags, columns(self.rows, len(scale.literals))))
        #: A rough count of microseconds, which is the same on every machine.
        self.work = 0
        self._held: dict[int, int] = {}

    def replace(self, index: int, row: int) -> None:
        for value in members(self.rows[index] ^ row):
            self.holders[value] ^= 1 << index
        self.rows[index] = row
        self._held = {}

    def held(self, holders: int) -> int:
        """The values that some of these rows have."""
        if holders not in self._held:
            if len(self._held) > _REMEMBERED:
                self._held = {}
            self._held[holders] = union(map(self.rows.__getitem__, members(holders)))
            self.work += 2 + holders.bit_count() // 8
        return self._held[holders]

    def bundles(self) -> Iterator[tuple[int, int, int]]:
        """The covered interactions, each in one bundle, for t above 0.

        A bundle is the rows that have some prefix, a set of last values, and the worth of each.
        """

        def walk(
            left: int, holders: int, later: int, shares: Shares
        ) -> Iterator[tuple[int, int, int]]:
            later &= self.held(holders)
            if left == 1:
                for worth, factors in shares:
                    for factor, values in factors.classes:
                        if lasts := later & values:
                            yield holders, lasts, worth * factor
                return
            for value in members(later):
                later ^= 1 << value
                if narrowed := narrow(shares, value):
                    yield from walk(left - 1, holders & self.holders[value], later, narrowed)

        return walk(self.scale.t, self.everyone, -1, self.scale.shares)

    def alone(self, index: int, row: int, focus: int) -> int:
        """The worth that ``row``, in this place, would add to the other rows.

        Only interactions that have one of the row's ``focus`` values count.
        """
        others, total = self.everyone ^ 1 << index, 0
        for value in members(focus):
            row ^= 1 << value
            shares = narrow(self.scale.shares, value)
            total += self.uncovered(self.scale.t - 1, others & self.holders[value], row, shares)
        return total

    def uncovered(self, left: int, holders: int, pool: int, shares: Shares) -> int:
        """The worth of the ways to add ``left`` values of the pool that none of the rows has."""
        self.work += 1 + len(shares) // 2
        if not left:
            return 0 if holders else sum(worth for worth, _ in shares)
        total = 0
        if left == 1:
            if lasts := pool & ~self.held(holders):
                for worth, factors in shares:
                    for factor, values in factors.classes:
                        total += worth * factor * (lasts & values).bit_count()
            return total
        for value in members(pool):
            pool ^= 1 << value
            if narrowed := narrow(shares, value):
                total += self.uncovered(left - 1, holders & self.holders[value], pool, narrowed)
        return total


def weight_coverage(model: Model, t: int, products: Sequence[Product]) -> float:
    """The share of the usage weight of all valid interactions that these valid products cover."""
    scale = Scale(model, t)
    total = scale.total(products)
    return scale.worth(products) / total if total else 1.0
