"""What the controller says: the plan before the run, and the report and exit status after it."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import pytest

from pytest_cit.errors import plural
from pytest_cit.model import TRUE
from pytest_cit.reports import terminal
from pytest_cit.reports.nodeids import unrun
from pytest_cit.reports.results import Report, Shard
from pytest_cit.reports.terminal import Line
from pytest_cit.running import measuring, recording, sharding, showing
from pytest_cit.running.planning import Plan
from pytest_cit.running.results import Results
from pytest_cit.running.selecting import usage_errors
from pytest_cit.sampling import Goal

if TYPE_CHECKING:
    from pytest_cit.running.controller import Controller

_GREEN = (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)


class Reporting:
    def __init__(self, controller: Controller) -> None:
        self.controller = controller
        self.config = controller.config
        self.settings = controller.settings
        self.census = controller.census
        self.report: Report | None = None
        self._shard: Shard | None = None
        self._listing = sharding.Listing(self.config) if self.settings.list else None
        #: The notes that were shown with the plan.
        self._said: list[str] = []

    @property
    def _runs_tests(self) -> bool:
        return not (self.config.option.collectonly or self._listing)

    def announce(self, plan: Plan) -> None:
        """Show the whole plan, before it is cut down to a shard."""
        controller, settings = self.controller, self.settings
        t = controller.planner.t
        products = [recording.product_result(Results(product)) for product in plan.products]
        coverage = recording.tally(self.census.model, Goal(t), plan.products)
        report = Report(t, products, coverage, lower_bound=plan.lower_bound, seed=settings.seed)
        width = showing.width_of(self.config)
        if controller.covering:
            lines = terminal.plan(report, width)
        else:
            what = "the last failures" if controller.picks.reruns else "the given tests"
            lines = [Line(f"cit: {what} on {plural(len(plan.products), 'product')}", "bold")]
        # What a budget leaves out belongs beside the coverage, if there will be a summary.
        if not (plan.partial and self._runs_tests and not self.config.option.no_summary):
            self._said = plan.notes
        notes = (*self._said, *controller.runner.notes)
        lines += [Line(f"cit: {note}", "yellow") for note in notes]
        if settings.shard:
            number, count = settings.shard
            digest = sharding.digest(self.config, self.census, report, settings.per_test)
            everyone = [product.id for product in plan.products]
            self._shard = Shard(number, count, digest, everyone, report.coverage, {})
            size = len(sharding.part(plan.products, number, count))
            lines.append(Line(f"cit: shard {number}/{count} runs {size} of them", "bold"))
        if self._listing and settings.list:
            self._listing.text = sharding.listing(report, settings.list, width)
        showing.clear_status(self.config)
        showing.show(self.config, lines)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        controller, plan = self.controller, self.controller.plan
        if plan is None or exitstatus == pytest.ExitCode.USAGE_ERROR:
            return
        # An empty shard is no mistake: merge fails if a test ran in none.
        if exitstatus in _GREEN and (self._listing or (self._shard and self.census.tests)):
            session.exitstatus = pytest.ExitCode.OK
        elif self._listing:
            self._listing.text = ""
        if not self._runs_tests:
            return
        report = self.report = recording.report(
            controller.planner.t, self.census, controller.results
        )
        report.lower_bound, report.seed = plan.lower_bound, self.settings.seed
        report.notes += plan.notes
        report.stopped = self._why_stopped(session, exitstatus, plan)
        calls_tests = not self.config.getoption("setuponly", False)
        if controller.covering and calls_tests and not report.stopped:
            self._name_gaps(report, plan)
        if exitstatus in _GREEN and (report.stopped or (report.unrun and not plan.partial)):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if self._shard:
            collected = self.census.collected() | self.census.unopened
            report.shard = replace(self._shard, collected=collected)
        report.sections += self.census.findings()
        covering = [results.product for results in controller.results if results.covers]
        ids = [product.id for product in covering]
        report.lines = measuring.partial_lines(self.config, ids, bool(self._shard))
        with usage_errors():
            controller.planner.annotate(report, covering)
            for extension in controller.extensions:
                extension.annotate(report)
        report.exit_status = int(session.exitstatus)
        showing.publish(session, report, controller.base, self.settings.reports)

    def _why_stopped(self, session: pytest.Session, exitstatus: int, plan: Plan) -> str:
        controller = self.controller
        if controller.runner.interruption is not None or exitstatus == pytest.ExitCode.INTERRUPTED:
            return "interrupted"
        if exitstatus == pytest.ExitCode.INTERNAL_ERROR:
            return "an internal error"
        if session.shouldfail:
            return str(session.shouldfail)
        # Whatever kept a product from running, such as another plugin's loop, it is not green.
        done = {each.product for each in controller.results if each.complete or each.failure}
        left = [product.id for product in plan.products if product not in done]
        return f"product {left[0]} did not finish" if left and exitstatus in _GREEN else ""

    def _name_gaps(self, report: Report, plan: Plan) -> None:
        """Say where the run tested less than the plan promised."""
        controller, census, ran = self.controller, self.census, self.controller.results
        report.notes += recording.idle_globs(self.config, census)
        report.notes += recording.idle_features(census, ran)
        report.notes += recording.displaced_products(ran)
        ours = {results.product for results in ran}
        elsewhere = [product for product in controller.products if product not in ours]
        missed = dict(
            recording.missed(census, ran, elsewhere, controller.planner.goal, plan.partial)
        )
        report.shortfalls = {
            text: seen for text, seen in missed.items() if seen.covered < seen.valid
        }
        tested = [*elsewhere, *(results.product for results in ran if results.covers)]
        for text, goal in sorted(census.goals.items()):
            if not any(product.holds(goal) for product in tested):
                report.notes.append(f"no product that was tested meets the goal '{text}'")
        if shard := self._shard:
            shard.bound_t = controller.planner.goal(TRUE).t
            shard.missed = {text: seen.valid for text, seen in missed.items()}
            for text, products in recording.exercised(census, ran).items():
                shard.exercised[text] = [product.id for product in products]
        else:
            report.unrun = [*unrun(census.collected(), report.tests), *census.unopened]

    def pytest_terminal_summary(self, config: pytest.Config) -> None:
        if self.report is not None and not config.option.no_summary:
            width, verbose = showing.width_of(config), config.option.verbose > 0
            notes = [note for note in self.report.notes if note not in self._said]
            render = terminal.summary if self.controller.covering else terminal.findings
            showing.show(config, render(replace(self.report, notes=notes), width, verbose))
