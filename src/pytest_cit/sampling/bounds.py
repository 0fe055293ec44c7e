"""Lower bounds that cliques cannot give: one by counting, one by exhaustive search."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import count, islice, product
from math import comb
from operator import and_
from random import Random

from pytest_cit.model.solver import Solver
from pytest_cit.sampling.bits import any_member, bitset, members
from pytest_cit.sampling.layers import Interaction, Layer, Lift
from pytest_cit.sampling.problem import Problem

MAX_CHOICES = 64
PROPAGATIONS_PER_WORK = 10
#: How many missed interactions join the formula at a time.
BATCH = 30


def free_switch_bound(problem: Problem) -> int:
    """Kleitman and Spencer's bound, for variables of which every two take all four values.

    Above t=2 it holds among the rows that share values of t-2 other features, for each choice.
    It bounds the whole array, so here what the kept rows cover counts as wanted.
    """
    bounds = [0]
    for layer in problem.layers:
        if layer.size >= 2 and layer.proves:
            present = dict(layer.wanted)
            for row in problem.kept:
                rests = layer.lift(row & layer.literals)
                for literal in members(row & layer.literals):
                    present[literal] |= rests & ~layer.holding(literal)
            present = dict(sorted(present.items(), key=lambda item: -item[1].bit_count()))
            choices = product(*problem.domains_in(layer)[: layer.size - 2])
            shared = {bitset(choice) for choice in islice(choices, MAX_CHOICES)}
            counts = (_free_switches(layer, each, present) for each in shared)
            bounds.append(sum(map(_rows_for_switches, counts)))
    return max(bounds) - len(problem.kept)


def _free_switches(layer: Layer, shared: int, present: dict[int, int]) -> int:
    """How many variables were found whose pairs are all present, with the shared literals."""
    if shared.bit_count() != layer.size - 2:
        return 0
    with_shared = reduce(and_, map(layer.holding, members(shared)), -1)
    lift, free, needed = Lift(layer), shared, 0
    for literal, rests in present.items():
        both = rests & present.get(literal ^ 1, 0) & with_shared
        if both and both & needed == needed:
            free |= 1 << literal | 1 << (literal ^ 1)
            needed = lift.move(free) & with_shared
    return (free ^ shared).bit_count() // 2


def _rows_for_switches(switches: int) -> int:
    if switches < 2:
        return 0
    return next(rows for rows in count(4) if comb(rows - 1, (rows + 1) // 2) >= switches)


class Refuter:
    """Asks the solver whether so many rows can do. Each "no" raises the bound by one.

    The formula has a copy of the constraints for each row, with a clique's members placed in
    the first rows. It demands only the interactions that earlier answers missed, since a few
    hard ones are usually enough for a "no".
    """

    def __init__(self, problem: Problem, random: Random) -> None:
        self._logic = problem.logic
        self._layers = [layer for layer in problem.layers if layer.proves]
        self._random = random
        self._demands: list[Interaction] = []
        self._posed = (0, 0)
        self.work = 0
        #: So many rows can cover all that a bound may rest on, so no proof will get further.
        self.enough: int | None = None

    def cost(self, count: int) -> int:
        """The work of writing down the question."""
        return count * (len(self._logic.clauses) + self._logic.width // 4 + len(self._demands))

    def refutes(self, count: int, clique: Sequence[Interaction], work: int) -> bool:
        """Work some more on the proof that ``count`` rows are too few. Is it done?"""
        until = self.work + work
        if self._posed != (count, len(clique)):
            self._pose(count, clique)
        while True:
            before = self._solver.propagations()
            answer = self._solver.solve_within(work * PROPAGATIONS_PER_WORK)
            self.work += 50 + (self._solver.propagations() - before) // PROPAGATIONS_PER_WORK
            if not answer:
                return answer is False
            missed = list(dict.fromkeys(self._missed()))
            if not missed:
                self.enough = count
            for interaction in self._random.sample(missed, min(len(missed), BATCH)):
                self._demands.append(interaction)
                self._demand(interaction)
            if not missed or self.work >= until:
                return False

    def _pose(self, count: int, clique: Sequence[Interaction]) -> None:
        logic = self._logic
        self._posed = (count, len(clique))
        self._variables = count * logic.width // 2
        #: For each row, the solver's name for each literal.
        self._names = [
            [name + shift if name > 0 else name - shift for name in logic.dimacs]
            for shift in range(0, self._variables, logic.width // 2)
        ]
        self._solver = Solver(self._variables, ())
        placed = [*clique, *[()] * (count - len(clique))]
        self._excluded = [logic.negated(logic.closure(member)) for member in placed]
        for names, member in zip(self._names, placed, strict=True):
            for clause in (*logic.clauses, *zip(member)):
                self._solver.add(list(map(names.__getitem__, clause)))
        self.work += count * (len(logic.clauses) + logic.width // 4)
        for interaction in self._demands:
            self._demand(interaction)

    def _demand(self, interaction: Interaction) -> None:
        literals, homes = bitset(interaction), []
        for names, excluded in zip(self._names, self._excluded, strict=True):
            if not literals & excluded:
                self._variables += 1
                homes.append(self._variables)
                for literal in interaction:
                    self._solver.add((-self._variables, names[literal]))
        self._solver.add(homes)
        self.work += 3 + len(homes) * len(interaction) // 2

    def _missed(self) -> Iterator[Interaction]:
        """For each literal, an interaction that the solver's rows do not cover."""
        assignment, size = self._solver.assignment(), self._logic.width // 2
        rows = [
            self._logic.row(assignment[start : start + size])
            for start in range(0, size * len(self._names), size)
        ]
        for layer in self._layers:
            uncovered = dict(layer.wanted)
            for row in rows:
                layer.drop_row(uncovered, row)
            self.work += len(rows) * len(uncovered) * (layer.rest_count + 3000) // 15000
            for literal, rests in uncovered.items():
                if rests:
                    yield tuple(sorted((literal, *layer.rests[any_member(rests, self._random)])))
        self.work += len(assignment) // 15
