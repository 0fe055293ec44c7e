"""The values of expressions, and the decisions inside them."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pytest_cit.guards import operations
from pytest_cit.guards.calling import PROPERTIES, define, follow_call
from pytest_cit.guards.decisions import Decision, Operand, Test, chain
from pytest_cit.guards.formulas import ALWAYS, Formula, both, shortened
from pytest_cit.guards.frames import (
    Class,
    Function,
    Instance,
    Member,
    Method,
    Step,
    choose,
    extended,
    summed,
)
from pytest_cit.guards.reading import ENVIRON, PRODUCT, Reader
from pytest_cit.guards.sources import Module, last_name
from pytest_cit.guards.values import (
    DOUBTED,
    EITHER_WAY,
    PLAIN,
    UNKNOWN,
    Outside,
    Table,
    Thing,
    Trust,
    Truth,
    Value,
    compute,
    constant,
    gather,
    is_data,
    lost,
    merged,
    narrowed,
    truth,
)

MAX_ITEMS = 100
_UNKNOWN_TEST = Test(EITHER_WAY)
_ENVIRON, _PRODUCT = Outside(ENVIRON), Outside(PRODUCT)
_ENVIRON_VALUE = constant(_ENVIRON)


def span(first: Any, last: Any = None) -> range:
    return range(first.lineno, (last or first).end_lineno + 1)


class Evaluator(Reader):
    def value(self, node: ast.expr) -> Value:
        handler = _HANDLERS.get(type(node))
        value = handler(self, node) if handler else self._opaque(node)
        patterns = self.program.patterns
        if patterns.kinds and (type(node) in patterns.kinds or type(node) is ast.Name):
            # What the source itself shows is better, since it has the right type.
            shown = value.basis.features and all(is_data(item) for item, _ in value.cases)
            if not shown and (name := patterns.feature(node, self._meaning)):
                changes = last_name(node) in self.program.sources.other_stores
                trust = Trust.DOUBTED if changes else Trust.DECLARED
                return self.feature(constant(name), node, trust)
        return value

    def _meaning(self, node: ast.expr) -> tuple[object, str]:
        held = self.program.lookup(self.frame, last_name(node))
        item = held.only
        if isinstance(item, Module | Outside):
            return None, item.location.name if isinstance(item, Module) else item.name
        return self.program.follow(held).only, str(item) if isinstance(item, Member) else ""

    def truth(self, value: Value, node: ast.expr | None = None) -> Truth:
        """A constant that the source names counts as unknown, as it is there to be changed."""
        if value.basis.features:
            return truth(value)
        if value.only == Outside("typing.TYPE_CHECKING"):
            return truth(constant(False))
        settled = value.basis is PLAIN and (self.frame.depth or isinstance(node, ast.Constant))
        return truth(value) if settled and value is not UNKNOWN else EITHER_WAY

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

    def hand_over(self, values: Iterable[Value]) -> None:
        for value in values:
            if value.basis.features:
                self.inputs.passed_on(value)

    def define(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Function:
        signature = node.args
        positional = [*signature.posonlyargs, *signature.args]
        pairs = [
            *zip(reversed(positional), reversed(signature.defaults), strict=False),
            *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
        ]
        defaults = {parameter.arg: self.value(given) for parameter, given in pairs if given}
        for decorator in getattr(node, "decorator_list", ()):
            self.value(decorator)
        return define(self.program, self.frame, node, defaults)

    def _opaque(self, node: ast.AST) -> Value:
        parts = [self.value(c) for c in ast.iter_child_nodes(node) if isinstance(c, ast.expr)]
        self.hand_over(parts)
        return UNKNOWN

    def _constant(self, node: ast.Constant) -> Value:
        return constant(node.value) if is_data(node.value) else UNKNOWN

    def _name_of(self, node: ast.Name) -> Value:
        program = self.program
        value = program.lookup(self.frame, node.id)
        if value is UNKNOWN:
            return value
        value = program.follow(value)
        program.touches += bool(value.basis.features)
        return value

    def _attribute(self, node: ast.Attribute) -> Value:
        return self._member(self.value(node.value), node.attr)

    def _member(self, owner: Value, name: str) -> Value:
        if owner is UNKNOWN:
            return owner
        value = self.program.attribute(owner, name)
        method = value.only
        if isinstance(method, Method) and method.function.decorators & PROPERTIES:
            return follow_call(self.program, method, (), {}, self.frame.depth)
        self.program.touches += bool(value.basis.features)
        return value

    def _subscript(self, node: ast.Subscript) -> Value:
        owner, key = self.value(node.value), self.value(node.slice)
        if owner.only == _ENVIRON:
            return self.variable(key, node, None)
        if owner.only == _PRODUCT:
            return self.feature(key, node, owner.basis.trust)
        if isinstance(owner.only, Table):
            self.inputs.looked_up(key, owner.only.keys)
        self.hand_over([key])
        return compute(lambda items, index: items[index], owner, key)

    def _collection(self, node: ast.Tuple | ast.List | ast.Set) -> Value:
        items = [self.value(item) for item in node.elts]
        if not 0 < len(items) <= MAX_ITEMS or any(item is UNKNOWN for item in items):
            self.hand_over(items)
            return constant(()) if not items and isinstance(node, ast.Tuple) else lost(items)
        kind = frozenset if isinstance(node, ast.Set) else tuple
        return compute(lambda *parts: kind(parts), *items)

    def _table(self, node: ast.Dict) -> Value:
        self._opaque(node)
        keys = [key.value for key in node.keys if isinstance(key, ast.Constant)]
        texts = tuple(key for key in keys if isinstance(key, str))
        return constant(Table(texts)) if texts else UNKNOWN

    def _text(self, node: ast.JoinedStr) -> Value:
        parts = [self.value(part) for part in node.values]
        self.hand_over(parts)
        return compute(lambda *texts: "".join(texts), *parts)

    def _formatted(self, node: ast.FormattedValue) -> Value:
        value = self.value(node.value)
        plain = node.conversion == -1 and node.format_spec is None
        return compute(operations.text_of, value) if plain else lost([value])

    def _arithmetic(self, node: ast.BinOp) -> Value:
        return operations.arithmetic(node.op, self.value(node.left), self.value(node.right))

    def _unary(self, node: ast.UnaryOp) -> Value:
        value = self.value(node.operand)
        if isinstance(node.op, ast.Not):
            return self._as_bool(value, self.truth(value, node.operand).negated())
        return compute(lambda n: -n, value) if isinstance(node.op, ast.USub) else lost([value])

    def _as_bool(self, value: Value, known: Truth) -> Value:
        return lost([value]) if known.true == known.false else known.as_value()

    def _compare(self, node: ast.Compare) -> Value:
        operands = [self.value(part) for part in (node.left, *node.comparators)]
        results = list(map(self._relate, node.ops, operands, operands[1:], node.comparators))
        if len(results) == 1:
            return results[0]
        return chain([Test(self.truth(result)) for result in results], True).truth.as_value()

    def _relate(self, op: ast.cmpop, left: Value, right: Value, node: ast.expr) -> Value:
        if right.only == _ENVIRON and isinstance(op, ast.In | ast.NotIn):
            op = ast.IsNot() if isinstance(op, ast.In) else ast.Is()
            left, right = self.variable(left, node), constant(None)
        if not (left.basis.features or right.basis.features):
            settled = self.frame.depth and left is not UNKNOWN and right is not UNKNOWN
            return operations.compare(op, left, right) if settled else UNKNOWN
        self.inputs.compared(left, right)
        self.inputs.compared(right, left)
        return operations.compare(op, left, right)

    def _short_circuit(self, node: ast.BoolOp) -> Value:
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

    def _conditional(self, node: ast.IfExp) -> Value:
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

    def _walrus(self, node: ast.NamedExpr) -> Value:
        value, name = self.value(node.value), node.target.id
        # It may stand where it is not always evaluated, so what the name held may remain.
        before = self.frame.names.get(name)
        either_way = [Step(ALWAYS, PLAIN)] * 2
        self.frame.bind(name, value if before is None else choose([before, value], either_way))
        return value

    def _lambda(self, node: ast.Lambda) -> Value:
        return constant(self.define(node))

    def _comprehension(self, node: Any) -> Value:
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

    def _call(self, node: ast.Call) -> Value:
        receiver = UNKNOWN
        if isinstance(node.func, ast.Attribute):
            receiver = self.value(node.func.value)
            function = self._member(receiver, node.func.attr)
        else:
            function = self.value(node.func)
        positional = [self.value(argument) for argument in node.args]
        keywords = {keyword.arg or "": self.value(keyword.value) for keyword in node.keywords}
        starred = "" in keywords or any(isinstance(each, ast.Starred) for each in node.args)
        result = None if starred else self._result(node, function, receiver, positional, keywords)
        if result is None or result is UNKNOWN:
            given = [receiver, *positional, *keywords.values()]
            if last_name(node.func) in ("setenv", "delenv") and positional:
                self.setting(positional[0])
            elif (starred or isinstance(function.only, Thing)) and _ENVIRON_VALUE in given:
                self.setting(UNKNOWN)
            self.hand_over(given)
            return lost(given)
        return result

    def _result(
        self,
        node: ast.Call,
        function: Value,
        receiver: Value,
        positional: Sequence[Value],
        keywords: dict[str, Value],
    ) -> Value | None:
        callee = function.only
        if isinstance(callee, Function | Method):
            result = follow_call(self.program, callee, positional, keywords, self.frame.depth)
            return result if result is UNKNOWN else result.on(function.basis)
        if isinstance(callee, Class):
            if callee.is_enum:
                return positional[0].on(DOUBTED) if len(positional) == 1 else None
            self.hand_over([*positional, *keywords.values()])
            return constant(Instance(callee))
        if isinstance(callee, Outside):
            named = [keywords[name] for name in ("key", "name", "default") if name in keywords]
            read = self.call(function, [*positional, *named], node)
            if read is not None or keywords:
                return read
            return self._builtin(callee.name, positional)
        method = last_name(node.func)
        if method in operations.TEXT_METHODS and receiver is not UNKNOWN and not keywords:
            return operations.call_method(method, receiver, positional)
        return None

    def _builtin(self, name: str, arguments: Sequence[Value]) -> Value | None:
        match name, arguments:
            case "builtins.bool", [value]:
                return self._as_bool(value, self.truth(value))
            case "typing.cast", [_, value]:
                return value
            case "builtins.isinstance", [value, Value(cases=((Outside(kind), _),))] if (
                kind in _TYPES
            ):
                return compute(lambda item: isinstance(item, _TYPES[kind]), value)
            case "builtins.getattr", [owner, Value(cases=((str(attribute), _),)), *_]:
                found = self._member(owner, attribute)
                return found.on(DOUBTED) if found.basis.features else None
            case _, [_, *_] if name in operations.FUNCTIONS:
                return compute(operations.FUNCTIONS[name], *arguments)
        return None


_TYPES = {f"builtins.{kind.__name__}": kind for kind in (str, bool, int, float)}
_HANDLERS: dict[type, Callable[[Evaluator, Any], Value]] = {
    ast.Constant: Evaluator._constant,
    ast.Name: Evaluator._name_of,
    ast.Attribute: Evaluator._attribute,
    ast.Subscript: Evaluator._subscript,
    ast.Call: Evaluator._call,
    ast.Compare: Evaluator._compare,
    ast.BoolOp: Evaluator._short_circuit,
    ast.UnaryOp: Evaluator._unary,
    ast.BinOp: Evaluator._arithmetic,
    ast.IfExp: Evaluator._conditional,
    ast.NamedExpr: Evaluator._walrus,
    ast.Dict: Evaluator._table,
    ast.Lambda: Evaluator._lambda,
    ast.JoinedStr: Evaluator._text,
    ast.FormattedValue: Evaluator._formatted,
    **dict.fromkeys((ast.Tuple, ast.List, ast.Set), Evaluator._collection),
    **dict.fromkeys(
        (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), Evaluator._comprehension
    ),
}
