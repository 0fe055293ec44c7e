"""Runs that only collect: ``--collect-only`` and ``--cit-list``."""

from __future__ import annotations

from collections.abc import Sequence

import pytest

from pytest_cit.errors import plural
from pytest_cit.model import Product
from pytest_cit.reports.nodeids import tag
from pytest_cit.reports.terminal import Line
from pytest_cit.running import showing
from pytest_cit.running.replaying import Replay
from pytest_cit.running.surveying import Surveyor


def list_tests(session: pytest.Session, surveyor: Surveyor, products: Sequence[Product]) -> None:
    """Show the tests of every product, by the ids that a run would give them."""
    replay, lines = Replay(session), []
    indent = "  " if session.config.getoption("verbose", 0) >= 0 else ""
    for run in surveyor.collect(products):
        replay.play_all(run)
        surveyor.learn(run)
        product, selected = run.job.product, run.results.selected or ()
        session.testscollected += len(selected)
        if indent:
            lines.append(Line(f"<Product {showing.describe(product, 500)}>", ""))
        lines += [Line(indent + tag(nodeid, product.id), "") for nodeid in selected]
    showing.show(session.config, lines)
    replay.count_collected()
    if session.testsfailed:
        raise session.Interrupted(f"{plural(session.testsfailed, 'error')} during collection")


def demand_whole_survey(session: pytest.Session, surveyor: Surveyor) -> None:
    """``--cit-list``: a plan that was made without some tests may have no product for them."""
    if surveyor.broken and not session.config.option.continue_on_collection_errors:
        replay = Replay(session)
        for run in surveyor.collect(surveyor.broken):
            replay.play_all(run)
        raise session.Interrupted(
            "collection failed, so the plan may lack products; "
            "--continue-on-collection-errors lists it anyway"
        )
