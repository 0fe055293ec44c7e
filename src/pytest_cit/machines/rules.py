"""Transitions with their conditions read against a model, and their names in the ids of paths."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from pytest_cit.errors import CitError
from pytest_cit.machines.transitions import BASIC, Clause, Transition, word
from pytest_cit.machines.variables import Guard, Update, Values
from pytest_cit.model import TRUE, Condition, Model, all_of, negate

if TYPE_CHECKING:
    from pytest_cit.machines.machine import Machine

REFUSED = "refused"


class Deed(NamedTuple):
    """An action, with its condition."""

    when: Condition
    effects: tuple[str, ...]
    updates: tuple[Update, ...]


@dataclass(eq=False)
class Rule:
    """A transition of the family or, if ``refusal``, an event that all its guards turn down."""

    number: int
    transition: Transition
    #: Unique among the rules of its source, and the same in every product.
    label: str
    when: Condition
    deeds: tuple[Deed, ...]
    #: The guard, if there is one.
    allows: Callable[[Values], bool] | None
    #: The deeds, cut down to the updates on which some guard depends.
    steering: tuple[Deed, ...] = ()
    refusal: bool = False

    def __str__(self) -> str:
        return str(self.transition) + (f" ({REFUSED})" if self.refusal else "")


def rules_of(machine: Machine, model: Model) -> list[Rule]:
    """A rule for each transition, in order, then the refusal of each event that has a guard."""
    parsed: dict[str, Condition] = {}

    def condition(clauses: Iterable[Clause]) -> Condition:
        parts = []
        for text, place, _, holds in clauses:
            if text not in parsed:
                if not model.features:
                    raise CitError(f"the condition {text!r} needs a feature model", place)
                parsed[text] = model.parse(text, place)
            parts.append(parsed[text] if holds else negate(parsed[text]))
        return all_of(parts)

    rules: list[Rule] = []
    test, deciding = cache(machine.variables.test), _deciding(machine)
    for transition, label in zip(machine.transitions, _labels(machine.transitions), strict=True):
        deeds = tuple(Deed(condition(a.when), a.effects, a.updates) for a in transition.actions)
        allows = None if transition.guard.condition == TRUE else test(transition.guard)
        rule = Rule(len(rules), transition, label, condition(transition.when), deeds, allows)
        for deed in deeds:
            if updates := tuple(update for update in deed.updates if update.variable in deciding):
                rule.steering += (Deed(deed.when, (), updates),)
        rules.append(rule)
    guarded = {(r.transition.source, r.transition.event): r.transition for r in rules if r.allows}
    for (state, event), other in guarded.items():
        stay = Transition(state, event, state, (), Guard(), (), other.place, "", other.use_cases)
        rules.append(Rule(len(rules), stay, f"{event}:{REFUSED}", TRUE, (), None, refusal=True))
    return rules


def _deciding(machine: Machine) -> set[int]:
    """The variables that a guard reads, and those that flow into them. No other steers a path."""
    sources = defaultdict(set)
    for transition in machine.transitions:
        for action in transition.actions:
            for update in action.updates:
                if update.source is not None:
                    sources[update.variable].add(update.source)
    found = {n for each in machine.transitions for n in machine.variables.reads(each.guard)}
    while more := set().union(*(sources[variable] for variable in found)) - found:
        found |= more
    return found


def _labels(transitions: Sequence[Transition]) -> Iterable[str]:
    """The event, with a name or the target if the state has others for it."""
    rivals = Counter((transition.source, transition.event) for transition in transitions)
    basics = Counter((each.source, each.event) for each in transitions if each.flow == BASIC)
    used = Counter((source, f"{event}:{REFUSED}") for source, event in rivals)
    for transition in transitions:
        label = transition.event
        if (basics if transition.flow == BASIC else rivals)[transition.source, label] > 1:
            label += f":{word(transition.name or transition.target)}"
        used[transition.source, label] += 1
        count = used[transition.source, label]
        yield label if count == 1 else f"{label}:{count}"
