"""Arithmetic in small finite fields, and the flats of their projective spaces."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count, product
from typing import TypeAlias

Vector: TypeAlias = tuple[int, ...]


def _smallest_factor(number: int) -> int:
    return next(factor for factor in count(2) if number % factor == 0)


def is_prime_power(number: int) -> bool:
    return number > 1 and _smallest_factor(number) ** number % number == 0


class Field:
    """The field with a prime power of elements. Each is a polynomial, written in base p."""

    def __init__(self, order: int) -> None:
        self.order = order
        prime = _smallest_factor(order)
        units = [prime**power for power in range(order.bit_length()) if prime**power < order]
        elements = range(order)
        self.plus = [
            [sum((a // unit + b // unit) % prime * unit for unit in units) for b in elements]
            for a in elements
        ]
        # Try each rule for what x**degree reduces to, until the powers of x are all there is.
        for rule in elements:
            powers = [1]
            for _ in range(order - 1):
                overflow, power = divmod(powers[-1] * prime, order)
                for _ in range(overflow):
                    power = self.plus[power][rule]
                powers.append(power)
            if powers.pop() == 1 and len(set(powers)) == order - 1:
                break
        log = {power: exponent for exponent, power in enumerate(powers)}
        self.times = [
            [a and b and powers[(log[a] + log[b]) % (order - 1)] for b in elements]
            for a in elements
        ]

    def evaluate(self, form: Vector) -> list[int]:
        """The values of a linear form on all vectors, in lexicographic order."""
        values = [0]
        for factor in form:
            values = [self.plus[value][term] for value in values for term in self.times[factor]]
        return values


class Geometry:
    """The points of a projective space, numbered, and the sets of them that points span."""

    def __init__(self, field: Field, dimension: int) -> None:
        self.field = field
        self.dimension = dimension
        #: Scaled so that the first coordinate other than 0 is 1. The affine ones come first.
        self.points: list[Vector] = [
            (*[0] * zeros, 1, *rest)
            for zeros in range(dimension)
            for rest in product(range(field.order), repeat=dimension - zeros - 1)
        ]
        self.affine = field.order ** (dimension - 1)
        self._numbers = {
            tuple(map(times.__getitem__, point)): number
            for number, point in enumerate(self.points)
            for times in field.times[1:]
        }
        self._spans: dict[tuple[int, ...], frozenset[int] | None] = {(): frozenset()}
        self.work = len(self._numbers)

    def curve(self) -> list[int]:
        """Points in general position, one more than the field has elements (Bush's array)."""
        points = []
        for times in self.field.times:
            powers = [1]
            while len(powers) < self.dimension:
                powers.append(times[powers[-1]])
            points.append(self._numbers[tuple(powers)])
        return [*points, len(self.points) - 1]

    def span(self, points: Sequence[int]) -> frozenset[int] | None:
        """The flat through these points, or None if they are not independent."""
        key = tuple(sorted(points))
        if key not in self._spans:
            flat, last = self.span(key[:-1]), key[-1]
            self._spans[key] = None if flat is None or last in flat else self._join(flat, last)
        return self._spans[key]

    def is_dependent(self, points: Sequence[int]) -> bool:
        flat = self.span(points[1:])
        return flat is None or points[0] in flat

    def _join(self, flat: frozenset[int], point: int) -> frozenset[int]:
        plus, vector = self.field.plus, self.points[point]
        shifts = [[plus[times[x]] for x in vector] for times in self.field.times]
        self.work += 5 + len(flat) * len(shifts)
        return frozenset(
            self._numbers[tuple(map(list.__getitem__, shift, self.points[other]))]
            for other in flat
            for shift in shifts
        ) | {point}
