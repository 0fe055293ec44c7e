"""Control flow: one walk over each scope, which splits at tests and joins after them."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any

from pytest_cit.guards import operations
from pytest_cit.guards.binding import Binder
from pytest_cit.guards.deciding import span
from pytest_cit.guards.decisions import Operand, Test, chain
from pytest_cit.guards.formulas import ALWAYS, NEVER
from pytest_cit.guards.frames import Frame, Raised, State, Step, join, summed
from pytest_cit.guards.program import Program
from pytest_cit.guards.reading import CATCHERS, MISSING_MODULE
from pytest_cit.guards.sources import bound_name, last_name
from pytest_cit.guards.values import (
    DOUBTED,
    PLAIN,
    UNKNOWN,
    Outside,
    Truth,
    Vague,
    Value,
    apply,
    constant,
    lost,
    merged,
)

_EXITS = frozenset(
    map(Outside, ("sys.exit", "os._exit", "builtins.exit", "pytest.skip", "pytest.fail"))
)
_IMPORT_ERRORS = frozenset({"ImportError", MISSING_MODULE})
#: Context managers that are there to swallow exceptions.
_SWALLOWERS = frozenset({"suppress", "raises", "assertRaises", "assertRaisesRegex"})
#: The way past a ``with`` whose body never completes.
_SWALLOWED = Step(NEVER, DOUBTED)


def walk(program: Program, frame: Frame) -> None:
    walker, body = Walker(program, frame), getattr(frame.scope, "body", [])
    if isinstance(body, ast.expr):
        frame.returned.append((walker.value(body), frame.route))
    elif walker.run(body, frame.state):
        frame.returned.append((constant(None), frame.route))


def _blocks(body: Sequence[ast.stmt], orelse: Sequence[ast.stmt]) -> dict[bool, range]:
    sides = ((True, body), (False, orelse))
    return {outcome: span(block[0], block[-1]) for outcome, block in sides if block}


class Walker(Binder):
    """The method for a statement returns True if control never gets past it."""

    def run(self, body: Sequence[ast.stmt], start: State | None) -> State | None:
        """The state after these statements, or None if they never complete."""
        if self._stops(start):
            return None
        for statement in body:
            self.frame.statement, route = statement, self.frame.route
            if route and route[-1] == _SWALLOWED:
                self.frame.route = route[:-1]  # this statement is there for that case
            handler = _HANDLERS.get(type(statement))
            if handler and handler(self, statement):
                return None
        return self.frame.state

    def _stops(self, state: State | None) -> bool:
        if state is not None:
            self.frame.route, self.frame.names = state
        return state is None

    def _expression(self, node: ast.Expr) -> bool:
        self.value(call := node.value)
        if isinstance(call, ast.Call) and last_name(call.func) in ("exit", "_exit", "skip", "fail"):
            return self.value(call.func).only in _EXITS and self._abandon()
        return False

    def _abandon(self) -> bool:
        self.frame.abandoned.append(dict(self.frame.names))
        return True

    def _assert(self, node: ast.Assert) -> None:
        test = self.test(node.test)
        if node.msg:
            self.value(node.msg)
        if test.operands:
            # It rules nothing out, since python -O leaves it out.
            self.frame.route += (Step(ALWAYS, PLAIN, test.aim(True)),)

    def _return(self, node: ast.Return) -> bool:
        value = self.value(node.value) if node.value else constant(None)
        self.program.leads.returned(self.frame, node, value)
        self.frame.returned.append((value, self.frame.route))
        return True

    def _raise(self, node: ast.Raise) -> bool:
        for part in filter(None, (node.exc, node.cause)):
            self.value(part)
        self.frame.hazards += 1
        return self._abandon()

    def _break(self, node: ast.Break) -> bool:
        self.frame.breaks.append(self.frame.route)
        return True

    def _if(self, node: ast.If) -> bool:
        frame, test = self.frame, self.test(node.test)
        entry, parent = frame.state, frame.parent
        self.decide("if", node.test, test, _blocks(node.body, node.orelse))
        starts = [entry.taking(test, outcome) for outcome in (True, False)]
        ends = [self.run(node.body, starts[0]), self.run(node.orelse, starts[1])]
        frame.parent = parent
        after = join(ends)
        pairs = zip(starts, ends, strict=True)
        if after and all(start and end and start.route == end.route for start, end in pairs):
            after = State(entry.route, after.names)
        return self._stops(after)

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> bool:
        frame = self.frame
        lines = node.lineno, node.body[-1].end_lineno or 0
        if not isinstance(node, ast.While):
            self.hand_over([items := self.value(node.iter)])
        frame.names = dict.fromkeys(
            sorted(frame.bound_between(*lines)), UNKNOWN
        ) | frame.forgetting(*lines)
        parent, outer_breaks, frame.breaks = frame.parent, frame.breaks, []
        if isinstance(node, ast.While):
            test = self.test(node.test)
            self.decide("while", node.test, test, _blocks(node.body, node.orelse))
            inside, after = (frame.state.taking(test, each) for each in (True, False))
        else:
            self.receive(node.target, node.iter, lost([items]))
            inside, after = (State(frame.route, dict(frame.names)) for _ in range(2))
        names = frame.forgetting(*lines)
        self.run(node.body, inside)
        breaks, frame.breaks = frame.breaks, outer_breaks
        ends = [self.run(node.orelse, after)]
        frame.parent = parent
        return self._stops(join([*ends, *(State(route, dict(names)) for route in breaks)]))

    def _match(self, node: ast.Match) -> bool:
        frame, subject = self.frame, self.value(node.subject)
        parent, ends = frame.parent, []
        for case, following in zip_longest(node.cases, node.cases[1:]):
            frame.statement = case.pattern
            test, guard = self._pattern(case.pattern, subject, node.subject), ""
            if case.guard:
                test, guard = (
                    chain([test, self.test(case.guard)], True),
                    f" if {ast.unparse(case.guard)}",
                )
            is_else = following and _takes_anything(following.pattern) and not following.guard
            blocks = _blocks(case.body, following.body if is_else else ())
            self.decide("case", case.pattern, test, blocks, guard)
            entry = frame.state
            ends.append(self.run(case.body, entry.taking(test, True)))
            if self._stops(entry.taking(test, False)):
                break
        else:
            ends.append(frame.state)
        frame.parent = parent
        return self._stops(join(ends))

    def _pattern(self, pattern: ast.pattern, subject: Value, origin: ast.expr) -> Test:
        if isinstance(pattern, ast.MatchAs) and pattern.pattern is None:
            if pattern.name:
                self.receive(ast.Name(pattern.name), origin, subject)
            return self.test(ast.Constant(True))
        parts = list(ast.walk(pattern))
        expected = {p.value: self.value(p.value) for p in parts if isinstance(p, ast.MatchValue)}
        for value in expected.values():
            self.inputs.compared(subject, value)

        def takes(item: object) -> object:
            answer = operations.matches(pattern, item, expected.__getitem__)
            return Vague.ANYTHING if answer is None else answer

        taken = operations.checked(apply(takes, subject)).on(*(v.basis for v in expected.values()))
        for part in parts:
            if name := bound_name(part):
                self.perhaps_bind(
                    name,
                    subject
                    if part is pattern and isinstance(part, ast.MatchAs)
                    else lost([subject]),
                )
        return self.operand(self.truth(taken), pattern if taken.basis.features else origin)

    def _with(self, node: ast.With | ast.AsyncWith) -> bool:
        frame, (item, *others) = self.frame, node.items
        body = [ast.copy_location(ast.With(others, node.body), node)] if others else node.body
        self.value(manager := item.context_expr)
        if item.optional_vars:
            self.store(item.optional_vars, UNKNOWN)
        if isinstance(manager, ast.Call) and last_name(manager.func) in _SWALLOWERS:
            handler = ast.ExceptHandler(ast.Tuple(manager.args), None, [])
            return self._try(ast.copy_location(ast.Try(list(body), [handler], [], []), node))
        entry = State(frame.route, dict(frame.names))
        lines = node.lineno, node.end_lineno or 0
        vague, changed = frame.forgetting(*lines), frame.bound_between(*lines)
        end = self.run(body, frame.state)
        # Any manager may swallow an exception, so what the body rules out is likely, no more.
        if end is None:
            return self._stops(State((*entry.route, _SWALLOWED), vague))
        for name, value in end.names.items():
            if name in changed and (name in entry.names or len(frame.bound[name]) > 1):
                end.names[name] = value.on(DOUBTED)
        steps = (
            s._replace(basis=merged([s.basis, DOUBTED])) for s in end.route[len(entry.route) :]
        )
        return self._stops(State((*entry.route, *steps), end.names))

    def _try(self, node: ast.Try | ast.TryStar) -> bool:
        frame = self.frame
        route, parent, catching, hazards = frame.route, frame.parent, frame.catching, frame.hazards
        # The last assignments of constants cannot fail, so a handler never sees them done.
        risky = [statement for statement in node.body if not _is_safe(statement)] or node.body
        # With except*, a handler may run after another.
        last = node.handlers[-1] if isinstance(node, ast.TryStar) else risky[-1]
        anywhere = frame.forgetting(node.body[0].lineno, last.end_lineno or 0)
        until = node.finalbody[0].lineno if node.finalbody else 0
        finally_names = frame.forgetting(node.body[0].lineno, until) if until else {}
        outer_raised, frame.raised = frame.raised, []
        frame.catching = catching.union(*map(_caught, node.handlers))
        end = self.run(node.body, frame.state)
        raised, frame.raised, frame.catching = frame.raised, outer_raised, catching

        starts, decided = [], False
        for handler in node.handlers:
            caught = [each for each in raised if CATCHERS[each.exception] & _caught(handler)]
            raised = [each for each in raised if not any(each is other for other in caught)]
            start = self._entering(handler, node.body, caught, frame.hazards == hazards)
            starts.append(start or State(route, dict(anywhere)))
            if not caught and _caught(handler) & _IMPORT_ERRORS:
                self.program.leads.attempted(frame, node.body)
            if caught and not decided:
                decided = True
                onward = summed((end.route if end else caught[-1].onward)[len(route) :])
                failing = summed(starts[-1].route[len(route) :])
                known = Truth(
                    onward.formula, failing.formula, merged([onward.basis, failing.basis])
                )
                test = Test(known, (Operand(known, ast.unparse(caught[0].node)),) * known.tells)
                frame.route, frame.statement = route, node
                self.decide("try", caught[0].node, test, _blocks(node.orelse, handler.body))
        frame.raised += raised

        ends = [self.run(node.orelse, end)]
        for handler, start in zip(node.handlers, starts, strict=True):
            if handler.name:
                start.names[handler.name] = UNKNOWN
            ends.append(self.run(handler.body, start))
        frame.parent = parent
        after = join(ends)
        if node.finalbody:
            if self.run(node.finalbody, State(route, finally_names)) is None:
                return True
            if not self._stops(after):
                lines = span(node.finalbody[0], node.finalbody[-1])
                frame.names = frame.forgetting(lines[0], lines[-1])
            return after is None
        return self._stops(after)

    def _entering(
        self,
        handler: ast.ExceptHandler,
        body: Sequence[ast.stmt],
        caught: Sequence[Raised],
        no_hazards: bool,
    ) -> State | None:
        """The state in a handler, if only the product's own exceptions lead there."""
        state = join([each.state for each in caught])
        if state is None or not no_hazards:
            return None
        causes = {each.node for each in caught}
        if all(_is_safe(statement) or _is_only(statement, causes) for statement in body):
            return state
        if _caught(handler) <= _IMPORT_ERRORS:
            return State((*state.route, Step(ALWAYS, DOUBTED)), state.names)
        return None


def _takes_anything(pattern: ast.pattern) -> bool:
    return isinstance(pattern, ast.MatchAs) and pattern.pattern is None


def _caught(handler: ast.ExceptHandler) -> set[str]:
    if handler.type is None:
        return {"BaseException"}
    return set(map(last_name, getattr(handler.type, "elts", [handler.type])))


def _is_safe(statement: ast.stmt) -> bool:
    match statement:
        case ast.Pass() | ast.Return(None | ast.Constant()):
            return True
        case ast.Assign([ast.Name()], ast.Constant()) | ast.AnnAssign(
            ast.Name(), _, ast.Constant()
        ):
            return True
    return False


def _is_only(statement: ast.stmt, causes: set[ast.AST]) -> bool:
    """Does the statement do nothing else that could fail?"""
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return statement in causes and len(statement.names) == 1
    simple = all(isinstance(target, ast.Name) for target in getattr(statement, "targets", ()))
    return simple and getattr(statement, "value", None) in causes


_HANDLERS: dict[type, Callable[[Walker, Any], bool | None]] = {
    ast.Expr: Walker._expression,
    ast.Assign: Walker.assign,
    ast.AnnAssign: Walker.assign,
    ast.AugAssign: Walker.augment,
    ast.Delete: Walker.delete,
    ast.Import: Walker.import_modules,
    ast.ImportFrom: Walker.import_names,
    ast.FunctionDef: Walker.define_function,
    ast.AsyncFunctionDef: Walker.define_function,
    ast.ClassDef: Walker.define_class,
    ast.Assert: Walker._assert,
    ast.Return: Walker._return,
    ast.Raise: Walker._raise,
    ast.Break: Walker._break,
    ast.Continue: lambda walker, node: True,
    ast.If: Walker._if,
    ast.Match: Walker._match,
    **dict.fromkeys((ast.For, ast.AsyncFor, ast.While), Walker._loop),
    **dict.fromkeys((ast.With, ast.AsyncWith), Walker._with),
    **dict.fromkeys((ast.Try, ast.TryStar), Walker._try),
}
