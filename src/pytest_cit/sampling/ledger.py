"""An array under edit, with a running account of what each cell is worth."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress

from pytest_cit.sampling.bits import bitset, columns, from_flags, members, overlap, union
from pytest_cit.sampling.layers import Interaction, Layer, Lift


class Ledger:
    """Rows, the wanted interactions that they miss, and those that one row covers alone.

    It starts from a complete array. Each interaction has a weight, at first 1. Invariants:
    ``missing`` is exact, and ``loss[row][literal]`` is the weight of the interactions with that
    literal that only that row covers. So judging an edit takes a few look-ups, and the costly
    counting is done only for the edits that are made. A removed row stays as an empty one.
    """

    def __init__(self, layers: Sequence[Layer], rows: Sequence[int], width: int) -> None:
        self.rows = list(rows)
        #: Each missing interaction, with its literals as a set.
        self.missing: dict[Interaction, int] = {}
        self.loss = [[0] * width for _ in rows]
        #: For each row, how many interactions it covers alone.
        self.alone = [0] * len(rows)
        #: A rough count of microseconds, which is the same on every machine.
        self.work = 0
        self._flags = list(map(bytearray, columns(rows, width)))
        #: For each literal, the set of the rows that hold it.
        self.holders = list(map(from_flags, self._flags))
        self.literals = union(layer.literals for layer in layers)
        self._weights: list[dict[Interaction, int]] = [{} for _ in range(width)]
        self._layers = layers
        self._lifts = [[Lift(layer) for _ in rows] for layer in layers]
        self._rests = [list(map(layer.lift, rows)) for layer in layers]
        for layer, lifted in zip(layers, self._rests, strict=True):
            self._open_account(layer, lifted)

    def _open_account(self, layer: Layer, lifted: list[int]) -> None:
        alone = [0] * len(self.rows)
        for literal, wanted in layer.wanted.items():
            ever, twice = overlap(compress(lifted, self._flags[literal]))
            once = (ever ^ twice) & wanted
            for index in members(self.holders[literal]) if once else ():
                if own := once & lifted[index]:
                    self.loss[index][literal] += own.bit_count()
                    alone[index] += own.bit_count()
        for index, count in enumerate(alone):
            self.alone[index] += count // layer.size

    def weight(self, interaction: Interaction) -> int:
        return self._weights[interaction[0]].get(interaction[1:], 1)

    def reweigh(self, interaction: Interaction, weight: int) -> None:
        """Set the weight of a missing interaction."""
        for place, literal in enumerate(interaction):
            self._weights[literal][interaction[:place] + interaction[place + 1 :]] = weight

    def replace(self, index: int, new: int) -> None:
        """Change a row, one literal at a time."""
        row = self.rows[index]
        own = 1 << index
        changed = (row ^ new) & self.literals
        for literal in members(changed & row):
            row ^= 1 << literal
            self.holders[literal] ^= own
            self._flags[literal][index] = 0
            self._account(index, row, literal, -1)
        for literal in members(changed & new):
            self._account(index, row, literal, 1)
            row ^= 1 << literal
            self.holders[literal] ^= own
            self._flags[literal][index] = 1
        self.rows[index] = new
        for lifts, lifted in zip(self._lifts, self._rests, strict=True):
            lifted[index] = lifts[index].move(new)

    def _account(self, index: int, row: int, literal: int, sign: int) -> None:
        """Book the gain or loss of a literal by a row. The row is passed without it."""
        holders, loss, alone = self.holders, self.loss, self.alone
        weights, others = self._weights[literal], holders[literal]
        for layer, lifts, lifted in zip(self._layers, self._lifts, self._rests, strict=True):
            wanted = layer.wanted.get(literal)
            if not wanted:
                continue
            _, twice = overlap(compress(lifted, self._flags[literal]))
            affected = wanted & lifts[index].move(row)
            numbers = members(affected ^ (affected & twice))
            passes = 3 * others.bit_count() + 6 * len(numbers)
            self.work += 3 + len(numbers) // 2 + passes * (layer.rest_count + 5000) // 110_000
            for rest in map(layer.rests.__getitem__, numbers):
                sharers = others
                for other in rest:
                    sharers &= holders[other]
                if sharers:
                    owner, change = sharers.bit_length() - 1, -sign
                else:
                    owner, change = index, sign
                    interaction = tuple(sorted((literal, *rest)))
                    if sign > 0:
                        self.missing.pop(interaction, None)
                    else:
                        self.missing[interaction] = bitset(interaction)
                alone[owner] += change
                change *= weights.get(rest, 1)
                losses = loss[owner]
                losses[literal] += change
                for other in rest:
                    losses[other] += change
