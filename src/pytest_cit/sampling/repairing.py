"""Products of an earlier model, carried over to the nearest products of this one."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import compress
from operator import getitem, not_

from pytest_cit.model import TRUE, Condition, Model, Not, On, Product, Value, any_of, label
from pytest_cit.model.solver import Solver, most_of

#: After so many conflicts in one product, solving the whole model at once is quicker.
MAX_ROUNDS = 25

_Conflict = frozenset[int]


class Repairer:
    """Finds the valid product that has most of the given values. Others start as the default's.

    The values are *wishes*, and wishes that cannot all be granted are a *conflict*. It gives up
    the fewest wishes that settle all known conflicts, until no new one shows. The products of an
    array mostly have the same conflicts, so most are repaired with one call of the solver.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._cnf = cnf = model.cnf()
        #: For each feature, the literal that each label wishes for.
        self._wishes = {name: dict(choices) for name, choices in model.choices.items()}
        for name, wishes in self._wishes.items():
            # A switch may have become an option, or the other way round.
            present = model.variables[name]
            if "null" in wishes:
                wishes["null"] = cnf.literal(any_of([model.setting(name, None), Not(On(name))]))
            self._wishes[name] = {"true": present, "false": -present, "null": -present} | wishes
        #: The same for switches by name and value, which is far quicker in large models.
        self._switches: dict[tuple[str, Value], int] = {
            (name, value): model.literal(name, value)
            for name, feature in model.features.items()
            for value in (() if feature.is_option else feature.domain)
        }
        self._signed = [(-variable, variable) for variable in range(model.size + 1)]
        self._pins = {pin.condition: cnf.literal(pin.condition) for pin in model.pinned}
        self._solver = Solver(cnf.variables, cnf.clauses)
        self._solver.solve(phases=list(map(getitem, self._signed, model.space.default.state))[1:])
        self._conflicts: list[_Conflict] = []
        self._settled: dict[tuple[_Conflict, ...], set[int]] = {(): set()}

    def _wish(self, name: str, value: Value) -> int | None:
        """The literal that stands for a value; None if the model has no such value."""
        return self._wishes[name].get(label(value)) if name in self._wishes else None

    def _all_wishes(self, values: Mapping[str, Value]) -> list[int | None]:
        wishes = list(map(self._switches.get, values.items()))
        if None not in wishes:
            return wishes
        return [
            wish or self._wish(*item) for wish, item in zip(wishes, values.items(), strict=True)
        ]

    def changed(self, values: Mapping[str, Value], product: Product) -> list[str]:
        """The features of the model in which the product does not have the given value."""
        true = set(map(getitem, self._signed, product.state))
        unmet = compress(values, map(not_, map(true.__contains__, self._all_wishes(values))))
        return [
            name
            for name in unmet
            if name in product and label(values[name]) != label(product[name])
        ]

    def repair(self, values: Mapping[str, Value], pin: Condition = TRUE) -> Product:
        """``pin`` is the condition of one of the model's pinned products."""
        wishes = list(filter(None, self._all_wishes(values)))
        if pin == TRUE and (product := self._settle(wishes)) is not None:
            return product
        hard = [] if pin == TRUE else [(self._pins[pin],)]
        literals = most_of([*self._cnf.clauses, *hard], zip(wishes))
        assert literals is not None
        return self._model.space.product(literals)

    def _settle(self, wishes: list[int]) -> Product | None:
        solver = self._solver
        conflicts = tuple(filter(set(wishes).issuperset, self._conflicts))
        for _ in range(MAX_ROUNDS):
            refused = self._fewest(conflicts)
            granted = [wish for wish in wishes if wish not in refused]
            if solver.solve(granted):
                return self._model.space.product(solver.assignment())
            while True:
                self._conflicts.append(conflict := frozenset(solver.core()))
                conflicts += (conflict,)
                granted = [wish for wish in granted if wish not in conflict]
                if solver.solve(granted):
                    break
        return None

    def _fewest(self, conflicts: tuple[_Conflict, ...]) -> set[int]:
        """The fewest wishes that include one of each conflict."""
        if conflicts not in self._settled:
            involved = frozenset().union(*conflicts)
            clauses = [[-wish for wish in sorted(conflict)] for conflict in conflicts]
            granted = most_of(clauses, zip(sorted(involved))) or ()
            self._settled[conflicts] = set(involved.difference(granted))
        return self._settled[conflicts]
