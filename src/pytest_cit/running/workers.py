"""Handing the product to pytest-xdist's workers, local or remote."""

from __future__ import annotations

import pickle
from typing import Any

import pytest

from pytest_cit.running import measuring
from pytest_cit.running.jobs import Job

_RECEIVE = """\
from pytest_cit.running import handover
handover.job = channel.receive()
"""


class Workers:
    def __init__(self, job: Job) -> None:
        self.job = job

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        # A worker loads its conftests before it is given `workerinput`, which is too late.
        channel = gateway.remote_exec(_RECEIVE)
        channel.send(pickle.dumps((self.job, True)))
        channel.waitclose()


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
