"""Use cases, read from YAML. They are structured data: no sentence in them is interpreted."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from pytest_cit.errors import CitError, Place, did_you_mean
from pytest_cit.formats.nodes import FLAGS, Node
from pytest_cit.formats.yaml_file import document
from pytest_cit.machines.machine import Machine
from pytest_cit.machines.transitions import BASIC, Action, Clause, event_name
from pytest_cit.machines.variables import Guard
from pytest_cit.model import Value

FORMAT = 1

#: A state is the facts that hold in it, whatever their order, spacing and letter case.
Facts: TypeAlias = frozenset[str]
Ending: TypeAlias = Literal["post", "abort", "resume", "ignore"]

_TOP = ("format", "name", "initial", "final", "states", "variables", "use_cases")
_FLOW = ("when", "if", "pre", "steps", "post", "variations", "summary")
_USE_CASE = (*_FLOW, "event", "actor", "alternatives", "exceptions")
_STEP = ("validate", "set", "include", "extended_by", "resume")
_ENDINGS: dict[str, Ending] = {"abort": "abort", "resume": "resume", "ignore": "ignore"}


class Check(NamedTuple):
    guard: Guard
    place: Place


class Call(NamedTuple):
    """The steps of another use case, in the products and situations where that applies."""

    name: str
    place: Place


Line: TypeAlias = Action | Check | Call


class Variation(NamedTuple):
    when: Clause
    #: The number of the step that it follows.
    after: int
    steps: list[Line]


@dataclass(eq=False)
class Flow:
    #: "basic flow", "alternative" or "exception".
    kind: str
    name: str
    place: Place
    when: Clause | None = None
    test: Check | None = None
    #: The states that it starts from. A side flow with none takes those of its use case.
    pre: list[Facts] = field(default_factory=list)
    #: The numbers of the basic flow's steps that it branches from.
    at: list[int] = field(default_factory=list)
    steps: list[Line] = field(default_factory=list)
    variations: list[Variation] = field(default_factory=list)
    post: Facts = frozenset()
    ending: Ending = "post"
    resume_at: int = 1


@dataclass
class UseCase:
    name: str
    #: None for one that has no precondition, and is only a part of others.
    event: str | None
    basic: Flow
    sides: list[Flow]


def _folded(text: str) -> str:
    return " ".join(text.split()).casefold()


class Document:
    """A file of use cases, and the machine that they will be the transitions of."""

    def __init__(self, path: Path) -> None:
        root = document(path)
        top = root.fields("a file of use cases", _TOP)
        if "format" in top and top["format"].data != FORMAT:
            raise top["format"].error(f"this version reads format {FORMAT}; upgrade pytest-cit")
        for needed in ("initial", "use_cases"):
            if needed not in top or top[needed].data is None:
                raise root.error(f"a file of use cases needs {needed!r}")
        self._names: dict[Facts, str] = {}
        self._declared: dict[str, Facts] = {}
        self._spellings: dict[str, str] = {}
        self._closed = False
        places = self._read_states(top["states"]) if "states" in top else {}
        name = top["name"].name("a name") if "name" in top else path.stem
        initial = self.name(self._facts(top["initial"]))
        self.machine = machine = Machine(initial, name=name)
        machine.place = root.place
        machine.states = {initial: top["initial"].place, **places}
        for node in top["final"].several() if "final" in top else ():
            machine.final.add(machine.state(self.name(self._facts(node)), node.place))
        for key, node in top["variables"].pairs("a mapping") if "variables" in top else ():
            machine.variables.declare(key.name("a variable"), _domain(node), key.place)
        self.cases: dict[str, UseCase] = {}
        for key, node in top["use_cases"].pairs("a mapping from name to use case"):
            name = key.name("the name of a use case")
            if other := self.cases.get(_folded(name)):
                raise key.repeats(f"the use case {name!r}", other.basic.place)
            self.cases[_folded(name)] = self._use_case(name, key.place, node)

    def case(self, call: Call) -> UseCase:
        if _folded(call.name) not in self.cases:
            hint = did_you_mean(call.name, (case.name for case in self.cases.values()))
            raise CitError(f"unknown use case {call.name!r}{hint}", call.place)
        return self.cases[_folded(call.name)]

    def name(self, facts: Facts) -> str:
        """The name of a state: the one it was given, else its facts."""
        if facts not in self._names:
            spelled = (text for fact, text in self._spellings.items() if fact in facts)
            self._names[facts] = " and ".join(spelled)
        return self._names[facts]

    def _read_states(self, node: Node) -> dict[str, Place]:
        """A list of names, or a mapping from each name to its facts. No other fact may be used."""
        pairs = node.pairs("states") if node.is_mapping else [(n, n) for n in node.several()]
        places = {}
        for key, value in pairs:
            name, facts = key.name("a state"), self._facts(key if value.data is None else value)
            if facts in self._names or _folded(name) in self._declared:
                raise key.error(f"{name} has the name or the facts of an earlier state")
            self._names[facts], self._declared[_folded(name)] = name, facts
            places[name] = key.place
        self._closed = bool(places)
        return places

    def _facts(self, node: Node) -> Facts:
        facts: set[str] = set()
        for item in node.several() or [node]:
            text = " ".join(item.text("a state, or a list of facts").split())
            if _folded(text) in self._declared:
                facts |= self._declared[_folded(text)]
                continue
            if not text or (self._closed and _folded(text) not in self._spellings):
                hint = did_you_mean(text, (*self._names.values(), *self._spellings.values()))
                raise item.error(f"unknown state or fact {text!r}{hint}")
            self._spellings.setdefault(_folded(text), text)
            facts.add(_folded(text))
        return frozenset(facts)

    def _use_case(self, name: str, place: Place, node: Node) -> UseCase:
        fields = node.fields(f"the use case {name!r}", _USE_CASE)
        basic = self._flow(Flow(BASIC, "", place), fields, name)
        if basic.ending != "post":
            raise node.error(f"only an alternative or an exception can {basic.ending}")
        sides = []
        for kind in ("alternative", "exception"):
            for key, body in fields[f"{kind}s"].pairs("a mapping") if f"{kind}s" in fields else ():
                flow = Flow(kind, key.name("the name of a flow"), key.place)
                sides.append(self._side(flow, body, basic, name))
        event = None
        if any(flow.pre for flow in (basic, *sides)):
            event = event_name(
                fields["event"].name("an event") if "event" in fields else name, place
            )
        return UseCase(name, event, basic, sides)

    def _side(self, flow: Flow, node: Node, basic: Flow, case: str) -> Flow:
        owner = f"the {flow.kind} {flow.name!r}"
        fields = node.fields(owner, (*_FLOW, "at"))
        self._flow(flow, fields, case)
        if (flow.ending == "post") != bool(flow.post):
            raise node.error(f"{owner} needs one ending: 'post', or abort, resume or ignore")
        last = max(len(basic.steps), 1)
        if flow.resume_at > last:
            raise node.error(f"{owner} resumes at step {flow.resume_at}, but the last is {last}")
        checks = [n for n, step in enumerate(basic.steps, 1) if isinstance(step, Check)]
        handles = flow.kind == "exception"
        if "at" not in fields:
            flow.at = checks if handles and checks and not flow.test else [1]
        elif fields["at"].written == "any":
            flow.at = checks if handles and checks and not flow.test else list(range(1, last + 1))
        else:
            flow.at = sorted(_step_number(item, last) for item in fields["at"].several()) or [1]
        shares_state = not flow.pre or not set(flow.pre).isdisjoint(basic.pre)
        has_cause = flow.test or flow.when or (handles and set(flow.at).issubset(checks))
        if shares_state and not has_cause:
            more = ", or a 'validate' step to branch from" if handles else ""
            raise node.error(f"{owner} would always be taken; give it 'if', 'when' or 'pre'{more}")
        return flow

    def _flow(self, flow: Flow, fields: dict[str, Node], case: str) -> Flow:
        if node := fields.get("when"):
            flow.when = Clause(node.text("a condition over features"), node.place, case)
        if node := fields.get("if"):
            flow.test = self._check(node)
        if node := fields.get("pre"):
            either = node.fields("'pre'", ("any_of",)).get("any_of") if node.is_mapping else None
            states = either.several() if either else []
            flow.pre = list(dict.fromkeys(map(self._facts, states or [either or node])))
        if node := fields.get("post"):
            flow.post = self._facts(node)
        nodes = list(fields["steps"].several()) if "steps" in fields else []
        if nodes and (ending := _ending(nodes[-1])):
            flow.ending, flow.resume_at = ending
            nodes.pop()
        flow.steps = list(map(self._step, nodes))
        for key, node in fields["variations"].pairs("a mapping") if "variations" in fields else ():
            when = Clause(key.text("a condition over features"), key.place, case)
            flow.variations.append(self._variation(when, node, len(flow.steps)))
        return flow

    def _variation(self, when: Clause, node: Node, last: int) -> Variation:
        keys = {key.spelling() for key, _ in node.pairs("steps")} if node.is_mapping else set()
        if "post" in keys:
            raise node.error("a variation leads to no state of its own; 'set' a variable instead")
        if keys.isdisjoint(("after", "steps")):
            return Variation(when, last, list(map(self._step, node.several())))
        fields = node.fields("a variation", ("after", "steps"))
        after = _step_number(fields["after"], last, 0) if "after" in fields else last
        steps = fields["steps"].several() if "steps" in fields else []
        return Variation(when, after, list(map(self._step, steps)))

    def _check(self, node: Node) -> Check:
        text = node.text("a condition over variables")
        return Check(self.machine.variables.guard(text, node.place), node.place)

    def _step(self, node: Node) -> Line:
        if ending := _ending(node):
            raise node.error(f"{ending[0]} must be the last step of an alternative or exception")
        if not node.is_mapping:
            return Action(effects=(node.name("a step"),))
        fields = node.fields("a step (if it is a response, put it in quotes)", _STEP)
        if len(fields) != 1:
            raise node.error("a step does one thing; start each with '-'")
        ((key, body),) = fields.items()
        if key == "validate":
            return self._check(body)
        if key == "set":
            pairs = body.pairs("a mapping from variable to value")
            values = {name.name("a variable"): self._value(name, value) for name, value in pairs}
            return Action(updates=self.machine.variables.updates(values, body.place))
        return Call(body.name("the name of a use case"), body.place)

    def _value(self, variable: Node, node: Node) -> Value:
        """A variable of booleans also takes on, off, yes and no."""
        variables, name = self.machine.variables, variable.spelling()
        domain = variables.domains[variables.names.index(name)] if name in variables.names else ()
        is_switch = all(isinstance(value, bool) for value in domain)
        return FLAGS.get((node.written or "").lower(), node.value()) if is_switch else node.value()


def _domain(node: Node) -> list[Value] | range:
    """A list of values, or ``{from: 0, to: 9}``. As in a model, on/off alone are booleans."""
    if node.is_mapping:
        ends = node.fields("a range", ("from", "to"))
        first, last = (ends[key].value() if key in ends else None for key in ("from", "to"))
        if type(first) is not int or type(last) is not int:
            raise node.error("a range has two whole numbers: {from: 0, to: 9}")
        return range(first, last + 1) if first <= last else range(first, last - 1, -1)
    if not node.is_list:
        raise node.unexpected("a list of values, or {from: 0, to: 9}")
    words = [(item.written or "").lower() for item in node.several()]
    if all(word in FLAGS for word in words):
        return [FLAGS[word] for word in words]
    return [item.value() for item in node.several()]


def _step_number(node: Node, last: int, first: int = 1) -> int:
    if type(node.data) is not int or not first <= node.data <= last:
        raise node.unexpected(f"the number of a step, from {first} to {last}")
    return node.data


def _ending(node: Node) -> tuple[Ending, int] | None:
    """The ending that this step spells, with the step to resume at. In quotes it is a response."""
    if node.is_mapping:
        for key, value in node.pairs("a step"):
            if key.spelling() == "resume":
                node.fields("a step that resumes", ("resume",))
                if type(value.data) is not int or value.data < 1:
                    raise value.unexpected("the number of a step")
                return "resume", value.data
    ending = _ENDINGS.get((node.written or "").lower())
    return (ending, 1) if ending else None
