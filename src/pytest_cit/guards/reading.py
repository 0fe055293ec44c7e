"""The ways in which source reads a product: variables, imports, and ``product[...]``."""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from pytest_cit.errors import did_you_mean
from pytest_cit.guards.decisions import Note
from pytest_cit.guards.formulas import NEVER, opposite
from pytest_cit.guards.frames import Class, Frame, Raised, State, Step
from pytest_cit.guards.program import Program
from pytest_cit.guards.sources import Module
from pytest_cit.guards.values import (
    UNKNOWN,
    Basis,
    Outside,
    Trust,
    Truth,
    Vague,
    Value,
    apply,
    constant,
    gather,
)

ENVIRON = "os.environ"
PRODUCT = "pytest_cit.current()"
MISSING_MODULE, MISSING_KEY = "ModuleNotFoundError", "KeyError"
#: For each of those, the names that catch it.
CATCHERS = {
    MISSING_MODULE: {MISSING_MODULE, "ImportError", "Exception", "BaseException"},
    MISSING_KEY: {MISSING_KEY, "LookupError", "Exception", "BaseException"},
}

_NONE = constant(None)
_ENVIRON = Outside(ENVIRON)
#: Methods that read a variable, and may then set or remove it.
_SWAPS = frozenset({f"{ENVIRON}.setdefault", f"{ENVIRON}.pop"})
_LOOKS = frozenset(f"{ENVIRON}.{method}" for method in ("copy", "items", "keys", "values"))
_IMPORTERS = frozenset({"importlib.import_module", "builtins.__import__", "pytest.importorskip"})
_FINDERS = frozenset({"importlib.util.find_spec", "pkgutil.find_loader"})


class Reader(ABC):
    def __init__(self, program: Program, frame: Frame) -> None:
        self.program = program
        self.frame = frame
        self.inputs = program.inputs

    @abstractmethod
    def owner(self, node: ast.expr) -> Value:
        """The value of an expression that is only looked into, or called."""

    @abstractmethod
    def declared(self, node: ast.expr) -> Value | None:
        """The feature that a pattern of the model makes of an expression."""

    def value(self, node: ast.expr) -> Value:
        value = self.owner(node)
        # Whatever gets hold of these can change them.
        if type(item := value.only) is Module:
            self.share(value)
        elif item == _ENVIRON:
            self.setting(UNKNOWN)
        return value

    def share(self, value: Value) -> None:
        for item, _ in value.cases:
            if isinstance(item, Module | Class):
                self.program.shared.add(item)

    def hand_over(self, values: Iterable[Value]) -> None:
        for value in values:
            if value.basis.features:
                self.inputs.passed_on(value)

    def note(self, node: ast.AST, text: str) -> None:
        if not self.frame.depth:
            self.program.notes.append(Note(self.frame.place(node), text))

    def _name(self, key: Value, node: ast.AST, what: str) -> str | None:
        self.program.touches += 1
        if isinstance(name := key.only, str):
            return name
        if what and not self.frame.depth:
            note = Note(self.frame.place(node), f"cannot tell which {what} this reads")
            self.program.vague_reads.append((self.frame.scope, note))
        return None

    def variable(self, key: Value, node: ast.AST, default: Value | None = _NONE) -> Value:
        """With no default, it raises where the variable is unset."""
        name = self._name(key, node, "environment variable" if self.inputs.with_variables else "")
        if name is None or (value := self.inputs.variable(name)) is None:
            return UNKNOWN
        value = self.program.reading(value.on(key.basis))
        if default is not None:
            self.inputs.defaulted(name, default)
            return apply(lambda text: default if text is None else text, value)
        unset = next((formula for text, formula in value.cases if text is None), NEVER)
        self.require(Truth(opposite(unset), unset, value.basis), MISSING_KEY, node, value.basis)
        return gather((case for case in value.cases if case[0] is not None), value.basis)

    def setting(self, key: Value) -> None:
        """The source sets or removes a variable, so a test of it proves nothing."""
        if not isinstance(key.only, str):
            self.program.written.update(self.inputs.with_variables)
        elif value := self.inputs.variable(key.only):
            self.program.written |= value.basis.features

    def providing(self, key: Value) -> None:
        """The source puts a module into ``sys.modules``, so importing it proves nothing."""
        if not isinstance(key.only, str):
            self.program.written.update(self.inputs.with_modules)
        elif found := self.inputs.module(key.only):
            self.program.written |= found.basis.features

    def _module_name(self, key: Value, node: ast.AST, optional: bool) -> str | None:
        if optional and self.inputs.with_modules and not isinstance(key.only, str):
            self.program.leads.imported(self.frame, node)
        return self._name(key, node, "")

    def feature(self, key: Value, node: ast.AST, trust: Trust) -> Value:
        sure = trust is Trust.EXACT
        if (name := self._name(key, node, "feature" if sure else "")) is None:
            return UNKNOWN
        if value := self.inputs.feature(name):
            return self.program.reading(value.on(key.basis, Basis(trust=trust)))
        if sure:
            hint = did_you_mean(name, self.inputs.features)
            self.note(node, f"the model has no feature {name!r}{hint}")
        return UNKNOWN

    @property
    def catches_imports(self) -> bool:
        return not CATCHERS[MISSING_MODULE].isdisjoint(self.frame.catching)

    def importing(self, name: str, node: ast.AST, *, optional: bool = False) -> bool:
        """Go on only where the module can be imported. False if no feature has a say in that."""
        self.inputs.imported(name, optional or self.catches_imports)
        if (found := self.inputs.module(name)) is None:
            return False
        self.program.reading(found.as_value())
        if not self.catches_imports:
            self.program.leads.needed(self.frame, found.basis.features)
        # Whatever else may go wrong, a hidden module is never imported.
        self.require(found, MISSING_MODULE, node, Basis(found.basis.features))
        return True

    def require(self, needed: Truth, exception: str, node: ast.AST, basis: Basis) -> None:
        """Raise where the test is false. ``basis`` is that of going on."""
        frame = self.frame
        onward = (*frame.route, Step(needed.true, basis))
        if frame.catching:
            state = State((*frame.route, Step(needed.false, needed.basis)), dict(frame.names))
            frame.raised.append(Raised(exception, state, node, onward))
        frame.route = onward

    def outside_call(
        self, function: Value, arguments: Sequence[Value], node: ast.Call
    ) -> Value | None:
        """The result of a function from outside, if it is one that reads the product."""
        name = function.only.name
        first, second = (*arguments, UNKNOWN)[0], (*arguments, _NONE, _NONE)[1]
        if name in (f"{ENVIRON}.get", "os.getenv"):
            return self.variable(first, node, second)
        if name == "pytest_cit.current":
            self.program.touches += 1
            return constant(Outside(PRODUCT))
        if name == f"{PRODUCT}.get":
            return self.feature(first, node, function.basis.trust)
        if name in _SWAPS:
            self.setting(first)
            return self.variable(first, node, second) if isinstance(first.only, str) else None
        if name.startswith(f"{ENVIRON}.") and name not in _LOOKS:
            self.setting(first)
        elif name.endswith(".load_dotenv"):
            self.setting(UNKNOWN)
        elif name == "sys.modules.setdefault":
            self.providing(first)
        elif name in _IMPORTERS and (
            module := self._module_name(first, node, self.catches_imports)
        ):
            if self.importing(module, node, optional=name == "pytest.importorskip"):
                return constant(Vague.TRUTHY)
            self.frame.hazards += 1
        elif name in _FINDERS and (module := self._module_name(first, node, True)):
            self.inputs.imported(module, True)
            if found := self.inputs.module(module):
                cases = [(Vague.TRUTHY, found.true), (None, found.false)]
                return self.program.reading(gather(cases, found.basis))
        return None
