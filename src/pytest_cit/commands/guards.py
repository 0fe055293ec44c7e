"""``pytest-cit guards``: the branches that the source guards with features."""

from __future__ import annotations

import argparse
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any

from pytest_cit import formats
from pytest_cit.commands import common
from pytest_cit.commands.tables import print_wrapped
from pytest_cit.errors import CitError, Place
from pytest_cit.formats import tables
from pytest_cit.guards import CRITERIA, Findings, execution, scan, wording
from pytest_cit.guards.findings import Branch, Demand
from pytest_cit.model import TRUE, Product


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_model(parser)
    parser.add_argument("source", metavar="SOURCE", nargs="+", type=Path, help="a file or folder")
    parser.add_argument(
        "--products",
        metavar="PRODUCTS",
        type=Path,
        help="say what these miss: the JSON of `sample` or of a run, or a table",
    )
    parser.add_argument(
        "--coverage",
        metavar="FILE",
        type=Path,
        help="a data file of coverage.py, to say which branches no test reached",
    )
    parser.add_argument("--criterion", choices=tuple(CRITERIA), default="decision")
    parser.add_argument(
        "-t",
        type=common.whole_number(1, 3),
        default=1,
        help="also measure combinations of this many guarded blocks (default: 1)",
    )
    parser.add_argument(
        "--limit",
        metavar="N",
        type=common.whole_number(0),
        default=1000,
        help="list this many findings of each kind (default: 1000)",
    )
    common.add_format(parser)


def run(arguments: argparse.Namespace) -> int:
    model = formats.load(arguments.model)
    products = None
    if arguments.products:
        rows = tables.read(arguments.products, model)
        products = [tables.complete(model, row) for row in rows]
    findings = Findings(scan(model, arguments.source, Path.cwd()), arguments.criterion, arguments.t)
    reached = _reached(findings, arguments.coverage) if arguments.coverage else {}
    if arguments.format == "json":
        common.print_json(_document(findings, products, reached, arguments.limit))
    else:
        _print_text(findings, products, reached, arguments.limit)
    return 0


def _reached(findings: Findings, path: Path) -> dict[Branch, bool]:
    place, folder = Place(str(path)), findings.scan.folder
    try:
        from coverage import CoverageData, CoverageException
    except ImportError:
        raise CitError("--coverage needs coverage.py; install the extra [coverage]") from None
    if not path.is_file():
        raise CitError("there is no such file", place)
    try:
        # coverage.py would write its tables into a file that lacks them.
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            database.execute("SELECT version FROM coverage_schema")
        data = CoverageData(path)
        data.read()
        reached = execution.reached(findings.branches, data, folder)
    except (CoverageException, sqlite3.Error):
        raise CitError("this is not a data file of coverage.py, such as .coverage", place) from None
    measured = {(folder / name).resolve() for name in data.measured_files()}
    scanned = {(folder / decision.path).resolve() for decision in findings.scan.decisions}
    if scanned and measured.isdisjoint(scanned):
        raise CitError("this measured none of the files that have decisions on features", place)
    return reached


def _print_text(
    findings: Findings,
    products: Sequence[Product] | None,
    reached: Mapping[Branch, bool],
    limit: int,
) -> None:
    print(wording.overview(findings))
    for measure in findings.measure(products) if products is not None else ():
        print(wording.score(findings, measure))
    for decision, branches in groupby(findings.branches, lambda branch: branch.decision):
        print()
        kind = {"expression": "", "try": "try: "}.get(decision.kind, f"{decision.kind} ")
        print_wrapped(f"{decision.place}: {kind}{decision.text}  [tangling {decision.tangling}]")
        for branch in branches:
            condition = "any product" if branch.condition == TRUE else str(branch.condition)
            if not branch.possible:
                doubt = ", it seems" * (not findings.scan.proves(decision))
                condition = f"no product{doubt}{wording.needs(branch)}"
            words = ("fails:", "works:") if decision.kind == "try" else ("false:", "true: ")
            print_wrapped(f"{words[branch.outcome]} {condition}", indent=2)
    for title, entries in wording.lists(findings, products, reached, limit):
        print(f"\n{title}:")
        for entry in entries:
            print_wrapped(entry, indent=2)


def _document(
    findings: Findings,
    products: Sequence[Product] | None,
    reached: Mapping[Branch, bool],
    limit: int,
) -> dict[str, Any]:
    scanned = findings.scan

    def entry(branch: Branch) -> dict[str, Any]:
        decision, block = branch.decision, branch.decision.blocks.get(branch.outcome)
        enabled = None if products is None else any(p.holds(branch.condition) for p in products)
        return {
            **_place(decision.place),
            "kind": decision.kind,
            "test": decision.text,
            "outcome": branch.outcome,
            "block": [block[0], block[-1]] if block else None,
            "condition": str(branch.condition),
            "tangling": decision.tangling,
            "possible": branch.possible,
            "enabled": enabled,
            "reached": reached.get(branch),
        }

    def missing(demand: Demand) -> dict[str, Any]:
        condition = findings.witness(demand)
        return {
            "goals": [{**_place(o.decision.place), "text": o.text} for o in demand.obligations],
            "condition": str(condition),
            "product": dict(findings.model.space.nearest(condition) or {}),
        }

    measures = findings.measure(products or ())
    return {
        "format": 1,
        "files": scanned.files,
        "lines": scanned.lines,
        "criterion": findings.criterion,
        "branches": list(map(entry, findings.branches)),
        "coverage": [
            {
                "t": each.t,
                "valid": each.valid,
                "covered": None if products is None else each.covered,
            }
            for each in measures
        ],
        "missed": [
            missing(demand)
            for measure in (measures if products is not None else ())
            for demand in measure.missed[:limit]
        ],
        "dead": list(map(entry, findings.dead)),
        "unread": scanned.unread,
        "notes": [{**_place(note.place), "text": note.text} for note in findings.notes],
    }


def _place(place: Place) -> dict[str, Any]:
    return {"file": place.source, "line": place.line}
