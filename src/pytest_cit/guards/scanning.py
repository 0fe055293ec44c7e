"""The scan: it parses the source, imports nothing, and finds the decisions on features."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_cit.errors import CitError, Place
from pytest_cit.guards.decisions import Decision, Note
from pytest_cit.guards.following import body_frame
from pytest_cit.guards.frames import Function, Names
from pytest_cit.guards.inputs import Inputs, ModelInputs
from pytest_cit.guards.program import Program
from pytest_cit.guards.reading import PRODUCT
from pytest_cit.guards.sources import Sources, parameters
from pytest_cit.guards.statements import walk
from pytest_cit.guards.values import DOUBTED, Outside, Trust, constant
from pytest_cit.memory import without_collections
from pytest_cit.model import Model


@dataclass
class Scan:
    inputs: ModelInputs
    #: What relative paths start from.
    folder: Path
    files: int
    lines: int
    #: In the order of the source.
    decisions: list[Decision]
    #: What the scan could not follow.
    notes: list[Note]
    #: Those of the notes that are about a whole file, which could not be read.
    skipped: list[Note]
    #: Concrete features that the source never reads.
    unread: list[str]
    #: Features whose values the source may replace.
    changeable: frozenset[str]

    def proves(self, decision: Decision) -> bool:
        """Are the decision's formulas certain, and not only likely?"""
        basis = decision.basis
        return basis.trust is not Trust.DOUBTED and basis.features.isdisjoint(self.changeable)


def scan(model: Model, paths: Sequence[Path], folder: Path) -> Scan:
    inputs = ModelInputs(model)
    with without_collections():
        sources = Sources(paths, folder)
        if not sources.files and not sources.notes:
            raise CitError("there is no Python file to scan", Place(", ".join(map(str, paths))))
        program = interpret(sources, inputs)
        leads = dict(program.leads.notes())
    vague = [note for scope, note in program.vague_reads if scope not in program.followed]
    read = program.read.union(*leads.values())
    return Scan(
        inputs,
        folder,
        files=len(sources.files),
        lines=sum(module.lines for module in sources.files),
        decisions=sorted(program.decisions, key=lambda decision: decision.place),
        notes=list(dict.fromkeys([*sources.notes, *program.notes, *vague, *leads])),
        skipped=sources.notes,
        unread=[name for name in model.concrete if name not in read],
        changeable=frozenset(program.changeable()),
    )


def interpret(sources: Sources, inputs: Inputs) -> Program:
    program = Program(sources, inputs, walk)
    for module in sources.files:
        program.frame(module)
    while program.functions:
        function = program.functions.popleft()
        program.walk(body_frame(function, _fixtures(function)))
    return program


def _fixtures(function: Function) -> Names:
    """A parameter called ``product`` is surely ours only where pytest makes the call."""
    if all(parameter.arg != "product" for parameter in parameters(function.node)):
        return {}
    name = "" if isinstance(function.node, ast.Lambda) else function.node.name
    by_pytest = name.startswith(("test", "pytest_cit_")) or "fixture" in function.decorators
    product = constant(Outside(PRODUCT))
    ours = by_pytest and "parametrize" not in function.decorators
    return {"product": product if ours else product.on(DOUBTED)}
