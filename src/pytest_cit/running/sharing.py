"""pytest's options in a job: what is resolved once, and what only the controller writes."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from pytest_cit.running.jobs import Job, Purpose

_NO_WORKERS = {"numprocesses": 0, "dist": "no", "distload": False, "tx": []}
#: Outputs that the processes would overwrite for each other, and selections made for them.
_CONTROLLERS_OWN = {
    "xmlpath": None,
    "cacheclear": False,
    "lf": False,
    "failedfirst": False,
    "pastebin": None,
    "max_warnings": None,
    "log_file_mode": "a",  # the controller has emptied it
    "htmlpath": None,  # pytest-html
    "report_log": None,  # pytest-reportlog
    "json_report": False,  # pytest-json-report
}
_FOR_ONE_PRODUCT = {
    "stepwise": "--stepwise",
    "stepwise_skip": "--stepwise-skip",
    "stepwise_reset": "--stepwise-reset",
    "looponfail": "--looponfail",
    "showfixtures": "--fixtures",
    "show_fixtures_per_test": "--fixtures-per-test",
}
#: The hooks that decide which tests run, and how.
_STEERING = re.compile(
    r"pytest_(cit_setup_product|collect_file|collection_modifyitems|generate_tests|pyfunc_call"
    r"|runtest_(protocol|setup|call|teardown|makereport))"
)
#: With any of these, tests write to the terminal or read from it.
_INTERACTIVE = ("usepdb", "trace", "setupshow", "setuponly", "setupplan", "log_cli_level")


def keep_from_distributing(config: pytest.Config) -> bool:
    """Start no xdist workers in the controller. Returns whether the jobs will."""
    options = vars(config.option)
    distributed = bool(options.get("numprocesses") or options.get("tx"))
    options.update({name: value for name, value in _NO_WORKERS.items() if name in options})
    return distributed


def refuse_options_for_one_product(config: pytest.Config) -> None:
    for name, flag in _FOR_ONE_PRODUCT.items():
        if config.getoption(name, False):
            fix = "add --cit-product=default"
            if config.option.cit_product is not None and config.option.cit_timeout:
                fix = "leave out --cit-timeout"
            raise pytest.UsageError(f"{flag} works on one product, in pytest's own process: {fix}")


def refuse_plugin_objects(config: pytest.Config) -> None:
    """An object given to ``pytest.main`` hears the results, but cannot reach a job."""
    for plugin in config.invocation_params.plugins or ():
        for hook in filter(_STEERING.fullmatch, dir(plugin)):
            raise pytest.UsageError(
                f"{hook} of a plugin given to pytest.main would not be called in the products' "
                "processes; give the plugin by the name of its module"
            )


def is_interactive(config: pytest.Config) -> bool:
    options = vars(config.option)
    live_logs = config.pluginmanager.has_plugin("logging") and config.getini("log_cli")
    uncaptured = options.get("capture", "no") in ("no", "tee-sys")
    return bool(uncaptured or live_logs or any(map(options.get, _INTERACTIVE)))


def finalize(job: Job, session: pytest.Session, source: Path | None, alone: bool) -> Job:
    """The job with its options, at the moment when it starts."""
    config, counts = session.config, job.purpose is Purpose.TEST
    given = vars(config.option)
    options: dict[str, Any] = {
        **_CONTROLLERS_OWN,
        "collectonly": False,
        # A file that does not import on one product must not cost the product its other tests.
        "continue_on_collection_errors": True,
        "maxfail": max(1, given["maxfail"] - session.testsfailed)
        if given["maxfail"] and counts
        else 0,
    }
    if not counts:
        options |= {"usepdb": False, "trace": False}
    if job.purpose is Purpose.COLLECT:
        options |= _NO_WORKERS
    if "randomly_seed" in given:
        options["randomly_seed"] = given["randomly_seed"]
    if job.folder and (factory := getattr(config, "_tmp_path_factory", None)):
        # As xdist does: a job that chose its own folder would clear away the others'.
        name = re.sub(r"[^\w-]", "_", f"{job.product.id[:30]}-{job.folder.name}")
        options["basetemp"] = str(factory.getbasetemp() / name if counts else job.folder / "tmp")
    conftests = [
        name
        for name, plugin in config.pluginmanager.list_name_plugin()
        if isinstance(plugin, ModuleType) and name.endswith("conftest.py")
    ]
    return replace(
        job,
        options={name: value for name, value in options.items() if name in given}
        | dict(job.options),
        conftests=tuple(conftests),
        lockstep=counts and alone and is_interactive(config),
        source=source,
    )
