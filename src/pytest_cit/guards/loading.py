"""What importing a module of the source imports in turn."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from pytest_cit.guards.sources import Module, Sources, last_name


def needed_modules(sources: Sources, module: Module) -> set[str]:
    """What must be importable for the module to load, through other modules of the source too."""
    names: set[str] = set()
    pending, seen = [module], {module}
    while pending:
        direct, modules = _imports(sources, pending.pop())
        names |= direct
        pending += modules - seen
        seen |= modules
    return names


def _imports(sources: Sources, importer: Module) -> tuple[set[str], set[Module]]:
    if importer.imports is None:
        names, modules = importer.imports = set(), set()
        for name, level in _plain_imports(importer.tree.body):
            names.add(sources.absolute(name, level, importer))
            parts = name.split(".")
            # Importing a module runs the packages around it too.
            packages = (".".join(parts[:end]) for end in range(1, len(parts) + 1))
            modules.update(filter(None, (sources.find(p, level, importer) for p in packages)))
    return importer.imports


def _plain_imports(body: Sequence[ast.stmt]) -> Iterator[tuple[str, int]]:
    for statement in body:
        match statement:
            case ast.Import(aliases):
                yield from ((alias.name, 0) for alias in aliases)
            case ast.ImportFrom(package, aliases, level):
                yield package or "", level
                yield from ((f"{package or ''}.{a.name}".lstrip("."), level) for a in aliases)
            case ast.Expr(ast.Call(function, [ast.Constant(str(name)), *_])) | ast.Assign(
                _, ast.Call(function, [ast.Constant(str(name)), *_])
            ) if last_name(function) == "importorskip":
                yield name, 0
