"""Interactions in bulk: one bit each, and no Python object."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from math import comb
from operator import and_
from typing import TypeAlias

from pytest_cit.sampling.bits import bitset, members

#: Reduced literals in ascending order. A goal's condition is one of them, like any other.
Interaction: TypeAlias = tuple[int, ...]


class Layer:
    """The wanted interactions of one size, among some literals.

    Seen from one of its literals, an interaction is a *rest* of ``size - 1`` others. Rests are
    numbered in colexicographic order, so ``wanted[literal]`` is one integer, and so is the
    *lift* of a row: the set of all rests that it holds. For pairs, a row is its own lift.
    """

    def __init__(self, size: int, literals: int, width: int, *, proves: bool) -> None:
        self.size = size
        self.literals = literals
        #: False if these go beyond the letter of the goals, so no lower bound may rest on them.
        self.proves = proves
        self.wanted = dict.fromkeys(members(literals), 0)
        self._numbered: Sequence[int] = range(width) if size == 2 else list(self.wanted)
        self._rank = {literal: rank for rank, literal in enumerate(self._numbered)}
        ranks = range(len(self._numbered))
        #: ``_offsets[place][rank]`` is what a literal at this place adds to a rest's number.
        self._offsets = [[comb(rank, place) for rank in ranks] for place in range(1, size)]
        self.rest_count = comb(len(ranks), size - 1)
        self.rests = _Rests(self._numbered, self._offsets)

    def number(self, rest: Iterable[int]) -> int:
        ranks = map(self._rank.__getitem__, rest)
        return sum(map(list.__getitem__, self._offsets, ranks))

    def count(self) -> int:
        return sum(map(int.bit_count, self.wanted.values())) // self.size

    def wants(self, interaction: Interaction) -> bool:
        if len(interaction) != self.size:
            return False
        return bool(self.wanted[interaction[0]] >> self.number(interaction[1:]) & 1)

    def lift(self, row: int) -> int:
        if self.size == 2:
            return row
        # shorter[k] is the set of the k-tuples among the literals so far.
        shorter = [1] + [0] * (self.size - 1)
        for literal in members(row & self.literals):
            rank = self._rank[literal]
            for place in reversed(range(self.size - 1)):
                shorter[place + 1] |= shorter[place] << self._offsets[place][rank]
        return shorter[-1]

    @cached_property
    def places(self) -> dict[int, list[int]]:
        """For each literal and each place in a rest, the rests that have it there."""
        places = {}
        for literal in self.wanted:
            rank, masks = self._rank[literal], list[int]()
            for place, offsets in enumerate(self._offsets):
                masks = [self._extend(mask, rank, place) for mask in masks]
                masks.append(((1 << comb(rank, place)) - 1) << offsets[rank])
            places[literal] = masks
        return places

    def _extend(self, tuples: int, rank: int, length: int) -> int:
        """These tuples, none wholly below this rank, each followed by every higher literal."""
        ends, offsets = self._offsets[length - 1], self._offsets[length]
        blocks = [
            (offsets[last], tuples & (1 << ends[last]) - 1) for last in range(rank + 1, len(ends))
        ]
        # Joining neighbours again and again copies each bit a few times, not once per block.
        while len(blocks) > 1:
            pairs = zip(blocks[::2], blocks[1::2], strict=False)
            joined = [
                (start, low | high << (split - start)) for (start, low), (split, high) in pairs
            ]
            blocks = joined + blocks[2 * len(joined) :]
        return blocks[0][1] << blocks[0][0] if blocks else 0

    def holding(self, literal: int) -> int:
        """The rests that hold the literal."""
        return 1 << literal if self.size == 2 else sum(self.places[literal])

    def want(self, literals: int, guard: int | None) -> None:
        """Ask for every interaction of these literals, with the guard if there is one."""
        rests = self.lift(literals)
        if guard is not None:
            self.wanted[guard] |= rests
            rests = self.lift(literals | 1 << guard) ^ rests
        for literal in members(literals):
            self.wanted[literal] |= rests & ~self.holding(literal)

    def drop_clashing(self, excluded: Sequence[int]) -> None:
        """Stop wanting the interactions in which one literal excludes another."""
        lift, clashing = Lift(self), 0
        for literal in self.wanted:
            allowed = lift.move(self.literals & ~excluded[literal])
            self.wanted[literal] &= 0 if excluded[literal] >> literal & 1 else allowed
            if self.size > 2:
                clashing |= self.holding(literal) & ~allowed
        for literal in self.wanted:
            self.wanted[literal] &= ~clashing

    def drop_row(self, table: dict[int, int], row: int) -> None:
        """Take all that a row covers out of a table such as ``wanted``."""
        others = ~self.lift(row)
        for literal in members(row & self.literals):
            if literal in table:
                table[literal] &= others

    def drop(self, tables: Iterable[dict[int, int]], part: Interaction) -> None:
        """Take each interaction that has all these literals out of the tables."""
        if len(part) > self.size or bitset(part) & ~self.literals:
            return
        for literal in part if len(part) == self.size else self.wanted:
            rest = [other for other in part if other != literal]
            if len(rest) == self.size - 1:
                others = ~(1 << self.number(rest))
            else:
                others = ~reduce(and_, map(self.holding, rest), -1)
            for table in tables:
                if literal in table:
                    table[literal] &= others


class _Rests(dict[int, Interaction]):
    """The rest with each number, worked out when first asked for."""

    def __init__(self, literals: Sequence[int], offsets: list[list[int]]) -> None:
        self._literals = literals
        self._offsets = offsets

    def __missing__(self, number: int) -> Interaction:
        rest, left = [], number
        for offsets in reversed(self._offsets):
            rank = bisect_right(offsets, left) - 1
            left -= offsets[rank]
            rest.append(self._literals[rank])
        self[number] = found = tuple(reversed(rest))
        return found


class Lift:
    """The lift of a row that changes a few literals at a time."""

    __slots__ = ("_layer", "_places", "_row", "rests")

    def __init__(self, layer: Layer) -> None:
        self._layer = layer
        self._row = 0
        #: For each place, the rests whose literal at that place is in the row.
        self._places = [0] * (layer.size - 1)
        self.rests = int(layer.size == 1)

    def move(self, row: int) -> int:
        layer = self._layer
        if layer.size == 2:
            self.rests = row
        elif layer.size > 2 and (changed := (row ^ self._row) & layer.literals):
            self._row = row
            for literal in members(changed):
                self._places = list(map(int.__xor__, self._places, layer.places[literal]))
            self.rests = reduce(and_, self._places)
        return self.rests
