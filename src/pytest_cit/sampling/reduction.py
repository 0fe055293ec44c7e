"""A formula without its constant variables, and with its equivalent ones merged."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from pytest_cit.model.solver import Solver
from pytest_cit.sampling.bits import from_flags, to_flags

#: What a constant literal reduces to. Like all reduced literals, they negate by ``^ 1``.
NEVER, ALWAYS = 0, 1


def backbone(solver: Solver) -> list[int]:
    """The DIMACS literals that hold in every assignment of a satisfiable formula."""
    solver.solve()
    suspects = set(solver.assignment())
    fixed = []
    phases = [-literal for literal in suspects]
    for literal in sorted(suspects):
        if literal not in suspects:
            continue
        if solver.solve([-literal], phases):
            suspects.intersection_update(solver.assignment())
            phases = [-suspect for suspect in suspects]
        else:
            fixed.append(literal)
            solver.add([literal])
            phases = []
    return fixed


class Reduction:
    """Renumbers a satisfiable formula so that a set of literals is one integer.

    Reduced variable v has the literals 2v (false) and 2v+1 (true). Variable 0 is always true.
    A *row* is the set of the literals that hold in one assignment.
    """

    def __init__(self, variables: int, clauses: Iterable[Sequence[int]], solver: Solver) -> None:
        #: The reduced literal of each DIMACS literal.
        self.literal: dict[int, int] = {}
        for fixed in backbone(solver):
            self._assign(fixed, ALWAYS)
        self.width = 2
        for variable in range(1, variables + 1):
            if variable not in self.literal:
                with_it = set(solver.propagate([variable]))
                same = [-other for other in solver.propagate([-variable]) if -other in with_it]
                for other in (variable, *same):
                    if other not in self.literal:
                        self._assign(other, self.width + 1)
                self.width += 2
        reduced = (frozenset(map(self.literal.__getitem__, clause)) for clause in clauses)
        self.clauses = [
            tuple(sorted(clause))
            for clause in dict.fromkeys(c - {NEVER} for c in reduced if ALWAYS not in c)
            if len({literal >> 1 for literal in clause}) == len(clause)
        ]
        self._true = [self.literal[variable] for variable in range(1, variables + 1)]

    def _assign(self, original: int, reduced: int) -> None:
        self.literal[original] = reduced
        self.literal[-original] = reduced ^ 1

    def row(self, assignment: Iterable[int]) -> int:
        flags = bytearray(self.width)
        for literal in assignment:
            flags[self.literal[literal]] = 1
        flags[ALWAYS] = 1
        return from_flags(flags)

    def state(self, row: int, variables: int) -> bytes:
        """The row as a product's state, over the first so many original variables."""
        return b"\0" + bytes(map(to_flags(row, self.width).__getitem__, self._true[:variables]))
