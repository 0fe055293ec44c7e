"""The valid products of a model: the default one, the nearest one, and why there is none."""

from __future__ import annotations

import hashlib
from base64 import b32encode
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from pytest_cit.errors import CitError, Place
from pytest_cit.model.conditions import TRUE, Condition, all_of
from pytest_cit.model.explaining import Explainer
from pytest_cit.model.features import Constraint, Effects
from pytest_cit.model.model import Model
from pytest_cit.model.products import DEFAULT, Product
from pytest_cit.model.solver import Solver, most_of

ID_LENGTH = 6


class ImpossibleModel(CitError):
    """A model that was read in full, and has no product."""

    def __init__(self, message: str, place: Place | None, model: Model | None = None) -> None:
        super().__init__(message, place)
        self.model = model


class Space:
    """Answers questions about a model with one incremental solver.

    A product *departs* from the default at each feature whose parent is on and whose value
    is not the preferred one. So a child that comes in with its parent brings its own default,
    and the departures alone identify the product.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self._cnf = model.cnf()
        self._solver = Solver(self._cnf.variables, self._cnf.clauses)
        self._loaded = len(self._cnf.clauses)
        self._descriptions: dict[bytes, Condition] = {}

    def _solve(self, conditions: Iterable[Condition], phases: Sequence[int] = ()) -> bool:
        assumptions = [self._cnf.literal(condition) for condition in conditions]
        self._solver.extend(self._cnf.variables, self._cnf.clauses[self._loaded :])
        self._loaded = len(self._cnf.clauses)
        return self._solver.solve(assumptions, phases)

    def product(self, literals: Iterable[int]) -> Product:
        """The product in which these literals, and no other variables, are true."""
        state = bytearray(self.model.size + 1)
        for literal in literals:
            if 0 < literal < len(state):
                state[literal] = 1
        return Product(self.model, bytes(state))

    def possible(self, *conditions: Condition) -> bool:
        """Does some product meet all of these?"""
        return self._solve(conditions)

    def example(self, *conditions: Condition, phases: Sequence[int] = ()) -> Product | None:
        """Some product that meets all of these, trying the literals of ``phases`` first."""
        return self.product(self._solver.assignment()) if self._solve(conditions, phases) else None

    def demand(self, condition: Condition, problem: str, place: Place | None = None) -> None:
        """Raise ``problem``, with the rules to blame, unless some product meets the condition."""
        if not self.possible(condition):
            rules = "".join(f"\n  {rule}" for rule in self.explain(condition))
            reason = f", because of:{rules}" if rules else ": it contradicts itself"
            raise CitError(problem + reason, place)

    def check(self) -> None:
        """Refuse a model that has no product."""
        try:
            self.demand(TRUE, "the model has no valid product", self.model.place)
        except CitError as error:
            raise ImpossibleModel(error.message, error.place, self.model) from None

    def explain(self, condition: Condition = TRUE) -> list[Constraint]:
        """Rules that together forbid the condition, none of which can be left out."""
        return self._explainer.explain(condition)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.model)

    @cached_property
    def _declared(self) -> Mapping[str, int]:
        """The literal that each feature prefers, by the user's word or by its position."""
        model = self.model
        # A switch with modules is on, since they can be imported without this plugin.
        on = {
            name
            for name, feature in model.features.items()
            if not feature.is_option and feature.effects.get("true", Effects()).modules
        }
        for group in model.groups:
            if group.most < len(group.members):
                on.difference_update(group.members)
            members = [model.features[name] for name in group.members]
            free = [member.name for member in members if member.default is None]
            chosen = sum(
                member.name in on or member.mandatory
                if member.default is None
                else member.is_option or member.default == "true"
                for member in members
            )
            on.update([name for name in free if name not in on][: max(0, group.least - chosen)])
        on |= model.required
        preferred = {}
        for name, feature in model.features.items():
            if feature.default is not None:
                preferred[name] = model.choices[name][feature.default]
            elif name in on:
                preferred[name] = model.literals(name)[0 if feature.is_option else 1]
            else:
                preferred[name] = -model.variables[name]
        return preferred

    def _wish(self, name: str, literal: int) -> tuple[int, ...]:
        """The clause "this feature has this value, if its parent is on"."""
        parent = self.model.features[name].parent
        return (literal, -self.model.variables[parent]) if parent else (literal,)

    @cached_property
    def default(self) -> Product:
        """The product that grants each preference in turn if it can, the user's own first."""
        self.check()
        model = self.model
        order = sorted(model.features, key=lambda name: model.features[name].default is None)
        wishes = [self._wish(name, self._declared[name]) for name in order]
        # An option that cannot have its default takes the first value that it can.
        wishes += [(variable,) for variable in range(len(model.features) + 1, model.size + 1)]
        cnf = model.cnf()
        solver = Solver(cnf.variables, cnf.clauses)
        phases = list(self._declared.values())
        solver.solve(phases=phases)
        found = solver.assignment()
        for wish in wishes:
            if not any(found[abs(literal) - 1] == literal for literal in wish):
                if not any(solver.solve([literal]) for literal in wish):
                    continue
                solver.add(wish)
                solver.solve(phases=phases)
                found = solver.assignment()
            solver.add(wish)
        return self.product(found).named(DEFAULT)

    @cached_property
    def _wishes(self) -> Mapping[str, tuple[int, ...]]:
        """For each feature, the clause that a product meets unless it departs there."""
        return self._like(self.default)

    def _like(self, product: Product) -> dict[str, tuple[int, ...]]:
        wishes = {}
        for name, feature in self.model.features.items():
            present = feature.parent is None or product.has(self.model.variables[feature.parent])
            wishes[name] = self._wish(
                name, product.literal(name) if present else self._declared[name]
            )
        return wishes

    def departures(self, product: Product) -> list[int]:
        """The literals by which the product differs from the default."""
        state = product.state
        return [
            product.literal(name)
            for name, wish in self._wishes.items()
            if state[abs(wish[0])] != (wish[0] > 0) and (len(wish) == 1 or state[-wish[1]])
        ]

    def nearest(self, condition: Condition, to: Product | None = None) -> Product | None:
        """The product that meets the condition with the fewest changes to ``to`` or the default."""
        start = self.default if to is None else to
        if start.holds(condition):
            return start
        if not self.possible(condition):
            return None
        cnf = self.model.cnf()
        cnf.require(condition)
        literals = most_of(cnf.clauses, self._like(start).values())
        return None if literals is None else self.product(literals)

    def describe(self, product: Product) -> Condition:
        """A short condition for which ``nearest`` gives this product, on any machine."""
        if product.state in self._descriptions:
            return self._descriptions[product.state]
        literals = self.departures(product)
        # Drop what the rest implies, such as a parent, or the member that a one_of gave up.
        for literal in sorted(literals, key=lambda literal: literal > 0):
            rest = [other for other in literals if other != literal]
            if not self._solver.solve([*rest, -literal]):
                literals = rest
        self._descriptions[product.state] = all_of(map(self.model.condition, literals))
        return self._descriptions[product.state]

    @cached_property
    def _texts(self) -> Mapping[int, str]:
        size = self.model.size
        return {n: str(self.model.condition(n)) for n in range(-size, size + 1) if n}

    def identify(self, product: Product) -> str:
        """The id of a product that has no name. It outlives new features that stay at default."""
        departures = sorted(self._texts[literal] for literal in self.departures(product))
        if not departures:
            return DEFAULT
        digest = hashlib.sha256("\n".join(departures).encode(errors="replace")).digest()
        return b32encode(digest).decode().lower()[:ID_LENGTH]
