"""The accepted entries as a run would have them: what ``--cit-accept`` adds, and what it drops."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING

from pytest_cit.diagnosis import PRODUCT
from pytest_cit.running.accepting import NAME, Accepted, Entry, Fault
from pytest_cit.running.explaining import Explanation
from pytest_cit.running.reviewing import Review

if TYPE_CHECKING:
    from pytest_cit.running.controller import Controller


class Revision(Review):
    def __init__(self, controller: Controller, faults: Iterable[Fault], deselected: bool) -> None:
        super().__init__(controller, deselected)
        assert controller.plan is not None
        self._is_array = controller.covering and not controller.plan.partial
        self._elsewhere = set(controller.products).difference(r.product for r in self.results)
        self._faults: dict[str, list[Fault]] = defaultdict(list)
        for fault in faults:
            self._faults[fault.subject].append(fault)

    def entries(self, found: Explanation, collectors: Collection[str]) -> Iterator[Entry]:
        """The entries that would accept what diagnosis has found. None for a guess."""
        condition, kind, subjects = found.condition, found.kind, found.subjects
        # To expect a file or a product to fail anywhere would hide that its tests run nowhere.
        if kind == "unstable":
            subjects = subjects.difference(collectors)
        elif not found.confirmed or (kind == "always" and PRODUCT in subjects):
            return
        when = "" if kind == "unstable" else str(condition)
        for subject in subjects:
            ways = {fault.how for fault in self._faults[subject] if fault.product.holds(condition)}
            for how in ways or {""}:
                yield Entry(when, condition, kind, frozenset([subject]), how=how)

    def pruned(self, accepted: Accepted, new: Iterable[Entry]) -> Accepted:
        """Without what is out of date. A reason goes with its entry, so in doubt that stays."""
        sound = Accepted((*accepted.without(self.has_passed).entries, *new))

        def is_obsolete(entry: Entry, subject: str) -> bool:
            if not self.has_passed(entry, subject):
                return self.is_gone(entry, subject)
            if expected := list(filter(entry.expects, self._faults[subject])):
                return all(map(sound.excuse, expected))
            return self._is_array and not any(map(entry.holds, self._elsewhere))

        return accepted.without(is_obsolete)

    def notes(self, accepted: Accepted) -> Iterator[str]:
        yield from super().notes(accepted)
        for subject, faults in self._faults.items():
            name, entries = subject or "the product", accepted.of(subject)
            for how in dict.fromkeys(f.how for f in faults if accepted.outgrown_by(f)):
                yield f"{NAME}: {name} failed in a new way ({how or 'an ordinary failure'})."
            if any(entry.kind == "unstable" for entry in entries):
                passed = any(r.outcomes.get(subject) in ("passed", "xpassed") for r in self.results)
                if len({fault.product for fault in faults}) > 1 and not passed:
                    yield f"{NAME}: {name} is listed as unstable, but failed on every product."
