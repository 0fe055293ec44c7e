"""Composed suites in a run."""

import pytest

from pytest_cit.running.jobs import Job


def install(config: pytest.Config, job: Job) -> None:
    raise NotImplementedError
