"""Starter rows, whose rotations cover all pairs.

A starter is a ring of symbols. Those below ``cycle`` rotate, and the others are fixed. At each
distance it needs every difference of two rotating symbols, and each fixed symbol both before
and after a rotating one.
"""

from __future__ import annotations

from random import Random

#: The steps spent on one placing of the fixed symbols, for each column.
STEPS = 60


def find_starter(width: int, cycle: int, fixed: int, work: int, random: Random) -> list[int] | None:
    # With another fixed symbol in the ring, one place is not enough: the two would face each other.
    places = [cycle + place % fixed for place in range(fixed * min(fixed, 2))]
    if width - len(places) <= cycle:
        return None
    while work > 0:
        ring = places + random.choices(range(cycle), k=width - len(places))
        layouts = [random.sample(ring, width) for _ in range(12)]
        ring = max(layouts, key=lambda layout: _room(layout, cycle))
        work -= 2 * width * width
        if _room(ring, cycle) >= cycle:
            if _fill(ring, cycle, random):
                return ring
            work -= STEPS * width * (6 + width // 2)
    return None


def _room(ring: list[int], cycle: int) -> int:
    """The fewest pairs of rotating symbols at any distance; 0 if a fixed symbol lacks a pair."""
    fixed, counts = {symbol for symbol in ring if symbol >= cycle}, []
    for distance in range(1, len(ring) // 2 + 1):
        pairs = list(zip(ring, ring[distance:] + ring[:distance], strict=True))
        if fixed - ({a for a, b in pairs if b < cycle} & {b for a, b in pairs if a < cycle}):
            return 0
        counts.append(sum(a < cycle > b for a, b in pairs))
    return min(counts)


def _fill(ring: list[int], cycle: int, random: Random) -> bool:
    """Set one rotating symbol after another to its best value, weighting what stays missing."""
    width = len(ring)
    rotating = [place for place, symbol in enumerate(ring) if symbol < cycle]
    # A need is a distance and a difference, numbered (distance - 1) * cycle + difference.
    needs = width // 2 * cycle
    neighbours: dict[int, list[tuple[int, int, int]]] = {place: [] for place in rotating}
    met, weights = [0] * needs, [1] * needs
    for first in range(0, needs, cycle):
        for left in rotating:
            if (right := (left + 1 + first // cycle) % width) in neighbours:
                neighbours[left].append((first, right, -1))
                neighbours[right].append((first, left, 1))
                met[first + (ring[right] - ring[left]) % cycle] += 1
    missing = {need for need in range(needs) if not met[need]}
    for step in range(STEPS * width):
        if not missing:
            return True
        if step % (width // 2) == 0:
            for need in missing:
                weights[need] += 1
        place = random.choice(rotating)
        for first, other, sign in neighbours[place]:
            need = first + sign * (ring[place] - ring[other]) % cycle
            met[need] -= 1
            if not met[need]:
                missing.add(need)
        gains = [random.random() for _ in range(cycle)]
        for need in missing:
            distance, difference = divmod(need, cycle)
            for sign in (1, -1):
                if (symbol := ring[(place - sign * (distance + 1)) % width]) < cycle:
                    gains[(symbol + sign * difference) % cycle] += weights[need]
        ring[place] = gains.index(max(gains))
        for first, other, sign in neighbours[place]:
            need = first + sign * (ring[place] - ring[other]) % cycle
            met[need] += 1
            missing.discard(need)
    return not missing
