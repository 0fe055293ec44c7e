"""What the constraints allow, in the forms that building and shrinking can ask quickly."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import compress
from random import Random

from pytest_cit.model.solver import Solver
from pytest_cit.sampling.bits import bitset, from_flags, members, to_flags, union
from pytest_cit.sampling.reduction import ALWAYS, Reduction, backbone


class Logic:
    """The reduced formula, with one literal, ``within``, taken to be true.

    Invariant: ``implied[a]`` holds a and is closed under the clauses of two literals. So laying
    it over a valid row keeps all those clauses true, and only ``long_clauses`` can break.
    """

    def __init__(self, reduction: Reduction, within: int) -> None:
        self.width = width = reduction.width
        self.everything = (1 << width) - 1
        self._false_literals = self.everything // 3
        #: The solver's name for each literal.
        self.dimacs = [sign * v for v in range(1, width // 2 + 1) for sign in (-1, 1)]
        self._literal = {name: literal for literal, name in enumerate(self.dimacs)}
        self.clauses = [(ALWAYS,), (within,), *reduction.clauses]
        self.solver = Solver(width // 2, map(self._names, self.clauses))
        fixed = backbone(self.solver) if within != ALWAYS else [self.dimacs[ALWAYS]]
        #: The literals of every valid row, and those of some.
        self.forced = bitset(map(self._literal.__getitem__, fixed))
        self.possible = self.everything ^ self.negated(self.forced)
        self.implied = self._implications()
        self.excluded = list(map(self.negated, self.implied))
        self.long_clauses = [
            clause for clause in self.clauses if len(clause) > 2 and not self._follows(clause)
        ]

    def _implications(self) -> list[int]:
        implied = [self.forced | 1 << literal for literal in range(self.width)]
        for literal in members(self.possible ^ self.forced):
            others = [self._literal[name] for name in self.solver.propagate([self.dimacs[literal]])]
            implied[literal] |= bitset(others)
            opposite = 1 << (literal ^ 1)
            for other in others:
                implied[other ^ 1] |= opposite
        for literal in members(self.everything ^ self.possible):
            implied[literal] = self.everything
        return implied

    def _follows(self, clause: Sequence[int]) -> bool:
        """Does ``implied`` alone keep this clause true?

        It does if it is closed under a clause of just two of the literals.
        """
        literals, implied = bitset(clause), self.implied
        return any(
            not implied[other] & ~implied[one ^ 1] and not implied[one] & ~implied[other ^ 1]
            for one in clause
            for other in members(implied[one ^ 1] & literals)
        )

    def _names(self, literals: Iterable[int]) -> list[int]:
        return list(map(self.dimacs.__getitem__, literals))

    def negated(self, literals: int) -> int:
        return (literals & self._false_literals) << 1 | literals >> 1 & self._false_literals

    def closure(self, literals: Iterable[int]) -> int:
        return union(map(self.implied.__getitem__, literals))

    def exclude(self, first: int, second: int) -> None:
        """Note that no valid row has both literals."""
        self.solver.add(self._names((first ^ 1, second ^ 1)))
        for one, other in ((first, second), (second, first)):
            for cause in members(self.excluded[one ^ 1] & self.possible):
                self.implied[cause] |= self.implied[other ^ 1]
                self.excluded[cause] |= self.excluded[other ^ 1]

    def allows(self, literals: Iterable[int], like: int = 0) -> bool:
        """Does a valid row have these literals? Those of ``like`` are tried first."""
        phases = list(compress(self.dimacs, to_flags(like))) if like else ()
        return self.solver.solve(self._names(literals), phases)

    def row(self, assignment: Sequence[int] = ()) -> int:
        """The row of an assignment: by default, of the one for which ``allows`` said yes."""
        flags = bytearray(self.width)
        flags[::2] = flags[1::2] = bytes([n > 0 for n in assignment or self.solver.assignment()])
        return from_flags(flags) ^ self._false_literals

    def conflict(self) -> list[int]:
        """After ``allows`` said no: the literals to blame."""
        return [self._literal[name] for name in self.solver.core()]

    def random_row(self, random: Random) -> int:
        """A value for each variable, valid or not."""
        false = random.getrandbits(self.width) & self._false_literals
        return false | self.negated(false ^ self._false_literals)


class Draft:
    """A row in the making, kept closed under unit propagation.

    ``Logic.implied`` does most of that in one operation. For each long clause, two literals
    that are not false are watched, as in a SAT solver.
    """

    def __init__(self, logic: Logic) -> None:
        self._logic = logic
        self._watchers: list[list[list[int]]] = [[] for _ in range(logic.width)]
        for clause in map(list, logic.long_clauses):
            for literal in clause[:2]:
                self._watchers[literal ^ 1].append(clause)
        self.clear()

    def clear(self) -> None:
        self.literals = 0
        self.has = bytearray(self._logic.width)
        #: The literals that were taken, in order. The others follow from them.
        self.choices: list[int] = []
        self.take(ALWAYS)

    def take(self, *wanted: int) -> bool:
        """Add these literals and what follows, or nothing if that leads to a contradiction."""
        implied, has = self._logic.implied, self.has
        literals, added, pending = self.literals, list[int](), list(wanted)
        while pending:
            literal = pending.pop()
            if has[literal]:
                continue
            if has[literal ^ 1]:
                return self._undo(added)
            grown = literals | implied[literal]
            new = grown ^ literals
            literals = grown
            news = [literal] if new == 1 << literal else members(new)
            added += news
            for other in news:
                has[other] = 1
            for other in news:
                if has[other ^ 1]:
                    return self._undo(added)
                if self._watchers[other]:
                    self._propagate(other, pending)
        self.literals = literals
        self.choices += wanted
        return True

    def _undo(self, added: list[int]) -> bool:
        for literal in added:
            self.has[literal] = 0
        return False

    def _propagate(self, literal: int, pending: list[int]) -> None:
        """Move the watches off this literal's negation; where one cannot move, a unit is due."""
        has, watchers, false = self.has, self._watchers, literal ^ 1
        staying = []
        for clause in watchers[literal]:
            other = clause[0] ^ clause[1] ^ false
            if has[other]:
                staying.append(clause)
                continue
            for position in range(2, len(clause)):
                spare = clause[position]
                if not has[spare ^ 1]:
                    clause[0], clause[1], clause[position] = other, spare, false
                    watchers[spare ^ 1].append(clause)
                    break
            else:
                staying.append(clause)
                pending.append(other)
        watchers[literal] = staying
