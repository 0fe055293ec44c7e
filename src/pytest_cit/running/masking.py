"""Covering again what a cause hid.

A product that did not build tested nothing, so its interactions go to further products that run
every test. A test that fails for one cause can show no other, so it gets further products that
avoid the cause, and only such tests run there.

The products depend on the causes alone, and not on whether they were just found or accepted
earlier. So the run after ``--cit-accept`` meets the same failures.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING

from pytest_cit.diagnosis import PRODUCT
from pytest_cit.model import TRUE, Condition, Product, all_of, negate
from pytest_cit.reports.nodeids import is_within
from pytest_cit.reports.results import Tally
from pytest_cit.running import recording
from pytest_cit.running.topping import top_up
from pytest_cit.sampling import Goal, model_goals

if TYPE_CHECKING:
    from pytest_cit.running.controller import Controller


class Masking:
    def __init__(self, controller: Controller) -> None:
        self.controller = controller
        #: The causes that leave a product with no test run.
        self._fatal: set[Condition] = set()
        #: The masked tests, by the goal that they have left.
        self._masked: dict[Goal, list[str]] = {}
        #: For each top-up that ran only masked tests, those that were masked then.
        self._given: dict[Product, set[str]] = defaultdict(set)

    def learn(self, causes: Mapping[str, Collection[Condition]]) -> None:
        """Take in the causes that the subjects have failed for in this run."""
        census, planner = self.controller.census, self.controller.planner
        covering = [results.product for results in self.controller.results if results.covers]
        lost = [r for r in self.controller.results if r.whole and not r.covers]
        tests = {test for results in self.controller.results for test in results.durations}
        hidden: dict[str, set[Condition]] = defaultdict(set)
        self._fatal = set()
        for subject, conditions in causes.items():
            fatal = {c for c in conditions if not any(p.holds(c) for p in covering)}
            if subject in tests:
                hidden[subject].update(conditions)
                # A broken fixture can stop every test of a product.
                stopped = [r.product for r in lost if subject in r.uncalled]
                self._fatal |= {c for c in fatal if any(p.holds(c) for p in stopped)}
                continue
            # The product, or a file that did not import.
            self._fatal |= fatal
            for test in tests if subject != PRODUCT and fatal != set(conditions) else ():
                if is_within(test, subject):
                    hidden[test].update(conditions)
        self._masked = defaultdict(list)
        for test, conditions in sorted(hidden.items()):
            binding = census.condition(census.tests.get(test, ""))
            t = planner.t if binding == TRUE else planner.goal(binding).t
            clear = all_of([binding, _avoiding({*conditions, *self._fatal})])
            self._masked[Goal(t, condition=clear)].append(test)

    def cover(self) -> bool:
        """Run one round of top-ups. Returns whether any was needed."""
        controller, planner = self.controller, self.controller.planner
        if self._fatal:
            goals = [*model_goals(planner.model, planner.t), *controller.goals()]
            goals += [goal for extension in controller.extensions for goal in extension.goals()]
            more = planner.top_up(goals, self._kept(()), _avoiding(self._fatal))
            if top_up(controller, dict.fromkeys(more)):
                return True
        if not self._masked:
            return False
        everyone = {test for tests in self._masked.values() for test in tests}
        given = [product for product, tests in self._given.items() if tests >= everyone]
        wanted = {}
        for product in planner.top_up(list(self._masked), self._kept(given)):
            self._given[product] |= everyone
            wanted[product] = [
                test
                for goal, tests in self._masked.items()
                if product.holds(goal.condition)
                for test in tests
            ]
        return top_up(controller, wanted)

    def _elsewhere(self) -> list[Product]:
        """The products that other shards answer for."""
        ours = {results.product for results in self.controller.results}
        clear = _avoiding(self._fatal)
        return [p for p in self.controller.products if p not in ours and p.holds(clear)]

    def _kept(self, more: Collection[Product]) -> list[Product]:
        covering = [results.product for results in self.controller.results if results.covers]
        # The order of a run follows the last failures, and must not change the top-ups.
        return sorted({*covering, *self._elsewhere(), *more}, key=lambda product: product.state)

    def shortfalls(self) -> Iterator[tuple[str, Tally]]:
        """Where masked tests have not seen all that they could, away from their causes."""
        controller = self.controller
        for goal, tests in self._masked.items():
            ran = [r.product for r in controller.results if any(map(r.ran, tests))]
            seen = recording.tally(controller.base.model, goal, [*ran, *self._elsewhere()])
            if seen.covered < seen.valid:
                yield str(goal.condition), seen


def _avoiding(conditions: Collection[Condition]) -> Condition:
    return all_of(map(negate, sorted(conditions, key=str)))
