"""Findings in words, for the command and for the report of a run."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence

from pytest_cit.errors import plural
from pytest_cit.guards.findings import Branch, Demand, Findings, Measure
from pytest_cit.model import DEFAULT, FALSE, TRUE, Product

_NAMES = {"decision": "decision", "condition": "condition", "mcdc": "MC/DC"}


def overview(findings: Findings) -> str:
    scan = findings.scan
    return (
        f"{plural(len(scan.decisions), 'decision')} on features in "
        f"{plural(scan.files, 'file')} ({plural(scan.lines, 'line')})"
    )


def score(findings: Findings, measure: Measure) -> str:
    if measure.t == 1:
        goals = plural(measure.valid, f"{_NAMES[findings.criterion]} goal")
    else:
        goals = plural(measure.valid, f"{measure.t}-way combination") + " of guarded blocks"
    return f"{measure.covered:,} of {goals} covered"


def lists(
    findings: Findings,
    products: Sequence[Product] | None,
    reached: Mapping[Branch, bool],
    limit: int,
) -> Iterator[tuple[str, list[str]]]:
    """Each kind of finding that there is: a title, and up to ``limit`` entries."""
    measures = findings.measure(products) if products is not None else []
    missed = [demand for measure in measures for demand in measure.missed]
    idle = unreached(findings, products, reached)
    entries = {
        "No product enables": (len(missed), (_missed(findings, demand) for demand in missed)),
        "Enabled, but no test reaches" if products is not None else "No test reaches": (
            len(idle),
            map(_branch, idle),
        ),
        "Dead under the model": (len(findings.dead), map(_dead, findings.dead)),
        "Never read in the source": (len(findings.scan.unread), iter(findings.scan.unread)),
        "Not followed": (len(findings.notes), map(str, findings.notes)),
    }
    for title, (count, texts) in entries.items():
        shown = [text for _, text in zip(range(limit), texts, strict=False)]
        if count:
            yield title, shown + [f"... and {count - limit:,} more"] * (count > limit)


def unreached(
    findings: Findings, products: Sequence[Product] | None, reached: Mapping[Branch, bool]
) -> list[Branch]:
    """The branches that did not run though a product enables them."""
    return [
        branch
        for branch in findings.branches
        if branch.possible
        and reached.get(branch) is False
        and (products is None or any(product.holds(branch.condition) for product in products))
    ]


def _branch(branch: Branch) -> str:
    return f"{branch.decision.place}: {branch.text}{needs(branch)}"


def _dead(branch: Branch) -> str:
    return f"{branch.decision.place}: no product gets where {branch.text}{needs(branch)}"


def needs(branch: Branch) -> str:
    return "" if branch.condition in (TRUE, FALSE) else f" (needs {branch.condition})"


def _missed(findings: Findings, demand: Demand) -> str:
    what = ", with ".join(f"{each.decision.place}: {each.text}" for each in demand.obligations)
    condition = findings.witness(demand)
    selector = DEFAULT if condition == TRUE else shlex.quote(str(condition))
    return f"{what}; try --cit-product={selector}"
