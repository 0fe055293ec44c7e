"""The cheapest one-to-one assignment, by the Hungarian method (Kuhn, 1955).

A row of costs is one integer, with a *lane* of bits for each column, so that thousands of
columns take a few operations. A set of columns has the top bit of each of their lanes.
"""

from __future__ import annotations

import sys
from array import array
from collections.abc import Iterable, Iterator


def cheapest(costs: Iterable[Iterable[int]], columns: int, most: int) -> list[int]:
    """A column for each row. There are no more rows than columns, and costs are 0 to ``most``."""
    code = "H" if most < 1 << 14 else "I"
    width = 8 * array(code).itemsize
    ones = ((1 << width * columns) - 1) // ((1 << width) - 1)
    tops = ones << width - 1
    packed, prices = [], []
    for each in costs:
        lanes = array(code, each)
        prices.append(min(lanes))
        if sys.byteorder == "big":
            lanes.reverse()
        packed.append(int.from_bytes(lanes.tobytes(), sys.byteorder))

    # Invariant: no cost, plus its column's surcharge, is below its row's price. An edge at which
    # they are equal is *tight*. Only tight edges are matched, and free columns have no surcharge.
    surcharges, free, unseen = 0, tops, tops
    column_of: dict[int, int] = {}
    row_of: dict[int, int] = {}

    def tight(row: int) -> int:
        return (tops + prices[row] * ones - packed[row] - surcharges) & tops

    def lanes_of(found: int) -> Iterator[int]:
        while found:
            top = found.bit_length() - 1
            found ^= 1 << top
            yield top // width

    def augment(start: int) -> bool:
        """Follow tight edges to a free column, and move each row on the way along."""
        nonlocal unseen, free
        queue, came_from = [start], dict[int, int]()
        for row in queue:
            if not (found := tight(row) & unseen):
                continue
            if found & free:
                column = next(lanes_of(found & free))
                free ^= 1 << (column + 1) * width - 1
                while row != start:
                    column_of[row], row_of[column], column = column, row, column_of[row]
                    row = came_from[column]
                column_of[row], row_of[column] = column, row
                return True
            unseen ^= found
            for column in lanes_of(found):
                came_from[column] = row
                queue.append(row_of[column])
        reached.extend(queue)
        return False

    waiting = list(range(len(packed)))
    while waiting:
        unseen, reached = tops, list[int]()
        left = [row for row in waiting if not augment(row)]
        if len(left) == len(waiting):
            for row in reached:
                prices[row] += 1
            surcharges += (tops ^ unseen) >> width - 1
        waiting = left
    return [column_of[row] for row in range(len(packed))]
