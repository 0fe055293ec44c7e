"""One HTML file that needs no network.

The verdict, causes and coverage are written here, so they can be read where scripts are
blocked. ``assets/report.js`` draws the three grids from data that has a character for each
test run. The page's policy lets no other script run and nothing load.
"""

from __future__ import annotations

import hashlib
import json
from base64 import b64encode
from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import Any, get_args

from pytest_cit.errors import plural
from pytest_cit.reports import matrix, wording
from pytest_cit.reports.causes import KINDS, value_text
from pytest_cit.reports.results import FAILURES, Cause, Failure, Outcome, Report, Section

#: Past this many characters in all, a failure keeps its message but not its traceback.
MOST_TRACEBACKS = 20_000_000
_MOST_LISTED, _MOST_IDS, _OPEN_CAUSES, _EXAMPLES = 2000, 12, 5, 3
_MARKS = {"green": "✓", "red": "✕"}


def render(report: Report) -> str:
    page, style, *scripts = (
        (files(__package__) / "assets" / name).read_text(encoding="utf-8")
        for name in ("report.html", "report.css", "grid.js", "report.js")
    )
    script, (verdict, tone) = "\n".join(scripts), wording.verdict(report)
    # No text can close the script element, since none has a "<".
    data = json.dumps(_data(report), separators=(",", ":")).replace("<", "\\u003c")
    parts = {
        "causes": ("Causes", _causes(report)),
        "gaps": ("Gaps and notes", "".join(map(_gap, wording.gaps(report)))),
        "coverage": ("Coverage by product", _curve(report)),
        "lines": (wording.LINES, _lines(report)),
    }
    return Template(page).substitute(
        {id: _section(id, title, body) for id, (title, body) in parts.items()},
        sections="".join(
            _section(f"section-{number}", section.title, _listing(section.lines))
            for number, section in enumerate(report.sections, 1)
        ),
        verdict=_text(verdict),
        tone=tone,
        mark=_MARKS.get(tone, "!"),
        figures="".join(
            f"<div><dt>{name}</dt><dd>{figure}<small>{remark}</small></dd></div>"
            for name, figure, remark in _figures(report)
        ),
        style=style,
        data=data,
        script=script,
        digest=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _text(text: str) -> str:
    return escape(wording.printable(text))


def _section(id: str, title: str, body: str) -> str:
    return f'<section id="{id}"><h2>{_text(title)}</h2>{body}</section>' if body else ""


def _listing(lines: Sequence[str]) -> str:
    more = [f"… and {len(lines) - _MOST_LISTED:,} more"] * (len(lines) > _MOST_LISTED)
    return "<pre>" + "\n".join(map(_text, [*lines[:_MOST_LISTED], *more])) + "</pre>"


def _figures(report: Report) -> Iterator[tuple[str, str, str]]:
    coverage, count = report.coverage, len(report.products)
    remark = wording.share(coverage)
    if report.weight_coverage is not None:
        remark += f", {wording.percent(report.weight_coverage, 1)} of the usage weight"
    yield f"Coverage at t={report.t}", wording.percent(coverage.covered, coverage.valid), remark
    added = sum(product.origin == "top-up" for product in report.products)
    planned, least = count - added, report.lower_bound
    is_minimal = planned == least and coverage.covered == coverage.valid
    fewest = "minimal" if is_minimal else f"at least {least:,} needed"
    remark = f"{planned:,} planned ({fewest})"
    remark += f", {plural(added, 'top-up')}" * bool(added)
    yield "Products", f"{count:,}", f"{remark}, seed {report.seed}"
    runs = plural(sum(len(test.results) for test in report.tests.values()), "result")
    seconds = sum(product.seconds for product in report.products)
    yield "Tests", f"{len(report.tests):,}", f"{runs} in {seconds:,.1f} s"
    causes = wording.causes(report)
    confirmed = sum(cause.confirmed for cause in causes)
    remark = (
        f"{confirmed:,} confirmed, {plural(report.probes, 'probe')}" if causes else "none found"
    )
    yield "Causes", f"{len(causes):,}", remark


def _causes(report: Report) -> str:
    causes = "".join(_cause(*numbered) for numbered in enumerate(wording.causes(report)))
    suspects = wording.suspects(report)
    return causes + (_gap(Section(suspects[0], suspects[1:])) if suspects else "")


def _cause(index: int, cause: Cause) -> str:
    when, standing = wording.when(cause), wording.standing(cause)
    title = f"<code>{_text(when)}</code>" if when else wording.without_values(cause)
    body = [f"<p>{_text(KINDS[cause.kind])}</p>"]
    if cause.reason:
        body.append(f"<p><b>Accepted because:</b> {_text(cause.reason)}</p>")
    if examples := "".join(f"<li>{_text(name)}" for name in cause.tests[:_EXAMPLES]):
        body.append(f"<ul>{examples}</ul>")
    if cause.failure:
        message, where = _text(wording.shorten(cause.failure.message, 1000)), cause.failure.where
        body.append(f'<p class="message">{message} <small>{_text(where)}</small></p>')
    if cause.advice:
        body.append(f'<p class="advice">{_text(cause.advice)}</p>')
    if cause.reproduce:
        body.append(f'<div class="command"><code>{_text(cause.reproduce)}</code></div>')
    if others := cause.tests[_EXAMPLES:]:
        summary = f"<summary>{plural(len(others), 'more test')}</summary>"
        body.append(f"<details>{summary}{_listing(others)}</details>")
    if cause.failure and cause.failure.details:
        details = _text(wording.shorten(cause.failure.details))
        body.append(f"<details><summary>Full output</summary><pre>{details}</pre></details>")
    opened = " open" * (index < _OPEN_CAUSES and not cause.accepted)
    return (
        f'<details class="cause {standing}"{opened}><summary><h3>{title}</h3>'
        f'<span class="tag">{cause.kind}</span><span class="tag {standing}">{standing}</span>'
        f'<span class="reach">{wording.reach(cause)}</span></summary>'
        f"<div>{''.join(body)}</div></details>"
    )


def _gap(gap: Section) -> str:
    return (
        f'<div class="gap"><p>{_text(gap.title)}</p>{_listing(gap.lines) * bool(gap.lines)}</div>'
    )


def _curve(report: Report) -> str:
    """The share of the interactions that the first so many products cover."""
    steps, valid = report.curve, report.coverage.valid
    if not steps or valid <= 0:
        return ""
    left, right, top, bottom = 48, 1080, 14, 214

    def x(count: int) -> str:
        return f"{left + (right - left) * count / len(steps):.1f}"

    def y(share: float) -> str:
        return f"{bottom - (bottom - top) * share:.1f}"

    parts = [
        f'<path class="rule" d="M{left} {y(share)}H{right}"/>'
        f'<text x="{left - 10}" y="{y(share)}" dy="4" text-anchor="end">{share:.0%}</text>'
        for share in (0, 0.25, 0.5, 0.75, 1)
    ]
    path = f"M{left} {bottom}" + "".join(f"L{x(n)} {y(c / valid)}" for n, c in enumerate(steps, 1))
    parts.append(f'<path class="area" d="{path}V{bottom}Z"/><path class="line" d="{path}"/>')
    for count, (covered, product) in enumerate(zip(steps, report.products, strict=False), 1):
        title = f"{count}. {_text(product.id)}: {covered:,} ({wording.percent(covered, valid)})"
        where = f'cx="{x(count)}" cy="{y(covered / valid)}" r="{4 if len(steps) <= 60 else 1.5}"'
        parts.append(f"<circle {where}><title>{title}</title></circle>")
        if count % -(-len(steps) // 20) == 0:
            parts.append(
                f'<text x="{x(count)}" y="{bottom + 22}" text-anchor="middle">{count}</text>'
            )
    return (
        '<p class="hint">The share of the valid interactions that the first so many products cover.'
        '</p><div class="panel curve"><svg viewBox="0 0 1100 246" role="img" aria-label='
        f'"{wording.share(report.coverage)} covered">{"".join(parts)}</svg></div>'
    )


def _lines(report: Report) -> str:
    groups = wording.lines(report)
    rows = [
        f"<tr><td>{_text(file)}<td>{_text(lines)}<td>{len(ids):,}"
        f"<td>{_text(' '.join(ids[:_MOST_IDS]))}{' …' * (len(ids) > _MOST_IDS)}"
        for file, lines, ids in groups[:_MOST_LISTED]
    ]
    if len(groups) > _MOST_LISTED:
        rows.append(f'<tr><td colspan="4">… and {len(groups) - _MOST_LISTED:,} more')
    heading = '<thead><tr><th>File<th>Lines<th colspan="2">Reached by<tbody>'
    return f'<div class="panel lines"><table>{heading}{"".join(rows)}</table></div>' if rows else ""


def _data(report: Report) -> dict[str, Any]:
    outcomes = get_args(Outcome)
    codes: dict[str | None, str] = {outcome: str(n) for n, outcome in enumerate(outcomes)}
    codes[None] = "-"
    ids = [product.id for product in report.products]
    position = {id: number for number, id in enumerate(ids)}
    row = {name: number for number, name in enumerate(report.tests)}
    features = list(report.products[0].features) if ids else []
    columns = matrix.columns(report.products)
    failures: dict[Failure, int] = {}

    def index(failure: Failure | None) -> int | None:
        return failures.setdefault(failure, len(failures)) if failure else None

    return {
        "outcomes": outcomes,
        "failing": [codes[outcome] for outcome in outcomes if outcome in FAILURES],
        "features": features,
        "products": [
            {
                "id": product.id,
                "values": [value_text(product.features.get(name)) for name in features],
                "condition": product.condition,
                "command": wording.command(product),
                "origin": product.origin,
                "status": product.status,
                "seconds": round(product.seconds, 2),
                "failure": index(product.failure),
            }
            for product in report.products
        ],
        "tests": [
            {
                "name": name,
                "requires": test.requires,
                "results": "".join(map(codes.__getitem__, map(test.results.get, ids))),
                "failures": {position[id]: index(why) for id, why in test.failures.items()},
            }
            for name, test in report.tests.items()
        ],
        "causes": [
            {
                "title": wording.when(cause) or wording.without_values(cause),
                "standing": wording.standing(cause),
                "tests": [row[name] for name in cause.tests if name in row],
                "products": cause.products,
            }
            for cause in wording.causes(report)
        ],
        "columns": [(column.feature, value_text(column.value)) for column in columns],
        "matrix": [
            (binding, [runs.under(column) for column in columns])
            for binding, runs in matrix.rows(report).items()
        ],
        "failures": list(_failures(list(failures))),
    }


def _failures(failures: Sequence[Failure]) -> Iterator[list[str]]:
    room = MOST_TRACEBACKS
    for failure in failures:
        details = wording.shorten(failure.details)
        room -= len(details)
        if room < 0 and details:
            details = "There are too many tracebacks for one page; this one is in the JSON report."
        texts = (wording.shorten(failure.message, 1000), failure.where, details)
        yield list(map(wording.printable, texts))
