"""What the file formats say alike, as plain text. Each of them does its own escaping."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator

from pytest_cit.errors import plural
from pytest_cit.reports import terminal
from pytest_cit.reports.causes import UNBOUND, Blame, value_text
from pytest_cit.reports.layout import Line, Page
from pytest_cit.reports.results import Cause, ProductResult, Report, Section, Tally

LINES = "Lines that only some products reach"
MOST_DETAILS = 20_000

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
#: What XML forbids, and what would reorder the text around it.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """Without terminal colours, and with control characters spelled out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], _COLOUR.sub("", text))


def shorten(text: str, most: int = MOST_DETAILS) -> str:
    """Without its middle if it is too long: a traceback has the test first and the error last."""
    if len(text) <= most:
        return text
    return f"{text[: most // 2]} [... {len(text) - most:,} characters ...] {text[-(most // 2) :]}"


def percent(part: float, whole: float) -> str:
    """Rounded down, so that only all of it is 100%."""
    return f"{1000 * part // whole / 10 if whole else 100:g}%"


def share(tally: Tally) -> str:
    return f"{tally.covered:,} of {plural(tally.valid, 'interaction')}"


def command(product: ProductResult, nodeid: str = "") -> str:
    """Runs a test, or all of them, on this product on any machine."""
    words = ["pytest", f"--cit-product={shlex.quote(product.condition or product.id)}"]
    return " ".join([*words, shlex.quote(nodeid)] if nodeid else words)


def verdict(report: Report) -> Line:
    """The terminal's first sentence. It is green only if the whole run is."""
    text, style = terminal.verdict(report)
    if report.exit_status and style != "red":
        return Line(f"{text} The run failed, with exit status {report.exit_status}.", "red")
    return Line(text, style)


def gaps(report: Report) -> Iterator[Section]:
    """Each way in which the run tested less than was planned, or that the reader must know."""
    if report.stopped:
        yield Section(f"Stopped early: {report.stopped}", [])
    if report.shard:
        part = f"{report.shard.number}/{report.shard.count}"
        yield Section(f"This is only shard {part}; pytest-cit merge joins the shards.", [])
    if report.unrun:
        yield Section(f"{plural(len(report.unrun), 'test')} ran on no product", report.unrun)
    if report.shortfalls:
        lines = [f"{name or UNBOUND}: {share(tally)}" for name, tally in report.shortfalls.items()]
        yield Section(f"{plural(len(lines), 'binding')} fell short of the goal", lines)
    yield from (Section(note, []) for note in report.notes)


def when(cause: Cause) -> str:
    settings = (f"{name}={value_text(value)}" for name, value in cause.when.items())
    return cause.condition or " and ".join(settings)


def standing(cause: Cause) -> str:
    return "accepted" if cause.accepted else "confirmed" if cause.confirmed else "suspect"


def reach(cause: Cause) -> str:
    products = plural(len(cause.products), "product")
    return f"{plural(len(cause.tests), 'test')} on {products}" if cause.tests else products


def without_values(cause: Cause) -> str:
    """The heading of a cause that names no value."""
    return (
        "On every product that runs them" if cause.kind == "always" else "No choice of values fits"
    )


def causes(report: Report) -> list[Cause]:
    """The causes, with those that are accepted last."""
    return sorted(report.causes, key=lambda cause: cause.accepted)


def suspects(report: Report) -> list[str]:
    """The terminal's guesses at the failures that diagnosis did not look at."""
    return [line.text for line in Blame(report, Page(120, False)).suspects()]


def lines(report: Report) -> list[tuple[str, str, list[str]]]:
    """Each file and group of lines that only some products reach; the rarest first."""
    covering = sum(product.covers for product in report.products)
    groups = [(file, *group) for file, found in report.lines.items() for group in found.items()]
    return sorted((group for group in groups if len(group[2]) != covering), key=lambda g: len(g[2]))
