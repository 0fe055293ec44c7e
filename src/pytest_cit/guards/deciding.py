"""Tests, and the expressions that branch on them."""

from __future__ import annotations

import ast
import math
from typing import Any

from pytest_cit.guards.decisions import Decision, Operand, Test, chain
from pytest_cit.guards.formulas import ALWAYS, Formula, both, shortened
from pytest_cit.guards.frames import (
    Step,
    choose,
    extended,
    summed,
)
from pytest_cit.guards.reading import Reader
from pytest_cit.guards.values import (
    DOUBTED,
    EITHER_WAY,
    PLAIN,
    UNKNOWN,
    Outside,
    Truth,
    Value,
    constant,
    gather,
    lost,
    merged,
    narrowed,
    truth,
)

_UNKNOWN_TEST = Test(EITHER_WAY)


def span(first: Any, last: Any = None) -> range:
    return range(first.lineno, (last or first).end_lineno + 1)


class Decider(Reader):
    def truth(self, value: Value, node: ast.expr | None = None) -> Truth:
        """A constant that the source names counts as unknown, as it is there to be changed."""
        if value.basis.features:
            return truth(value)
        if value.only == Outside("typing.TYPE_CHECKING"):
            return truth(constant(False))
        settled = value.basis is PLAIN and (self.frame.depth or isinstance(node, ast.Constant))
        return truth(value) if settled and value is not UNKNOWN else EITHER_WAY

    def as_bool(self, value: Value, known: Truth) -> Value:
        return lost([value]) if known.true == known.false else known.as_value()

    def test(self, node: ast.expr) -> Test:
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return self.test(node.operand).negated()
        if isinstance(node, ast.BoolOp):
            going_on, route, tests = isinstance(node.op, ast.And), self.frame.route, []
            for part in node.values:
                tests.append(self.test(part))
                self.frame.route = extended(self.frame.route, tests[-1], going_on)
            self.frame.route = route
            plain = all(test is _UNKNOWN_TEST for test in tests)
            return _UNKNOWN_TEST if plain else chain(tests, going_on)
        return self.operand(self.truth(self.value(node), node), node)

    def operand(self, known: Truth, node: ast.AST) -> Test:
        if known.tells:
            return Test(known, (Operand(known, "" if self.frame.depth else ast.unparse(node)),))
        if known.basis.features:
            features = ", ".join(sorted(known.basis.features))
            self.note(node, f"cannot tell how `{ast.unparse(node)}` depends on {features}")
            return _UNKNOWN_TEST
        if known != EITHER_WAY:
            return Test(known)
        self.program.leads.tested(self.frame, node)
        return _UNKNOWN_TEST

    def decide(
        self, kind: str, node: ast.AST, test: Test, blocks: dict[bool, range], suffix: str = ""
    ) -> None:
        """Record a decision, if it is one, as the parent of what follows."""
        frame = self.frame
        if test.operands and not frame.depth:
            guard = summed(frame.route)
            basis = merged([guard.basis, test.truth.basis])
            lines, statement = span(node), frame.statement or node
            end = lines.stop if hasattr(statement, "body") else span(statement).stop
            decision = Decision(
                path=frame.module.path,
                lines=lines,
                statement=range(min(lines.start, span(statement).start), end),
                kind=kind,
                text=ast.unparse(node) + suffix,
                guard=shortened(guard.formula),
                approach=shortened(both(*(step.aim for step in frame.route))),
                test=test,
                basis=basis,
                blocks=blocks,
            )
            if frame.parent:
                decision.parent = frame.parent
                frame.parent.children.append(decision)
            self.program.decisions.append(decision)
            frame.parent = decision

    def short_circuit(self, node: ast.BoolOp) -> Value:
        frame, going_on = self.frame, isinstance(node.op, ast.And)
        route, parent = frame.route, frame.parent
        cases, bases, tests = [], [], []
        way: Formula = ALWAYS
        for part in node.values[:-1]:
            value = self.value(part)
            known = self.truth(value, part)
            stops = narrowed(UNKNOWN if known is EITHER_WAY else value, not going_on)
            cases += [(item, both(way, formula)) for item, formula in stops]
            bases.append(known.basis)
            tests.append(self.operand(known, part))
            way = both(way, known.may_be(going_on))
            frame.route = extended(frame.route, tests[-1], going_on)
        last_route, frame.route = frame.route, route
        if any(test.operands for test in tests):
            leading = ast.copy_location(ast.BoolOp(node.op, node.values[:-1]), node)
            self.decide("expression", leading, chain(tests, going_on), {})
        frame.route = last_route
        value = self.value(node.values[-1])
        frame.route, frame.parent = route, parent
        cases += [(item, both(way, formula)) for item, formula in value.cases]
        return gather(cases, merged([*bases, value.basis]))

    def conditional(self, node: ast.IfExp) -> Value:
        frame, test = self.frame, self.test(node.test)
        route, parent = frame.route, frame.parent
        self.decide("expression", node.test, test, {})
        values, ways = [], []
        for outcome, part in ((True, node.body), (False, node.orelse)):
            frame.route = extended(route, test, outcome)
            values.append(self.value(part))
            ways.append(Step(test.truth.may_be(outcome), test.truth.basis))
        frame.route, frame.parent = route, parent
        return choose(values, ways)

    def comprehension(self, node: Any) -> Value:
        frame = self.frame
        route, parent, names = frame.route, frame.parent, frame.names
        for loop in node.generators:
            self.hand_over([items := self.value(loop.iter)])
            if frame.names is names:
                # It has a scope of its own, which does not see a class's, and it may run later.
                frame.names = {} if frame.defines else dict(names)
                for name in names.keys() & frame.bound_between(node.lineno, math.inf):
                    if name in frame.names:
                        frame.names[name] = names[name].on(DOUBTED)
            for target in ast.walk(loop.target):
                if isinstance(target, ast.Name) and isinstance(target.ctx, ast.Store):
                    frame.names[target.id] = lost([items])
            for condition in loop.ifs:
                test = self.test(condition)
                self.decide("expression", condition, test, {})
                frame.route = extended(frame.route, test, True)
        parts = (node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,)
        for part in filter(None, parts):
            self.value(part)
        frame.route, frame.parent, frame.names = route, parent, names
        for each in ast.walk(node):
            if isinstance(each, ast.NamedExpr):
                frame.bind(each.target.id, UNKNOWN)
        return UNKNOWN

    def perhaps_bind(self, name: str, value: Value) -> None:
        """Bind a name where that does not always happen, so what it held may remain."""
        before, either_way = self.frame.names.get(name), [Step(ALWAYS, PLAIN)] * 2
        value = self.program.held(name, value)
        self.frame.bind(name, value if before is None else choose([before, value], either_way))
