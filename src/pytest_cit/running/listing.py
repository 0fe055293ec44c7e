"""``--collect-only``: the tests of every product, by the ids that a run would give them."""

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
    replay, lines = Replay(session), []
    indent = "  " if session.config.option.verbose >= 0 else ""
    for run in surveyor.collect(products):
        for message in run:
            replay.play(message)
        surveyor.learn(run)
        replay.conclude(run)
        product, selected = run.job.product, run.results.selected or ()
        session.testscollected += len(selected)
        if indent:
            lines.append(Line(f"<Product {showing.describe(product, 500)}>", ""))
        lines += [Line(indent + tag(nodeid, product.id), "") for nodeid in selected]
    showing.show(session.config, lines)
    replay.count_collected()
    if session.testsfailed:
        raise session.Interrupted(f"{plural(session.testsfailed, 'error')} during collection")
