"""The controller: it learns the bindings, plans the products, and runs a job for each."""

from __future__ import annotations

import gc
from collections.abc import Generator, Iterable, Sequence
from pathlib import Path
from typing import Any

import pytest

from pytest_cit.errors import CitError
from pytest_cit.model import Product
from pytest_cit.reports.results import Origin
from pytest_cit.running import ids, listing, measuring, picking, recording, sharding, sharing
from pytest_cit.running.alarm import Alarm
from pytest_cit.running.census import Census
from pytest_cit.running.diagnosing import Diagnosing
from pytest_cit.running.extension import Extension
from pytest_cit.running.jobs import Event, Job, Purpose
from pytest_cit.running.picking import Picks
from pytest_cit.running.planning import Plan, Planner
from pytest_cit.running.replaying import Replay
from pytest_cit.running.reporting import Reporting
from pytest_cit.running.results import Results
from pytest_cit.running.runner import Runner
from pytest_cit.running.runs import Run
from pytest_cit.running.selecting import usage_errors
from pytest_cit.running.settings import Settings
from pytest_cit.running.surveying import Surveyor
from pytest_cit.sampling import Goal

_DURATIONS = "cit/seconds"
_SEEN = "cache/nodeids"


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
        self.extensions = self._extensions()
        #: There once the tests have begun to run.
        self.replay: Replay
        self._whole: list[Product] = []
        self._reporting = Reporting(self)
        config.pluginmanager.register(self._reporting, "cit-reporting")
        self._distributed = False
        #: The first product's run, if it began before the plan was made.
        self._first: Run | None = None
        #: Limits the conftests' start in this process, which no runner watches.
        self.alarm = Alarm(settings.timeout)
        config.add_cleanup(self.alarm.stop)
        config.add_cleanup(gc.unfreeze)

    @property
    def covering(self) -> bool:
        """Is all of a covering array run, rather than tests picked with their products?"""
        return self.settings.t is not None and self.picks.needs_plan and not self.picks.reruns

    def _extensions(self) -> list[Extension]:
        extensions: list[Extension] = []
        if self.settings.source:
            from pytest_cit.running.guarding import Guarding

            extensions.append(Guarding(self))
        if self.base.model.alternatives:
            from pytest_cit.running.voting import Voting

            extensions.append(Voting(self))
        if self.settings.t is not None:
            extensions.append(Diagnosing(self))
        for extension in extensions:
            self.config.pluginmanager.register(extension)
        return extensions

    def build(self) -> None:
        """Build this process's product. If that fails, its job tries again and reports it."""
        if self.base.model.build is not None:
            self.runner.run([Job(self.base, Purpose.BUILD)])[0].finish()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, Any]:
        self.picks.settle(config)
        # Before xdist reads its options.
        self._distributed = sharing.keep_from_distributing(config)
        sharing.refuse_options_for_one_product(config)
        sharing.refuse_plugin_objects(config)
        if not (config.getoption("usepdb", False) or config.getoption("trace", False)):
            self.runner.widen(self.settings.jobs, self.base.model.build)
        self.alarm.start()
        return (yield)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        runner = self.runner
        runner.finalize = lambda job: sharing.finalize(job, session, self.source, runner.width == 1)
        measuring.expect_gaps()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self.alarm.stop()
        # If planning failed or was interrupted, the first product's tests may be running.
        self.runner.drain()

    @pytest.hookimpl(specname="pytest_sessionfinish", trylast=True)
    def pytest_remember_tests(self) -> None:
        """For ``--nf``. Last, since pytest writes the ids that this process has collected: none."""
        if self.results and (cache := getattr(self.config, "cache", None)):
            cache.set(_SEEN, sorted({*cache.get(_SEEN, ()), *self.census.tests}))

    def pytest_collection(self) -> bool:
        self.alarm.stop()
        with usage_errors():
            planning = self.settings.t is not None and self.picks.needs_plan
            if self.settings.lock and not planning:
                raise CitError("--cit-lock needs a plan: leave out --lf and ids with a product")
            plan = self._plan() if planning else Plan([self.base])
            plan.products = self._whole = self.picks.products(plan.products)
            ids.remember(self.config, {p.id: p for p in plan.products} | plan.aliases)
            self._reporting.announce(plan)
            if self.settings.shard:
                plan.products = sharding.part(plan.products, *self.settings.shard)
            self.plan = plan
        return True

    def _plan(self) -> Plan:
        config, settings = self.config, self.settings
        # Where the default product may not be the first to run, or may not run at all.
        reordered = settings.shard or settings.list or self.planner.may_reorder or not self.covering
        collects_first = reordered or self._distributed or config.option.collectonly
        self._first = self.surveyor.survey(
            self.base,
            head_start=not (collects_first or sharing.is_interactive(config)),
            # A look behind a binding costs a build. Top-ups cover what is found there later,
            # unless the plan must be whole from the start.
            thorough=self.base.model.build is None or bool(reordered),
        )
        more = [goal for extension in self.extensions for goal in extension.goals()]
        whole = recording.is_whole_suite(config) and not (self.picks.pasted or self.surveyor.broken)
        return self.planner.plan([*self.goals(), *more], whole, self.surveyor.blind)

    def goals(self) -> list[Goal]:
        """What the collected tests ask for."""
        census = self.census
        further = [Goal(0, condition=census.goals[text]) for text in sorted(census.goals)]
        return [*map(self.planner.goal, census.bindings().values()), *further]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        assert self.plan is not None
        if self.settings.list:
            listing.demand_whole_survey(session, self.surveyor)
            return True
        with usage_errors():
            if self.config.option.collectonly:
                listing.list_tests(session, self.surveyor, self.plan.products)
            else:
                self._run_plan(session, self.plan)
            if not self.settings.shard:
                self.picks.check_found(self.config, self.census, self.results)
        return True

    def _run_plan(self, session: pytest.Session, plan: Plan) -> None:
        self.replay, known = Replay(session), set(self.goals())
        try:
            with self.runner.catching_interrupts():
                self.runner.durations = ids.cached(self.config, _DURATIONS)
                runs = self.run(map(self.picks.job, plan.products), "plan")
                if self.covering:
                    timed = {run.job.product.id: run.results.seconds for run in runs}
                    ids.store(self.config, _DURATIONS, timed, len(timed))
                    # A failure that was seen while looking for bindings must not go unreported.
                    unseen = [p for p in self.surveyor.broken if p not in self.products]
                    self.run(map(self.picks.job, () if plan.partial else unseen), "top-up")
                # Products collect different tests, and a new test may bring a new binding.
                while self.covering and not plan.partial and not self.runner.stopping:
                    if not (new := [goal for goal in self.goals() if goal not in known]):
                        break
                    known.update(new)
                    self.run(map(self.picks.job, self.planner.top_up(new, self.products)), "top-up")
                for extension in self.extensions:
                    if not self.runner.stopping:
                        extension.follow_up()
                        self.replay.end_line()
        finally:
            self.replay.finish()
            self.runner.drain()
            measuring.hand_over(self.config)
        picking.forget_mended(self.config, self.base.model, self.results)
        picking.forget_vanished(self.config, self.picks, self.results)
        self.runner.raise_if_interrupted()
        if session.shouldfail:
            raise session.Failed(session.shouldfail)
        if session.shouldstop:
            raise session.Interrupted(session.shouldstop)

    @property
    def products(self) -> list[Product]:
        """The products of the plan, in other shards too, and the top-ups so far."""
        return list(dict.fromkeys([*self._whole, *(results.product for results in self.results)]))

    def run(self, jobs: Iterable[Job], origin: Origin) -> list[Run]:
        """Run these jobs as part of the session: their results are shown and counted."""
        runs = [self._first] if self._first else []
        begun = [run.job.product for run in runs]
        runs += self.runner.run(job for job in jobs if job.product not in begun)
        products = [run.job.product for run in runs]
        self._first, before = None, len(self.results)
        if origin == "top-up":
            ids.remember(self.config, {product.id: product for product in products})
        for run in runs:
            run.results.origin = origin
            self.results.append(run.results)
        for index, run in enumerate(runs, 1):
            # After Ctrl-C, what ran beside the interrupted product is still reported.
            if not self.runner.stopping or (self.runner.interruption is not None and run.attempt):
                self.replay.heading(run.job.product, before + index, len(self.results))
                self._follow(run, products[index:])
        return runs

    def _follow(self, run: Run, later: Sequence[Product]) -> None:
        replay = self.replay
        session, before = replay.session, replay.started
        for message in run:
            event = message[0]
            if event is Event.SURVEY and run.survey:
                self.census.add(run.job.product, run.results.selected or (), run.survey)
            if event in (Event.SELECTED, Event.SURVEY):
                coming = sum(max(size, 1) for size in self.census.sizes(later))
                replay.expected = before + len(run.results.selected or ()) + coming
            if event is Event.START and session.shouldfail and self.runner.width > 1:
                break  # this job began before the failures of the others were counted
            messages = [message]
            for extension in self.extensions:
                messages = [new for old in messages for new in extension.amend(run, old)]
            for amended in messages:
                replay.play(amended)
            if (session.shouldfail or session.shouldstop) and not self.runner.stopping:
                # At --maxfail the job stops by itself, after its teardown.
                self.runner.stop(spare=run if session.shouldfail else None)
        replay.conclude(run)
        gc.freeze()  # the reports stay until the end, and need not be scanned again and again
        if session.shouldfail:
            self.runner.stop()
