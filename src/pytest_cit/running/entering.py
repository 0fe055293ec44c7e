"""What every pytest run gets: options and markers, and the look for a model.

Every pytest run in the environment loads this module, so it imports nothing heavy until it
has seen a model, a job or one of its options.
"""

from __future__ import annotations

import re
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from pytest_cit import hooks
from pytest_cit.running import handover, importing

_ACTIVE = pytest.StashKey[bool]()

#: What may open ``[tool.pytest-cit]``. The name alone is also there as a dependency.
_TABLE = rb"tool\W*(pytest-cit|\])|tool *="

_MARKERS = (
    "requires_feature(*conditions): run only on the products where all conditions hold.",
    "cit_paths(machine, cover='transitions'): a case for each path of the product's machine.",
    "feature_model(path_or_mapping): declare the model, as pytestmark of a root conftest.",
)


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cit", "combinatorial interaction testing")

    def add(name: str, metavar: str | None, help: str, *, ini: Any = None, **more: Any) -> None:
        more |= {"metavar": metavar} if metavar else {"action": "store_true"}
        group.addoption(f"--cit-{name}", default=None, help=help, **more)
        if ini:
            parser.addini(f"cit_{name.replace('-', '_')}", f"Default for --cit-{name}", type=ini)

    add("t", "T", "Run the tests on a T-wise array of products (1 to 6).", ini="string")
    add("product", "ID_OR_CONDITION", "Run one product, the valid one nearest the default.")
    add("model", "PATH", "The feature model. Default: cit.yaml in the rootdir.", ini="string")
    add("per-test", None, "Give every bound test the full strength T.", ini="bool")
    add("seed", "N", "Pick another array. Default: 0.", ini="string")
    add("effort", "N", "Search this much for a smaller array. Default: 1.", ini="string")
    add("timeout", "SECONDS", "Stop a test or build that takes longer.", ini="string")
    add("report", "PATH", "Write a report, by its ending. Repeatable.", action="append")
    add("probes", "N", "The most runs to spend on diagnosis; 0 turns it off.", ini="string")
    add("accept", None, "Write the causes found to cit-accepted.yaml, as expected failures.")
    add("ignore-accepted", None, "Run as if there were no cit-accepted.yaml.")
    add("jobs", "N|auto", "Run this many products side by side. Default: 1.", ini="string")
    add("shard", "I/N", "Run the I-th of N parts of the products.")
    add("list", "FORMAT", "Print the plan and stop.", choices=("table", "json", "github"))
    add("lock", None, "Write or update cit.lock, which keeps the products the same.")
    add("locked", None, "Fail if cit.lock is missing or out of date.", ini="bool")
    add("max-products", "N", "Run the N most valuable products only.", ini="string")
    add("target", "PERCENT", "Stop at this share of the interactions or weight.", ini="string")
    add("source", "PATH", "Also cover its feature tests. Repeatable.", ini="args", action="append")
    add("criterion", "NAME", "decision (default), condition or mcdc.", ini="string")
    add("direct", None, "Run the model's variants as they are, without composing.")
    add("source-t", "T", "Cover guarded blocks in combinations of T. Default: 1.", ini="string")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, object, object]:
    # The outermost wrapper: the product must be in place before conftests, Django settings
    # and coverage load, and jobs must get the terminal before pytest captures it.
    early_config.add_cleanup(importing.bypass_assertion_rewriting())
    options = vars(early_config.known_args_namespace)
    asked = any(key.startswith("cit_") and value is not None for key, value in options.items())
    asked = asked or early_config.getini("cit_model") or early_config.getini("cit_t")
    sources = _model_sources(early_config)
    if options["help"] or options["version"] or not (handover.job or sources or asked):
        return (yield)

    from pytest_cit.running import roles

    role = roles.choose(early_config, args, sources)
    early_config.stash[_ACTIVE] = role is not None
    try:
        return (yield)
    except Exception:
        # A conftest that fails on the default product may work on the others. Its job will
        # report it, unless the command line cannot be read without it.
        if role is not roles.Role.CONTROLLER or parser.parse_known_and_unknown_args(args)[1]:
            raise
        return None


def _model_sources(config: pytest.Config) -> list[Path]:
    """The files that may declare the model, judged by a glance at their bytes."""
    root = config.rootpath
    tested = [root / path for path in config.getini("testpaths")]
    for arg in config.known_args_namespace.file_or_dir:
        tested.append(config.invocation_params.dir / arg.partition("::")[0])
    folders = [root, *sorted(root.glob("test*"))]
    for path in (*tested, config.invocation_params.dir):
        folders += [folder for folder in (*path.parents, path) if root in folder.parents]
    words = {folder / "conftest.py": b"feature_model" for folder in folders}
    words |= {root / "cit.yaml": b"", root / "cit.yml": b"", root / "pyproject.toml": _TABLE}
    sources: dict[Path, Path] = {}
    for path, word in words.items():
        try:
            if re.search(word, path.read_bytes()):
                sources.setdefault(path.resolve(), path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            if not word:  # the reader will say why it cannot be opened
                sources[path] = path
    return list(sources.values())


def pytest_configure(config: pytest.Config) -> None:
    for marker in _MARKERS:
        config.addinivalue_line("markers", marker)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if metafunc.definition.get_closest_marker("cit_paths"):
        from pytest_cit.running import paths

        paths.generate_tests(metafunc)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """With no model, a binding would be ignored, so it is an error."""
    if config.stash.get(_ACTIVE, False):
        return
    bound = [item.nodeid for item in items if item.get_closest_marker("requires_feature")]
    for name, plugin in config.pluginmanager.list_name_plugin():
        marks = getattr(plugin, "pytestmark", []) if name.endswith("conftest.py") else []
        for mark in marks if isinstance(marks, list | tuple) else [marks]:
            if getattr(mark, "name", None) in ("requires_feature", "feature_model"):
                bound.append(name)
    if bound:
        from pytest_cit.running.roles import NO_MODEL
        from pytest_cit.running.selecting import refuse

        refuse(config, f"{bound[0]}: its marker needs a feature model, and {NO_MODEL}")
