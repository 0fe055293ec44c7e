"""Why a condition cannot hold: a minimal set of the user's own rules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pytest_cit.model.cnf import Cnf
from pytest_cit.model.conditions import Condition
from pytest_cit.model.features import Constraint
from pytest_cit.model.solver import Solver

if TYPE_CHECKING:
    from pytest_cit.model.model import Model


class Explainer:
    """Each rule holds only while its selector is assumed, so one solver can try any subset."""

    def __init__(self, model: Model) -> None:
        self._cnf = Cnf(model, all_rules=False)
        self._rules: dict[int, Constraint] = {}
        for rule in model.rules():
            selector = self._cnf.new_variable()
            self._rules[selector] = rule
            self._cnf.require(rule.condition, unless=[-selector])
        self._solver = Solver(self._cnf.variables, self._cnf.clauses)

    def explain(self, condition: Condition) -> list[Constraint]:
        """The rules, in the model's order. None if it can hold, or contradicts itself."""
        loaded = len(self._cnf.clauses)
        wanted = self._cnf.literal(condition)
        self._solver.extend(self._cnf.variables, self._cnf.clauses[loaded:])
        needed: list[int] = []
        suspects = self._conflict(wanted, list(self._rules)) or []
        while suspects:
            selector = suspects.pop()
            conflict = self._conflict(wanted, needed + suspects)
            if conflict is None:
                needed.append(selector)
            else:
                suspects = sorted(set(suspects).intersection(conflict))
        return [self._rules[selector] for selector in sorted(needed)]

    def _conflict(self, wanted: int, selectors: Sequence[int]) -> list[int] | None:
        if self._solver.solve([wanted, *selectors]):
            return None
        return sorted(literal for literal in self._solver.core() if literal in self._rules)
