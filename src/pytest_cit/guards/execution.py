"""What coverage.py saw of the branches."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_cit.guards.findings import Branch

if TYPE_CHECKING:
    from coverage import CoverageData


def reached(branches: Iterable[Branch], data: CoverageData, folder: Path) -> dict[Branch, bool]:
    """Whether each branch ran, for those of which the data can tell."""
    measured = {os.path.realpath(folder / name): name for name in data.measured_files()}
    files: dict[str, tuple[set[int], list[tuple[int, int]]] | None] = {}
    answers = {}
    for branch in branches:
        decision = branch.decision
        if decision.path not in files:
            name = measured.get(os.path.realpath(folder / decision.path))
            seen = (set(data.lines(name) or ()), data.arcs(name) or []) if name else None
            files[decision.path] = seen
        if seen := files[decision.path]:
            answer = _ran(branch, *seen)
            if answer is not None:
                answers[branch] = answer
    return answers


def _ran(branch: Branch, lines: set[int], arcs: list[tuple[int, int]]) -> bool | None:
    decision = branch.decision
    test, block = decision.lines, decision.blocks.get(branch.outcome)
    if block and block.start not in test:
        return not lines.isdisjoint(block)
    if lines.isdisjoint(decision.statement):
        return False
    body = decision.blocks.get(True)
    if arcs and decision.kind == "if" and not block and body and body.start not in test:
        # With no else, the test's false outcome is a jump past the body.
        inside = range(decision.statement.start, body.stop)
        # An end of -n leaves the function that starts on line n, which may be a generator here.
        return any(start in decision.statement and abs(end) not in inside for start, end in arcs)
    return None  # it shares its line with the test
