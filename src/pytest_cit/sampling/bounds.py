"""Lower bounds: interactions that exclude each other pairwise need a row each."""

from __future__ import annotations

from collections.abc import Sequence
from math import comb
from random import Random

from pytest_cit.sampling.bits import any_member, bitset, members, union
from pytest_cit.sampling.layers import Interaction
from pytest_cit.sampling.ledger import Ledger
from pytest_cit.sampling.logic import Logic
from pytest_cit.sampling.problem import Problem


def scarce_interactions(
    problem: Problem, ledger: Ledger, limit: int, random: Random
) -> list[Interaction]:
    """Some of the interactions that only one row covers: where a large clique is likely."""
    found: dict[Interaction, None] = {}
    layers = [layer for layer in problem.layers if layer.proves]
    scarce = [
        (layer, literal, rests)
        for layer in layers
        for literal in layer.wanted
        if (rests := ledger.scarce(layer, literal))
    ]
    scarce.sort(key=lambda entry: entry[2].bit_count())
    for done, (layer, literal, rests) in enumerate(scarce):
        share = 1 + (limit - len(found)) // (len(scarce) - done)
        numbers = members(rests)
        for number in numbers if len(numbers) <= share else random.sample(numbers, share):
            found[tuple(sorted((literal, *layer.rests[number])))] = None
    return list(found)


def clique(
    logic: Logic, interactions: Sequence[Interaction], steps: int, enough: int, random: Random
) -> list[Interaction]:
    """Many of these interactions, no two of which fit in one row."""
    having: dict[int, int] = {}
    for index, interaction in enumerate(interactions):
        for literal in interaction:
            having[literal] = having.get(literal, 0) | 1 << index
    used = bitset(having)
    against = {
        literal: union(map(having.__getitem__, members(logic.excluded[literal] & used)))
        for literal in having
    }
    best: list[int] = []

    def rivals(index: int) -> int:
        return union(map(against.__getitem__, interactions[index]))

    while steps > 0 and len(best) < enough and interactions:
        chosen = [index for index in best if random.random() < 0.5] if random.random() < 0.5 else []
        fitting = (1 << len(interactions)) - 1
        for index in chosen:
            fitting &= rivals(index)
        steps -= 1 + len(chosen)
        while fitting:
            tried = [any_member(fitting, random) for _ in range(8)]
            steps -= 8
            chosen.append(max(tried, key=lambda index: (rivals(index) & fitting).bit_count()))
            fitting &= rivals(chosen[-1])
        if len(chosen) >= len(best):
            best = chosen
    return [interactions[index] for index in best]


def free_switch_bound(problem: Problem) -> int:
    """Kleitman and Spencer's bound, for variables of which every two take all four values."""
    bound = 0
    for layer in problem.layers:
        if layer.size == 2 and layer.proves:
            free, count = 0, 0
            order = sorted(layer.wanted, key=lambda literal: -layer.wanted[literal].bit_count())
            for literal in order:
                if layer.wanted[literal] & layer.wanted.get(literal ^ 1, 0) & free == free:
                    free |= 1 << literal | 1 << (literal ^ 1)
                    count += 1
            rows = 4 if count > 1 else 0
            while rows and comb(rows - 1, (rows + 1) // 2) < count:
                rows += 1
            bound = max(bound, rows)
    return bound
