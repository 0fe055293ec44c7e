"""The controller: it learns the bindings, plans the products, and runs a job for each."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import pytest

from pytest_cit.errors import plural
from pytest_cit.model import Product
from pytest_cit.reports import terminal
from pytest_cit.reports.results import Origin, Report
from pytest_cit.reports.terminal import Line
from pytest_cit.running import ids, listing, measuring, recording, sharing, showing
from pytest_cit.running.census import Census
from pytest_cit.running.jobs import Event, Job, Purpose
from pytest_cit.running.picking import Picks
from pytest_cit.running.planning import Plan, Planner
from pytest_cit.running.replaying import Replay
from pytest_cit.running.results import Results
from pytest_cit.running.runner import Runner
from pytest_cit.running.runs import Run
from pytest_cit.running.selecting import usage_errors
from pytest_cit.running.settings import Settings
from pytest_cit.running.surveying import Surveyor
from pytest_cit.sampling import Goal

_GREEN = (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)


class Controller:
    def __init__(
        self,
        config: pytest.Config,
        settings: Settings,
        runner: Runner,
        picks: Picks,
        base: Product,
        source: Path | None,
    ) -> None:
        self.config = config
        self.settings = settings
        self.runner = runner
        self.picks = picks
        #: The product of this process, and of the first job.
        self.base = base
        self.source = source
        self.census = Census(base.model)
        self.planner = Planner(config, base.model, settings)
        self.surveyor = Surveyor(runner, self.census, picks.job)
        self.plan: Plan | None = None
        self.results: list[Results] = []
        self.report: Report | None = None
        #: Is all of a covering array run, rather than tests picked with their products?
        self.covering = settings.t is not None and picks.needs_plan and not picks.reruns
        self._distributed = False
        #: The first product's run, if it began before the plan was made.
        self._first: Run | None = None

    def build(self) -> None:
        """Build this process's product. If that fails, its job tries again and reports it."""
        if self.base.model.build is not None:
            self.runner.run([Job(self.base, Purpose.BUILD)])[0].finish()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, Any]:
        # Before xdist reads its options.
        self._distributed = sharing.keep_from_distributing(config)
        sharing.refuse_options_for_one_product(config)
        if config.getoption("usepdb", False) or config.getoption("trace", False):
            self.runner.timeout = None
        return (yield)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        runner = self.runner
        runner.finalize = lambda job: sharing.finalize(job, session, self.source, runner.width == 1)
        measuring.expect_gaps()

    def pytest_collection(self) -> bool:
        with usage_errors():
            planning = self.settings.t is not None and self.picks.needs_plan
            plan = self._plan() if planning else Plan([self.base])
            plan.products = self.picks.products(plan.products)
            ids.remember(self.config, {p.id: p for p in plan.products} | plan.aliases)
            self._announce(plan)
            self.plan = plan
        return True

    def _plan(self) -> Plan:
        collects_first = self._distributed or self.config.option.collectonly or not self.covering
        self._first = self.surveyor.survey(
            self.base,
            head_start=not (collects_first or sharing.is_interactive(self.config)),
            # A look behind a binding would cost a build; top-ups cover what is found there.
            thorough=self.base.model.build is None,
        )
        return self.planner.plan(self.census.bindings().values())

    def _announce(self, plan: Plan) -> None:
        if self.covering:
            report = self._report(plan, [Results(product) for product in plan.products])
            report.coverage = recording.tally(self.base.model, Goal(report.t), plan.products)
            lines = terminal.plan(report, showing.width_of(self.config))
        else:
            what = "the last failures" if self.picks.reruns else "the given tests"
            lines = [Line(f"cit: {what} on {plural(len(plan.products), 'product')}", "bold")]
        showing.clear_status(self.config)
        showing.show(self.config, lines)

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        assert self.plan is not None
        with usage_errors():
            if self.config.option.collectonly:
                listing.list_tests(session, self.surveyor, self.plan.products)
            else:
                self._run_plan(session, self.plan)
            self.picks.check_found(self.config, self.census, self.results)
        return True

    def _run_plan(self, session: pytest.Session, plan: Plan) -> None:
        replay, known = Replay(session), self.census.bindings()
        try:
            self._run(replay, plan.products, "plan")
            # Products collect different tests, and a new test may bring a new binding.
            while self.covering and not self.runner.stopping:
                new = {text: c for text, c in self.census.bindings().items() if text not in known}
                if not new:
                    break
                known |= new
                more = self.planner.top_up(new.values(), [r.product for r in self.results])
                ids.remember(self.config, {product.id: product for product in more})
                self._run(replay, more, "top-up")
        finally:
            session.testscollected = replay.started
            self.runner.stop()
            self.runner.drain()
        if self.runner.interruption is not None:
            raise KeyboardInterrupt(self.runner.interruption)
        if session.shouldfail:
            raise session.Failed(session.shouldfail)
        if session.shouldstop:
            raise session.Interrupted(session.shouldstop)

    def _run(self, replay: Replay, products: Sequence[Product], origin: Origin) -> None:
        runs = [self._first] if self._first else []
        runs += self.runner.run(map(self.picks.job, products[len(runs) :]))
        self._first, before = None, len(self.results)
        for run in runs:
            run.results.origin = origin
            self.results.append(run.results)
        with self.runner.catching_interrupts():
            for index, run in enumerate(runs, 1):
                # After Ctrl-C, what ran beside the interrupted product is still reported.
                if self.runner.stopping and not (
                    self.runner.interruption is not None and run.attempt
                ):
                    continue
                replay.heading(run.job.product, before + index, len(self.results))
                self._follow(replay, run, products[index:])

    def _follow(self, replay: Replay, run: Run, later: Sequence[Product]) -> None:
        session, before = replay.session, replay.started
        for message in run:
            event = message[0]
            if event is Event.SURVEY and run.survey:
                self.census.add(run.job.product, run.results.selected or (), run.survey)
            if event in (Event.SELECTED, Event.SURVEY):
                coming = sum(max(size, 1) for size in self.census.sizes(later))
                replay.expected = before + len(run.results.selected or ()) + coming
            replay.play(message)
            if (session.shouldfail or session.shouldstop) and not self.runner.stopping:
                # At --maxfail the job stops by itself, after its teardown.
                self.runner.stop(spare=run if session.shouldfail else None)
        replay.conclude(run)
        if session.shouldfail:
            self.runner.stop()

    def _report(self, plan: Plan, results: Sequence[Results]) -> Report:
        report = recording.report(self.planner.t, self.census, results)
        report.lower_bound, report.seed = plan.lower_bound, self.settings.seed
        return report

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        refused = exitstatus == pytest.ExitCode.USAGE_ERROR
        if self.plan is None or self.config.option.collectonly or refused:
            return
        report = self.report = self._report(self.plan, self.results)
        if self.runner.interruption is not None or exitstatus == pytest.ExitCode.INTERRUPTED:
            report.stopped = "interrupted"
        elif session.shouldfail:
            report.stopped = str(session.shouldfail)
        elif self.covering:
            short = recording.shortfalls(self.census, self.results, self.planner.goal)
            report.shortfalls = dict(short)
            report.unrun = recording.unrun(self.census, report.tests)
            report.notes += recording.idle_globs(self.config, self.census)
            if report.unrun and exitstatus in _GREEN:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED
        showing.publish(session, report, self.settings.reports)

    def pytest_terminal_summary(self, config: pytest.Config) -> None:
        if self.report is not None and not config.option.no_summary:
            width, verbose = showing.width_of(config), config.option.verbose > 0
            showing.show(config, terminal.summary(self.report, width, verbose))
