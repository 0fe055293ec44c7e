"""The oracle of diagnosis: it runs probes, within a budget, and reads answers from results."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from math import inf
from time import monotonic
from typing import TYPE_CHECKING

from pytest_cit.diagnosis import NOT_RUN, PASS, PRODUCT, Probe
from pytest_cit.errors import plural
from pytest_cit.model import Product
from pytest_cit.reports.nodeids import is_within
from pytest_cit.reports.results import Failure
from pytest_cit.running import redacting, showing
from pytest_cit.running.fixtures import BACKWARDS
from pytest_cit.running.jobs import Job, Purpose
from pytest_cit.running.results import Results
from pytest_cit.running.topping import job_for

if TYPE_CHECKING:
    from pytest_cit.running.controller import Controller
    from pytest_cit.running.voting import Voting

#: The default budget: so many probes, and so many more for each product...
PROBES, PROBES_PER_PRODUCT = 60, 10
#: ... for no longer than this many times the products' own seconds, or this many seconds.
SLOWDOWN, SECONDS = 3, 120
#: ``--cit-accept`` needs every cause confirmed, so it gets more probes and no limit of time.
FOR_ACCEPTING = 10


class Interrupted(Exception):
    """The user stopped the run during a probe, whose results so mean nothing."""


def signature(failure: Failure) -> str:
    """What is the same in two failures of one kind: the place and the error, but no values."""
    return f"{failure.where} {_error(failure)}"


def _error(failure: Failure) -> str:
    error = re.sub(r"^assert\b.*", "AssertionError", re.split("[:;]", failure.message)[0])
    return re.sub("0x[0-9a-f]+|[0-9]+", "", error)


def failure_of(results: Results, subject: str) -> Failure | None:
    return results.failure if subject == PRODUCT else results.failures.get(subject)


def answer(results: Results, subject: str, collected: bool) -> str:
    """What the results say of a subject. ``collected``: it is no test, and was asked for."""
    outcome = results.outcomes.get(subject)
    if outcome in ("crashed", "timeout"):
        return outcome
    if failure := failure_of(results, subject):
        return signature(failure)
    if outcome is None and collected and results.selected is not None:
        # A file or a product has no result of its own while all is well.
        return NOT_RUN if any(is_within(subject, key) for key in results.outcomes) else PASS
    return PASS if outcome in ("passed", "xpassed") else NOT_RUN


class Prober:
    def __init__(self, controller: Controller, voting: Voting | None) -> None:
        self.controller = controller
        self.voting = voting
        self.count = 0
        #: The subjects that are not tests: the product, and files or folders.
        self.collectors = {PRODUCT}
        #: A failure of each subject on each product that was probed.
        self.failures: dict[tuple[str, Product], Failure] = {}
        self._first: dict[tuple[str, Product, str], str] = {}
        self._seconds = 0.0
        self._reserve = 1
        self._heading = ""

    @property
    def budget(self) -> int:
        settings, option = self.controller.settings, vars(self.controller.config.option)
        if option["maxfail"] == 1 or option.get("usepdb") or option.get("trace"):
            return 0
        if settings.probes is not None:
            return settings.probes
        default = PROBES + PROBES_PER_PRODUCT * len(self.controller.results)
        return default * (FOR_ACCEPTING if settings.accept else 1)

    def begin(self, subjects: Collection[str]) -> None:
        """Get ready for the probes of these subjects, of which there may be none."""
        votes = self.voting is not None and not self.voting.voters.isdisjoint(subjects)
        self._reserve = 1 + (self.voting.most_siblings if self.voting and votes else 0)
        left = plural(self.budget - self.count, "probe")
        self._heading = f"\n\ncit: looking for causes, with at most {left} "

    def allowance(self) -> int:
        """How many probes may start now."""
        controller, most = self.controller, inf
        if controller.settings.probes is None and not controller.settings.accept:
            most = max(SECONDS, SLOWDOWN * sum(results.seconds for results in controller.results))
        if self._seconds > most:
            return 0
        return min(controller.runner.width, (self.budget - self.count) // self._reserve)

    def answer(self, results: Results, subject: str, collected: bool) -> str:
        """Like ``answer``, but on one product an error is the same wherever it strikes.

        Its place may be a temporary file, or depend on the depth of the stack or on timing.
        """
        given = answer(results, subject, collected)
        if failure := failure_of(results, subject):
            return self._first.setdefault((subject, results.product, _error(failure)), given)
        return given

    def __call__(self, probes: Sequence[Probe]) -> list[dict[str, str]]:
        started = monotonic()
        everything = self._run([self._job(probe) for probe in probes])
        answers = []
        for probe, results in zip(probes, everything, strict=True):
            self._hold_vote(probe, results)
            # That a product does not start is news, whatever was asked.
            broken = [PRODUCT] if results.failure and results.selected is None else []
            subjects = [*probe.subjects, *broken]
            answers.append({s: self.answer(results, s, s in self.collectors) for s in subjects})
            for subject in subjects:
                if failure := failure_of(results, subject):
                    self.failures[subject, probe.product] = failure
        self._seconds += monotonic() - started
        return answers

    def _job(self, probe: Probe) -> Job:
        controller = self.controller
        if probe.subjects != (PRODUCT,):
            job = job_for(controller, probe.product, probe.subjects)
        else:
            job = job_for(controller, probe.product, None)
            if not any(r.failure and r.selected is not None for r in controller.results):
                job = replace(job, skip=frozenset(controller.census.tests))
        options: dict[str, object] = {BACKWARDS: probe.backwards and PRODUCT not in probe.subjects}
        # xdist's workers are slow to start and keep no order, but its groups are part of the ids.
        given = vars(controller.config.known_args_namespace)
        if given.get("numprocesses") and given.get("dist") != "loadgroup":
            options["numprocesses"] = 0
        return replace(job, purpose=Purpose.PROBE, options=options)

    def _run(self, jobs: Sequence[Job]) -> list[Results]:
        runner, everything = self.controller.runner, []
        for run in runner.run(jobs):
            self._show_progress()
            for message in run:
                if self.voting:
                    self.voting.listen(run.job.product, message)
            if runner.stopping:
                raise Interrupted
            self.count += 1
            everything.append(run.results)
        return everything

    def _hold_vote(self, probe: Probe, results: Results) -> None:
        """A vote fails only beside the product's siblings, so they are probed too."""
        voting, product = self.voting, probe.product
        if voting is None:
            return
        tests = [test for test in probe.subjects if voting.has_voted(test, product)]
        lacking = {
            sibling: tuple(test for test in tests if not voting.has_voted(test, sibling))
            for sibling in (voting.siblings(product) if tests else ())
        }
        self._run([self._job(Probe(sibling, rest)) for sibling, rest in lacking.items() if rest])
        for test in tests:
            if text := voting.verdicts(test, [product]).get(product):
                lost = redacting.failure(product, text.partition("\n")[0], text)
                results.failures.setdefault(test, lost)

    def _show_progress(self) -> None:
        config = self.controller.config
        if (reporter := showing.reporter_of(config)) and config.option.verbose >= 0:
            full = config.get_terminal_writer().width_of_current_line > showing.width_of(config) - 9
            reporter.write((self._heading or "\n" * full) + "?", flush=True)
            self._heading = ""
