"""Which accepted entries a run has shown to be out of date. What it did not see, it leaves."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pytest_cit.diagnosis import NOT_RUN, PASS, PRODUCT
from pytest_cit.reports.nodeids import is_within
from pytest_cit.running import recording
from pytest_cit.running.accepting import NAME, Accepted, Entry
from pytest_cit.running.probing import answer
from pytest_cit.running.results import Results

if TYPE_CHECKING:
    from pytest_cit.running.controller import Controller


class Review:
    def __init__(self, controller: Controller, deselected: bool) -> None:
        self.results = controller.results
        self.root = controller.config.rootpath
        option = controller.config.option
        self._is_whole = (
            controller.covering
            and recording.is_whole_suite(controller.config)
            and not (option.keyword or option.markexpr or option.deselect)
        )
        self._sees_all = self._is_whole and not deselected and controller.settings.shard is None
        # Parameters may depend on the product, so a test is there while its function is.
        seen = (test for results in self.results for test in results.outcomes)
        self._functions = {test.partition("[")[0] for test in (*controller.census.tests, *seen)}

    def _answers(self, entry: Entry, subject: str) -> set[str]:
        """What the subject did where the entry expects it to fail."""

        def is_collected(results: Results) -> bool:
            if subject == PRODUCT:
                return self._is_whole and results.whole
            return "::" not in subject and _has_run(results, subject)

        met = (results for results in self.results if entry.holds(results.product))
        return {answer(results, subject, is_collected(results)) for results in met} - {NOT_RUN}

    def has_passed(self, entry: Entry, subject: str) -> bool:
        """Is the cause refuted? That an unstable test passes shows nothing."""
        return entry.kind != "unstable" and PASS in self._answers(entry, subject)

    def is_gone(self, entry: Entry, subject: str) -> bool:
        """Would this run have collected the subject, if it still existed?"""
        if subject == PRODUCT or subject.partition("[")[0] in self._functions:
            return False
        if not self._sees_all:
            return False
        # A file that is there may have been ignored, closed, or skipped whole.
        file = subject.partition("::")[0]
        return not (self.root / file).exists() or any(
            results.covers and entry.holds(results.product) and _has_run(results, file)
            for results in self.results
        )

    def is_stale(self, entry: Entry, subject: str) -> bool:
        return self.is_gone(entry, subject) or self.has_passed(entry, subject)

    def notes(self, accepted: Accepted) -> Iterator[str]:
        calm = []
        for entry in accepted.entries:
            place = f"{NAME}:{entry.place.line if entry.place else 1}"
            if entry.condition is None:
                yield f"{place}: the model cannot read {entry.when!r}; correct or delete the entry."
            elif entry.kind == "unstable":
                calm += [
                    test
                    for test in entry.subjects
                    if self._answers(entry, test) == {PASS} or self.is_gone(entry, test)
                ]
            elif stale := sorted(s for s in entry.subjects if self.is_stale(entry, s)):
                text = f"no longer fails when {entry.when}: {_some(stale)}"
                yield f"{place}: {text}. --cit-accept updates the file."
        if calm:
            yield f"{NAME}: unstable, and no longer fails: {_some(calm)}. Delete what is fixed."


def _has_run(results: Results, path: str) -> bool:
    return any(is_within(test, path) for test in results.durations)


def _some(subjects: list[str]) -> str:
    named = ", ".join(subject or "the product" for subject in subjects[:3])
    return named + (f" and {len(subjects) - 3:,} more" if subjects[3:] else "")
