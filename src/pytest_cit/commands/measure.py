"""``pytest-cit measure``: which of some products are valid, and what those cover and miss."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pytest_cit import formats
from pytest_cit.commands import common
from pytest_cit.commands.progress import Progress
from pytest_cit.commands.tables import print_wrapped
from pytest_cit.errors import CitError, plural
from pytest_cit.formats import tables
from pytest_cit.model import TRUE, Model, Product, all_of
from pytest_cit.sampling import Coverage, Goal, measure, model_goals

#: How many entries of each list are printed, unless ``--limit`` says otherwise.
LIMITS = {"table": 20, "json": 10_000}


@dataclass
class _Findings:
    valid: list[Product] = field(default_factory=list)
    #: Each row that is no product, with the rules that forbid it.
    invalid: list[tuple[tables.Row, list[str]]] = field(default_factory=list)
    #: The names of the valid rows that left something open.
    completed: list[str] = field(default_factory=list)
    #: Strength t for all features comes first, and then each entry of ``strength``.
    coverages: list[tuple[Goal, Coverage]] = field(default_factory=list)
    weight: float | None = None


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_model(parser)
    common.add_products(parser)
    common.add_strength(parser)
    parser.add_argument(
        "--limit",
        metavar="N",
        type=common.whole_number(0, 10**7),
        help="list this many missing interactions (default: {table}; {json:,} in JSON)".format(
            **LIMITS
        ),
    )
    parser.add_argument(
        "--fail-under",
        metavar="PERCENT",
        type=_percentage,
        default=0.0,
        help="exit with status 1 if coverage is below this",
    )
    common.add_format(parser)


def _percentage(text: str) -> float:
    try:
        if 0 <= (number := float(text.removesuffix("%"))) <= 100:
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number from 0 to 100, found {text!r}")


def run(arguments: argparse.Namespace) -> int:
    model = formats.load(arguments.model)
    findings = _examine(model, tables.read(arguments.products, model), arguments.t)
    limit = LIMITS[arguments.format] if arguments.limit is None else arguments.limit
    if arguments.format == "json":
        common.print_json(_document(model, findings, limit))
    else:
        _print_text(model, findings, limit)
    short = any(
        100 * coverage.covered < arguments.fail_under * coverage.valid
        for _, coverage in findings.coverages
    )
    return 1 if short or findings.invalid else 0


def _examine(model: Model, rows: Sequence[tables.Row], t: int) -> _Findings:
    findings = _Findings()
    with Progress() as progress:
        for number, row in enumerate(rows, 1):
            progress(f"checking product {number:,} of {len(rows):,}")
            if not row.values:  # or it would count as the default product
                raise CitError(f"product {row.name} gives no feature a value", row.place)
            try:
                product = tables.complete(model, row)
            except CitError as error:
                first, *rules = error.message.split("\n  ")
                findings.invalid.append((row, rules or [first]))
                continue
            findings.valid.append(product)
            if any(product[name] is not None for name in model.concrete if name not in row.values):
                findings.completed.append(row.name)
        for goal in model_goals(model, t):
            progress(f"counting the interactions at t={goal.t}")
            findings.coverages.append((goal, measure(model, goal, findings.valid)))
    if model.usage:
        from pytest_cit.sampling.weights import weight_coverage

        findings.weight = weight_coverage(model, t, findings.valid)
    return findings


def _document(model: Model, findings: _Findings, limit: int) -> dict[str, Any]:
    base, *stronger = (
        {
            "t": goal.t,
            **({} if goal.features is None else {"features": goal.features}),
            **({} if goal.condition == TRUE else {"condition": str(goal.condition)}),
            "coverage": {"valid": coverage.valid, "covered": coverage.covered},
            "missing": [
                dict(map(model.meaning, each)) for each in _missing(model, coverage, limit)
            ],
        }
        for goal, coverage in findings.coverages
    )
    document: dict[str, Any] = {"format": 1, **base, "strength": stronger}
    if findings.weight is not None:
        document["coverage"]["weight"] = findings.weight
    return document | {
        "valid_products": len(findings.valid),
        "invalid": [{"id": row.name, "rules": rules} for row, rules in findings.invalid],
        "completed": findings.completed,
    }


def _missing(model: Model, coverage: Coverage, limit: int) -> list[list[int]]:
    """So many uncovered interactions, in the order of the model's features and values."""

    def position(literal: int) -> tuple[int, int]:
        return model.variables[model.meaning(literal)[0]], literal

    interactions = [sorted(literals, key=position) for literals in coverage.missing(limit)]
    return sorted(interactions, key=lambda literals: list(map(position, literals)))


def _print_text(model: Model, findings: _Findings, limit: int) -> None:
    valid, invalid = len(findings.valid), findings.invalid
    verdict = f"{len(invalid):,} not valid" if invalid else "all valid" if valid != 1 else "valid"
    print(
        f"{plural(valid + len(invalid), 'product')}, {verdict}"
        if valid or invalid
        else "No products"
    )
    for goal, coverage in findings.coverages:
        share = coverage.covered / coverage.valid if coverage.valid else 1
        print_wrapped(
            f"{_title(goal)}: {coverage.covered:,} of {plural(coverage.valid, 'interaction')} "
            f"covered ({_percent(share)})"
        )
    if findings.weight is not None:
        print(f"Usage weight covered: {_percent(findings.weight)}")
    if findings.completed:
        print_wrapped(
            f"{plural(len(findings.completed), 'product')} left features open. "
            "Those were given the values nearest the default."
        )
    if invalid:
        print("\nNot valid, so covering nothing:")
        for row, rules in invalid[:limit]:
            print_wrapped(f"product {row.name} ({row.place}) breaks", indent=2)
            for rule in rules:
                print_wrapped(rule, indent=6)
        _print_rest(len(invalid), limit)
    for goal, coverage in findings.coverages:
        if coverage.covered < coverage.valid:
            print()
            print_wrapped(f"Missing at {_title(goal)}:")
            for literals in _missing(model, coverage, limit):
                print_wrapped(str(all_of(map(model.condition, literals))), indent=2)
            _print_rest(coverage.valid - coverage.covered, limit)


def _percent(share: float) -> str:
    """Only the whole is 100%."""
    return f"{min(round(100 * share, 1), 100 if share >= 1 else 99.9):g}%"


def _title(goal: Goal) -> str:
    among = f" among {', '.join(goal.features)}" if goal.features else ""
    return f"t={goal.t}{among}" + ("" if goal.condition == TRUE else f" where {goal.condition}")


def _print_rest(total: int, limit: int) -> None:
    if total > limit:
        print(f"  ... and {total - limit:,} more; --limit lists more")
