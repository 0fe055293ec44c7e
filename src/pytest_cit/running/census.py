"""All that collection has shown so far, on all products."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pytest_cit.model import TRUE, Condition, Model, Product
from pytest_cit.reports.results import Section
from pytest_cit.running.bindings import demand_satisfiable
from pytest_cit.running.jobs import Survey


class Census:
    def __init__(self, model: Model) -> None:
        self.model = model
        #: Every selected test, with its binding or "".
        self.tests: dict[str, str] = {}
        #: The most cases that one product has collected of each function.
        self.cases: Counter[str] = Counter()
        #: The bindings that the plan must serve, by test.
        self.asked: dict[str, str] = {}
        #: The folders and files that no product has opened yet, with their bindings.
        self.unopened: dict[str, str] = {}
        #: The globs, and the node ids of the command line, that matched something.
        self.matched: set[str] = set()
        #: Further conditions that some product must meet, by their text.
        self.goals: dict[str, Condition] = {}
        #: The lines of each section of the report, each once.
        self.sections: dict[str, dict[str, None]] = {}
        self._conditions: dict[str, Condition] = {"": TRUE}
        self._spare: set[str] = set()
        self._surveyed: list[Product] = []

    def add(self, product: Product, selected: Sequence[str], survey: Survey) -> None:
        """Take in what one product collected. A binding that cannot hold is an error."""
        bound = survey.bindings | survey.closed
        for text in set(survey.given.values()).difference(self._conditions, bound.values()):
            self._conditions[text] = self.model.parse(text)
        for text, nodeid in ({text: key for key, text in bound.items()} | survey.spare).items():
            if text not in self._conditions:
                self._conditions[text] = self.model.parse(text)
                demand_satisfiable(self.model, self._conditions[text], nodeid)
        for nodeid in selected:
            self.tests.setdefault(nodeid, "")
        self.cases |= Counter(nodeid.partition("[")[0] for nodeid in (*selected, *survey.waiting))
        self.asked.update(_interned(survey.bindings))
        self.tests.update(_interned(survey.bindings | survey.given))
        for text in set(survey.goals).difference(self.goals):
            self.goals[text] = self.model.parse(text)
        for title, lines in survey.sections.items():
            self.sections.setdefault(title, {}).update(dict.fromkeys(lines))
        self._spare.update(survey.spare)
        self.matched.update(survey.matched)
        self._surveyed.append(product)
        self.unopened = {
            nodeid: text
            for nodeid, text in (self.unopened | survey.closed).items()
            if not any(other.holds(self._conditions[text]) for other in self._surveyed)
        }

    def condition(self, text: str) -> Condition:
        return self._conditions[text]

    def bindings(self) -> dict[str, Condition]:
        """The distinct bindings, in an order that does not depend on the order of the tests."""
        texts = {*self.asked.values(), *self.unopened.values(), *self._spare} - {""}
        return {text: self._conditions[text] for text in sorted(texts)}

    def findings(self) -> list[Section]:
        return [Section(title, list(lines)) for title, lines in self.sections.items()]

    def collected(self) -> dict[str, str]:
        """All that must have a result somewhere. A file that showed tests is replaced by them."""
        files = {nodeid.partition("::")[0] for nodeid in self.tests if "::" in nodeid}
        return {key: text for key, text in self.tests.items() if key not in files}

    def sizes(self, products: Iterable[Product]) -> Iterator[int]:
        """How many of the known tests apply to each product."""
        counts = Counter(self.tests.values())
        for product in products:
            yield sum(n for text, n in counts.items() if product.holds(self._conditions[text]))


def _interned(texts: Mapping[str, str]) -> dict[str, str]:
    return {sys.intern(key): sys.intern(text) for key, text in texts.items()}
