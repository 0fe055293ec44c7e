"""How a further part, such as diagnosis, joins a run of the controller."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_cit.reports.results import Report
    from pytest_cit.running.controller import Controller
    from pytest_cit.running.runs import Message, Run
    from pytest_cit.sampling import Goal


class Extension:
    """The steps come in this order. It is a pytest plugin too, and may implement hooks."""

    def __init__(self, controller: Controller) -> None:
        self.controller = controller

    def goals(self) -> Iterable[Goal]:
        """More goals for the plan."""
        return ()

    def amend(self, run: Run, message: Message) -> Iterable[Message]:
        """What to replay in place of this event of a run."""
        return (message,)

    def follow_up(self) -> None:
        """Run more jobs, once the products have run. Not called if the run was stopped."""

    def annotate(self, report: Report) -> None:
        """Add to the report, before it is written or shown."""
