"""The fixtures, and what diagnosis needs of the process that runs the tests.

They exist only in a project with a model, so that no other's name is taken.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Generator
from typing import Any

import pytest

from pytest_cit.model import Product
from pytest_cit.running.applying import current

#: The file of accepted causes, in the rootdir.
ACCEPTED = "cit-accepted.yaml"
#: The attribute of a report that holds its test's observations.
VOTES = "cit_votes"
#: The option of a probe that runs its tests in the opposite order.
BACKWARDS = "cit_backwards"

_BALLOT = pytest.StashKey[dict[str, str]]()


@pytest.fixture(scope="session")
def product() -> Product:
    """The product under test: a read-only mapping of features to values, with an ``id``."""
    return current()


@pytest.fixture
def vote(request: pytest.FixtureRequest) -> Callable[..., None]:
    """``vote(value, name=None)``: interchangeable products must all observe this value."""
    from pytest_cit.running.ballots import spell

    if not current().model.alternatives:
        pytest.fail(
            "vote has nothing to compare: mark an option or a one_of group with "
            "'interchangeable: true' in the model",
            pytrace=False,
        )
    if not request.config.pluginmanager.has_plugin("cit-votes"):
        request.config.pluginmanager.register(_Carrier(), "cit-votes")
    ballot: dict[str, str] = {}
    request.node.stash[_BALLOT] = ballot
    given: Counter[str] = Counter()

    def vote(value: object, name: str | None = None) -> None:
        __tracebackhide__ = True
        key = "observation" if name is None else repr(name)
        given[key] += 1
        ballot[key if name is not None and given[key] == 1 else f"{key} {given[key]}"] = spell(
            value
        )

    return vote


class _Carrier:
    """Puts a test's observations on its reports, which reach the controller from any worker."""

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        if _BALLOT in item.stash and report.when != "setup":
            setattr(report, VOTES, dict(item.stash[_BALLOT]))
        return report


def pytest_configure(config: pytest.Config) -> None:
    is_job = config.pluginmanager.has_plugin("cit-child") or hasattr(config, "workerinput")
    applies = not (config.option.cit_product or config.option.cit_ignore_accepted)
    if is_job and applies and (config.rootpath / ACCEPTED).exists():
        from pytest_cit.running import containing

        containing.install(config)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    # Last, to reverse the order that other plugins gave the run.
    if config.getoption(BACKWARDS, False):
        items.reverse()
