"""The machine, as the user declares it."""

from __future__ import annotations

import enum
import os
import pathlib
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeAlias, TypeVar

from pytest_cit.errors import CitError, Place, did_you_mean
from pytest_cit.machines.transitions import Action, Clause, Transition, event_name
from pytest_cit.machines.variables import Guard, Variables
from pytest_cit.model import Model, Product, Value

if TYPE_CHECKING:
    from pytest_cit.machines.graph import Graph
    from pytest_cit.machines.paths import Cover
    from pytest_cit.machines.walking import Path

__tracebackhide__ = True

State: TypeAlias = str | enum.Enum
P = ParamSpec("P")
T = TypeVar("T")

#: The one product of a project that has no model.
NO_FEATURES = Product(Model({}), b"\0", "default")


def _without_traceback(method: Callable[P, T]) -> Callable[P, T]:
    """A mistake shows the user's line and the message, and no frame of ours."""

    @wraps(method)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return method(*args, **kwargs)
        except CitError as error:
            raise error.with_traceback(None) from None

    return call


def _caller() -> Place:
    """The line of the user's code that is running."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals is globals():
        frame = frame.f_back
    path, here = pathlib.Path(frame.f_code.co_filename), pathlib.Path.cwd()
    return Place(str(path.relative_to(here) if here in path.parents else path), frame.f_lineno)


def _text(value: object, wanted: str, place: Place | None) -> str:
    if not isinstance(value, str) or not value.strip():
        raise CitError(f"expected {wanted} as text, found {value!r}", place)
    return value


def _several(given: Any) -> list[Any]:
    if isinstance(given, set | frozenset):  # whose order differs from process to process
        return sorted(given, key=str)
    lone = isinstance(given, str | enum.Enum) or not isinstance(given, Iterable)
    return [given] if lone else list(given)


class Machine:
    """The behaviour of a whole family of products: states, and transitions between them.

    ``variables`` lists the values of each variable, the initial one first. ``final`` states
    need no way out. With ``states``, any other name is an error.
    """

    @_without_traceback
    def __init__(
        self,
        initial: State,
        *,
        variables: Mapping[str, Sequence[Value]] | None = None,
        final: State | Iterable[State] = (),
        states: Iterable[State] | None = None,
        name: str = "",
    ) -> None:
        self.place = place = _caller()
        self.name = name or str(place)
        self.transitions: list[Transition] = []
        #: In the order of their first mention.
        self.states: dict[str, Place] = {}
        self._closed = False
        for state in _several(() if states is None else states):
            self.state(state, place)
        self._closed = states is not None
        self.initial = self.state(initial, place)
        self.final = {self.state(state, place) for state in _several(final)}
        self.variables = Variables()
        if not isinstance(variables, Mapping | None):
            raise CitError("variables is a mapping, such as {'tries': range(4)}", place)
        for variable, values in (variables or {}).items():
            self.variables.declare(variable, values, place)
        self._graph: Graph | None = None

    @staticmethod
    @_without_traceback
    def from_use_cases(path: str | os.PathLike[str]) -> Machine:
        """The machine of a YAML file of use cases. The path is relative to the calling file."""
        from pytest_cit.machines.deriving import derive

        return derive(pathlib.Path(_caller().source).parent / path)

    def __repr__(self) -> str:
        return f"<Machine {self.name}>"

    @_without_traceback
    def transition(
        self,
        source: State | Iterable[State],
        event: str,
        target: State | None = None,
        *,
        when: str | None = None,
        guard: str | None = None,
        update: Mapping[str, Value] | None = None,
        effects: str | Iterable[str] = (),
        name: str = "",
        use_case: str = "",
    ) -> Declared:
        """In ``source``, or each of several, ``event`` leads to ``target`` (default: it stays).

        It exists in the products that meet ``when``, and can be taken while the variables
        meet ``guard``. ``update`` gives variables a value, or a sum such as ``"tries + 1"``.
        """
        place = _caller()
        event = event_name(_text(event, "an event", place), place)
        clauses = () if when is None else (Clause(_text(when, "'when'", place), place, use_case),)
        test = Guard()
        if guard is not None:
            test = self.variables.guard(_text(guard, "a guard, such as 'tries < 3',", place), place)
        sources = dict.fromkeys(self.state(state, place) for state in _several(source))
        if not sources:
            raise CitError("a transition needs a source state", place)
        end = None if target is None else self.state(target, place)
        cases = (use_case,) if use_case else ()
        added = [
            Transition(start, event, end or start, clauses, test, (), place, name, cases)
            for start in sources
        ]
        self._extend(added, (), update, effects, place)
        self.transitions += added
        return Declared(self, added)

    def state(self, state: State, place: Place) -> str:
        """The name of a state, which is added if it is new."""
        name = _text(state.name if isinstance(state, enum.Enum) else state, "a state", place)
        if self._closed and name not in self.states:
            raise CitError(f"unknown state {name!r}{did_you_mean(name, self.states)}", place)
        self.states.setdefault(name, place)
        return name

    def _extend(
        self,
        transitions: Iterable[Transition],
        when: tuple[Clause, ...],
        update: Mapping[str, Value] | None,
        effects: str | Iterable[str],
        place: Place,
    ) -> None:
        texts = tuple(_text(effect, "an effect", place) for effect in _several(effects))
        action = Action(when, texts, self.variables.updates(update or {}, place))
        for transition in transitions:
            transition.actions += (action,) if action.effects or action.updates else ()
        self._graph = None

    def graph(self, model: Model) -> Graph:
        """All that the machine can do in the products of this model."""
        from pytest_cit.machines.graph import Graph

        if self._graph is None or self._graph.model is not model:
            self._graph = Graph(self, model)
        return self._graph

    @_without_traceback
    def paths(self, product: Product = NO_FEATURES, cover: Cover = "transitions") -> list[Path]:
        """Paths that between them take every transition, or decision, that the product can."""
        from pytest_cit.machines.paths import covering, refuse_overflows

        graph = self.graph(product.model)
        refuse_overflows(graph, product)
        return covering(graph, product, cover)


class Declared:
    """Transitions that were just declared, and can be given variations."""

    def __init__(self, machine: Machine, transitions: Sequence[Transition]) -> None:
        self._machine = machine
        self._transitions = transitions

    @_without_traceback
    def vary(
        self,
        when: str,
        *,
        update: Mapping[str, Value] | None = None,
        effects: str | Iterable[str] = (),
    ) -> Self:
        """In the products that meet ``when``, do this as well, after what was declared so far."""
        place = _caller()
        use_case = next(iter(self._transitions[0].use_cases), "")
        clause = Clause(_text(when, "a condition over features", place), place, use_case)
        self._machine._extend(self._transitions, (clause,), update, effects, place)
        return self
