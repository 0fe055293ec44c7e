"""What given products cover. This shares no reasoning with the sampler, so it can check it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import accumulate, combinations, islice
from math import comb
from operator import and_
from random import Random

from pytest_cit.errors import CitError
from pytest_cit.model import TRUE, Condition, Model, Product
from pytest_cit.model.solver import Solver
from pytest_cit.sampling.bits import bitset, columns, from_flags, members, union
from pytest_cit.sampling.goals import Goal

#: Counting visits each choice of t-1 values: about a quarter of an hour for this many.
MAX_PREFIXES = 2 * 10**8


@dataclass(frozen=True)
class Coverage:
    """How many interactions a goal asks for, and how many of them the products have."""

    valid: int
    covered: int
    _t: int = field(default=0, repr=False, compare=False)
    _core: Sequence[int] = field(default=(), repr=False, compare=False)
    _literals: Sequence[int] = field(default=(), repr=False, compare=False)
    #: Each prefix, with the set of the last values that would make it a missing interaction.
    _gaps: Sequence[tuple[tuple[int, ...], int]] = field(default=(), repr=False, compare=False)

    def missing(self, limit: int | None = None) -> list[tuple[int, ...]]:
        """The first so many uncovered interactions, each as literals of the model."""
        return list(islice(self._missing(), limit))

    def _missing(self) -> Iterator[tuple[int, ...]]:
        if self.valid and not self.covered:
            yield from combinations(self._core, self._t)
        for prefix, lasts in self._gaps:
            for last in members(lasts):
                literals = [self._literals[value] for value in (*prefix, last)]
                for padding in combinations(self._core, self._t - len(literals)):
                    yield (*padding, *literals)


class _Table:
    """Products as sets of values. A value is the position of a literal in ``literals``.

    Interactions are counted as a *prefix* of values and the set of later values that extend it.
    Literals that always hold are kept out, in ``core``, and counted by arithmetic.
    """

    def __init__(self, model: Model, goal: Goal, products: Sequence[Product]) -> None:
        self._domains = [model.literals(name) for name in goal.names(model)]
        self.t = min(goal.t, len(self._domains))
        self._products = products
        states = b"".join(product.state for product in products)
        self._all = (1 << len(products)) - 1
        self._holders = {}
        for domain in self._domains if self.t else ():
            for literal in domain:
                on = from_flags(states[abs(literal) :: model.size + 1])
                self._holders[literal] = on if literal > 0 else on ^ self._all

    def held_by_all(self, products: int) -> list[int]:
        return [key for key, holders in self._holders.items() if holders & products == products]

    def lay_out(self, core: Sequence[int]) -> None:
        self.core = core
        fixed = set(core)
        domains = [domain for domain in self._domains if self.t and fixed.isdisjoint(domain)]
        self.domains = domains
        #: For each value, the position of its feature in ``domains``.
        self.owners = [number for number, domain in enumerate(domains) for _ in domain]
        self.literals = [literal for domain in domains for literal in domain]
        if self.t and comb(len(self.literals), self.t - 1) > MAX_PREFIXES:
            raise CitError(
                f"t={self.t} over {len(domains):,} features has too many interactions to count "
                f"(about {comb(len(self.literals), self.t):.2g}); lower t"
            )
        self.everything = (1 << len(self.literals)) - 1
        ends = accumulate(map(len, domains))
        #: For each value, those of the features after its own.
        self.later = [
            later
            for domain, end in zip(domains, ends, strict=True)
            for later in [self.everything >> end << end] * len(domain)
        ]
        self.holders = [self._holders[literal] for literal in self.literals]
        self.rows = list(map(from_flags, columns(self.holders, len(self._products))))

    def multiplicity(self, length: int) -> int:
        """How many interactions a choice of this many values stands for."""
        return comb(len(self.core), self.t - length)

    def held(self, products: int) -> int:
        return union(map(self.rows.__getitem__, members(products)))


def curve(model: Model, goal: Goal, products: Sequence[Product]) -> list[int]:
    """How many interactions the first 1, 2, ... of these valid products cover."""
    table = _Table(model, goal, products)
    meeting = bitset(i for i, product in enumerate(products) if product.holds(goal.condition))
    gains = [0] * len(products)

    def walk(length: int, holders: int, later: int) -> None:
        multiplicity, unseen, left = table.multiplicity(length), later, later.bit_count()
        for index in members(holders):
            if new := unseen & table.rows[index]:
                unseen ^= new
                count = new.bit_count()
                gains[index] += multiplicity * count
                if not (left := left - count):
                    break
        for value in members(later ^ unseen) if length < table.t else ():
            walk(length + 1, holders & table.holders[value], table.later[value])

    if meeting:
        table.lay_out(table.held_by_all(meeting))
        gains[members(meeting)[0]] = table.multiplicity(0)
        if table.t:
            walk(1, meeting, table.everything)
    return list(accumulate(gains))


def measure(
    model: Model, goal: Goal, products: Sequence[Product], *, within: Condition = TRUE
) -> Coverage:
    """Count a goal's interactions that are possible ``within`` a condition, and those covered.

    A product that is invalid, or does not meet the goal's condition, covers nothing.
    """
    return _Census(model, goal, products, within).coverage()


class _Census:
    """Each interaction is shown valid by a *witness*, a row that has it, or refuted by the solver.

    The given products are the first witnesses, so a complete array leaves little to solve.
    """

    def __init__(
        self, model: Model, goal: Goal, products: Sequence[Product], within: Condition
    ) -> None:
        cnf = model.cnf()
        cnf.require(goal.condition)
        inside = cnf.literal(within)
        self._solver = solver = Solver(cnf.variables, cnf.clauses)
        signed = [(-variable, variable) for variable in range(1, model.size + 1)]
        valid = [
            p for p in products if solver.solve(list(map(tuple.__getitem__, signed, p.state[1:])))
        ]
        solver.add([inside])
        self._table = _Table(model, goal, valid)
        self._given = (1 << len(valid)) - 1
        self._witnesses = bitset(i for i, product in enumerate(valid) if product.holds(within))
        self._random = Random(0)
        self._valid = self._covered = 0
        self._gaps: list[tuple[tuple[int, ...], int]] = []
        #: For each value, the later ones that it can go with.
        self._partners: dict[int, int] = {}

    def coverage(self) -> Coverage:
        table, solver = self._table, self._solver
        if not solver.solve():
            return Coverage(0, 0)
        # A core literal must hold in the products outside `within` as well.
        suspects = table.held_by_all(self._given)
        table.lay_out([literal for literal in suspects if not solver.solve([-literal])])
        self._values = {literal: value for value, literal in enumerate(table.literals)}
        self._valid = table.multiplicity(0)
        self._covered = self._valid if self._given else 0
        if table.t:
            self._walk((), -1, table.everything)
        return Coverage(self._valid, self._covered, table.t, table.core, table.literals, self._gaps)

    def _walk(self, prefix: tuple[int, ...], holders: int, candidates: int) -> int:
        """Count the interactions that start with the prefix. Gives its valid next values."""
        table = self._table
        covered = table.held(holders & self._given) & candidates
        valid = covered
        if self._witnesses != self._given:
            valid = table.held(holders & self._witnesses) & candidates
        if valid != candidates:
            valid |= self._settle(prefix, candidates ^ valid)
            covered &= valid
        multiplicity = table.multiplicity(len(prefix) + 1)
        self._valid += multiplicity * valid.bit_count()
        self._covered += multiplicity * covered.bit_count()
        if multiplicity and valid != covered:
            self._gaps.append((prefix, valid ^ covered))
        if len(prefix) == 1:
            self._partners[prefix[0]] = valid
        if len(prefix) + 1 < table.t:
            # From the last value back, so that the partners of all later ones are known.
            for value in reversed(members(valid)):
                if later := valid & (
                    self._partners.get(value, 0) if prefix else table.later[value]
                ):
                    longer = (*prefix, value)
                    self._walk(longer, reduce(and_, map(table.holders.__getitem__, longer)), later)
        return valid

    def _settle(self, prefix: tuple[int, ...], doubtful: int) -> int:
        """Those of these values that some valid product has together with the prefix."""
        table, solver = self._table, self._solver
        assumed = [table.literals[value] for value in prefix]
        values = self._values
        refuted = bitset(values[-known] for known in solver.propagate(assumed) if -known in values)
        doubtful &= ~refuted
        valid = 0
        for value in members(doubtful):
            wanted = [*assumed, table.literals[value]]
            if valid >> value & 1 or not solver.solve(wanted):
                continue
            # Left alone, the solver repeats its last answer, which witnesses next to nothing new.
            solver.solve(wanted, self._phases(doubtful & ~valid))
            valid |= self._add_witness() & doubtful
        return valid

    def _phases(self, wanted: int) -> list[int]:
        """A value for each feature: one of these, else any at random."""
        table = self._table
        chosen = [self._random.choice(domain) for domain in table.domains]
        for value in members(wanted):
            chosen[table.owners[value]] = table.literals[value]
        return [
            literal if literal == choice else -literal
            for domain, choice in zip(table.domains, chosen, strict=True)
            for literal in domain
        ]

    def _add_witness(self) -> int:
        table = self._table
        own = 1 << len(table.rows)
        held = [self._values[true] for true in self._solver.assignment() if true in self._values]
        for value in held:
            table.holders[value] |= own
        self._witnesses |= own
        table.rows.append(bitset(held))
        return table.rows[-1]
