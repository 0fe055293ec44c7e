"""The exact number of products.

Decide a variable, propagate, split what is left into parts that share no variable, count each
part alone, and remember its count (component caching, after Bacchus, Dalmao and Pitassi).
Variables are decided in the reverse of an elimination order, so that parts come apart early.
Every helper variable of the clauses is defined by the features, so it adds nothing to the count.

Sets of variables and of clauses are ints, one bit each. The work is counted in steps, which
are the same on every machine, and the search stops when the budget is spent.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from typing import TypeAlias

from pytest_cit.model.model import Model

BUDGET = 8_000_000

Clause: TypeAlias = frozenset[int]
#: The undecided variables of a part, and those of its long clauses that are not yet met.
Part: TypeAlias = tuple[int, int]


class _Spent(Exception):
    pass


class _Budget:
    def __init__(self, steps: int) -> None:
        self.left = steps

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise _Spent


def count(model: Model, fixed: Collection[int] = (), budget: int = BUDGET) -> int | None:
    """None if that takes more steps than the budget. Literals known to hold make it quicker."""
    cnf = model.cnf()
    steps = _Budget(budget)
    try:
        clauses, gone = _simplified({*map(frozenset, cnf.clauses)}, set(fixed), steps)
        if frozenset() in clauses:
            return 0
        order = _elimination_order(clauses, steps)
        return _Counter(clauses, order, steps).total() << cnf.variables - gone - len(order)
    except _Spent:
        return None


def _simplified(clauses: set[Clause], true: set[int], budget: _Budget) -> tuple[set[Clause], int]:
    """The clauses without variables that are fixed or follow another, and how many those were."""
    gone = 0
    same: dict[int, int] = {}
    while True:
        budget.spend(len(clauses))
        false = {-literal for literal in true}
        if not true.isdisjoint(false):
            return {frozenset()}, 0
        gone += len(true) + len(same) // 2
        renamed = (frozenset(map(same.get, c, c)) for c in clauses) if same else clauses
        clauses = {
            clause - false
            for clause in renamed
            if true.isdisjoint(clause) and len(set(map(abs, clause))) == len(clause)
        }
        true = {literal for clause in clauses if len(clause) == 1 for literal in clause}
        same = {} if true else _equivalences(clauses)
        if not true and not same:
            return clauses, gone


def _equivalences(clauses: set[Clause]) -> dict[int, int]:
    """For literals that two clauses make equal to another, the one that stands for them all."""
    equals = defaultdict(list)
    for a, b in (clause for clause in clauses if len(clause) == 2):
        if frozenset((-a, -b)) in clauses:
            equals[a].append(-b)
            equals[b].append(-a)
    same: dict[int, int] = {}
    for first in sorted(literal for literal in equals if literal > 0):
        reached = [] if first in same else [first]
        for literal in reached:
            for other in equals[literal]:
                if abs(other) != first and other not in same:
                    same[other], same[-other] = first, -first
                    reached.append(other)
    return same


def _elimination_order(clauses: Iterable[Clause], budget: _Budget) -> list[int]:
    """Each time, the variable with the fewest neighbours, which then become neighbours."""
    neighbours: dict[int, set[int]] = defaultdict(set)
    for clause in clauses:
        budget.spend(len(clause) ** 2 // 16)
        variables = set(map(abs, clause))
        for variable in variables:
            neighbours[variable] |= variables
    heap = sorted((len(near), variable) for variable, near in neighbours.items())
    order = []
    while heap:
        degree, variable = heapq.heappop(heap)
        if len(neighbours.get(variable, ())) == degree:
            budget.spend(degree**2 // 16)
            order.append(variable)
            near = neighbours.pop(variable) - {variable}
            for other in near:
                neighbours[other] |= near
                neighbours[other].remove(variable)
                heapq.heappush(heap, (len(neighbours[other]), other))
    return order


def _members(bits: int) -> Iterator[int]:
    while bits:
        highest = bits.bit_length() - 1
        yield highest
        bits ^= 1 << highest


class _Counter:
    """Variable k is the k-th of the order; its literals are 2k (false) and 2k + 1 (true).

    A clause of two literals is open exactly while both its variables are undecided, so only
    longer clauses need a bit.
    """

    def __init__(self, clauses: Iterable[Clause], order: Sequence[int], budget: _Budget) -> None:
        self.budget = budget
        self.size = len(order)
        #: For each literal, the literals that it implies, and the long clauses that hold it.
        self.implied: list[list[int]] = [[] for _ in range(2 * self.size)]
        self.holding = [0] * 2 * self.size
        #: For each variable, its partners in short clauses; for each long clause, its variables.
        self.partners = [0] * self.size
        self.variables_of: list[int] = []
        self.known: dict[Part, int] = {}
        index = {variable: k for k, variable in enumerate(order)}
        numbered = (sorted(2 * index[abs(n)] + (n > 0) for n in clause) for clause in clauses)
        for literals in sorted(numbered):
            if len(literals) == 2:
                for one, other in (literals, literals[::-1]):
                    self.implied[one ^ 1].append(other)
                    self.partners[one >> 1] |= 1 << (other >> 1)
            else:
                for literal in literals:
                    self.holding[literal] |= 1 << len(self.variables_of)
                self.variables_of.append(sum(1 << (literal >> 1) for literal in literals))
        self.touching = [a | b for a, b in zip(self.holding[::2], self.holding[1::2], strict=True)]
        #: A step on wide sets takes longer, and so counts for more.
        self.weight = 1 + (self.size + len(self.variables_of)) // 4_000

    def total(self) -> int:
        """Runs the searches below from a stack, since they nest deeper than Python's own."""
        stack = [self._product((1 << self.size) - 1, (1 << len(self.variables_of)) - 1)]
        result: int | None = None
        while stack:
            try:
                part = next(stack[-1]) if result is None else stack[-1].send(result)
            except StopIteration as stop:
                stack.pop()
                result = stop.value
            else:
                stack.append(self._sum(part))
                result = None
        assert result is not None
        return result

    def _sum(self, part: Part) -> Generator[Part, int, int]:
        total, variable = 0, part[0].bit_length() - 1
        for literal in (2 * variable, 2 * variable + 1):
            if rest := self._decided(literal, *part):
                total += yield from self._product(*rest)
        self.known[part] = total
        return total

    def _product(self, variables: int, clauses: int) -> Generator[Part, int, int]:
        parts, free = self._split(variables, clauses)
        product = 1 << free
        for part in parts:
            known = self.known.get(part)
            product *= (yield part) if known is None else known
            if not product:
                break
        return product

    def _decided(self, first: int, variables: int, clauses: int) -> Part | None:
        """What is left after this literal and all that it forces; None on a conflict."""
        true, forced, steps, conflict = set(), [first], 8, False
        for literal in forced:
            bit = 1 << (literal >> 1)
            if not variables & bit:
                if conflict := literal ^ 1 in true:
                    break
                continue
            true.add(literal)
            variables ^= bit
            clauses &= ~self.holding[literal]
            forced += self.implied[literal]
            for clause in _members(clauses & self.holding[literal ^ 1]):
                steps += 1
                left = self.variables_of[clause] & variables
                if left.bit_count() == 1:
                    last = 2 * left.bit_length() - 2
                    forced.append(last + (self.holding[last + 1] >> clause & 1))
        self.budget.spend(self.weight * (steps + len(true) + len(forced) // 3))
        return None if conflict else (variables, clauses)

    def _split(self, variables: int, clauses: int) -> tuple[list[Part], int]:
        """The parts that share no variable, and the number of variables that are in no clause."""
        partners, touching, variables_of = self.partners, self.touching, self.variables_of
        parts, free, steps = [], 0, 0
        while variables:
            before, clauses_before = variables, clauses
            frontier = 1 << variables.bit_length() - 1
            variables ^= frontier
            while frontier and variables:
                variable = frontier.bit_length() - 1
                near, met = partners[variable], touching[variable] & clauses
                steps += 1
                if met:
                    clauses ^= met
                    for clause in _members(met):
                        near |= variables_of[clause]
                        steps += 1
                near &= variables
                variables ^= near
                frontier ^= near | 1 << variable
            own = before ^ variables
            if own & (own - 1):
                parts.append((own, clauses_before ^ clauses if variables else clauses_before))
            else:
                free += 1
        self.budget.spend(self.weight * steps)
        return parts, free
