"""Where the scan stands in a scope: the way that led there, and what the names hold."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from pytest_cit.errors import Place
from pytest_cit.guards.decisions import Decision, Test
from pytest_cit.guards.formulas import ALWAYS, NEVER, Formula, both, either, shortened, size
from pytest_cit.guards.sources import Bindings, Module
from pytest_cit.guards.values import (
    DOUBTED,
    MAX_ATOMS,
    UNKNOWN,
    Basis,
    Outside,
    Thing,
    Vague,
    Value,
    gather,
    lost,
    merged,
)


class Step(NamedTuple):
    formula: Formula
    basis: Basis
    #: Where features do all that they can to take it.
    aim: Formula = ALWAYS


#: All that must hold for control to get somewhere.
Route: TypeAlias = tuple[Step, ...]
Names: TypeAlias = dict[str, Value]


def summed(route: Route) -> Step:
    return Step(both(*(step.formula for step in route)), merged(step.basis for step in route))


class State(NamedTuple):
    route: Route
    names: Names

    def taking(self, test: Test, outcome: bool) -> State | None:
        """A state of its own for one outcome of a test; None if a constant rules that out."""
        if test.truth.may_be(outcome) is NEVER and not test.truth.basis.features:
            return None
        return State(extended(self.route, test, outcome), dict(self.names))


def extended(route: Route, test: Test, outcome: bool) -> Route:
    if not test.truth.basis.features:
        return route
    return (*route, Step(test.truth.may_be(outcome), test.truth.basis, test.aim(outcome)))


def join(candidates: Sequence[State | None]) -> State | None:
    """The state where these ways meet."""
    states = [state for state in candidates if state]
    if len(states) < 2:
        return states[0] if states else None
    shared = 0
    for steps in zip(*(state.route for state in states), strict=False):
        if any(step is not steps[0] for step in steps):
            break
        shared += 1
    ways = [summed(state.route[shared:]) for state in states]
    names = dict(states[0].names)
    differing = {
        name
        for state in states[1:]
        for name in names.keys() | state.names.keys()
        if names.get(name) is not state.names.get(name)
    }
    for name in differing:
        names[name] = choose([state.names.get(name, UNKNOWN) for state in states], ways)
    route, formula = states[0].route[:shared], shortened(either(*(way.formula for way in ways)))
    # Leaving out one that has grown too long only widens what follows.
    if formula is not ALWAYS and size(formula) <= MAX_ATOMS:
        route += (Step(formula, merged(way.basis for way in ways)),)
    return State(route, names)


def choose(values: Sequence[Value], ways: Sequence[Step]) -> Value:
    """The value that is each of these after its way."""
    if all(value.cases == values[0].cases for value in values):
        return values[0].on(*(value.basis for value in values))
    cases = [
        (item, both(way.formula, formula))
        for value, way in zip(values, ways, strict=True)
        for item, formula in value.cases
    ]
    if all(item is Vague.ANYTHING for item, _ in cases):
        return UNKNOWN
    return gather(cases, merged([*(value.basis for value in values), *(w.basis for w in ways)]))


def doubted(value: Value) -> Value:
    """A value that other code may replace. A plain constant is then of no use."""
    named = isinstance(value.only, Thing | Member | Outside | Instance)
    return value.on(DOUBTED) if value.basis.features or named else UNKNOWN


class Raised(NamedTuple):
    """An exception that the product causes: a missing module or variable."""

    exception: str
    state: State
    node: ast.AST
    #: The route on which it is not raised.
    onward: Route


@dataclass(eq=False)
class Frame:
    module: Module
    scope: ast.AST
    route: Route = ()
    names: Names = field(default_factory=dict)
    #: The function that this one is defined in, and what its names held then.
    outer: tuple[Frame, Names] | None = None
    #: For a class body, the frame that runs it.
    host: Frame | None = None
    defines: Class | None = None
    statement: ast.AST | None = None
    #: The decision that the scan is inside of.
    parent: Decision | None = None
    #: How many calls were followed to get here. Decisions are recorded at 0 only.
    depth: int = 0
    #: The exceptions that the ``try`` statements around here catch.
    catching: frozenset[str] = frozenset()
    #: Counts the imports and ``raise`` statements that may fail in any product.
    hazards: int = 0
    finished: bool = False
    raised: list[Raised] = field(default_factory=list)
    returned: list[tuple[Value, Route]] = field(default_factory=list)
    breaks: list[Route] = field(default_factory=list)
    #: Code that can see the module's names may have run. Those bound again since are unsteady.
    exposed: bool = False
    unsteady: set[str] = field(default_factory=set)
    #: What the names held at each ``raise`` and exit.
    abandoned: list[Names] = field(default_factory=list)
    #: It has an ``import *`` whose names are not known.
    starred: bool = False

    @property
    def state(self) -> State:
        return State(self.route, self.names)

    @property
    def bound(self) -> Bindings:
        return self.module.scopes[self.scope]

    def place(self, node: ast.AST) -> Place:
        return Place(self.module.path, getattr(node, "lineno", None))

    def bind(self, name: str, value: Value) -> None:
        if self.exposed and name in self.names:
            self.unsteady.add(name)
        self.names[name] = value

    def bound_between(self, first: int, last: float) -> set[str]:
        return {name for name, at in self.bound.items() for line in at if first <= line <= last}

    def forgetting(self, first: int, last: int) -> Names:
        """The names, less what is known of those that these lines bind."""
        changed = self.bound_between(first, last) & self.names.keys()
        return self.names | {name: lost([self.names[name]]) for name in changed}


@dataclass(eq=False)
class Class(Thing):
    names: Names = field(default_factory=dict)
    #: What ``__init__`` gives each instance.
    fields: Names = field(default_factory=dict)
    bases: list[Class] = field(default_factory=list)
    #: It has no base, metaclass or decorator that could change what its body says.
    plain: bool = True
    is_enum: bool = False


@dataclass(frozen=True)
class Instance:
    of: Class


@dataclass(eq=False)
class Function(Thing):
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    #: The frame of its body, before any parameter is bound.
    start: Frame
    defaults: Names
    decorators: frozenset[str]
    owner: Class | None = None
    #: Whether it reads anything of the product; None until that is known.
    reads: bool | None = None
    results: dict[object, Value] = field(default_factory=dict)


@dataclass(frozen=True)
class Method(Thing):
    function: Function
    receiver: Instance | Class

    @property
    def is_bound(self) -> bool:
        decorators = self.function.decorators
        on_instance = isinstance(self.receiver, Instance) and "staticmethod" not in decorators
        return on_instance or "classmethod" in decorators


@dataclass(frozen=True)
class Member:
    """A name imported from a module of the source. It is looked up when it is used."""

    module: Module
    name: str

    def __str__(self) -> str:
        return f"{self.module.location.name}.{self.name}"
