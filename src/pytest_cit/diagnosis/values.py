"""Sets of feature values as integers, and the questions about them that need a solver."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from pytest_cit.model import Condition, Model, Product, all_of
from pytest_cit.model.solver import Solver
from pytest_cit.sampling.bits import bitset, members

#: A set of values, with a bit for each: a whole product, or the few values of a cause.
Values: TypeAlias = int
#: Literals of the solver that mark out some of the valid products.
Region: TypeAlias = tuple[int, ...]


def within(part: Values, whole: Values) -> bool:
    return part & whole == part


class Reach(NamedTuple):
    """The values that some product of a region has, and those that all of them have."""

    some: Values
    all: Values


class Universe:
    """Every value of every feature. That an option has no value is one of its values."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.literals: list[int] = []
        #: For each feature, the positions of its values.
        self.domains: list[range] = []
        #: Values that people would not name if another will do.
        self.obscure: Values = 0
        for name, feature in model.features.items():
            start = len(self.literals)
            self.literals += model.literals(name)
            if feature.is_option and (feature.parent or name not in model.required):
                self.obscure |= 1 << len(self.literals)
                self.literals.append(-model.variables[name])
            self.domains.append(range(start, len(self.literals)))
            if feature.abstract:
                self.obscure |= bitset(self.domains[-1])
        self.off = bitset(index for index, literal in enumerate(self.literals) if literal < 0)
        self._positions = {literal: index for index, literal in enumerate(self.literals)}
        self._cnf = model.cnf()
        self._solver = Solver(self._cnf.variables, self._cnf.clauses)
        self._loaded = len(self._cnf.clauses)
        self._reaches: dict[Region, Reach] = {}
        self._products: dict[Values, Product] = {}
        self.default = self.values(model.space.default)

    def values(self, product: Product) -> Values:
        values = bitset(n for n, literal in enumerate(self.literals) if product.has(literal))
        self._products.setdefault(values, product)
        return values

    def product(self, values: Values) -> Product:
        """The product that has these values, under the name that it came with."""
        if values not in self._products:
            self._solver.solve(self.having(values))
            self._products[values] = self.model.space.product(self._solver.assignment())
        return self._products[values]

    def having(self, values: Values) -> Region:
        return tuple(self.literals[index] for index in members(values))

    def condition(self, values: Values) -> Condition:
        return all_of(map(self.model.condition, self.having(values)))

    def meeting(self, condition: Condition) -> int:
        """The solver's literal for a condition."""
        literal = self._cnf.literal(condition)
        self._solver.extend(self._cnf.variables, self._cnf.clauses[self._loaded :])
        self._loaded = len(self._cnf.clauses)
        return literal

    def avoiding(self, causes: Iterable[Values]) -> Region:
        return tuple(-self.meeting(self.condition(cause)) for cause in causes)

    def possible(self, region: Sequence[int]) -> bool:
        return self._solver.solve(region)

    def implies(self, region: Region, values: Values) -> bool:
        """Does every product of the region have these values?"""
        return not any(self.possible((*region, -literal)) for literal in self.having(values))

    def bringing(self, region: Region, values: Values) -> Values:
        """The values, with those that plainly follow from them in the region."""
        follow = self._solver.propagate([*region, *self.having(values)])
        return values | bitset(self._positions[lit] for lit in follow if lit in self._positions)

    def _found(self) -> Values:
        truth = self._solver.assignment()
        return bitset(n for n, lit in enumerate(self.literals) if truth[abs(lit) - 1] == lit)

    def reach(self, region: Region) -> Reach:
        if region not in self._reaches:
            some, every = 0, (1 << len(self.literals)) - 1
            for index, literal in enumerate(self.literals):
                if some >> index & 1:
                    continue
                # Each answer settles many values, if the solver prefers those not yet seen.
                unseen = self.having(~some & ((1 << len(self.literals)) - 1))
                if self._solver.solve((*region, literal), unseen):
                    found = self._found()
                    some, every = some | found, every & found
            self._reaches[region] = Reach(some, every)
        return self._reaches[region]

    def grant(self, region: Region, wishes: Sequence[int]) -> Values | None:
        """A product of the region that grants most of the wishes, the earlier ones first."""
        rank = {literal: n for n, literal in reversed(list(enumerate(wishes)))}
        for literal in region:
            rank.pop(literal, None)
        granted = sorted(rank, key=rank.__getitem__)
        while not self._solver.solve([*region, *granted]):
            blamed = [literal for literal in self._solver.core() if literal in rank]
            if not blamed:
                return None
            granted.remove(max(blamed, key=rank.__getitem__))
        return self._found()
