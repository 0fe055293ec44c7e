"""A path as a test sees it: steps that drive a real object, and an account of a failure."""

from __future__ import annotations

import enum
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from pytest_cit.errors import CitError, did_you_mean, plural
from pytest_cit.machines.rules import Rule
from pytest_cit.model import TRUE, Condition, Value

__tracebackhide__ = True

MAX_STEPS = 2_000
_SHOWN_STEPS = 30


def path_id(labels: Iterable[str]) -> str:
    """Such as ``open.tick*3.close``. It has no ``-``, with which pytest joins parameters."""
    parts = []
    for label, run in groupby(labels):
        count = len(list(run))
        parts += [f"{label}*{count}"] if count > 2 else [label] * count
    return ".".join(parts)


def labels_of(id: str) -> Iterator[str]:
    for part in id.split("."):
        label, _, count = part.partition("*")
        is_run = count.isdecimal() and len(count) <= len(str(MAX_STEPS))
        yield from [label] * int(count) if is_run else [part]


@dataclass(frozen=True, slots=True, repr=False)
class Step:
    """An event to fire, and what must be so afterwards."""

    #: From 1.
    number: int
    rule: Rule
    #: Every variable, after the step.
    values: Mapping[str, Value]
    effects: list[str]
    #: The conditions of the variations that apply in this product.
    variations: tuple[Condition, ...]

    @property
    def source(self) -> str:
        return self.rule.transition.source

    @property
    def event(self) -> str:
        return self.rule.transition.event

    @property
    def target(self) -> str:
        return self.rule.transition.target

    @property
    def refused(self) -> bool:
        """Every guard of the event is false, so nothing may change."""
        return self.rule.refusal

    def __repr__(self) -> str:
        return f"<Step {self.number}: {self.rule}>"


@dataclass(eq=False, repr=False)
class Path:
    """Steps from the initial state. ``run`` walks them, and so does ``for step in path``."""

    id: str
    steps: tuple[Step, ...]
    initial: str
    #: Every variable, before the first step.
    values: Mapping[str, Value]
    #: The products that can walk it.
    binding: Condition
    #: Does the machine have effects? Then a step without any must cause none.
    has_effects: bool
    #: How many steps were begun, and whether the last of all was finished.
    begun: int = field(default=0, init=False)
    finished: bool = field(default=False, init=False)

    def __repr__(self) -> str:
        return f"<Path {self.id}>"

    def __len__(self) -> int:
        return len(self.steps)

    def __iter__(self) -> Iterator[Step]:
        self.rewind()
        for step in self.steps:
            self.begun = step.number
            yield step
        self.finished = True

    def rewind(self) -> None:
        self.begun, self.finished = 0, False

    def run(
        self,
        subject: Any,
        *,
        ignore: str | Collection[str] = (),
        refusal: type[BaseException] | tuple[type[BaseException], ...] = (),
    ) -> None:
        """Call the subject's method for each event, and check the subject after each.

        Its ``state`` must name the target, an attribute for each variable must have its value,
        and the step's effects must have been appended to its list ``effects``. ``ignore`` names
        those that it does not show. A refused event must raise ``refusal``, if one is given.
        """
        self.rewind()
        ignored = {ignore} if isinstance(ignore, str) else set(ignore)
        known = ("state", "effects", *self.values)
        for name in sorted(ignored.difference(known)):
            raise CitError(f"the machine has no {name!r} to ignore{did_you_mean(name, known)}")
        hears = self.has_effects and "effects" not in ignored
        _check(subject, "at the start", {"state": self.initial, **self.values}, ignored)
        for step in self:
            heard = len(_attribute(subject, "effects")) if hears else 0
            what = f"after {step.event} in {step.source}"
            method = getattr(subject, step.event, None)
            if not callable(method):
                kind = type(subject).__name__
                raise AssertionError(f"{kind} has no method for the event {step.event!r}")
            expected = refusal if step.refused else ()
            try:
                result = method()
            except expected:
                pass
            else:
                _refuse_awaitable(result, step.event)
                if expected:
                    raise AssertionError(f"{what}: the event was not refused with an exception")
            _check(subject, what, {"state": step.target, **step.values}, ignored)
            if hears and (effects := list(subject.effects)[heard:]) != step.effects:
                raise AssertionError(f"{what}: the effects are {effects}, expected {step.effects}")

    def account(self) -> str:
        """Where the walk stands, for a failure."""
        if not self.begun:
            return f"before the first step of the path, in {self.initial}"
        step = self.steps[self.begun - 1]
        rule, transition = step.rule, step.rule.transition
        lines = [f"{'after' if self.finished else 'at'} step {step.number} of {len(self)}: {rule}"]
        features = [f"needs {rule.when}"] if rule.when != TRUE else []
        if step.variations:
            features.append(f"varied by {', '.join(map(str, step.variations))}")
        if unused := dict.fromkeys(
            str(deed.when) for deed in rule.deeds if deed.when not in (TRUE, *step.variations)
        ):
            features.append(f"not varied by {', '.join(unused)}")
        lines.append(f"  features: {'; '.join(features) or 'none'}")
        if transition.use_cases:
            own, *others = transition.use_cases
            flow = f", {transition.flow}" if transition.flow else ""
            more = f" (with {', '.join(others)})" if others else ""
            lines.append(f"  use case: {own}{flow}{more}")
        lines += [f"  declared: {transition.place}", "  steps so far:"]
        if hidden := max(0, step.number - _SHOWN_STEPS):
            lines.append(f"    ({plural(hidden, 'earlier step')}, as in the id)")
        lines += [f"    {s.number}. {s.rule}" for s in self.steps[hidden : step.number]]
        return "\n".join(lines)


def _attribute(subject: Any, name: str) -> Any:
    try:
        return getattr(subject, name)
    except AttributeError as error:
        if error.name != name or error.obj is not subject:
            raise  # from within a property
    fix = f"add it, or pass ignore=[{name!r}]"
    raise AssertionError(f"{type(subject).__name__} has no attribute {name!r} to check; {fix}")


def _refuse_awaitable(result: object, event: str) -> None:
    if hasattr(result, "__await__"):
        getattr(result, "close", lambda: None)()
        raise CitError(f"{event}() is asynchronous; await it in a 'for step in path' loop")


def _check(subject: Any, what: str, expected: Mapping[str, Value], ignored: set[str]) -> None:
    wrong = []
    for name, value in expected.items():
        if name not in ignored:
            found = _attribute(subject, name)
            spellings = (found.name, found.value) if isinstance(found, enum.Enum) else (found,)
            if value not in spellings:
                wrong.append(f"{name} is {found!r}, expected {value!r}")
    if wrong:
        raise AssertionError(f"{what}: {'; '.join(wrong)}")
