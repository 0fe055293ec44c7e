"""Arrays that a group of symbol permutations maps to themselves (Chateauneuf and Kreher).

A few *base rows* stand for all their images, so each t columns need only show one member of
each orbit of t symbols. That search is smaller by the order of the group.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations, product
from random import Random


class OrbitSearch:
    """A weighted local search for base rows. The constant rows come free."""

    def __init__(
        self, group: Sequence[Sequence[int]], t: int, width: int, count: int, random: Random
    ) -> None:
        self._random = random
        self._symbols = symbols = len(group[0])
        # A word of t symbols is a number in base `symbols`. Orbit 0 is that of the constant words.
        self._units = units = [symbols**place for place in reversed(range(t))]
        least = [
            min(
                sum(image[s] * unit for s, unit in zip(word, units, strict=True)) for image in group
            )
            for word in product(range(symbols), repeat=t)
        ]
        numbers = {word: number for number, word in enumerate(dict.fromkeys(least))}
        self._orbit = [numbers[word] for word in least]
        self._sets = list(combinations(range(width), t))
        #: For each column, the sets that it is in, with what its symbol counts for there.
        self._shares: list[list[tuple[int, int]]] = [[] for _ in range(width)]
        for index, columns in enumerate(self._sets):
            for column, unit in zip(columns, units, strict=True):
                self._shares[column].append((index, unit))
        self._seen = [[1] + [0] * (len(numbers) - 1) for _ in self._sets]
        self._weights = [[1] * len(numbers) for _ in self._sets]
        self._missing = dict.fromkeys(product(range(len(self._sets)), range(1, len(numbers))))
        self.rows = [[0] * width for _ in range(count)]
        self._words = [[0] * len(self._sets) for _ in self.rows]
        for seen in self._seen:
            seen[0] += count
        for row, column in product(range(count), range(width)):
            self._set(row, column, random.randrange(symbols))

    def drop_row(self) -> None:
        for column in range(len(self._shares)):
            self._set(-1, column, 0)
        del self.rows[-1], self._words[-1]

    def complete(self, work: int) -> bool:
        """Edit the base rows until nothing is missing, or the work is done."""
        last = None
        while self._missing and work > 0:
            index, orbit = self._random.choice(list(self._missing))
            self._weights[index][orbit] += 1
            edits = [
                (self._cost(row, column, symbol), self._random.random(), row, column, symbol)
                for row, words in enumerate(self._words)
                for column, unit in zip(self._sets[index], self._units, strict=True)
                if (row, column) != last
                for symbol in range(self._symbols)
                if self._orbit[words[index] + (symbol - self.rows[row][column]) * unit] == orbit
            ]
            work -= 2 * len(self.rows) + (1 + len(edits)) * (3 + len(self._shares[0]) // 4)
            if not edits:
                row, column = self._random.randrange(len(self.rows)), self._sets[index][0]
                self._set(row, column, self._random.randrange(self._symbols))
            elif (best := min(edits))[0] <= 0:
                self._set(*best[2:])
                last = best[2:4]
        return not self._missing

    def _cost(self, row: int, column: int, symbol: int) -> int:
        """The weight that an edit would leave missing, less the weight that it would cover."""
        words, orbit, cost = self._words[row], self._orbit, 0
        shift = symbol - self.rows[row][column]
        for index, unit in self._shares[column]:
            seen, old, new = (
                self._seen[index],
                orbit[words[index]],
                orbit[words[index] + shift * unit],
            )
            if seen[old] == 1 and old != new:
                cost += self._weights[index][old]
            if not seen[new]:
                cost -= self._weights[index][new]
        return cost

    def _set(self, row: int, column: int, symbol: int) -> None:
        words, shift = self._words[row], symbol - self.rows[row][column]
        self.rows[row][column] = symbol
        for index, unit in self._shares[column]:
            seen, old = self._seen[index], self._orbit[words[index]]
            words[index] += shift * unit
            new = self._orbit[words[index]]
            seen[old] -= 1
            seen[new] += 1
            if not seen[old]:
                self._missing[index, old] = None
            self._missing.pop((index, new), None)
