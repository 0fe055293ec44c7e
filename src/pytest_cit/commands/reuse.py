"""``compose --compare``: each product's composed suite, beside the variants run unchanged."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from io import StringIO
from itertools import combinations
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from pytest_cit.commands import common
from pytest_cit.compose import Family
from pytest_cit.errors import CitError
from pytest_cit.model import Product, all_of


@dataclass
class Score:
    passed: int
    #: A test with a conflict counts, and so does a file that does not import.
    tests: int
    #: The share of the source's statements that ran, if coverage.py is installed.
    coverage: float | None


def compare(family: Family, products: Sequence[Product], arguments: argparse.Namespace) -> int:
    rows = {}
    for product in products or _pairs(family):
        # A variant is reused directly where all that it was written for holds.
        fitting = [
            variant.path
            for variant, own in zip(family.variants, family.products, strict=True)
            if (options := family.options_of(own)) and all(map(product.holds, options))
        ]
        text = product.selector
        composed = _score(family, text, arguments, *(str(v.path) for v in family.variants))
        paths = fitting or [family.variants[0].path]
        rows[text] = (
            composed,
            [_score(family, text, arguments, "--cit-direct", str(p)) for p in paths],
        )
    if arguments.format == "json":
        entries = [
            {"product": text, "composed": asdict(composed), "direct": list(map(asdict, direct))}
            for text, (composed, direct) in rows.items()
        ]
        common.print_json({"products": entries})
        return 0
    width = max(map(len, ("product", *rows)))
    print(f"{'':{width}}  {'composed':^18}  {'direct':^18}".rstrip())
    print(f"{'product':{width}}" + "   success  coverage" * 2)
    for text, (composed, direct) in rows.items():
        print(f"{text:{width}}{_cells([composed])}{_cells(direct)}")
    all_direct = [score for _, direct in rows.values() for score in direct]
    print(f"{'all':{width}}{_cells([row[0] for row in rows.values()])}{_cells(all_direct)}")
    return 0


def _pairs(family: Family) -> list[Product]:
    space = family.model.space
    found = (
        space.nearest(all_of((a.condition, b.condition)))
        for a, b in combinations(family.variants, 2)
    )
    products = [p for p in dict.fromkeys(found) if p is not None and p not in family.products]
    return products or family.products


def _score(family: Family, product: str, arguments: argparse.Namespace, *args: str) -> Score:
    with TemporaryDirectory() as folder:
        report, data = Path(folder, "report.json"), Path(folder, "coverage")
        command = [sys.executable, "-m"]
        if find_spec("coverage"):
            source = arguments.source or arguments.model.parent
            command += ["coverage", "run", f"--data-file={data}", f"--source={source}", "-m"]
        command += ["pytest", f"--cit-model={arguments.model}", f"--cit-product={product}"]
        command += [f"--cit-report={report}", "-o", f"cache_dir={folder}", "--maxfail=0"]
        done = subprocess.run(
            [*command, "--continue-on-collection-errors", *args], capture_output=True, text=True
        )
        if not report.exists():
            raise CitError(f"pytest did not run on '{product}':\n{done.stdout}{done.stderr}")
        results = json.loads(report.read_bytes())
        outcomes = [o for test in results["tests"].values() for o in test["results"].values()]
        passed = sum(outcome in ("passed", "xfailed", "xpassed") for outcome in outcomes)
        return Score(passed, len(outcomes), _coverage(family, data))


def _coverage(family: Family, data: Path) -> float | None:
    if not find_spec("coverage"):
        return None
    from coverage import Coverage, CoverageException

    coverage = Coverage(data_file=data)
    coverage.combine([str(data.parent)])
    coverage.load()
    omit = [
        f"{variant.path.absolute()}{'/*' * variant.path.is_dir()}" for variant in family.variants
    ]
    try:
        return coverage.report(omit=[*omit, "conftest.py", "test_*.py"], file=StringIO()) / 100
    except CoverageException:  # nothing was measured
        return None


def _cells(scores: Sequence[Score]) -> str:
    success = sum(score.passed for score in scores) / max(1, sum(score.tests for score in scores))
    measured = [score.coverage for score in scores if score.coverage is not None]
    return f"{success:>10.1%}" + (f"{fmean(measured):>10.1%}" if measured else f"{'-':>10}")
