"""What a draft needs to know of Django, whose projects keep their features in settings."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from pytest_cit.guards.sources import Module


def installed_apps(module: Module) -> Iterator[str]:
    """The modules that Django always imports, if this is its settings."""
    for statement in module.tree.body:
        match statement:
            case (
                ast.Assign([ast.Name("INSTALLED_APPS")], apps)
                | ast.AnnAssign(ast.Name("INSTALLED_APPS"), _, ast.expr() as apps)
                | ast.AugAssign(ast.Name("INSTALLED_APPS"), _, apps)
            ):
                for app in getattr(apps, "elts", ()):
                    if isinstance(app, ast.Constant) and isinstance(app.value, str):
                        yield app.value


def switches(module: Module) -> Iterator[str]:
    """The settings that the module tests for truth, or reads with a boolean default."""
    aliases = {
        alias.asname or alias.name
        for statement in module.tree.body
        if isinstance(statement, ast.ImportFrom) and statement.module == "django.conf"
        for alias in statement.names
        if alias.name == "settings"
    }
    for node in ast.walk(module.tree) if aliases else ():
        match node:
            case ast.Call(
                ast.Name("getattr"),
                [ast.Name(owner), ast.Constant(str(name)), ast.Constant(bool())],
            ) if owner in aliases:
                yield name
            case ast.If(test) | ast.IfExp(test):
                yield from _tested(test, aliases)


def _tested(test: ast.expr, aliases: set[str]) -> Iterator[str]:
    match test:
        case ast.Attribute(ast.Name(owner), name) if owner in aliases and name.isupper():
            yield name
        case ast.UnaryOp(ast.Not(), operand):
            yield from _tested(operand, aliases)
        case ast.BoolOp(_, operands):
            for operand in operands:
                yield from _tested(operand, aliases)
