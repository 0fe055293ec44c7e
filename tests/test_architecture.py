"""Imports point one way."""

import ast
from pathlib import Path

import pytest

import pytest_cit

PACKAGE = Path(pytest_cit.__file__).parent
PARTS = sorted(
    {path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")}
)
#: A part may import itself, and the parts of the layers before its own.
LAYERS = [
    {"errors", "memory"},
    {"files"},
    {"model"},
    {"formats", "sampling"},
    {"diagnosis", "guards", "machines", "compose", "reports"},
    {"api", "hooks"},
    {"running", "parametrizing"},
    {"commands"},
    {"plugin", "cli"},
    {"__init__", "__main__"},
]
LEVELS = {part: level for level, layer in enumerate(LAYERS) for part in layer}
MAY_IMPORT_PYTEST = {"hooks", "running", "parametrizing", "commands", "plugin"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path}: a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("part", PARTS)
def test_a_part_imports_only_what_is_below_it(part):
    for path in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        for top, *rest in imports(path):
            where = f"{path.relative_to(PACKAGE)} imports {'.'.join([top, *rest])}"
            if top == "pytest_cit" and rest and rest[0] != part:
                assert LEVELS[rest[0]] < LEVELS[part], where
            assert top != "_pytest", where
            assert top != "pytest" or part in MAY_IMPORT_PYTEST, where
            assert top not in ("pysat", "pysolvers") or path.match("model/solver.py"), where
