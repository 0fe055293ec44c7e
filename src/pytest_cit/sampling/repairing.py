"""Products of an earlier model, carried over to the nearest products of this one."""

from __future__ import annotations

from collections.abc import Mapping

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
        self._pins = {pin.condition: cnf.literal(pin.condition) for pin in model.pinned}
        self._solver = Solver(cnf.variables, cnf.clauses)
        default = model.space.default.state
        self._solver.solve(phases=[v if default[v] else -v for v in range(1, model.size + 1)])
        self._conflicts: list[_Conflict] = []
        self._settled: dict[tuple[_Conflict, ...], set[int]] = {(): set()}

    def wishes(self, values: Mapping[str, Value]) -> dict[str, int | None]:
        """For each given feature that the model has, its literal; None if the value is gone."""
        known = self._wishes
        return {
            name: known[name].get(
                "true" if value is True else "false" if value is False else label(value)
            )
            for name, value in values.items()
            if name in known
        }

    def changed(self, values: Mapping[str, Value], product: Product) -> list[str]:
        """The features of the model in which the product does not have the given value."""
        state, size = product.state, self._model.size
        return [
            name
            for name, wish in self.wishes(values).items()
            if wish is None
            or (state[abs(wish)] != (wish > 0) if abs(wish) <= size else product[name] is not None)
        ]

    def repair(self, values: Mapping[str, Value], pin: Condition = TRUE) -> Product:
        """``pin`` is the condition of one of the model's pinned products."""
        wishes = list(filter(None, self.wishes(values).values()))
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
