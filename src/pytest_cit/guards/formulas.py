"""Formulas over features, which stay as short as a person would write them.

A path through the source splits and joins many times. Conditions would double at each join,
so these simplify as they are built, and become conditions only when the scan is over.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, TypeAlias


class Atom(NamedTuple):
    """A feature has one of some values. Both fields hold a bit for each value."""

    name: str
    values: int
    domain: int


class Gate(NamedTuple):
    conjunction: bool
    parts: tuple[Formula, ...]


Formula: TypeAlias = Atom | Gate

ALWAYS = Gate(True, ())
NEVER = Gate(False, ())

#: A formula is tried value by value only if its features have no more combinations.
_ROWS = 1024


def atom(name: str, values: int, domain: int) -> Formula:
    return ALWAYS if values == domain else Atom(name, values, domain) if values else NEVER


def both(*formulas: Formula) -> Formula:
    return _gate(True, formulas)


def either(*formulas: Formula) -> Formula:
    return _gate(False, formulas)


def opposite(formula: Formula) -> Formula:
    if isinstance(formula, Atom):
        return Atom(formula.name, formula.domain & ~formula.values, formula.domain)
    if not formula.parts:
        return NEVER if formula.conjunction else ALWAYS
    return Gate(not formula.conjunction, tuple(map(opposite, formula.parts)))


def size(formula: Formula) -> int:
    return 1 if isinstance(formula, Atom) else sum(map(size, formula.parts))


@functools.lru_cache(maxsize=4096)
def shortened(formula: Formula) -> Formula:
    """The formula or, if it repeats a few features many times, a shorter one that says the same."""
    atoms = list(_atoms(formula))
    domains = {each.name: each.domain for each in atoms}
    if len(atoms) <= 3 * len(domains) or math.prod(map(int.bit_length, domains.values())) > _ROWS:
        return formula
    return min(formula, _by_cases(formula), key=size)


def _atoms(formula: Formula) -> Iterator[Atom]:
    if isinstance(formula, Atom):
        yield formula
    else:
        for part in formula.parts:
            yield from _atoms(part)


@functools.lru_cache(maxsize=4096)
def _by_cases(formula: Formula) -> Formula:
    """Split on each feature in turn. Formulas that say the same come out the same."""
    first = min(_atoms(formula), default=None)
    if first is None:
        return formula
    rests: dict[Formula, int] = {}
    for value in (1 << bit for bit in range(first.domain.bit_length())):
        rest = _by_cases(assume(formula, {first.name: value}))
        rests[rest] = rests.get(rest, 0) | value
    return either(*(both(atom(first.name, bits, first.domain), r) for r, bits in rests.items()))


def assume(formula: Formula, known: Mapping[str, int]) -> Formula:
    """What is left of the formula, given that these features have one of these values."""
    if isinstance(formula, Atom):
        values = known.get(formula.name, formula.domain)
        if not values & formula.values:
            return NEVER
        return formula if values & ~formula.values else ALWAYS
    parts = tuple(assume(part, known) for part in formula.parts)
    return formula if parts == formula.parts else _gate(formula.conjunction, parts)


def _gate(conjunction: bool, formulas: Iterable[Formula]) -> Formula:
    neutral, decisive = (ALWAYS, NEVER) if conjunction else (NEVER, ALWAYS)
    given = [formula for formula in formulas if formula is not neutral]
    if len(given) < 2:
        return given[0] if given else neutral
    # In the order of the source, with one atom for each feature.
    merged: dict[str | Gate, Formula] = {}
    for formula in given:
        alike = isinstance(formula, Gate) and formula.conjunction == conjunction
        for part in formula.parts if alike and isinstance(formula, Gate) else (formula,):
            if isinstance(part, Gate):
                merged[part] = part
            elif isinstance(other := merged.get(part.name), Atom):
                values = other.values & part.values if conjunction else other.values | part.values
                if values in (0, part.domain):
                    return decisive
                merged[part.name] = Atom(part.name, values, part.domain)
            else:
                merged[part.name] = part
    parts = tuple(merged.values())
    gates = [part for part in parts if isinstance(part, Gate)]
    if any(gate is decisive or opposite(gate) in merged for gate in gates):
        return decisive
    if len(parts) == 1:
        return parts[0]
    if gates and len(gates) < len(parts):
        # A gate matters only where the atoms beside it do not decide.
        known = {
            part.name: part.values if conjunction else part.domain & ~part.values
            for part in parts
            if isinstance(part, Atom)
        }
        simpler = tuple(assume(part, known) if isinstance(part, Gate) else part for part in parts)
        if simpler != parts:
            return _gate(conjunction, simpler)
    elif gates and not conjunction:
        shared = [part for part in gates[0].parts if all(part in gate.parts for gate in gates)]
        if shared:
            rests = (both(*(part for part in gate.parts if part not in shared)) for gate in gates)
            return both(*shared, either(*rests))
    return Gate(conjunction, parts)
