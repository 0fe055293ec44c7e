"""Handing the product to pytest-xdist's workers, local or remote."""

from __future__ import annotations

import hashlib
import os
import pickle
import platform
import tempfile
import time
from pathlib import Path
from typing import Any

import pytest

from pytest_cit.errors import CitError
from pytest_cit.model import Product
from pytest_cit.running import applying, building, measuring
from pytest_cit.running.jobs import Job

_RECEIVE_JOB = """\
from pytest_cit.running import handover
handover.job = channel.receive()
"""
_RECEIVE_ENVIRONMENT = """\
import os
for name, text in channel.receive().items():
    os.environ.pop(name, None)
    if text is not None:
        os.environ[name] = text
"""
#: The keys of an execnet specification that say how to reach a machine.
_ADDRESS = ("socket", "ssh", "ssh_config", "vagrant_ssh", "python", "installvia")


def _execute(gateway: Any, source: str, data: object) -> None:
    channel = gateway.remote_exec(source)
    channel.send(data)
    channel.waitclose()


def place(config: pytest.Config) -> tuple[str, str]:
    """The machine and folder of this process. Two processes in one place share a build."""
    return platform.node(), str(config.rootpath)


class Workers:
    """The plugin in the process that starts the workers."""

    def __init__(self, config: pytest.Config, job: Job) -> None:
        self.config = config
        self.job = job
        self._relays: dict[str, Any] = {}

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: list[Any]) -> None:
        """Start each remote worker as a new process behind its connection.

        A socket server would run one product after another in its own process, with the
        modules of the first.
        """
        import execnet

        group = self.config.pluginmanager.getplugin("dsession").nodemanager.group
        relays = self._relays
        for index, spec in enumerate(specs):
            if spec.popen:
                continue
            keys = str(spec).split("//")
            address = "//".join(key for key in keys if key.partition("=")[0] in _ADDRESS)
            if address not in relays:
                relays[address] = group.makegateway(f"{address}//id=cit{len(relays)}")
                _execute(
                    relays[address], _RECEIVE_ENVIRONMENT, applying.environment(self.job.product)
                )
            rest = [
                key for key in keys if key.partition("=")[0] not in (*_ADDRESS, "id", "execmodel")
            ]
            own = [f"id={spec.id}", f"via={relays[address].id}", "execmodel=main_thread_only"]
            specs[index] = execnet.XSpec("//".join(["popen", *own, *rest]))
            specs[index].chdir = spec.chdir  # xdist gives remote workers a default

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        if any(relay.id == gateway.spec.via for relay in self._relays.values()):
            gateway.spec.popen = None  # or xdist would give it this machine's paths
        # A worker loads its conftests before it is given `workerinput`, which is too late.
        _execute(gateway, _RECEIVE_JOB, pickle.dumps((self.job, place(self.config))))


class Worker:
    """The plugin in a worker, which xdist gives the command line but not the job's options."""

    def __init__(self, job: Job) -> None:
        self.job = job

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        for name in ("deselect", "lf", "failedfirst"):
            if name in self.job.options:
                setattr(config.option, name, self.job.options[name])

    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self) -> None:
        # After pytest-cov has started to measure.
        measuring.expect_gaps()

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        hooked = bool(session.config.hook.pytest_cit_setup_product.get_hookimpls())
        vars(session.config)["workeroutput"]["cit_asked"] = applying.asked or hooked


def build_once(config: pytest.Config, product: Product) -> None:
    """In another place than the job's: the first worker there builds, and the others wait."""
    key = (os.environ["PYTEST_XDIST_TESTRUNUID"], product.id, config.rootpath)
    claim = Path(
        tempfile.gettempdir(), f"pytest-cit-{hashlib.sha256(ascii(key).encode()).hexdigest()}"
    )
    try:
        claim.mkdir()
    except FileExistsError:
        while not (claim / "ended").exists():
            time.sleep(0.05)
        if not (claim / "built").exists():
            raise CitError("the build failed in another worker") from None
        return
    try:
        building.build_or_raise(product, config.rootpath)
        (claim / "built").touch()
    finally:
        (claim / "ended").touch()
