"""Sets of small numbers as Python integers, which do set algebra at the speed of C."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from itertools import compress, count
from operator import or_
from random import Random

_TO_FLAGS = bytes.maketrans(b"01", b"\0\1")
_TO_DIGITS = bytes.maketrans(b"\0\1", b"01")


def to_flags(bits: int, length: int = 0) -> bytes:
    """A byte for each number, 1 for the members, and at least ``length`` of them."""
    return bin(bits)[:1:-1].encode().translate(_TO_FLAGS).ljust(length, b"\0")


def from_flags(flags: bytes | bytearray) -> int:
    return int(flags[::-1].translate(_TO_DIGITS) or b"0", 2)


def members(bits: int) -> list[int]:
    """The members in ascending order."""
    size = bits.bit_length()
    if bits.bit_count() * (5 + (size >> 9)) > size + 40:
        return list(compress(count(), to_flags(bits)))
    found = []
    while bits:
        highest = bits.bit_length() - 1
        found.append(highest)
        bits ^= 1 << highest
    found.reverse()
    return found


def bitset(numbers: Iterable[int]) -> int:
    bits = 0
    for number in numbers:
        bits |= 1 << number
    return bits


def union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


def any_member(bits: int, random: Random) -> int:
    """A member of a set that is not empty: the first at or above a random number."""
    skipped = int(random.random() * bits.bit_length())
    rest = bits >> skipped
    return skipped + (rest & -rest).bit_length() - 1


def columns(rows: Iterable[int], width: int) -> list[bytes]:
    """For each number below ``width``, a flag for each row that says whether it holds it."""
    table = b"".join(to_flags(row, width) for row in rows)
    return [table[number::width] for number in range(width)]


def overlap(sets: Iterable[int]) -> tuple[int, int]:
    """What is in at least one of the sets, and what is in at least two."""
    ever = twice = 0
    for bits in sets:
        twice |= ever & bits
        ever |= bits
    return ever, twice
