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
from pytest_cit.sampling.orbits import OrbitSearch
from pytest_cit.sampling.starters import find_starter

Design: TypeAlias = Sequence[Sequence[int]]
#: For each block, the point of each column.
Family: TypeAlias = list[list[int]]

#: The most sets of t columns, and blocks, that the search for a family keeps account of.
MAX_SETS, MAX_BLOCKS = 50_000, 8
MAX_ORBIT_SETS = 300


def designs(
    t: int, sizes: Sequence[int], rows: int, patience: int, random: Random
) -> Iterator[Design]:
    """Designs of fewer than so many rows, for the first columns of these descending sizes.

    Much smaller columns are easy to fit in afterwards, and for switches search does as well.
    Each attempt ends after ``patience`` work.
    """
    symbols = sizes[0]
    width = sum(size > max(2, symbols // 2) for size in sizes)
    if width <= t:
        return
    order = next(filter(is_prime_power, count(symbols)))
    if order**t < rows:
        geometry = Geometry(Field(order), t)
        curve = geometry.curve()
        for columns in dict.fromkeys((width, sizes.count(symbols))):
            if columns > len(curve) and (
                family := _smallest_family(geometry, columns, rows, patience, random)
            ):
                yield _linear(geometry, family)
                break
        # Columns past the orthogonal array are the builder's, which is no gain if they are many.
        if sizes.count(symbols) < len(curve) + t and (t > 2 or width < 2 * len(curve)):
            yield _linear(geometry, [curve[: len(sizes)]])
    if t == 2 and width > symbols + (order == symbols):
        yield from _cyclic(symbols, width, rows, patience, random)
    most = 2 * width > len(sizes)
    if t > 2 and most and order == symbols < width - 1 and comb(width, t) <= MAX_ORBIT_SETS:
        yield from _affine(Field(order), t, width, rows, patience, random)


def _linear(geometry: Geometry, family: Family) -> Design:
    """The array of a covering perfect hash family (Sherwood, Martirosyan and Colbourn).

    In a *block* each column is a linear form, and there is a row for each vector. So t columns
    show everything if their forms are independent in some block. One block is an orthogonal
    array. Blocks of affine points share their constant rows.
    """
    rows: list[tuple[int, ...]] = []
    for block in family:
        rows += zip(*(geometry.field.evaluate(geometry.points[p]) for p in block), strict=True)
    return list(dict.fromkeys(rows))


def _smallest_family(
    geometry: Geometry, width: int, rows: int, patience: int, random: Random
) -> Family | None:
    order, t = geometry.field.order, geometry.dimension
    sets, best = comb(width, t), None
    for blocks in range(min(MAX_BLOCKS, (rows - 1 - order) // (order**t - order)), 0, -1):
        # Random points leave one set in order**blocks dependent. Search mends only so many.
        if sets > min(MAX_SETS, 2 * width * blocks * order**blocks):
            break
        for points in (geometry.affine, len(geometry.points)):
            if points**blocks >= width:
                family = [random.choices(range(points), k=width) for _ in range(blocks)]
                if _separate(geometry, family, points, patience // 2, random):
                    best = family
                    break
        else:
            break
    return best


def _separate(geometry: Geometry, family: Family, points: int, work: int, random: Random) -> bool:
    """Move one point at a time, until every t columns are independent in some block."""
    t, columns = geometry.dimension, range(len(family[0]))
    work += geometry.work - len(family) * comb(len(columns), t)
    dependent = [
        {
            each
            for each in combinations(columns, t)
            if geometry.is_dependent([block[column] for column in each])
        }
        for block in family
    ]
    weights: Counter[tuple[int, ...]] = Counter()
    while failing := sorted(set.intersection(*dependent)):
        if work < geometry.work:
            return False
        weights.update(failing)
        column, index = random.choice(random.choice(failing)), random.randrange(len(family))
        block = family[index]
        flats = {
            tuple(sorted((column, *rest))): geometry.span([block[other] for other in rest])
            for rest in combinations((other for other in columns if other != column), t - 1)
        }
        costs = [0] * len(geometry.points)
        for each in set(flats).intersection(*dependent[:index], *dependent[index + 1 :]):
            for point in flats[each] or ():
                costs[point] += 1 + weights[each]
            work -= len(flats[each] or ()) // 6
        least = min(costs[:points])
        block[column] = new = random.choice([p for p in range(points) if costs[p] == least])
        dependent[index].difference_update(flats)
        dependent[index].update(each for each, flat in flats.items() if not flat or new in flat)
        work -= 15 + 2 * len(flats) + points // 8
    return True


def _cyclic(symbols: int, width: int, rows: int, patience: int, random: Random) -> Iterator[Design]:
    """The rotations of one starter row (Meagher and Stevens).

    Columns rotate, and so do all symbols but a few *fixed* ones. Each fixed symbol saves as many
    rows as there are columns. Their pairs with each other are left to the builder.
    """
    best = None
    for fixed in range(1, symbols - 1):
        cycle = symbols - fixed
        if width * cycle + fixed**2 < rows:
            starter = find_starter(width, cycle, fixed, patience, random)
            if not starter:
                break
            best = [
                [s if s >= cycle else (s + shift) % cycle for s in starter[at:] + starter[:at]]
                for at in range(width)
                for shift in range(cycle)
            ]
    if best:
        yield best


def _affine(
    field: Field, t: int, width: int, rows: int, patience: int, random: Random
) -> Iterator[Design]:
    """The images of as few base rows as can be found, under the maps x -> ax + b."""
    group = [[plus[x] for x in times] for times in field.times[1:] for plus in field.plus]
    search = OrbitSearch(group, t, width, (rows - 1 - field.order) // len(group), random)
    best = None
    while search.rows and search.complete(patience):
        best = [[image[symbol] for symbol in row] for row in search.rows for image in group]
        search.drop_row()
    if best:
        yield [[symbol] * width for symbol in range(field.order)] + best
