"""The source as a whole: what a name or attribute means, across scopes and modules."""

from __future__ import annotations

import ast
from collections import deque
from collections.abc import Callable
from typing import Any

from pytest_cit.guards.decisions import Decision, Note
from pytest_cit.guards.frames import (
    Class,
    Frame,
    Function,
    Instance,
    Member,
    Method,
    doubted,
)
from pytest_cit.guards.inputs import Inputs
from pytest_cit.guards.leads import Leads
from pytest_cit.guards.patterns import Patterns
from pytest_cit.guards.sources import Module, Sources
from pytest_cit.guards.values import (
    DOUBTED,
    UNKNOWN,
    Outside,
    Value,
    apply,
    constant,
    lost,
)

#: How many modules and imported names may wait for one another.
MAX_IMPORT_DEPTH = 40


class Program:
    def __init__(
        self, sources: Sources, inputs: Inputs, walk: Callable[[Program, Frame], None]
    ) -> None:
        self.sources = sources
        self.inputs = inputs
        self.patterns = Patterns(inputs.patterns, inputs.features)
        self.leads = Leads(inputs)
        self._walk = walk
        self.decisions: list[Decision] = []
        self.notes: list[Note] = []
        #: The features that the source reads, and those whose variables or modules it may set.
        self.read: set[str] = set()
        self.written: set[str] = set()
        #: The modules and classes that other code gets hold of, and so may change.
        self.shared: set[Module | Class] = set()
        #: Goes up whenever anything of the product is looked at.
        self.touches = 0
        #: Reads under a name that is not known, by scope. Following a call may settle them.
        self.vague_reads: list[tuple[ast.AST, Note]] = []
        self.followed: set[ast.AST] = set()
        #: Functions are scanned last, when the names that they see are complete.
        self.functions: deque[Function] = deque()
        self._frames: dict[Module, Frame] = {}
        self._members: dict[tuple[Module, str], Value] = {}
        self._open: set[object] = set()

    def walk(self, frame: Frame) -> None:
        try:
            self._walk(self, frame)
        except RecursionError:
            if frame.depth:
                raise
            self.notes.append(Note(frame.place(frame.scope), "the code is nested too deeply"))
            frame.route, frame.names = (), {}
        frame.finished = True

    def frame(self, module: Module) -> Frame:
        """The top level of a module, which is scanned on first use."""
        if module not in self._frames:
            frame = Frame(module, module.tree)
            if len(self._open) > MAX_IMPORT_DEPTH or not module.scopes:
                return frame
            self._frames[module] = frame
            self._open.add(module)
            self.walk(frame)
            self._open.remove(module)
        return self._frames[module]

    def reading(self, value: Value) -> Value:
        self.touches += 1
        self.read |= value.basis.features
        return value

    def changeable(self) -> set[str]:
        """The features whose values other code may replace."""
        spaces = (self.frame(s).names if isinstance(s, Module) else s.names for s in self.shared)
        values = [self.follow(value) for names in spaces for value in names.values()]
        replaced = any(self.sources.other_stores[name] for name in ("environ", "getenv"))
        variables = self.inputs.with_variables if replaced else ()
        return self.written.union(variables, *(value.basis.features for value in values))

    def held(self, name: str, value: Value) -> Value:
        """A value once it has a name. Any code that gets hold of a list or a set can change it."""
        if not any(isinstance(item, tuple | frozenset) for item, _ in value.cases):
            return value
        return lost([value]) if name in self.sources.mutated else value.on(DOUBTED)

    def lookup(self, frame: Frame, name: str) -> Value:
        """What a name holds, with imports not yet followed."""
        value = frame.names.get(name)
        if value is None:
            value = self._inherited(frame, name)
        elif (frame.host or frame.scope is frame.module.tree) and (
            frame.module.dynamic or name in self.sources.other_stores
        ):
            value = value.on(DOUBTED)
        if name in frame.module.volatile:
            return doubted(value)
        return value

    def _inherited(self, frame: Frame, name: str) -> Value:
        module = frame.module
        if frame.host:
            host = frame.host
            while host.host:
                host = host.host
            value = self.lookup(host, name)
            return doubted(value) if len(frame.bound.get(name, ())) > 1 else value
        if frame.scope is not module.tree:
            if name in frame.bound and name not in module.declared.get(frame.scope, ()):
                return UNKNOWN
            if isinstance(frame.scope, ast.Lambda) and name in module.looped:
                return UNKNOWN
            outer = frame.outer
            while outer:
                enclosing, names = outer
                if lines := enclosing.bound.get(name):
                    value = names.get(name) or enclosing.names.get(name, UNKNOWN)
                    return doubted(value) if len(lines) > 1 else value
                outer = enclosing.outer
            top = self.frame(module)
            if name in top.names:
                return self._global(top, name)
        if name in module.scopes[module.tree]:
            return UNKNOWN
        return constant(Outside(f"builtins.{name}"))

    def _global(self, top: Frame, name: str) -> Value:
        """A module's name, as code that runs at some later time sees it."""
        module, sources = top.module, self.sources
        value = top.names[name]
        changes = (
            name in top.unsteady
            or name in module.volatile
            or name in sources.other_stores
            or module.dynamic
            or module.location.name in sources.mutated
            or any(names.get(name, value) is not value for names in top.abandoned)
        )
        if not changes:
            return value
        return value.on(DOUBTED) if module.dynamic else doubted(value)

    def follow(self, value: Value) -> Value:
        """The value, with each imported name looked up in its module."""
        for item, _ in value.cases:
            if type(item) is Member:
                return apply(self._follow, value)
        return value

    def _follow(self, item: object) -> object:
        return self.member(item.module, item.name) if isinstance(item, Member) else item

    def member(self, module: Module, name: str) -> Value:
        if known := self._members.get(key := (module, name)):
            return known
        submodule = self.sources.submodule(module, name)
        fallback = constant(submodule) if submodule else UNKNOWN
        if key in self._open or not module.scopes:
            return fallback
        top = self.frame(module)
        if name not in top.names:
            return fallback
        self._open.add(key)
        try:
            value = self.follow(self._global(top, name))
        finally:
            self._open.remove(key)
        if not self._open:  # so nothing that it was made from is incomplete
            self._members[key] = value
        return value if top.finished else value.on(DOUBTED)

    def attribute(self, value: Value, name: str) -> Value:
        if len(value.cases) == 1 and not value.basis.features:
            found = self._attribute(value.only, name)
            return found if found is UNKNOWN else found.on(value.basis)
        if any(isinstance(item, Module | Class | Instance) for item, _ in value.cases):
            found = apply(lambda item: self._attribute(item, name), value)
            return UNKNOWN if found.cases == UNKNOWN.cases else found
        return lost([value])

    def _attribute(self, item: Any, name: str) -> Value:
        kind = type(item)
        if kind is Outside:
            return constant(Outside(f"{item.name}.{name}"))
        if kind is Module:
            return self.member(item, name)
        if kind is Class or kind is Instance:
            return self._of_class(item, name)
        return UNKNOWN

    def _of_class(self, item: Class | Instance, name: str) -> Value:
        owner = item.of if isinstance(item, Instance) else item
        stores = self.sources.own_stores[name] + self.sources.other_stores[name]
        pending, seen = [owner], set()
        while pending:
            each = pending.pop()
            if item is not owner and name in each.fields:
                return each.fields[name].on(DOUBTED) if stores == 1 else lost([each.fields[name]])
            if name in each.names:
                value = self.follow(each.names[name])
                if isinstance(value.only, Function):
                    return constant(Method(value.only, item))
                if item is not owner or stores or "cls" in self.sources.mutated:
                    # A subclass or an instance may have another.
                    return doubted(value)
                return value if owner.plain else value.on(DOUBTED)
            seen.add(each)
            pending += [base for base in reversed(each.bases) if base not in seen]
        return UNKNOWN
