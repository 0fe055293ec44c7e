"""The most valuable products for a budget: picked from a complete array, then improved."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache
from itertools import islice
from math import comb
from random import Random

from pytest_cit.model import FALSE, TRUE, Condition, Model, Product
from pytest_cit.model.solver import Solver
from pytest_cit.sampling.bits import bitset, members
from pytest_cit.sampling.ordering import best_first
from pytest_cit.sampling.repairing import Repairer
from pytest_cit.sampling.weights import Scale, Table

#: The work of one climb at an effort of 1: for each value of each product, and its limits.
WORK, MIN_WORK, MAX_WORK = 800, 20_000, 3_000_000
#: A climb accepts what is no worse than it was some steps ago: one for each this much work.
WORK_PER_LAG = 3_000


def trim(
    model: Model,
    t: int,
    complete: Sequence[Product],
    *,
    most: int | None = None,
    target: float | None = None,
    required: Mapping[Product, Condition],
    bindings: Sequence[Condition] = (),
    seed: int = 0,
    effort: float = 1,
) -> list[Product]:
    """The ``most`` products that cover most, or fewer if they reach the ``target`` share.

    What counts is the usage weight if the model has one, else the interactions. ``complete`` is
    a covering array. Its ``required`` products come before any other, and are only edited in
    ways that keep their condition true, and their name. Meeting each of the ``bindings`` is worth
    a little too. With an ``effort`` of 0, products are only picked, never edited or invented.
    """
    if target is None and (most is None or most >= len(complete)):
        return list(complete)
    most = min(most or len(complete), len(complete))
    scale = Scale(model, t, ties=True)
    pools = [complete]
    if effort and model.usage:
        repairer = Repairer(model)
        used = [repairer.repair(segment.values) for segment in model.usage]
        pools.append(list(dict.fromkeys([*complete, *used])))
    orders = [list(islice(best_first(scale, pool, list(required)), most)) for pool in pools]

    def picked(count: int) -> list[Product]:
        return max((order[:count] for order in orders), key=scale.worth)

    @cache
    def best(count: int) -> list[Product]:
        if count == len(complete):
            return list(complete)
        if not effort or not scale.t:
            return picked(count)
        climb = _Climb(scale, picked(count), required, bindings, Random(seed))
        return climb.run(effort)

    if target is None:
        return best(most)
    share = Scale(model, t)
    enough = Fraction(f"{target:.9f}") * share.worth(complete)
    least = min(max(len(required), 1), most)
    # Picking alone is cheap, and bounds how many products climbing has to be tried with.
    upper = bisect_left(range(most), True, least, key=lambda n: share.worth(picked(n)) >= enough)
    count = bisect_left(range(upper), True, least, key=lambda n: share.worth(best(n)) >= enough)
    reaching = (found for found in (best(count), picked(count)) if share.worth(found) >= enough)
    return next(reaching, best(count))


class _Climb:
    """Late-acceptance hill climbing (Burke and Bykov) on a fixed number of valid products.

    A step gives one product one other value, with whatever the constraints then demand.
    """

    def __init__(
        self,
        scale: Scale,
        products: Sequence[Product],
        required: Mapping[Product, Condition],
        bindings: Sequence[Condition],
        random: Random,
    ) -> None:
        self._scale, self._model, self._random = scale, scale.model, random
        self._products = list(products)
        self._table = Table(scale, products)
        cnf = self._model.cnf()
        #: For each product that may change, the literal that must stay true.
        self._pins = {
            index: cnf.literal(pin)
            for index, product in enumerate(products)
            if (pin := required.get(product, TRUE)) != FALSE
        }
        self._names = {n: product.id for n, product in enumerate(products) if product in required}
        self._bindings = list(dict.fromkeys(map(cnf.literal, bindings)))
        self._solver = Solver(cnf.variables, cnf.clauses)
        #: For each product, the set of the bindings that it meets.
        self._met = [self._solve(product) for product in products]
        #: A binding is worth as much as one value of one product can be.
        self._bonus = comb(len(self._model.concrete) - 1, scale.t - 1)
        #: For each value, those of its feature.
        self._domains: list[int] = []
        for name in self._model.concrete:
            size = len(self._model.features[name].domain)
            self._domains += [(1 << size) - 1 << len(self._domains)] * size

    def _solve(self, product: Product) -> int:
        self._solver.solve([v if product.has(v) else -v for v in range(1, self._model.size + 1)])
        return self._meeting(self._solver.assignment())

    def _meeting(self, assignment: Sequence[int]) -> int:
        return bitset(
            n for n, true in enumerate(self._bindings) if assignment[abs(true) - 1] == true
        )

    def run(self, effort: float) -> list[Product]:
        table, random, movable = self._table, self._random, list(self._pins)
        work = int(effort * min(max(WORK * len(movable) * len(self._domains), MIN_WORK), MAX_WORK))
        lag = 1 + work // WORK_PER_LAG
        past = [0] * lag
        score = top = 0
        best = list(self._products)
        while movable and table.work < work:
            index, value = random.choice(movable), random.randrange(len(self._domains))
            table.work += 2
            if not table.rows[index] >> value & 1:
                # The lag fades, so that the last quarter of the work only goes up.
                then = past[-max(1, lag - 4 * lag * table.work // (3 * work))]
                score += self._step(index, value, min(then - score, 0))
                past.append(score)
                if score > top:
                    top, best = score, list(self._products)
        return list(dict.fromkeys(best))  # the required ones lead, so they keep their names

    def _gain(self, index: int, new: int) -> int:
        table, old = self._table, self._table.rows[index]
        return table.alone(index, new, new & ~old) - table.alone(index, old, old & ~new)

    def _step(self, index: int, value: int, least: int) -> int:
        """Make the edit if it gains at least so much. Gives what was gained."""
        wanted = self._table.rows[index] & ~self._domains[value] | 1 << value
        # What the constraints bring along seldom makes up for a loss, and solving is slow.
        if self._gain(index, wanted) < least and self._random.random() > 0.05:
            return 0
        assignment = self._nearby(wanted, self._pins[index], self._scale.literals[value])
        if assignment is None:
            return 0
        product, met = self._model.space.product(assignment), self._meeting(assignment)
        row, only = self._scale.row(product), -1
        for other, its in enumerate(self._met):
            only &= -1 if other == index else ~its
        gain = self._gain(index, row)
        gain += self._bonus * ((met & only).bit_count() - (self._met[index] & only).bit_count())
        if gain < least:
            return 0
        self._table.replace(index, row)
        if index in self._names:
            product = product.named(self._names[index])
        self._products[index], self._met[index] = product, met
        return gain

    def _nearby(self, row: int, *needed: int) -> list[int] | None:
        """An assignment with the needed literals, and with most of the row's."""
        solver = self._solver
        others = [
            literal
            for value in members(row)
            if (literal := self._scale.literals[value]) not in needed
        ]
        while True:
            self._table.work += 20 + len(others)
            if solver.solve([*needed, *others]):
                return solver.assignment()
            if not (blamed := [literal for literal in solver.core() if literal not in needed]):
                return None
            others.remove(self._random.choice(blamed))
