"""Conditions as clauses, in space that is linear in their size."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from pytest_cit.model.conditions import And, Condition, Count, Iff, Implies, Is, Not, On, Or

if TYPE_CHECKING:
    from pytest_cit.model.model import Model

#: Up to here "at most one" is a clause for each pair, which the sampler propagates best.
MAX_PAIRWISE = 256


class _Gate(NamedTuple):
    """A conjunction or disjunction, with every negation pushed down to the literals."""

    conjunction: bool
    inputs: tuple[_Formula, ...]


_Formula: TypeAlias = "int | _Gate"
_TRUE, _FALSE = _Gate(True, ()), _Gate(False, ())


def _gate(conjunction: bool, formulas: Sequence[_Formula]) -> _Formula:
    inputs: list[_Formula] = []
    for formula in formulas:
        if isinstance(formula, int) or (formula.conjunction != conjunction and formula.inputs):
            inputs.append(formula)
        elif formula.conjunction == conjunction:
            inputs.extend(formula.inputs)
        else:
            return formula
    return inputs[0] if len(inputs) == 1 else _Gate(conjunction, tuple(inputs))


def _negated(formula: _Formula) -> _Formula:
    if isinstance(formula, int):
        return -formula
    return _Gate(not formula.conjunction, tuple(map(_negated, formula.inputs)))


class Cnf:
    """Clauses over a model's variables and helper variables after them.

    A new ``Cnf`` only knows that an option has one value at most. Each helper is defined in
    both directions (Tseitin), so a product has exactly one satisfying assignment.

    Clauses are shorter for knowing which options always have a value. Pass ``all_rules=False``
    if some of the model's rules may be left out.
    """

    def __init__(self, model: Model, *, all_rules: bool = True) -> None:
        self.model = model
        self.variables = model.size
        self.clauses: list[Sequence[int]] = []
        self._helpers: dict[_Gate, int] = {}
        self._always: set[str | None] = {None}
        for name, feature in model.features.items():
            if all_rules and name in model.required and feature.parent in self._always:
                self._always.add(name)
            if feature.is_option:
                present, values = model.variables[name], model.literals(name)
                self.clauses.append((-present, *values))
                self.clauses.extend((-value, present) for value in values)
                self._assert(self._count(0, 1, values), ())

    def copy(self) -> Cnf:
        other = copy.copy(self)
        other.clauses = list(self.clauses)
        other._helpers = dict(self._helpers)
        return other

    def new_variable(self) -> int:
        self.variables += 1
        return self.variables

    def literal(self, condition: Condition) -> int:
        """A literal that is true exactly where the condition holds."""
        return self._literal(self._formula(condition))

    def require(self, condition: Condition, unless: Sequence[int] = ()) -> None:
        """Add clauses that make the condition hold, unless one of these literals is true."""
        if isinstance(condition, Or):
            # Most constraints of large models are clauses already.
            variables = self.model.variables
            clause = list(unless)
            for part in condition.parts:
                if type(part) is On:
                    clause.append(variables[part.name])
                elif type(part) is Not and type(part.part) is On:
                    clause.append(-variables[part.part.name])
                else:
                    break
            else:
                self._assert_clause(clause)
                return
        self._assert(self._formula(condition), unless)

    def _assert_clause(self, literals: Sequence[int]) -> None:
        self.clauses.append(tuple(literals) or (self._literal(_FALSE),))

    def _assert(self, formula: _Formula, unless: Sequence[int]) -> None:
        if isinstance(formula, int):
            self._assert_clause((*unless, formula))
        elif formula.conjunction:
            for part in formula.inputs:
                self._assert(part, unless)
        else:
            # Distributing over one conjunction needs no helper; over more, it would multiply.
            gates = [part for part in formula.inputs if isinstance(part, _Gate)]
            literals = [part for part in formula.inputs if isinstance(part, int)]
            clause = (*unless, *literals, *map(self._literal, gates[:-1]))
            if gates:
                self._assert(gates[-1], clause)
            else:
                self._assert_clause(clause)

    def _literal(self, formula: _Formula) -> int:
        if isinstance(formula, int):
            return formula
        if not formula.conjunction:
            return -self._literal(_negated(formula))
        if formula not in self._helpers:
            inputs = [self._literal(part) for part in formula.inputs]
            helper = self._helpers[formula] = self.new_variable()
            self.clauses.extend((-helper, literal) for literal in inputs)
            self.clauses.append((helper, *(-literal for literal in inputs)))
        return self._helpers[formula]

    def _formula(self, condition: Condition) -> _Formula:
        match condition:
            case On(name):
                return self.model.variables[name]
            case Is(name, labels, negated):
                listed = _gate(False, [self.model.choices[name][text] for text in labels])
                if not negated:
                    return listed
                present = _TRUE if name in self._always else self.model.variables[name]
                return _gate(True, [present, _negated(listed)])
            case Not(part):
                return _negated(self._formula(part))
            case And(parts) | Or(parts):
                return _gate(isinstance(condition, And), [self._formula(part) for part in parts])
            case Implies(left, right):
                return _gate(False, [_negated(self._formula(left)), self._formula(right)])
            case Iff(left, right):
                a, b = self.literal(left), self.literal(right)
                return _Gate(True, (_Gate(False, (-a, b)), _Gate(False, (a, -b))))
            case Count(least, most, parts):
                literals = {part: self.literal(part) for part in dict.fromkeys(parts)}
                return self._count(least, most, [literals[part] for part in parts])

    def _count(self, least: int, most: int, literals: Sequence[int]) -> _Formula:
        too_many: _Formula
        if most == 1 and len(literals) <= MAX_PAIRWISE:
            too_many = _gate(False, [_Gate(True, pair) for pair in combinations(literals, 2)])
        else:
            too_many = self._at_least(most + 1, literals)
        return _gate(True, [self._at_least(least, literals), _negated(too_many)])

    def _at_least(self, wanted: int, literals: Sequence[int]) -> _Formula:
        if wanted <= 0 or wanted > len(literals):
            return _TRUE if wanted <= 0 else _FALSE
        if wanted in (1, len(literals)):
            return _gate(wanted > 1, literals)
        # A counter, on which a literal that is repeated weighs more. First, from the last
        # literal back, the totals that matter after each.
        weights = Counter(literals)
        totals, asked, before = [], {wanted}, len(literals)
        for weight in reversed(weights.values()):
            totals.append(sorted(asked))
            before -= weight
            asked = {k for total in asked for k in (total, total - weight) if 0 < k <= before}
        # Then reached[k] says that k or more of the literals so far are true.
        reached: dict[int, _Formula] = {}
        for literal, weight in weights.items():
            earlier, reached = reached, {}
            for k in totals.pop():
                enough = _TRUE if k <= weight else earlier.get(k - weight, _FALSE)
                raised = _gate(True, [enough, literal])
                reached[k] = self._literal(_gate(False, [earlier.get(k, _FALSE), raised]))
        return reached[wanted]
