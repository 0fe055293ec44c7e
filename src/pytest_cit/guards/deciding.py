"""Tests, and the expressions that branch on them."""

from __future__ import annotations

import ast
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
                self.frame.route = extended(self.frame.route, tests[-1].truth, going_on)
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
        return _UNKNOWN_TEST if known == EITHER_WAY else Test(known)

    def decide(self, kind: str, node: ast.AST, test: Test, blocks: dict[bool, range]) -> None:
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
                text=ast.unparse(node),
                guard=shortened(guard.formula),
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
            tests.append(self.operand(known, part) if known.tells else Test(known))
            way = both(way, known.may_be(going_on))
            frame.route = extended(frame.route, known, going_on)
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
            frame.route = extended(route, test.truth, outcome)
            values.append(self.value(part))
            ways.append(Step(test.truth.may_be(outcome), test.truth.basis))
        frame.route, frame.parent = route, parent
        return choose(values, ways)

    def comprehension(self, node: Any) -> Value:
        frame = self.frame
        route, parent = frame.route, frame.parent
        shadowed: dict[str, Value | None] = {}
        for loop in node.generators:
            self.hand_over([self.value(loop.iter)])
            for target in ast.walk(loop.target):
                if isinstance(target, ast.Name):
                    shadowed.setdefault(target.id, frame.names.get(target.id))
                    frame.names[target.id] = UNKNOWN
            for condition in loop.ifs:
                test = self.test(condition)
                self.decide("expression", condition, test, {})
                frame.route = extended(frame.route, test.truth, True)
        for part in (node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,):
            self.value(part)
        frame.route, frame.parent = route, parent
        for name, value in shadowed.items():
            if value is None:
                del frame.names[name]
            else:
                frame.names[name] = value
        return UNKNOWN
