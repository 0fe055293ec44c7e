"""Arrays with algebraic structure, which local search alone seldom finds.

A *design* is a table of symbols in which every t columns show all combinations, or nearly. It
knows nothing of constraints or goals: it only suggests values to the builder, which keeps the
rows valid and covers whatever is left.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, count
from math import comb
from random import Random
from typing import TypeAlias

from pytest_cit.sampling.fields import Field, Geometry, is_prime_power

Design: TypeAlias = list[Sequence[int]]

#: The most sets of t columns that the search for a linear design keeps account of.
MAX_SETS = 30_000


class Designer:
    """Looks for designs, with a limit on the work of each attempt."""

    def __init__(self, random: Random, patience: int) -> None:
        self._random = random
        self._patience = patience
        self.work = 0

    def designs(self, t: int, sizes: Sequence[int], rows: int) -> Iterator[Design]:
        """Designs of fewer than so many rows, for the first columns of these descending sizes.

        Smaller columns are easy to fit in afterwards, and for switches search does as well.
        """
        symbols = sizes[0]
        width = sum(size > max(2, symbols // 2) for size in sizes)
        if width <= t:
            return
        order = next(filter(is_prime_power, count(symbols)))
        if order**t < rows:
            yield from self._linear(Geometry(Field(order), t), t, width, rows)
        if t == 2 and width > symbols + (order == symbols):
            yield from self._cyclic(symbols, width, rows)

    def _linear(self, geometry: Geometry, t: int, width: int, rows: int) -> Iterator[Design]:
        """Covering perfect hash families (Sherwood, Martirosyan and Colbourn).

        In a *block* each column is a linear form, and there is a row for each vector. So t
        columns show everything if their forms are independent in some block. One block is an
        orthogonal array. Blocks of affine points share their constant rows.
        """
        field = geometry.field
        order, curve = field.order, geometry.curve()
        near: list[list[int]] = [curve[:width]]
        best = near if width <= len(curve) else None
        if not best and comb(width, t) <= MAX_SETS:
            for blocks in reversed(range(1, min(8, (rows - 1 - order) // (order**t - order)) + 1)):
                for points in (geometry.affine, len(geometry.points))[blocks == 1 :]:
                    family = [
                        [self._random.randrange(points) for _ in range(width)]
                        for _ in range(blocks)
                    ]
                    family[0][: len(curve) - 1] = curve[:-1]
                    if self._separate(geometry, t, family, points):
                        best = family
                        break
                else:
                    break
        # Fewer columns in one block can be a better start than all of them in two.
        for family in [best] * bool(best) + [near] * (best is not near and width < 2 * order + 2):
            design: Design = []
            for block in family:
                design += zip(
                    *(field.evaluate(geometry.points[point]) for point in block), strict=True
                )
            yield list(dict.fromkeys(design))

    def _separate(self, geometry: Geometry, t: int, family: list[list[int]], points: int) -> bool:
        """Move one point at a time, until every t columns are independent in some block."""
        random, columns = self._random, range(len(family[0]))
        until = self.work + geometry.work + self._patience

        def dependent(block: list[int], chosen: Sequence[int]) -> bool:
            flat = geometry.span([block[column] for column in chosen[1:]])
            return flat is None or block[chosen[0]] in flat

        weak = [
            {each for each in combinations(columns, t) if dependent(block, each)}
            for block in family
        ]
        self.work += len(family) * comb(len(columns), t)
        weights: Counter[tuple[int, ...]] = Counter()
        while failing := sorted(set.intersection(*weak)):
            if self.work + geometry.work > until:
                return False
            weights.update(failing)
            column, index = random.choice(random.choice(failing)), random.randrange(len(family))
            block, flats = family[index], {}
            for rest in combinations((other for other in columns if other != column), t - 1):
                flats[tuple(sorted((column, *rest)))] = geometry.span([block[c] for c in rest])
            costs = [0] * len(geometry.points)
            for each in set(flats).intersection(*weak[:index], *weak[index + 1 :]):
                for point in flats[each] or ():
                    costs[point] += 1 + weights[each]
            least = min(costs[:points])
            block[column] = random.choice([p for p in range(points) if costs[p] == least])
            weak[index].difference_update(flats)
            weak[index].update(
                each for each, flat in flats.items() if flat is None or block[column] in flat
            )
            self.work += 15 + 2 * len(flats) + points // 8
        return True

    def _cyclic(self, symbols: int, width: int, rows: int) -> Iterator[Design]:
        """The rotations of one starter row (Meagher and Stevens; Lobb and others).

        Columns rotate, and so do all symbols but a few *fixed* ones. Each fixed symbol saves as
        many rows as there are columns. Their pairs with each other are left to the builder.
        """
        best = None
        for fixed in range(1, symbols - 1):
            cycle = symbols - fixed
            if width * cycle + fixed**2 < rows:
                starter = self._starter(width, cycle, fixed)
                if not starter:
                    break
                best = [
                    [s if s >= cycle else (s + shift) % cycle for s in starter[at:] + starter[:at]]
                    for at in range(width)
                    for shift in range(cycle)
                ]
        if best:
            yield best

    def _starter(self, width: int, cycle: int, fixed: int) -> list[int] | None:
        """A row that has, at each distance, every difference and each fixed symbol both ways."""
        random, symbols = self._random, range(cycle + fixed)
        places = fixed * min(fixed, 2)
        if width - places - 1 < cycle:
            return None
        # The orbit of a pair: a difference, a fixed symbol on the left or right, or neither.
        kinds = cycle + 2 * fixed
        orbit = [
            [
                (kinds if b >= cycle else a)
                if a >= cycle
                else b + fixed
                if b >= cycle
                else (b - a) % cycle
                for b in symbols
            ]
            for a in symbols
        ]
        row = [cycle + place % fixed for place in range(places)]
        row += random.choices(range(cycle), k=width - places)
        random.shuffle(row)
        distances = range(1, width // 2 + 1)
        seen = [[0] * kinds + [width] for _ in range(width // 2 + 1)]
        weights = [[1] * (kinds + 1) for _ in seen]
        for distance in distances:
            for place in range(width):
                seen[distance][orbit[row[place - distance]][row[place]]] += 1

        def change(place: int, new: int) -> int:
            """Set one symbol. Gives the change in the weight of the missing orbits."""
            old, cost = row[place], 0
            for distance in distances:
                counts, weight = seen[distance], weights[distance]
                left, right = orbit[row[place - distance]], row[place + distance - width]
                for lost, won in ((left[old], left[new]), (orbit[old][right], orbit[new][right])):
                    counts[lost] -= 1
                    if not counts[lost]:
                        cost += weight[lost]
                    if not counts[won]:
                        cost -= weight[won]
                    counts[won] += 1
            row[place] = new
            return cost

        until = self.work + self._patience
        while missing := [
            (d, kind) for d in distances for kind in range(kinds) if not seen[d][kind]
        ]:
            if self.work > until:
                return None
            distance, kind = random.choice(missing)
            weights[distance][kind] += 1
            for _ in range(width):
                place, other = random.randrange(width), random.randrange(width)
                old = row[place]
                edits = [(place, random.randrange(cycle))]
                if old >= cycle or row[other] >= cycle:
                    edits = [(place, row[other]), (other, old)]
                undo = [(at, row[at]) for at, _ in edits]
                if sum(change(*edit) for edit in edits) > 0:
                    for edit in undo:
                        change(*edit)
            self.work += width * (4 + width // 2)
        return row
