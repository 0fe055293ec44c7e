"""Switches that exclude each other, seen as the values of one feature.

That is how ``one_of``, the alternatives of a feature tree and DIMACS spell an option.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pytest_cit.sampling.bits import bitset, members, union
from pytest_cit.sampling.logic import Logic

Domain = tuple[int, ...]


def joined(domains: Sequence[Domain], logic: Logic) -> list[Domain]:
    """The domains, largest first, with three or more exclusive switches made into one.

    A set that is much constrained by a larger one stays apart: it is no column of a design.
    """
    switches = union(bitset(each) for each in domains if _is_switch(each)) & logic.possible
    groups, grouped = list[Domain](), 0
    for group in sorted(_exclusive_sets(switches, logic), key=len, reverse=True):
        clashes = sum((logic.excluded[literal] & grouped).bit_count() for literal in group)
        if 4 * clashes <= len(group) ** 2:
            groups.append(group)
            grouped |= bitset(group)
    others = [each for each in domains if not bitset(each) & grouped]
    return sorted([*others, *groups], key=len, reverse=True)


def _is_switch(domain: Domain) -> bool:
    return len(domain) == 2 and domain[0] ^ 1 == domain[1]


def _exclusive_sets(free: int, logic: Logic) -> Iterator[Domain]:
    """Greedy cliques of literals that exclude each other. Each variable is in at most one."""
    rivals = {literal: logic.excluded[literal] & ~(1 << (literal ^ 1)) for literal in members(free)}
    counts = {literal: (its & free).bit_count() for literal, its in rivals.items()}
    for first in sorted(rivals, key=counts.__getitem__, reverse=True):
        if counts[first] < 2 or not free >> first & 1:
            continue
        clique, candidates = 1 << first, rivals[first] & free
        for literal in sorted(members(candidates), key=counts.__getitem__, reverse=True):
            if candidates >> literal & 1:
                clique |= 1 << literal
                candidates &= rivals[literal]
        if clique.bit_count() > 2:
            free &= ~(clique | logic.negated(clique))
            yield tuple(members(clique))
