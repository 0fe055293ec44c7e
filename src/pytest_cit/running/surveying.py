"""Learning the bindings before the plan is made. Only collection can show them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

from pytest_cit.errors import CitError
from pytest_cit.model import Product
from pytest_cit.running.census import Census
from pytest_cit.running.jobs import Event, Job, Purpose
from pytest_cit.running.runner import Runner
from pytest_cit.running.runs import Run
from pytest_cit.sampling import Goal, cover


class Surveyor:
    def __init__(self, runner: Runner, census: Census, job: Callable[[Product], Job]) -> None:
        self.runner = runner
        self.census = census
        self.job = job
        #: The products on which collection failed, and so may have hidden bindings.
        self.broken: list[Product] = []
        #: Some file showed no tests, as one does that is skipped whole on this machine.
        self.blind = False

    def survey(self, first: Product, head_start: bool, thorough: bool) -> Run | None:
        """Collect on the first product and, if ``thorough``, behind each binding that it closed.

        With a ``head_start``, a first product that leaves nothing to look into goes on to run
        its tests while the plan is made, and its run is returned.
        """
        job = replace(self.job(first), gated=True) if head_start else self._collecting(first)
        (run,) = self.runner.run([job])
        run.read_ahead(Event.SURVEY)
        self.learn(run)
        if head_start:
            go_on = not (thorough and self.census.unopened)
            run.open_gate(go_on)
            if go_on:
                return run
        run.finish()
        tried: set[str] = set()
        while thorough and (texts := set(self.census.unopened.values()) - tried):
            tried |= texts
            for other in self.collect(self._openers(sorted(texts))):
                other.finish()
                self.learn(other)
        return None

    def collect(self, products: Iterable[Product]) -> list[Run]:
        return self.runner.run(map(self._collecting, products))

    def learn(self, run: Run) -> None:
        """Take in a collection, before any result is shown: a mistake ends the session."""
        self.runner.raise_if_interrupted()
        if run.mistake:
            raise CitError(run.mistake)
        if run.survey is None or run.results.failures:
            self.broken.append(run.job.product)
        self.blind |= bool(run.results.outcomes)
        if run.survey is not None:
            self.census.add(run.job.product, run.results.selected or (), run.survey)

    def _collecting(self, product: Product) -> Job:
        return replace(self.job(product), purpose=Purpose.COLLECT)

    def _openers(self, bindings: Iterable[str]) -> Iterable[Product]:
        """A few products that between them meet each of the bindings."""
        goals = [Goal(0, condition=self.census.condition(text)) for text in bindings]
        return cover(self.census.model, goals, effort=0).products
