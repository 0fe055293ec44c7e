"""Statements that bind names: assignments, imports and definitions."""

from __future__ import annotations

import ast
import sys

from pytest_cit.guards import operations
from pytest_cit.guards.expressions import Evaluator
from pytest_cit.guards.following import TRANSPARENT
from pytest_cit.guards.formulas import ALWAYS, opposite
from pytest_cit.guards.frames import Class, Frame, Instance, Member, Step, summed
from pytest_cit.guards.loading import needed_modules
from pytest_cit.guards.reading import ENVIRON, MISSING_MODULE
from pytest_cit.guards.sources import Module, bound_name, last_name
from pytest_cit.guards.values import (
    DOUBTED,
    UNKNOWN,
    Outside,
    Thing,
    Truth,
    Value,
    constant,
    lost,
    merged,
)


class Binder(Evaluator):
    def assign(self, node: ast.Assign | ast.AnnAssign) -> None:
        if node.value is None:
            return
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        match targets, node.value:
            case [ast.Tuple(names)], ast.Tuple(parts) if len(names) == len(parts) and not any(
                isinstance(each, ast.Starred) for each in (*names, *parts)
            ):
                values = [self.value(part) for part in parts]
                for name, part, value in zip(names, parts, values, strict=True):
                    self.receive(name, part, value)
            case _:
                value = self.value(node.value)
                for target in targets:
                    self.receive(target, node.value, value)

    def receive(self, target: ast.expr, origin: ast.expr, value: Value) -> None:
        self.program.leads.assigned(self.frame, target, origin, value)
        self.store(target, value)

    def augment(self, node: ast.AugAssign) -> None:
        operand = self.value(node.value)
        before = self.value(node.target) if isinstance(node.target, ast.Name) else UNKNOWN
        self.receive(node.target, node.value, operations.arithmetic(node.op, before, operand))

    def delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            self.store(target, UNKNOWN)

    def store(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.frame.bind(name, self.program.held(name, value))
            case ast.Attribute(owner, name):
                instance, value = self.owner(owner).only, self.program.held(name, value)
                initializing = getattr(self.frame.scope, "name", "") == "__init__"
                if isinstance(instance, Instance) and initializing and value.basis.features:
                    instance.of.fields[name] = value if self.frame.parent is None else lost([value])
                else:
                    self.hand_over([value])
            case ast.Subscript(owner, key):
                container, index = self.owner(owner), self.value(key)
                if container.only == Outside(ENVIRON):
                    self.setting(index)
                elif container.only == Outside("sys.modules") and last_name(key) != "__name__":
                    self.providing(index)
                self.hand_over([value])
            case ast.Tuple(parts) | ast.List(parts):
                exact = not any(isinstance(part, ast.Starred) for part in parts)
                for position, part in enumerate(parts):
                    self.store(
                        part, operations.element(value, position) if exact else lost([value])
                    )
            case ast.Starred(part):
                self.store(part, UNKNOWN)

    def import_modules(self, node: ast.Import) -> None:
        sources, frame = self.program.sources, self.frame
        for alias in node.names:
            self._import(alias.name, sources.find(alias.name, 0, frame.module), node)
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            module = sources.find(name, 0, frame.module) or Outside(name, solid=True)
            frame.bind(bound_name(alias) or name, constant(module))

    def import_names(self, node: ast.ImportFrom) -> None:
        sources, frame = self.program.sources, self.frame
        module = sources.find(node.module or "", node.level, frame.module)
        package = sources.absolute(node.module or "", node.level, frame.module)
        for alias in node.names:
            name = f"{package}.{alias.name}".lstrip(".")
            inner = sources.submodule(module, alias.name) if module else None
            optional = self._import(name, inner or module, node)
            if alias.name == "*":
                self._import_all(module)
            elif optional:
                # A guess: what is imported from an optional module is rarely None.
                frame.bind(alias.asname or alias.name, constant(Outside(name, True)).on(DOUBTED))
            else:
                item = Member(module, alias.name) if module else Outside(name)
                frame.bind(alias.asname or alias.name, constant(item))

    def _import_all(self, module: Module | None) -> None:
        frame, top = self.frame, self.program.frame(module) if module else None
        if not top or not top.finished or top.starred or top.module.dynamic:
            frame.starred = True
            frame.names = {name: value.on(DOUBTED) for name, value in frame.names.items()}
        if top is None:
            return
        listed = top.names.get("__all__", UNKNOWN).only
        public = [name for name in top.names if not name.startswith("_")]
        for name in map(str, listed) if isinstance(listed, tuple) else public:
            value = constant(Member(top.module, name))
            frame.bind(name, value.on(DOUBTED) if name in frame.names else value)

    def _import(self, name: str, module: Module | None, node: ast.stmt) -> bool:
        """Go on where the import works. True if that is up to a feature."""
        frame = self.frame
        frame.exposed |= module is not None
        if getattr(node, "is_lazy", 0) or (
            "__lazy_modules__" in frame.names and not frame.catching
        ):
            return False  # it fails where the name is used
        if self.importing(name, node):
            return True
        if module and self.catches_imports:
            needs = self._needs(module)
            if needs.formula is not ALWAYS:
                basis = merged([needs.basis, DOUBTED])
                needed = Truth(needs.formula, opposite(needs.formula), basis)
                self.require(needed, MISSING_MODULE, node, basis)
                return False
        frame.hazards += name.partition(".")[0] not in sys.stdlib_module_names
        return False

    def _needs(self, module: Module) -> Step:
        """Where a module of the source can be imported."""
        sources, top = self.program.sources, self.program.frame(module)
        route = top.route if top.finished else ()
        if self.inputs.with_modules:
            names = needed_modules(sources, module) - needed_modules(sources, self.frame.module)
            found = filter(None, map(self.inputs.module, sorted(names)))
            route += tuple(Step(each.true, each.basis) for each in found)
        return summed(route)

    def define_function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        function = self.define(node)
        function.owner = self.frame.defines
        self.program.leads.defined(self.frame, node)
        value = constant(function) if function.decorators <= TRANSPARENT else UNKNOWN
        decorators = (self.program.lookup(self.frame, name).only for name in function.decorators)
        if any(isinstance(each, Thing | Member) for each in decorators):
            value = value.on(DOUBTED)  # the source's own may only be named like Python's
        self.frame.bind(node.name, value)

    def define_class(self, node: ast.ClassDef) -> None:
        frame = self.frame
        for part in (*node.decorator_list, *(keyword.value for keyword in node.keywords)):
            self.value(part)
        bases = [self.value(base).only for base in node.bases]
        defined = Class(
            bases=[base for base in bases if isinstance(base, Class)],
            plain=not (bases or node.keywords or node.decorator_list),
            is_enum=any(last_name(base).endswith("Enum") for base in node.bases),
        )
        body = Frame(frame.module, node, frame.route, host=frame, defines=defined)
        body.parent, body.depth = frame.parent, frame.depth
        self.program.walk(body)
        defined.names = body.names
        frame.bind(node.name, constant(defined))
