"""The values of expressions."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from pytest_cit.guards import operations
from pytest_cit.guards.calls import Caller
from pytest_cit.guards.decisions import Test, chain
from pytest_cit.guards.following import define
from pytest_cit.guards.frames import (
    Function,
    Member,
)
from pytest_cit.guards.reading import ENVIRON, PRODUCT
from pytest_cit.guards.sources import Module, last_name
from pytest_cit.guards.values import (
    UNKNOWN,
    Outside,
    Table,
    Trust,
    Value,
    all_data,
    compute,
    constant,
    is_data,
    lost,
)

MAX_ITEMS = 100
_ENVIRON, _PRODUCT = Outside(ENVIRON), Outside(PRODUCT)


class Evaluator(Caller):
    def owner(self, node: ast.expr) -> Value:
        handler = _HANDLERS.get(type(node))
        value = handler(self, node) if handler else self._opaque(node)
        kinds = self.program.patterns.kinds
        if kinds and (type(node) in kinds or type(node) is ast.Name):
            # What the source itself shows is better, since it has the right type.
            shown = value.basis.features and all_data(value)
            return value if shown else self.declared(node) or value
        return value

    def declared(self, node: ast.expr) -> Value | None:
        if not (name := self.program.patterns.feature(node, self._meaning)):
            return None
        changes = last_name(node) in self.program.sources.other_stores
        return self.feature(constant(name), node, Trust.DOUBTED if changes else Trust.DECLARED)

    def _meaning(self, node: ast.expr) -> tuple[object, str]:
        held = self.program.lookup(self.frame, last_name(node))
        item = held.only
        if isinstance(item, Module | Outside):
            return None, item.location.name if isinstance(item, Module) else item.name
        return self.program.follow(held).only, str(item) if isinstance(item, Member) else ""

    def define(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Function:
        signature = node.args
        positional = [*signature.posonlyargs, *signature.args]
        pairs = [
            *zip(reversed(positional), reversed(signature.defaults), strict=False),
            *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
        ]
        defaults = {parameter.arg: self.value(given) for parameter, given in pairs if given}
        for name, value in defaults.items():
            self.program.leads.defaulted(node, name, value)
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
        owner = self.owner(node.value)
        if node.attr == "__dict__":
            self.share(owner)
        elif node.attr == "environb":
            self.setting(UNKNOWN)
        return self.member(owner, node.attr)

    def _subscript(self, node: ast.Subscript) -> Value:
        owner, key = self.owner(node.value), self.value(node.slice)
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
        if node.format_spec:
            self.value(node.format_spec)
        plain = node.conversion == -1 and node.format_spec is None
        return compute(operations.text_of, value) if plain else lost([value])

    def _arithmetic(self, node: ast.BinOp) -> Value:
        return operations.arithmetic(node.op, self.value(node.left), self.value(node.right))

    def _unary(self, node: ast.UnaryOp) -> Value:
        value = self.value(node.operand)
        if isinstance(node.op, ast.Not):
            return self.as_bool(value, self.truth(value, node.operand).negated())
        return compute(lambda n: -n, value) if isinstance(node.op, ast.USub) else lost([value])

    def _compare(self, node: ast.Compare) -> Value:
        operands = [self.owner(part) for part in (node.left, *node.comparators)]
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

    def _walrus(self, node: ast.NamedExpr) -> Value:
        value = self.value(node.value)
        self.program.leads.assigned(self.frame, node.target, node.value, value)
        self.perhaps_bind(node.target.id, value)
        return value

    def _lambda(self, node: ast.Lambda) -> Value:
        return constant(self.define(node))


_HANDLERS: dict[type, Callable[[Evaluator, Any], Value]] = {
    ast.Constant: Evaluator._constant,
    ast.Name: Evaluator._name_of,
    ast.Attribute: Evaluator._attribute,
    ast.Subscript: Evaluator._subscript,
    ast.Call: Evaluator.call,
    ast.Compare: Evaluator._compare,
    ast.BoolOp: Evaluator.short_circuit,
    ast.UnaryOp: Evaluator._unary,
    ast.BinOp: Evaluator._arithmetic,
    ast.IfExp: Evaluator.conditional,
    ast.NamedExpr: Evaluator._walrus,
    ast.Dict: Evaluator._table,
    ast.Lambda: Evaluator._lambda,
    ast.JoinedStr: Evaluator._text,
    ast.FormattedValue: Evaluator._formatted,
    **dict.fromkeys((ast.Tuple, ast.List, ast.Set), Evaluator._collection),
    **dict.fromkeys(
        (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), Evaluator.comprehension
    ),
}
