"""Transitions as they are declared. Conditions over features stay text until a model is known."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

from pytest_cit.errors import CitError, Place
from pytest_cit.machines.variables import Guard, Update

BASIC = "basic flow"


class Clause(NamedTuple):
    """A condition over features that must hold, or must not."""

    text: str
    place: Place | None
    #: The use case that it was written in.
    use_case: str = ""
    holds: bool = True


class Action(NamedTuple):
    """A part of what a transition does. One with clauses is a variation."""

    when: tuple[Clause, ...] = ()
    effects: tuple[str, ...] = ()
    updates: tuple[Update, ...] = ()


@dataclass(eq=False)
class Transition:
    source: str
    event: str
    target: str
    when: tuple[Clause, ...]
    guard: Guard
    actions: tuple[Action, ...]
    place: Place | None
    #: Tells it from the other transitions of its source and event, in the ids of paths.
    name: str = ""
    #: Its own use case, then those that it includes or is extended by.
    use_cases: tuple[str, ...] = ()
    flow: str = ""

    def __str__(self) -> str:
        guard = f" [{self.guard.text}]" if self.guard.text else ""
        return f"{self.source} --{self.event}{guard}--> {self.target}"


def word(text: str) -> str:
    """The text as a part of an id or of a method's name."""
    return re.sub(r"\W+", "_", text).strip("_") or "_"


def event_name(text: str, place: Place | None) -> str:
    name = re.sub(r"[ -]+", "_", text.strip())
    if not name.isidentifier():
        raise CitError(f"an event names a method, and {text!r} cannot; use letters and _", place)
    return name
