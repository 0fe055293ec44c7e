"""An array under edit, with a running account of what each cell is worth."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress, cycle, islice

from pytest_cit.sampling.bits import bitset, columns, from_flags, members, overlap, union
from pytest_cit.sampling.layers import Interaction, Layer, Lift

#: How many rows go through the sieve at a time.
BATCH = 32
MAX_LIFT_BITS = 2**28


def _shared_lifts(layer: Layer, rows: int) -> list[Lift]:
    """A lift for each row. Where they are large, rows take turns with a few."""
    affordable = 1 + MAX_LIFT_BITS // (1 + layer.rest_count * layer.size)
    return list(islice(cycle([Lift(layer) for _ in range(min(rows, affordable))]), rows))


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
        self._lifts = [_shared_lifts(layer, len(rows)) for layer in layers]
        self._rests = [list(map(layer.lift, rows)) for layer in layers]
        #: For each literal, the layers that want it, with their lifts of each row.
        self._books: list[list[tuple[Layer, list[Lift], list[int]]]] = [[] for _ in range(width)]
        for layer, lifts, lifted in zip(layers, self._lifts, self._rests, strict=True):
            for literal in filter(layer.wanted.__getitem__, layer.wanted):
                self._books[literal].append((layer, lifts, lifted))
            self._open_account(layer, lifted)

    def _open_account(self, layer: Layer, lifted: list[int]) -> None:
        alone = [0] * len(self.rows)
        for literal, wanted in layer.wanted.items():
            ever, twice = overlap(compress(lifted, self._flags[literal]))
            once = (ever ^ twice) & wanted
            for index in members(self.holders[literal]) if once else ():
                if own := once & lifted[index]:
                    self.loss[index][literal] += (count := own.bit_count())
                    alone[index] += count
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
        # Rare literals leave first: their rests are the ones that the sieve is slow to drop.
        for literal in sorted(members(changed & row), key=self._popularity):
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

    def _popularity(self, literal: int) -> int:
        return self.holders[literal].bit_count()

    def _account(self, index: int, row: int, literal: int, sign: int) -> None:
        """Book the gain or loss of a literal by a row. The row is passed without it."""
        holders, loss, alone = self.holders, self.loss, self.alone
        weights, others = self._weights[literal], holders[literal]
        for layer, lifts, lifted in self._books[literal]:
            affected = layer.wanted[literal] & lifts[index].move(row)
            for number in self._sieve(affected, literal, lifted):
                rest, sharers = layer.rests[number], others
                for other in rest:
                    sharers &= holders[other]
                if not sharers:
                    owner, change = index, sign
                    interaction = tuple(sorted((literal, *rest)))
                    if sign > 0:
                        self.missing.pop(interaction, None)
                    else:
                        self.missing[interaction] = bitset(interaction)
                else:
                    owner, change = sharers.bit_length() - 1, -sign
                    if sharers != 1 << owner:
                        continue
                alone[owner] += change
                change *= weights.get(rest, 1)
                losses = loss[owner]
                losses[literal] += change
                for other in rest:
                    losses[other] += change

    def _sieve(self, rests: int, literal: int, lifted: list[int]) -> list[int]:
        """These rests, less most of those that two rows with the literal hold.

        Looking at a rest costs as much as sieving with a few rows, so that decides when to stop.
        """
        rows = compress(lifted, self._flags[literal])
        size = rests.bit_length()
        total = left = self.holders[literal].bit_count()
        ever = twice = 0
        while left > 0:
            for held in islice(rows, BATCH):
                twice |= ever & held
                ever |= held
            dropped = rests & twice
            rests ^= dropped
            left -= BATCH
            if left > BATCH and 4 * dropped.bit_count() < BATCH and 3 * rests.bit_count() < left:
                break
        numbers = members(rests)
        passes = 3 * (total - max(left, 0)) + 6 * len(numbers)
        overhead = 5000 if size < 4000 else 16_000  # Large integers are slower to allocate.
        self.work += 4 + len(numbers) // 2 + passes * (size + overhead) // 100_000
        return numbers
