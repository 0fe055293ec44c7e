"""From use cases to a machine: each way through a use case's flows is one transition.

The method is Leydi Erazo's (2017). Here the family keeps one machine, and a variation
changes what a transition does, never where it leads, so no duplicate states need merging.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_cit.errors import CitError
from pytest_cit.machines.machine import Machine
from pytest_cit.machines.transitions import Action, Clause, Transition
from pytest_cit.machines.use_cases import Call, Check, Document, Facts, Flow, Line, UseCase
from pytest_cit.machines.variables import Guard
from pytest_cit.model import And, Is, Not, On, all_of, negate

ABORTED = "Aborted"
MAX_WORK = 200_000
MAX_NESTING = 30


@dataclass(frozen=True)
class _Way:
    """One way through the flows, so far."""

    source: Facts
    when: tuple[Clause, ...] = ()
    guards: tuple[Guard, ...] = ()
    actions: tuple[Action, ...] = ()
    use_cases: tuple[str, ...] = ()
    flows: tuple[Flow, ...] = ()
    post: Facts = frozenset()
    #: A side flow has ended it, so it takes no more steps.
    ended: bool = False
    aborted: bool = False


def derive(path: Path) -> Machine:
    return _Deriver(Document(path)).machine()


class _Deriver:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.variables = document.machine.variables
        self._open: list[UseCase] = []
        self._called: set[str] = set()
        self._taken: set[Flow] = set()
        self._plain: dict[str, bool] = {}
        self._work = 0

    def machine(self) -> Machine:
        document = self.document
        for case in document.cases.values():
            sources = dict.fromkeys(s for flow in (case.basic, *case.sides) for s in flow.pre)
            for source in sources:
                start, _ = self._split([_Way(source)], case.basic)
                for way in self._use_case(case, start, (), source in case.basic.pre):
                    document.machine.transitions.append(self._transition(case, way))
        for case in document.cases.values():
            if case.event is None and case.name not in self._called:
                message = f"{case.name!r} has no 'pre', and no use case includes it"
                raise CitError(message, case.basic.place)
            for side in (side for side in case.sides if side not in self._taken):
                message = f"the {side.kind} {side.name!r} is never taken: what comes before it"
                raise CitError(f"{message} rules it out, or always wins", side.place)
        return document.machine

    def _transition(self, case: UseCase, way: _Way) -> Transition:
        assert case.event is not None
        machine, place = self.document.machine, (case.basic, *way.flows)[-1].place
        source = self.document.name(way.source)
        target = ABORTED if way.aborted else self.document.name(way.post or way.source)
        machine.final.update([target] if way.aborted else [])
        return Transition(
            machine.state(source, place),
            case.event,
            machine.state(target, place),
            way.when,
            _joined(way.guards),
            way.actions,
            place,
            name=" ".join(flow.name for flow in way.flows),
            use_cases=tuple(dict.fromkeys(way.use_cases)),
            flow=", ".join(f"{flow.kind} {flow.name!r}" for flow in way.flows) or case.basic.kind,
        )

    def _use_case(
        self, case: UseCase, ways: list[_Way], only: tuple[Clause, ...], basic: bool = True
    ) -> list[_Way]:
        """These ways, on through a use case, which acts in the products that meet ``only``."""
        self._open.append(case)
        ways = [replace(way, use_cases=(*way.use_cases, case.name)) for way in ways]
        if basic:
            done = self._basic(case, ways, only, 1)
        else:  # a state from which only side flows start
            done = self._branch(case, case.sides, ways, 0, own_pre=True)[0]
        self._open.pop()
        return done

    def _basic(
        self, case: UseCase, ways: list[_Way], only: tuple[Clause, ...], first: int
    ) -> list[_Way]:
        """The basic flow from this step on, and the side flows that branch from it."""
        flow, others = case.basic, []
        if first == 1:
            ways = self._variations(flow, 0, ways, only)
        behind = ways[0].flows if ways and first > 1 else ()
        for number in range(first, max(len(flow.steps), 1) + 1):
            step = flow.steps[number - 1 : number]
            checks = [line for line in step if isinstance(line, Check)]
            handlers = [
                s for s in case.sides if checks and s.kind == "exception" and number in s.at
            ]
            # Guards read the values before the event, so a condition is settled at its first step.
            forks = [
                side
                for side in case.sides
                if side not in (*handlers, *behind)
                and [n for n in side.at if first <= n <= number] == [number]
            ]
            taken, ways = self._branch(case, forks, ways, number)
            others += taken
            if handlers:
                failed = self._guarded(ways, checks[0], holds=False)
                others += self._branch(case, handlers, failed, number)[0]
            if step:
                ways = self._variations(flow, number, self._lines(step, ways, only), only)
        return [*(w if w.ended else replace(w, post=w.post | flow.post) for w in ways), *others]

    def _branch(
        self, case: UseCase, sides: Iterable[Flow], ways: list[_Way], at: int, own_pre: bool = False
    ) -> tuple[list[_Way], list[_Way]]:
        """The ways that take the first of these flows that applies, and those that take none."""
        done = []
        for side in sides:
            if ways and (ways[0].source in side.pre or not (side.pre or own_pre)):
                taken, ways = self._split(ways, side)
                done += self._side(case, side, taken, at)
        return done, ways

    def _side(self, case: UseCase, flow: Flow, ways: list[_Way], at: int) -> list[_Way]:
        self._taken.update([flow] if ways else [])
        ways = [replace(way, flows=(*way.flows, flow)) for way in ways]
        ways = self._variations(flow, 0, ways, ())
        for number, step in enumerate(flow.steps, 1):
            ways = self._variations(flow, number, self._lines([step], ways, ()), ())
        if flow.ending == "resume" and flow.resume_at > max(at, 1):
            return self._basic(case, ways, (), flow.resume_at)
        return [
            way
            if way.ended
            else replace(
                way,
                ended=True,
                aborted=flow.ending == "abort",
                post=way.post | flow.post if flow.ending == "post" else frozenset(),
                actions=() if flow.ending == "ignore" else way.actions,
            )
            for way in ways
        ]

    def _variations(
        self, flow: Flow, after: int, ways: list[_Way], only: tuple[Clause, ...]
    ) -> list[_Way]:
        for when, number, steps in flow.variations:
            if number == after and self._is_plain(steps):
                ways = self._lines(steps, ways, (*only, when))
            elif number == after:
                taken, rest = self._split(ways, Flow("variation", "", flow.place, when))
                ways = [*self._lines(steps, taken, only), *rest]
        return ways

    def _lines(
        self, lines: Iterable[Line], ways: list[_Way], only: tuple[Clause, ...]
    ) -> list[_Way]:
        for line in lines:
            self._spend(ways)
            ended, ways = [way for way in ways if way.ended], [way for way in ways if not way.ended]
            if isinstance(line, Check):
                ways = self._guarded(ways, line)
            elif isinstance(line, Call):
                ways = self._call(line, ways, only)
            else:
                action = line._replace(when=only)
                ways = [replace(way, actions=(*way.actions, action)) for way in ways]
            ways += ended
        return ways

    def _call(self, call: Call, ways: list[_Way], only: tuple[Clause, ...]) -> list[_Way]:
        case = self._enter(call)
        self._called.add(case.name)
        basic = case.basic
        if (
            ways
            and basic.pre
            and not any(p <= ways[0].source or ways[0].source <= p for p in basic.pre)
        ):
            state = self.document.name(ways[0].source)
            raise CitError(f"the precondition of {case.name!r} does not fit {state}", call.place)
        if self._is_plain([call]):
            return self._use_case(case, ways, (*only, basic.when) if basic.when else only)
        taken, rest = self._split(ways, basic)
        return [*self._use_case(case, taken, only), *rest]

    def _enter(self, call: Call) -> UseCase:
        case = self.document.case(call)
        if any(case is other for other in self._open):
            chain = " > ".join(other.name for other in (*self._open, case))
            raise CitError(f"a use case includes itself: {chain}", call.place)
        if len(self._open) >= MAX_NESTING:
            raise CitError(f"use cases are nested over the limit of {MAX_NESTING} deep", call.place)
        return case

    def _is_plain(self, lines: Sequence[Line]) -> bool:
        """Do these only act? Then they vary a transition, and need not split it in two."""
        for call in (line for line in lines if isinstance(line, Call)):
            case = self._enter(call)
            if case.name not in self._plain:
                flow = case.basic
                self._open.append(case)
                inner = [*flow.steps, *(line for v in flow.variations for line in v.steps)]
                decides = case.sides or flow.test or flow.post
                self._plain[case.name] = self._is_plain(inner) and not decides
                self._open.pop()
            if not self._plain[case.name]:
                return False
        return not any(isinstance(line, Check) for line in lines)

    def _split(self, ways: list[_Way], flow: Flow) -> tuple[list[_Way], list[_Way]]:
        """The ways with the flow's ``when`` and ``if`` met, and the ways with one of them not."""
        self._spend(ways)
        rest, ways = [way for way in ways if way.ended], [way for way in ways if not way.ended]
        if flow.when:
            rest += _narrowed(ways, flow.when._replace(holds=False))
            ways = list(_narrowed(ways, flow.when))
        if flow.test:
            rest += self._guarded(ways, flow.test, holds=False)
            ways = self._guarded(ways, flow.test)
        return ways, rest

    def _guarded(self, ways: list[_Way], check: Check, holds: bool = True) -> list[_Way]:
        """Those of the ways that have not ended and may pass the check, or fail it."""
        guard, opposite = check.guard, _opposite(check.guard)
        if not holds:
            guard, opposite = opposite, guard
        read = self.variables.reads(guard)
        ways = [way for way in ways if not way.ended]
        for update in (u for way in ways for action in way.actions for u in action.updates):
            if update.variable in read:
                message = f"guards read the values before the event, but '{update.text}' came first"
                raise CitError(f"{message}; move this step up", check.place)
        return [
            replace(way, guards=tuple(dict.fromkeys((*way.guards, guard))))
            for way in ways
            if all(known.condition != opposite.condition for known in way.guards)
        ]

    def _spend(self, ways: Sequence[_Way]) -> None:
        """Count a step on these ways. A long way costs more, because it is copied."""
        self._work += 1 + sum(1 + (len(way.actions) + len(way.use_cases)) // 32 for way in ways)
        if self._work > MAX_WORK:
            message = (
                f"the flows are over the limit of {MAX_WORK:,} steps, on all ways through them"
            )
            raise CitError(f"{message}; nest fewer alternatives", self.document.machine.place)


def _narrowed(ways: Iterable[_Way], clause: Clause) -> Iterator[_Way]:
    """The ways that need this clause too, less those that need its opposite."""
    for way in ways:
        if not any(c.text == clause.text and c.holds != clause.holds for c in way.when):
            yield replace(way, when=(*way.when, clause))


def _opposite(guard: Guard) -> Guard:
    text = guard.text if guard.text.isidentifier() else f"({guard.text})"
    return Guard(negate(guard.condition), f"not {text}")


def _joined(guards: Sequence[Guard]) -> Guard:
    if len(guards) == 1:
        return guards[0]
    texts = [
        g.text if isinstance(g.condition, On | Is | Not | And) else f"({g.text})" for g in guards
    ]
    return Guard(all_of(guard.condition for guard in guards), " and ".join(texts))
