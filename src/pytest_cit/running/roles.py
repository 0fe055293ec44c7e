"""The role of this process, chosen before any conftest is loaded."""

from __future__ import annotations

import enum
import os
import pickle
import sys
from collections.abc import Sequence
from pathlib import Path

import pytest

from pytest_cit import formats, reports
from pytest_cit.errors import CitError, Place
from pytest_cit.model import Model, Product
from pytest_cit.running import (
    applying,
    building,
    fixtures,
    handover,
    ids,
    measuring,
    showing,
    workers,
)
from pytest_cit.running import settings as settings_module
from pytest_cit.running.child import Child
from pytest_cit.running.jobs import Job
from pytest_cit.running.keeping import Keeper
from pytest_cit.running.overriding import Arguments
from pytest_cit.running.picking import Picks
from pytest_cit.running.selecting import Selector, usage_errors
from pytest_cit.running.settings import Settings
from pytest_cit.running.startup.pytest_cit_hiding import is_among

NO_MODEL = (
    "none was found. Write cit.yaml in the rootdir, [tool.pytest-cit] in pyproject.toml or a "
    "feature_model marker in the root conftest, or pass --cit-model"
)


class Role(enum.Enum):
    #: The user's process, running one product itself.
    SINGLE = enum.auto()
    #: The user's process, running each product in a child.
    CONTROLLER = enum.auto()
    CHILD = enum.auto()
    #: An xdist worker of a single run or a child.
    WORKER = enum.auto()


def choose(config: pytest.Config, args: list[str], sources: Sequence[Path]) -> Role | None:
    """Apply this process's product and register its plugins. None if there is no model."""
    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)
    with usage_errors():
        if handover.job is None:
            return _as_the_users_process(config, args, sources, patch)
        job, starter = pickle.loads(handover.job)
        handover.job = None
        if job.product.model.build and starter not in (None, workers.place(config)):
            applying.set_environment(job.product, patch)
            workers.build_once(config, job.product)
        # A child has the product's arguments on its command line, and its workers get that.
        selector = _take_on(config, job, patch, args if job.folder is None else None)
        if starter is not None:
            config.pluginmanager.register(workers.Worker(job), "cit-worker")
            return Role.WORKER
        _watch_arguments(config, job.product, args)
        measuring.redirect_pytest_cov(config, job.folder, patch)
        config.pluginmanager.register(Child(config, job, job.folder, selector.survey), "cit-child")
        return Role.CHILD


def _take_on(
    config: pytest.Config, job: Job, patch: pytest.MonkeyPatch, args: list[str] | None
) -> Selector:
    applying.check_hidden(job.product)
    applying.apply(job.product, config.rootpath, patch)
    if args is not None and (extra := applying.arguments(job.product)):
        # As in a job: after addopts, and before the command line.
        start = max(0, len(args) - len(config.invocation_params.args))
        args[start:start] = extra
        # Other plugins read their options from here while conftests load.
        early = config.known_args_namespace
        vars(early).update(vars(config._parser.parse_known_args(args)), confcutdir=early.confcutdir)
    selector = Selector(config, job, patch)
    config.pluginmanager.register(selector, "cit-selector")
    config.pluginmanager.register(fixtures, "cit-fixtures")
    if applying.variables(job.product.model):
        config.pluginmanager.register(Keeper(job.product), "cit-keeper")
    config.pluginmanager.register(workers.Workers(config, job), "cit-workers")
    if job.product.model.variants and not config.known_args_namespace.cit_direct:
        from pytest_cit.running.composing import Composer

        config.pluginmanager.register(Composer(config, job.product), "cit-composer")
    return selector


def _watch_arguments(config: pytest.Config, product: Product, args: Sequence[str]) -> None:
    if applying.has_arguments(product.model):
        config.pluginmanager.register(Arguments(product, args), "cit-arguments")


def _as_the_users_process(
    config: pytest.Config, args: list[str], sources: Sequence[Path], patch: pytest.MonkeyPatch
) -> Role | None:
    from pytest_cit.running.runner import Runner

    loaded = set(sys.modules)
    settings = settings_module.read(config)
    # Early, so that the launcher starts up while the model is read.
    runner = Runner(config, _original_path(config), settings.timeout) if settings.t else None
    model, source = _find_model(config, settings, sources)
    if model is None:
        given = [
            key for key, value in vars(config.known_args_namespace).items() if value is not None
        ]
        if settings.t or any(key.startswith("cit_") for key in given):
            raise CitError(f"the --cit options need a feature model, and {NO_MODEL}")
        return None
    if settings.reports:
        reports.spare(map(Path, model.sources()), settings.reports, "a file of the model")
    config.pluginmanager.register(showing.Remarks(model), "cit-remarks")
    if model.variants:
        from pytest_cit.running.composing import Verdicts

        config.pluginmanager.register(Verdicts(), "cit-verdicts")
    picks = Picks.read(config, model, args)
    product = model.space.default if settings.t else _chosen(config, model, settings)
    if settings.product is not None:
        picks = picks.on(product)
    products = picks.products([product])
    building.take_turns(config, model.build)
    alone = len(products) == 1 and not (picks.only_failed and picks.failed)
    here = settings.t is None and settings.timeout is None and alone
    if here and not applying.needs_new_pytest(products[0], config):
        job = Job(products[0], source=source)
        return _as_single(config, args, settings, job, patch, loaded)

    from pytest_cit.running.controller import Controller

    runner = runner or Runner(config, _original_path(config), settings.timeout)
    controller = Controller(config, settings, runner, picks, product, source)
    config.pluginmanager.register(controller, "cit-controller")
    # Conftests are loaded here too, for their options and hooks, and may import the project.
    controller.build()
    _unload(product, loaded)
    applying.apply(product, config.rootpath, patch)
    Selector(config, Job(product), patch)  # keeps closed folders' conftests from loading
    controller.alarm.start()
    return Role.CONTROLLER


def _as_single(
    config: pytest.Config,
    args: list[str],
    settings: Settings,
    job: Job,
    patch: pytest.MonkeyPatch,
    loaded: set[str],
) -> Role:
    from pytest_cit.running.single import Single

    product = job.product
    heading = showing.describe(product, 500)
    applying.set_environment(product, patch)
    building.build_or_raise(product, config.rootpath)
    _unload(product, loaded)
    selector = _take_on(config, job, patch, args)
    _watch_arguments(config, product, args)
    config.pluginmanager.register(Single(selector, settings, heading), "cit-single")
    return Role.SINGLE


def _unload(product: Product, loaded: set[str]) -> None:
    """Forget the hidden modules that only this plugin has imported, such as ``yaml``."""
    hidden = applying.hidden_modules(product)
    for name in [name for name in sys.modules.keys() - loaded if is_among(name, hidden)]:
        del sys.modules[name]


def _original_path(config: pytest.Config) -> list[str]:
    """``sys.path`` before pytest added its ``pythonpath``, which each job adds for itself."""
    added = [str(path) for path in config.getini("pythonpath")]
    return sys.path[len(added) :] if sys.path[: len(added)] == added else sys.path[:]


def _find_model(
    config: pytest.Config, settings: Settings, sources: Sequence[Path]
) -> tuple[Model | None, Path | None]:
    """The model, and the file that it was found in, relative to the rootdir."""

    def shown(path: Path) -> Path:
        folder = Path.cwd()
        return Path(os.path.relpath(path)) if folder in path.parents else path

    if settings.model is not None:
        return formats.load(shown(settings.model)), None
    found = {}
    for path in sources:
        read = formats.load if path.suffix in (".yaml", ".yml") else formats.declared
        if model := read(shown(path)):
            found[path.relative_to(config.rootpath)] = model
    if len(found) > 1:
        places = " and ".join(map(str, found))
        raise CitError(f"a model is declared in {places}; keep one, or choose with --cit-model")
    return next(((model, path) for path, model in found.items()), (None, None))


def _chosen(config: pytest.Config, model: Model, settings: Settings) -> Product:
    """The product of a run without an array."""
    if settings.product is not None:
        return ids.by_id_or_condition(config, model, settings.product, Place("--cit-product"))
    return ids.nearest(model, applying.preset(model), Place("the environment"))
