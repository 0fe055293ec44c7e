"""Putting a product in place in this process: its environment, modules and build."""

from __future__ import annotations

import base64
import dataclasses
import importlib.util
import os
import pickle
import re
import sys
import time
import zlib
from collections.abc import Sequence
from pathlib import Path

import pytest

from pytest_cit.errors import CitError
from pytest_cit.model import Condition, Effects, Model, Product, all_of, any_of
from pytest_cit.running.startup import pytest_cit_hiding as hiding

#: The id of the product, for builds and tests that need a folder or a port of their own.
ID_VARIABLE = "CIT_PRODUCT"
#: The product itself, for ``current()`` in a process that a test starts.
_PRODUCT_VARIABLE = "PYTEST_CIT_CURRENT"
_MAX_VARIABLE = 30_000  # Windows allows 32,767 characters

#: Variables that the interpreter or the C library reads before any of our code runs.
_READ_AT_START = re.compile(r"(PYTHON|PYTEST_|LD_|DYLD_|LC_|MALLOC_|GLIBC_|COVERAGE_).*|LANG|TZ")
#: Arguments that pytest reads before it calls a plugin.
_READ_BEFORE_PLUGINS = re.compile(r"-[opc].*|--(override-ini|config-file|rootdir|assert).*")

_current: Product | None = None
#: Has anything in this process asked for the product?
asked = False
#: What was applied in this process, by the rootdir. ``pytest.main`` can be called many times.
_applied: dict[Path, list[object]] = {}


def current() -> Product:
    """The product under test, also while modules are imported and in child processes."""
    global _current, asked
    asked = True
    if _current is None and os.environ.get(_PRODUCT_VARIABLE):
        _current = pickle.loads(zlib.decompress(base64.b64decode(os.environ[_PRODUCT_VARIABLE])))
    if _current is None:
        raise CitError("no product is under test: current() needs a pytest run with a model")
    return _current


def _all_effects(model: Model) -> list[Effects]:
    return [effects for feature in model.features.values() for effects in feature.effects.values()]


def variables(model: Model) -> list[str]:
    """The names of the model's environment variables."""
    return sorted({name for effects in _all_effects(model) for name in effects.env})


def environment(product: Product) -> dict[str, str | None]:
    """Each variable of the model with its value in this product, or None for unset."""
    texts: dict[str, str | None] = dict.fromkeys(variables(product.model))
    for _, effects in product.effects():
        texts.update(effects.env)
    return texts


def arguments(product: Product) -> list[str]:
    return [arg for _, effects in product.effects() for arg in effects.args]


def has_arguments(model: Model) -> bool:
    return any(effects.args for effects in _all_effects(model))


def hidden_modules(product: Product) -> list[str]:
    named = {module for effects in _all_effects(product.model) for module in effects.modules}
    return sorted(named.difference(*(effects.modules for _, effects in product.effects())))


def _selecting(model: Model, variable: str) -> dict[str, list[Condition]]:
    """For each text that the model gives the variable, the feature values that give it."""
    texts: dict[str, list[Condition]] = {}
    for name, feature in model.features.items():
        for label, effects in feature.effects.items():
            if variable in effects.env:
                condition = model.condition(model.choices[name][label])
                texts.setdefault(effects.env[variable], []).append(condition)
    return texts


def preset(model: Model) -> Condition:
    """What the model's variables that are already set ask for."""
    wanted = []
    for variable in variables(model):
        if (text := os.environ.get(variable)) is None:
            continue
        texts = _selecting(model, variable)
        if text not in texts:
            # The value is not shown: it is not in the model, and may be a secret.
            raise CitError(
                f"{variable} is set in the environment to a value that the model does not have; "
                f"unset it, or set it to {' or '.join(map(repr, texts))}"
            )
        wanted.append(any_of(texts[text]))
    return all_of(wanted)


def _changed(product: Product) -> list[str]:
    return [name for name, text in environment(product).items() if os.environ.get(name) != text]


def needs_new_interpreter(product: Product) -> bool:
    """Does the product change something that this interpreter has already read?"""
    return any(map(_READ_AT_START.fullmatch, _changed(product)))


def needs_new_pytest(product: Product, config: pytest.Config) -> bool:
    """Does the product change something that this pytest may already have read?"""
    early = any(map(_READ_BEFORE_PLUGINS.fullmatch, arguments(product)))
    return (
        early
        or _applied.get(config.rootpath, _imprint(product)) != _imprint(product)
        or needs_new_interpreter(product)
        or (bool(_changed(product) or product.model.build) and _is_project_imported(config))
    )


def _imprint(product: Product) -> list[object]:
    """What modules may have seen of the product while they were imported."""
    return [dict(product), environment(product), hidden_modules(product)]


def _is_project_imported(config: pytest.Config) -> bool:
    """Has a plugin, or the caller of ``pytest.main``, imported some of the project?

    Names decide, since the project may have been installed somewhere else.
    """
    folders = {config.rootpath, config.rootpath / "src", *config.getini("pythonpath")}
    names = {name.partition(".")[0] for name in sys.modules} - sys.stdlib_module_names
    return any(
        (folder / f"{name}.py").is_file() or (folder / name / "__init__.py").is_file()
        for name in names - {"__main__", "conftest", "pytest_cit"}
        for folder in folders
    )


def import_path(product: Product, path: Sequence[str], inherited: str) -> list[str]:
    """``sys.path`` for the product, given the one that the ``inherited`` PYTHONPATH led to."""
    if "PYTHONPATH" not in variables(product.model):
        return list(path)
    own = environment(product)["PYTHONPATH"] or ""
    old, new = (
        [os.path.abspath(entry) for entry in text.split(os.pathsep) if text]
        for text in (inherited, own)
    )
    lead = 0 if sys.flags.safe_path else 1  # the script's folder, or the working one
    return [*path[:lead], *new, *(entry for entry in path[lead:] if entry not in old)]


def set_environment(product: Product, patch: pytest.MonkeyPatch) -> None:
    for name, text in {**environment(product), ID_VARIABLE: product.id}.items():
        if text is None:
            patch.delenv(name, raising=False)
        else:
            patch.setenv(name, text)
    if "TZ" in variables(product.model) and hasattr(time, "tzset"):
        time.tzset()


def hide_modules(product: Product, patch: pytest.MonkeyPatch) -> None:
    hidden = hidden_modules(product)
    if not hidden:
        patch.delenv(hiding.VARIABLE, raising=False)
        return
    hiding.hide(hidden, patch.setattr)
    patch.setenv(hiding.VARIABLE, " ".join(hidden))
    startup = str(Path(hiding.__file__).parent)
    if not os.environ.get("PYTHONPATH", "").startswith(startup):
        patch.setenv("PYTHONPATH", startup, prepend=os.pathsep if os.getenv("PYTHONPATH") else None)


def apply(product: Product, root: Path, patch: pytest.MonkeyPatch) -> None:
    """Make this the product of the process, until ``patch`` is undone."""
    if _applied.setdefault(root, imprint := _imprint(product)) != imprint:
        _applied[root] = []  # a mixture, which suits no product
    set_environment(product, patch)
    hide_modules(product, patch)
    patch.setattr(sys.modules[__name__], "_current", product)
    features = dataclasses.replace(product.model, constraints=(), tests=(), usage=())
    packed = zlib.compress(pickle.dumps(Product(features, product.state, product.id)))
    text = base64.b64encode(packed).decode()
    patch.setenv(_PRODUCT_VARIABLE, text if len(text) < _MAX_VARIABLE else "")


def check_hidden(product: Product) -> None:
    """Refuse a product whose hidden modules can be imported after all."""
    for module in hidden_modules(product):
        if sys.modules.get(module) is not None:
            raise CitError(
                f"product {product.id} hides the module {module!r}, but it is already imported, "
                "by pytest, a plugin or a .pth file; turn that plugin off with -p no:NAME"
            )


def check_in_place(product: Product) -> None:
    """After collection: refuse a product that is not what it claims to be."""
    for name, effects in product.effects():
        for module in effects.modules:
            if not _is_installed(module):
                raise CitError(
                    f"{name} needs the module {module!r}, which is not installed; "
                    f"install it, or rule {name} out with a constraint",
                    product.model.features[name].place,
                )
    for variable in displaced(product):
        raise CitError(
            f"{variable} belongs to the model, but a conftest, plugin or test module changed "
            f"it, so product {product.id} would not be tested; remove that setting"
        )


def displaced(product: Product) -> list[str]:
    """The variables that have lost the product's value, or taken another product's."""
    return [
        name
        for name, text in environment(product).items()
        if (now := os.environ.get(name)) != text
        and (text is not None or now in _selecting(product.model, name))
    ]


def _is_installed(module: str) -> bool:
    try:
        return module in sys.modules or importlib.util.find_spec(module) is not None
    except ImportError:  # of its parent
        return False
