"""Which environment variables act as features, found by scanning with texts to try.

A first scan learns the texts that the source compares each variable with. A second gives the
variable each of those, and texts that every test treats alike count as one value.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pytest_cit.guards.decisions import Operand
from pytest_cit.guards.formulas import NEVER, assume, atom
from pytest_cit.guards.inputs import Inputs
from pytest_cit.guards.scanning import interpret
from pytest_cit.guards.sources import Sources
from pytest_cit.guards.values import Basis, Value, constant, gather

ON = ("1", "true", "yes", "on", "y", "t", "enabled", "enable")
OFF = ("0", "false", "no", "off", "n", "f", "disabled", "disable", "")
MAX_TEXTS = 30

_ALWAYS_TRIED = ("1", "0", "true", "false")
_OF_THE_MACHINE = re.compile(
    r"(PYTHON|PYTEST_|COV|LC_|LD_|XDG_|GITHUB_|CONDA_|JUPYTER_|DATABRICKS_|WT_|SSH_|_).*"
    r"|CI|(COLOR)?TERM(_.*)?|LANG(UAGE)?|TZ|HOME|USER(NAME)?|SHELL|DISPLAY|PAGER|EDITOR"
    r"|COLUMNS|LINES|VIRTUAL_ENV|READTHEDOCS|(LOCAL)?APPDATA"
)
_HOLDS_DATA = re.compile(
    r"(.*_)?(VERSION|PATH|FILE|DIR|HOME|ROOT|URL|URI|HOST|PORT|KEY|TOKEN|SECRET|PASSWORD|PROXY|MODULE|NAME)",
    re.IGNORECASE,
)


@dataclass
class Variable:
    name: str
    #: What it is by default, with None for unset, and then each text that acts differently.
    texts: Sequence[str | None] = ()
    #: Why it is no feature, if it has no texts.
    objection: str = ""


class Sightings(Inputs):
    """Every variable is a feature of its own name, with a bit for unset and for each text."""

    def __init__(self, texts: dict[str, list[str]] | None = None) -> None:
        self.tried = texts or {}
        self.compared_with: dict[str, dict[str, None]] = defaultdict(dict)
        self.keys: set[tuple[str, str | None]] = set()
        self.defaults: dict[str, str] = {}
        self.handed_over: set[str] = set()
        self.variables: dict[str, None] = {}
        #: Each dotted name that is imported, and whether the source is ever ready to do without.
        self.imports: dict[str, bool] = {}

    def texts(self, name: str) -> list[str | None]:
        return [None, *dict.fromkeys([*self.tried.get(name, ()), *_ALWAYS_TRIED])]

    def variable(self, name: str) -> Value:
        self.variables[name] = None
        texts = self.texts(name)
        cases = [(text, atom(name, 1 << n, (1 << len(texts)) - 1)) for n, text in enumerate(texts)]
        return gather(cases, Basis(frozenset({name})))

    def compared(self, value: Value, other: Value) -> None:
        items = other.only if isinstance(other.only, tuple | frozenset) else [other.only]
        texts = [item for item in items if isinstance(item, str) and item.isprintable()]
        for name in value.basis.features:
            self.compared_with[name].update(dict.fromkeys(sorted(texts)))

    def looked_up(self, value: Value, keys: Sequence[str]) -> None:
        self.compared(value, constant(tuple(keys)))
        self.keys.update((name, key) for name in value.basis.features for key in keys)

    def defaulted(self, variable: str, default: Value) -> None:
        if isinstance(default.only, str):
            self.defaults.setdefault(variable, default.only)

    def passed_on(self, value: Value) -> None:
        # The variable's own text, and not a constant that it only selects.
        if sum(item in _ALWAYS_TRIED for item, _ in value.cases) > 1:
            self.handed_over |= value.basis.features

    def imported(self, name: str, optional: bool) -> None:
        self.imports[name] = self.imports.get(name, False) or optional


def discover(sources: Sources) -> tuple[list[Variable], dict[str, bool]]:
    """The variables that the source reads, and what it imports."""
    first = Sightings()
    interpret(sources, first)
    seen = Sightings({name: list(texts)[:MAX_TEXTS] for name, texts in first.compared_with.items()})
    program = interpret(sources, seen)
    operands: dict[str, list[Operand]] = defaultdict(list)
    for decision in program.decisions:
        for operand in decision.test.operands:
            for name in operand.truth.basis.features:
                operands[name].append(operand)
    variables = []
    for name in sorted(seen.variables):
        if name in program.written:
            variables.append(Variable(name, objection="the source sets it"))
        elif _OF_THE_MACHINE.fullmatch(name):
            variables.append(Variable(name, objection="it describes the machine"))
        else:
            variables.append(_judge(name, seen, operands[name]))
    return variables, seen.imports


def _judge(name: str, seen: Sightings, operands: Sequence[Operand]) -> Variable:
    named = [text for text in seen.tried.get(name, ()) if text]
    usual, *others = _alike(name, seen, operands)
    default = seen.defaults.get(name)
    words = [text for text in named if text.lower() not in ON + OFF]
    texts: list[str | None]
    holds_value = Variable(name, objection="it holds a value; list some under 'values'")
    if not operands and _HOLDS_DATA.fullmatch(name):
        return holds_value
    if choices := [next(t for t in group if t in words) for group in others if {*group} & {*words}]:
        texts = [default or next((text for text in usual if text in words), None), *choices]
    elif named == words and (name in seen.handed_over or _HOLDS_DATA.fullmatch(name)):
        return holds_value
    elif flips := [each for group in others if (each := _plainest(group))]:
        # Some variables force a thing on or off, and otherwise leave it to the program.
        both_ways = [text for text in flips if text in named]
        texts = [None, *(both_ways if len(both_ways) > 1 else [_plainest(flips)])]
    else:
        return Variable(name, objection="no test of it was found")
    if name in os.environ and os.environ[name] not in texts:
        return Variable(name, objection="it is set here to a value of its own")
    return Variable(name, list(dict.fromkeys(texts)))


def _plainest(texts: Sequence[str | None]) -> str | None:
    """Of those that mean on or off, the one that people would write."""
    words = [text for text in texts if text and text.lower() in ON + OFF]
    return min(words, key=lambda text: (ON + OFF).index(text.lower()), default=None)


def _alike(name: str, seen: Sightings, operands: Sequence[Operand]) -> Iterator[list[str | None]]:
    """The texts, in groups that no test tells apart. The group of the unset variable is first."""
    groups: dict[object, list[str | None]] = defaultdict(list)
    for index, text in enumerate(seen.texts(name)):
        known = {name: 1 << index}
        outcomes = [
            (assume(each.truth.true, known), assume(each.truth.false, known)) for each in operands
        ]
        if text is None or (NEVER, NEVER) not in outcomes:  # else the source raises
            read = seen.defaults.get(name) if text is None else text
            # The result of a comparison may be handed on, and never stand in a test.
            apart = (name, read) in seen.keys or (not operands and read in seen.tried.get(name, ()))
            groups[read if apart else tuple(outcomes)].append(text)
    return iter(groups.values())
