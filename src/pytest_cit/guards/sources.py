"""The files to scan, parsed, and what one look at each says about the names that it binds."""

from __future__ import annotations

import ast
import os
import sys
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any

from pytest_cit.errors import CitError, Place
from pytest_cit.files import read_bytes
from pytest_cit.guards.decisions import Note
from pytest_cit.guards.values import Thing

_NOT_SOURCE = frozenset({"__pycache__", "node_modules", "site-packages"})
MUTATORS = frozenset({"append", "extend", "insert", "remove", "pop", "add", "discard", "update"})

#: For each name that a scope binds, the lines where it does.
Bindings = dict[str, list[int]]


@dataclass(eq=False)
class Module(Thing):
    """A file, or a folder with no ``__init__.py``."""

    #: Without ``.py`` or ``__init__.py``.
    location: Path
    #: As it is shown.
    path: str = ""
    tree: ast.Module = field(default_factory=lambda: ast.Module([], []))
    lines: int = 0
    is_package: bool = True
    scopes: dict[ast.AST, Bindings] = field(default_factory=dict)
    #: The names that each function declares ``global`` or ``nonlocal``.
    declared: dict[ast.AST, set[str]] = field(default_factory=lambda: defaultdict(set))
    #: Those of them that it assigns, so that they can change at any call, and names of types.
    volatile: set[str] = field(default_factory=set)
    generators: set[ast.AST] = field(default_factory=set)
    #: The functions that have a ``return`` with a value.
    returning: set[ast.AST] = field(default_factory=set)
    #: It uses ``globals()`` or ``exec``, so any of its names may change.
    dynamic: bool = False
    #: The variables of its comprehensions.
    looped: set[str] = field(default_factory=set)
    #: The names that it imports as it loads, and the modules of the source among them.
    imports: tuple[set[str], set[Module]] | None = None


class Sources:
    def __init__(self, paths: Sequence[Path], folder: Path) -> None:
        """Files are shown relative to ``folder``."""
        self._folder = folder
        self.files: list[Module] = []
        self.notes: list[Note] = []
        #: How often each attribute is assigned, on ``self`` and on anything else.
        self.own_stores: Counter[str] = Counter()
        self.other_stores: Counter[str] = Counter()
        #: The last names of objects that are changed in place or given to ``setattr``.
        self.mutated: set[str] = set()
        self._aliases: set[tuple[str, str]] = set()
        self._located: dict[Path, Module] = {}
        self._named: dict[str, set[Path]] = defaultdict(set)
        seen = set()
        self._roots = [Path(os.path.abspath(path)) for path in paths]
        for root in self._roots:
            for path in self._python_files(root):
                if path not in seen:
                    seen.add(path)
                    self._add(path, root)
        self.mutated |= {name for alias, name in self._aliases if alias in self.mutated}

    def _shown(self, path: Path) -> str:
        inside = path.is_relative_to(self._folder)
        return (path.relative_to(self._folder) if inside else path).as_posix()

    def _python_files(self, root: Path) -> Iterator[Path]:
        def left_out(folder: Path, why: str) -> None:
            self.notes.append(Note(Place(self._shown(folder)), why))

        def unreadable(error: OSError) -> None:
            left_out(Path(error.filename), f"cannot read the folder: {error.strerror}")

        if not root.exists():
            raise CitError("there is no such file or folder to scan", Place(str(root)))
        if not root.is_dir():
            yield root
            return
        for folder, folders, files in os.walk(root, onerror=unreadable):
            folders[:] = sorted(name for name in folders if _may_hold_source(Path(folder, name)))
            for inner in (Path(folder, name) for name in folders):
                if inner.is_symlink() and _is_package(inner) and inner not in self._roots:
                    left_out(inner, "the package is a link; name it as a source to scan it")
            paths = (Path(folder, name) for name in sorted(files) if name.endswith(".py"))
            yield from filter(Path.is_file, paths)

    def _add(self, path: Path, root: Path) -> None:
        shown, is_package = self._shown(path), path.name == "__init__.py"
        module = Module(path.parent if is_package else path.with_suffix(""), shown)
        module.is_package = is_package
        try:
            source = read_bytes(path)
            with warnings.catch_warnings(action="ignore"):
                module.tree = ast.parse(source)
        except CitError as error:
            self.notes.append(Note(Place(shown), error.message))
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            place = Place(shown, getattr(error, "lineno", None))
            cause = getattr(error, "msg", None) or str(error) or "it is nested too deeply"
            self.notes.append(Note(place, f"the file does not parse: {cause}"))
        else:
            module.lines = len(source.splitlines())
            self.files.append(module)
            self._survey(module)
        self._located[module.location] = module
        top = root if root.is_dir() else root.parent
        for location in (module.location, *module.location.parents):
            if not (location.is_relative_to(top) or _is_package(location)):
                break
            self._located.setdefault(location, Module(location))
            # Any folder that is not a package may be on sys.path.
            if not _is_package(location.parent):
                self._named[location.name].add(location)

    def find(self, name: str, level: int, importer: Module | None = None) -> Module | None:
        """The module of the source that an import means, if that is clear."""
        parts = name.split(".") if name else []
        if level and importer:
            ups = [".."] * (level - importer.is_package)
            return self._located.get(
                Path(os.path.normpath(importer.location.joinpath(*ups, *parts)))
            )
        first = name.partition(".")[0]
        tops = () if first in sys.stdlib_module_names else self._named.get(first, ())
        found = [self._located.get(top.joinpath(*parts[1:])) for top in tops]
        modules = [module for module in found if module]
        modules = [module for module in modules if module.path] or modules
        return modules[0] if len(modules) == 1 else None

    def absolute(self, name: str, level: int, importer: Module) -> str:
        """The dotted name that a relative import stands for."""
        if not level:
            return name
        folders = [importer.location] * importer.is_package + list(importer.location.parents)
        packages = [folder.name for folder in takewhile(_is_package, folders)][level - 1 :]
        return ".".join(filter(None, [*reversed(packages), name]))

    def owns(self, name: str) -> bool:
        return name.partition(".")[0] in self._named

    def submodule(self, package: Module, name: str) -> Module | None:
        return self._located.get(package.location / name) if package.is_package else None

    def _survey(self, module: Module) -> None:
        pending: list[ast.AST] = [module.tree]
        while pending:
            scope = pending.pop()
            bound = module.scopes[scope] = defaultdict(list)
            body: Any = getattr(scope, "body", [])
            stack = list(body) if isinstance(body, list) else [body]
            for parameter in parameters(scope):
                bound[parameter.arg].append(0)
            while stack:
                node = stack.pop()
                kind = type(node)
                if kind is ast.Name:
                    if type(node.ctx) is not ast.Load:
                        bound[node.id].append(node.lineno)
                    continue
                if kind in _NOTABLE:
                    self._notice(node, module, scope)
                if kind in _SCOPES:
                    pending.append(node)
                for name in _CHILDREN.get(kind, ()):
                    child = getattr(node, name)
                    if type(child) is list:
                        stack += child
                    elif child is not None:
                        stack.append(child)
            module.volatile |= module.declared.get(scope, set()) & bound.keys()

    def _notice(self, node: Any, module: Module, scope: ast.AST) -> None:
        kind = type(node)
        if kind is ast.Attribute:
            if type(node.ctx) is not ast.Load:
                own = last_name(node.value) == "self"
                (self.own_stores if own else self.other_stores)[node.attr] += 1
            elif node.attr in MUTATORS or node.attr == "__dict__":
                self.mutated.add(last_name(node.value))
        elif kind is ast.Call:
            self._notice_call(node, module, scope)
        elif kind is ast.Subscript:
            if type(node.ctx) is not ast.Load:
                self.mutated.add(last_name(node.value))
            module.dynamic |= last_name(node.slice) == "__name__"  # in sys.modules
        elif kind is ast.comprehension:
            module.looped.update(map(last_name, ast.walk(node.target)))
        elif kind in _TYPE_NAMES:
            module.volatile.add(last_name(node.name) or node.name)
        elif kind is ast.Return:
            module.returning.update([scope] if node.value else ())
        elif kind in (ast.Global, ast.Nonlocal):
            module.declared[scope].update(node.names)
        elif kind in (ast.Yield, ast.YieldFrom):
            module.generators.add(scope)
        elif bound := bound_name(node):
            module.scopes[scope][bound].append(node.lineno)
            if kind is ast.alias and node.asname:
                self._aliases.add((node.asname, node.name.rpartition(".")[2]))

    def _notice_call(self, node: ast.Call, module: Module, scope: ast.AST) -> None:
        name = last_name(node.func)
        patches = "patch" in (name, last_name(getattr(node.func, "value", None)))
        if (patches or name in ("setattr", "delattr")) and node.args:
            # The first text is the attribute, or a dotted path to it.
            texts = (getattr(argument, "value", None) for argument in node.args[:2])
            if path := next((text for text in texts if isinstance(text, str)), None):
                self.other_stores[path.rpartition(".")[2]] += 1
            else:
                # As in setattr(sys.modules["app.conf"], name, value).
                parts = (getattr(part, "value", None) for part in ast.walk(node.args[0]))
                named = (part.rpartition(".")[2] for part in parts if isinstance(part, str))
                self.mutated.update([last_name(node.args[0]), *named])
        at_top = scope is module.tree and not node.args
        module.dynamic |= name in ("globals", "exec") or (at_top and name in ("locals", "vars"))


def bound_name(node: ast.AST) -> str | None:
    """The name that a definition, import, handler or capture pattern binds."""
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    return getattr(node, "name", None) or getattr(node, "rest", None)


def last_name(node: ast.AST | None) -> str:
    """``c`` for ``a.b.c``, and nothing for what is no name."""
    return getattr(node, "attr", None) or getattr(node, "id", "")


def parameters(scope: ast.AST) -> list[ast.arg]:
    if not isinstance(given := getattr(scope, "args", None), ast.arguments):
        return []
    starred = filter(None, (given.vararg, given.kwarg))
    return [*given.posonlyargs, *given.args, *given.kwonlyargs, *starred]


def _is_package(folder: Path) -> bool:
    return os.path.isfile(os.path.join(folder, "__init__.py"))


def _may_hold_source(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in _NOT_SOURCE:
        return False
    if folder.name in ("build", "dist") and not _is_package(folder):
        return False
    return not any(os.path.exists(folder / sign) for sign in ("pyvenv.cfg", "conda-meta"))


_SCOPES = frozenset({ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef})
#: Python 3.12 has these.
_TYPE_NAMES = {
    vars(ast).get(name) for name in ("TypeAlias", "TypeVar", "TypeVarTuple", "ParamSpec")
}
_NOTABLE = {
    *(*_SCOPES, *_TYPE_NAMES, ast.comprehension),
    *(ast.Attribute, ast.Call, ast.Subscript, ast.Global, ast.Nonlocal, ast.Yield, ast.YieldFrom),
    *(ast.Return, ast.alias, ast.ExceptHandler, ast.MatchAs, ast.MatchStar, ast.MatchMapping),
}
_NO_NODES = {"ctx", "op", "ops", "attr", "name", "id", "type_comment", "annotation", "returns"}
#: The fields to look into. The body of a scope has its own turn.
_CHILDREN = {
    kind: tuple(
        name
        for name in kind._fields
        if name not in _NO_NODES
        and not (kind in _SCOPES and name == "body")
        and not (kind is ast.comprehension and name == "target")
    )
    for kind in vars(ast).values()
    if isinstance(kind, type) and issubclass(kind, ast.AST) and kind is not ast.Constant
}
