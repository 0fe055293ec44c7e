"""A request to the sampler, translated from features and goals into literals and layers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import comb, log, prod

from pytest_cit.errors import CitError
from pytest_cit.model import Condition, Model, Product
from pytest_cit.model.solver import Solver
from pytest_cit.sampling.bits import bitset, members, to_flags, union
from pytest_cit.sampling.goals import Goal, essential
from pytest_cit.sampling.layers import Layer
from pytest_cit.sampling.logic import Logic
from pytest_cit.sampling.reduction import ALWAYS, NEVER, Reduction

MAX_PRODUCTS = 100_000
MAX_BYTES = 2 * 10**9
#: Bits that building may have to look at: about a quarter of an hour.
MAX_WORK = 15 * 10**11


@dataclass
class _Plan:
    """The demands, each a set of literals and maybe a guard, that will share a layer."""

    size: int
    proves: bool
    literals: int = 0
    demands: dict[tuple[int, int | None], None] = field(default_factory=dict)

    def bits(self, literals: int) -> int:
        return literals.bit_count() * comb(literals.bit_count(), self.size - 1)

    def suits(self, literals: int) -> bool:
        """Is one table for both no larger than a table for each?"""
        apart = self.bits(self.literals) + self.bits(literals)
        return self.size <= 2 or self.bits(self.literals | literals) <= apart


class Problem:
    """What is still to be covered, given the kept products."""

    def __init__(
        self,
        model: Model,
        goals: Sequence[Goal],
        keep: Sequence[Product],
        pinned: Sequence[Condition],
        within: Condition,
    ) -> None:
        self.model = model
        goals = essential(model, goals)
        cnf = model.cnf()
        guards = [cnf.literal(goal.condition) for goal in goals]
        pins, inside = list(map(cnf.literal, pinned)), cnf.literal(within)
        self._solver = solver = Solver(cnf.variables, cnf.clauses)
        # `within` must not simplify the formula: kept products need not meet it.
        self._reduction = reduction = Reduction(cnf.variables, cnf.clauses, solver)
        self.kept = list(map(self.row, keep))
        self.pins = [reduction.literal[pin] for pin in pins]
        #: Whether some goal asks for a product, though it may name no interaction.
        self.needs_product = False
        self._values = {
            name: [reduction.literal[literal] for literal in model.literals(name)]
            for name in model.features
        }
        self._plans: list[_Plan] = []
        for goal, guard in zip(goals, map(reduction.literal.__getitem__, guards), strict=True):
            if guard != NEVER:
                self._plan(goal, None if guard == ALWAYS else guard)
        self._refuse_if_hopeless()
        self.logic = Logic(reduction, reduction.literal[inside])
        self.layers = [self._layer(plan) for plan in self._plans]
        #: The values of each feature that has a choice, once for equivalent features.
        self.domains = list(dict.fromkeys(map(self._domain, model.concrete)))

    def product(self, row: int) -> Product:
        return Product(self.model, self._reduction.state(row, self.model.size))

    def domains_in(self, layer: Layer) -> list[tuple[int, ...]]:
        """The domains that the layer ranges over, the largest first."""
        inside = [each for each in self.domains if each and not bitset(each) & ~layer.literals]
        return sorted(inside, key=len, reverse=True)

    def row(self, product: Product) -> int:
        literals = [v if product.state[v] else -v for v in range(1, self.model.size + 1)]
        if not self._solver.solve(literals):
            raise CitError("a product to keep is not valid in this model")
        return self._reduction.row(self._solver.assignment())

    def literals_of(self, name: str) -> int:
        """The literals that give a feature one of its values, or deny it one."""
        return bitset(value ^ side for value in self._domain(name) for side in (0, 1))

    def _domain(self, name: str) -> tuple[int, ...]:
        return tuple(sorted(value for value in self._values[name] if value > ALWAYS))

    def _plan(self, goal: Goal, guard: int | None) -> None:
        self.needs_product |= guard is None
        names = goal.names(self.model)
        t = min(goal.t, len(names))
        for strength, literals, proves in self._strengths(names if t else (), t, guard):
            size = strength + (guard is not None)
            if not size:
                continue
            literals = literals if strength else 0
            involved = literals if guard is None else literals | 1 << guard
            for plan in self._plans:
                if (plan.size, plan.proves) == (size, proves) and plan.suits(involved):
                    break
            else:
                self._plans.append(plan := _Plan(size, proves))
            plan.literals |= involved
            plan.demands[literals, guard] = None

    def _strengths(
        self, names: Sequence[str], t: int, guard: int | None
    ) -> Iterator[tuple[int, int, bool]]:
        """Strength t and, if some product may hold fewer than t of the literals, lower ones.

        That happens when features are constant or equivalent, or are options with no value.
        In the last case the lower strengths are worth testing, but may be part of no interaction.
        """
        literals = bitset(value for name in names for value in self._domain(name))
        taken = bitset([ALWAYS] if guard is None else [ALWAYS, guard])
        literals &= ~taken
        valued = distinct = 0
        for name in names:
            present = self._reduction.literal[self.model.variables[name]]
            if distinct < t and (present == ALWAYS or not self.model.features[name].is_option):
                valued += 1
                values = bitset(self._values[name]) & ~(1 << NEVER)
                if not values & taken:
                    distinct += 1
                    taken |= values
        for strength in range(distinct, t + 1):
            yield strength, literals, strength == t or valued >= t

    def _refuse_if_hopeless(self) -> None:
        domains = set(map(self._domain, self.model.features))
        memory = work = 0.0
        for plan in self._plans:
            used = to_flags(union(literals for literals, _ in plan.demands), self._reduction.width)
            sizes = sorted(filter(None, (sum(map(used.__getitem__, each)) for each in domains)))
            t = min(plan.size - all(guard for _, guard in plan.demands), len(sizes))
            ways = comb(len(sizes), t)
            least = prod(sizes[len(sizes) - t :])
            products = least * max(1, log(ways) / 2)
            bits = plan.bits(plan.literals)
            rests = bits / (plan.literals.bit_count() or 1)
            memory += (bits * (plan.size + 1) + 2 * products * rests) / 8
            work += products * bits
            if least > MAX_PRODUCTS:
                problem = f"up to {least:,} products or more; the limit is {MAX_PRODUCTS:,}"
            elif memory > MAX_BYTES:
                problem = f"about {memory / 1e9:,.0f} GB; the limit is {MAX_BYTES / 1e9:.0f} GB"
            elif work > MAX_WORK:
                problem = f"about {15 * work / MAX_WORK:,.0f} minutes; the limit is 15"
            else:
                continue
            interactions = ways * (sum(sizes) / len(sizes)) ** t
            raise CitError(
                f"t={t} over {len(sizes):,} features is about {interactions:.2g} interactions, "
                f"which would take {problem}. Lower t, and list the features that need more "
                "under 'strength:' in the model"
            )

    def _layer(self, plan: _Plan) -> Layer:
        layer = Layer(plan.size, plan.literals, self.logic.width, proves=plan.proves)
        for literals, guard in plan.demands:
            layer.want(literals, guard)
        layer.drop_clashing(self.logic.excluded)
        for dead in members(plan.literals & ~self.logic.possible):
            layer.drop([layer.wanted], (dead,))
        for row in self.kept:
            layer.drop_row(layer.wanted, row)
        return layer
