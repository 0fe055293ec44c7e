"""Optional dependencies: what a project declares, and what its source imports."""

from __future__ import annotations

import ast
import configparser
import importlib.machinery
import importlib.metadata
import importlib.util
import re
import sys
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_cit.errors import CitError, Place
from pytest_cit.files import read_text
from pytest_cit.guards.sources import Sources

#: Loaded before a product is in place, so they cannot be hidden.
_OF_PYTEST = frozenset(
    {"pytest", "pluggy", "iniconfig", "packaging", "pygments", "py", "pytest_cit", "pysat"}
    | {"coverage", "xdist", "execnet", "hypothesis", "typing_extensions", "setuptools", "pip"}
)
#: Whether these are there depends on the interpreter.
_OF_PYTHON = sys.stdlib_module_names | {
    "annotationlib",
    "backports",
    "compression",
    "js",
    "pyodide",
}
_FOR_DEVELOPERS = re.compile(
    r"(all|full|complete|dev(el(op(ment)?)?)?|test(s|ing)?|docs?|lint|typ(es|ing)|ci|build)([-_].*)?"
)


@dataclass
class Declared:
    """Names of distributions."""

    required: list[str] = field(default_factory=list)
    extras: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class Dependency:
    name: str
    modules: list[str]
    installed: bool


def declared(folder: Path) -> Declared:
    """From ``pyproject.toml``, ``setup.cfg``, or literals in ``setup.py``."""
    found = Declared()
    readers = {"pyproject.toml": _pyproject, "setup.cfg": _setup_cfg, "setup.py": _setup_py}
    for name, read in readers.items():
        if (path := folder / name).is_file():
            try:
                required, extras = read(read_text(path))
                found.required += _names(required)
                found.extras |= {str(extra): _names(needs) for extra, needs in extras.items()}
            except (
                ValueError,
                SyntaxError,
                TypeError,
                AttributeError,
                configparser.Error,
            ) as error:
                raise CitError(f"cannot read the dependencies: {error}", Place(str(path))) from None
    return found


def _names(requirements: Any) -> list[str]:
    lines = requirements.splitlines() if isinstance(requirements, str) else requirements
    return [match[1] for line in lines if (match := re.match(r"\s*(\w[\w.-]*)", line))]


def _pyproject(text: str) -> tuple[Any, Mapping[str, Any]]:
    document = tomllib.loads(text)
    project, poetry = document.get("project", {}), document.get("tool", {}).get("poetry", {})
    needs = poetry.get("dependencies", {}).items()
    required = [
        name for name, spec in needs if not (isinstance(spec, dict) and spec.get("optional"))
    ]
    extras = poetry.get("extras", {}) | project.get("optional-dependencies", {})
    return [*required, *project.get("dependencies", ())], extras


def _setup_cfg(text: str) -> tuple[Any, Mapping[str, Any]]:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    section = "options.extras_require"
    extras = dict(parser.items(section)) if parser.has_section(section) else {}
    return parser.get("options", "install_requires", fallback=""), extras


def _setup_py(text: str) -> tuple[Any, Mapping[str, Any]]:
    literals: dict[str | None, Any] = {}
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.keyword) and node.arg in ("install_requires", "extras_require"):
            try:
                literals[node.arg] = ast.literal_eval(node.value)
            except ValueError:
                continue  # computed, and setup.py is never run
    return literals.get("install_requires", ()), literals.get("extras_require", {})


def dependencies(
    sources: Sources, imports: Mapping[str, bool], project: Declared
) -> Iterator[Dependency]:
    """One for each extra that the source uses, and for each other optional import."""
    outside: dict[str, bool] = {}
    for name, optional in imports.items():
        top = name.partition(".")[0]
        if not sources.owns(top) and top.isidentifier() and not top.startswith("_"):
            outside[top] = outside.get(top, False) or optional
    providers = importlib.metadata.packages_distributions()

    def modules_of(distributions: list[str]) -> list[str]:
        wanted = set(map(_stem, distributions))
        return [
            module
            for module in sorted(outside)
            if not wanted.isdisjoint(map(_stem, [module, *providers.get(module, ())]))
        ]

    taken = {*_OF_PYTHON, *_OF_PYTEST, *modules_of(project.required)}
    extras = {
        extra: modules_of(needs)
        for extra, needs in project.extras.items()
        if not _FOR_DEVELOPERS.fullmatch(extra.lower())
    }
    for extra in sorted(extras, key=lambda extra: len(extras[extra])):
        if modules := [module for module in extras[extra] if module not in taken]:
            # An extra may list alternatives, one for each platform.
            present = list(filter(_is_installed, modules))
            taken.update(present or modules)
            yield Dependency(extra, present or modules, bool(present))
    for module in sorted(outside):
        if outside[module] and module not in taken:
            yield Dependency(module, [module], _is_installed(module))
    yield from _compiled(sources, [name for name, optional in imports.items() if optional])


def _compiled(sources: Sources, names: list[str]) -> Iterator[Dependency]:
    """The project's own extension modules, where it can do without them."""
    found: dict[str, bool] = {}
    for name in names:
        parts = name.split(".")
        for end in range(1, len(parts)):
            package = sources.find(".".join(parts[:end]), 0)
            if package and package.is_package and not sources.submodule(package, parts[end]):
                endings = {
                    p.name[len(parts[end]) :] for p in package.location.glob(f"{parts[end]}.*")
                }
                built = not endings.isdisjoint(importlib.machinery.EXTENSION_SUFFIXES)
                if parts[end] != "*" and (built or endings & {".c", ".pyx", ".pyi"}):
                    found[".".join(parts[: end + 1])] = built
    if found:
        built_ones = sorted(name for name in found if found[name])
        yield Dependency("compiled", built_ones or sorted(found), bool(built_ones))


def _stem(name: str) -> str:
    """What a distribution and its module usually have in common, as PyYAML and yaml do."""
    folded = re.sub(r"[-_.]+", "_", name.lower())
    return re.sub(r"^(python_|py_?)(?=...)|_(py(thon)?|binary)$", "", folded)


def _is_installed(module: str) -> bool:
    # For a name with no dot, this imports nothing.
    return module in sys.modules or importlib.util.find_spec(module) is not None
