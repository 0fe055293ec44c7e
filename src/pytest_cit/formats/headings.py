"""Finding a product table on a sheet: where it starts, and which way it runs."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from pytest_cit.errors import CitError, Place
from pytest_cit.formats import cells
from pytest_cit.formats.sheets import Sheet
from pytest_cit.model import Feature, Model

NAME, WEIGHT, REMARK = "name", "weight", "remark"

_ROLES = {
    NAME: re.compile(r"#|#?(product|config(uration)?|segment)s?([ _]?(id|name))?|#?id|name|no\.?"),
    WEIGHT: re.compile(r"weights?|# ?w[ei]{2}g[ht]{2}.*", re.DOTALL),
    REMARK: re.compile(
        r"#\D.*|(note|comment|remark|total)s?|sum|description|condition|origin|status", re.DOTALL
    ),
}
#: The first cell of a table whose products are columns.
_CORNER = re.compile(r"features?( ?[\\/] ?\w+)?")
_TOTAL = re.compile(r"totals?:?|sum", re.IGNORECASE)
#: How many rows or columns may come before the table.
_MARGIN = 50


class Headings:
    """Tells features, in any letter case, from the other headings of a table."""

    def __init__(self, model: Model | None) -> None:
        self.features: Mapping[str, Feature] = model.features if model else {}
        self._folded: dict[str, Feature | None] = {}
        for name, feature in self.features.items():
            key = name.strip().casefold()
            self._folded[key] = None if key in self._folded else feature

    def feature(self, text: str) -> Feature | None:
        exact = self.features.get(text) or self.features.get(cells.unguard(text))
        return exact or self._folded.get(cells.mark(text))

    def role(self, text: str) -> str | None:
        """None for a feature, known or not."""
        if self.feature(text):
            return None
        word = cells.mark(text)
        return next((role for role, words in _ROLES.items() if words.fullmatch(word)), None)

    def count(self, texts: Sequence[str]) -> int:
        return len({feature.name for feature in map(self.feature, set(texts)) if feature})


@dataclass
class Table:
    """A record for each product, whichever way the sheet has them."""

    source: str
    fields: Sequence[str]
    records: Sequence[Sequence[str]]
    #: The field that names the products.
    naming: int | None
    #: Of the sheet's rows, from the heading down.
    lines: Sequence[int]
    turned: bool
    decimal_commas: bool = False

    def place(self, record: int | None, field: int | None) -> Place:
        if self.turned:
            return Place(self.source, self.lines[field or 0])
        return Place(self.source, self.lines[0 if record is None else record + 1])


def find_table(sheets: Sequence[Sheet], headings: Headings, source: str) -> Table:
    filled = [sheet for sheet in sheets if sheet.rows]
    if not filled:
        raise CitError("the table is empty", Place(source))
    if len(filled) > 1:
        filled = [sheet for sheet in filled if _anchor(sheet, headings)] or filled
    if len(filled) > 1:
        names = ", ".join(repr(sheet.name) for sheet in filled)
        raise CitError(
            f"the sheets {names} may each hold products; hide all but one", Place(source)
        )
    sheet = filled[0]
    turned, start = _anchor(sheet, headings) or _by_shape(sheet)
    table = (_in_columns if turned else _in_rows)(sheet, start, headings, source)
    table.decimal_commas = sheet.decimal_commas
    if not table.records:
        raise CitError("the table has no products", Place(source, table.lines[0]))
    return table


def _anchor(sheet: Sheet, headings: Headings) -> tuple[bool, int] | None:
    """Whether the features run down a column, and which column or row holds them."""
    top = sheet.rows[:_MARGIN]
    for row in top:
        column, text = next((n, text) for n, text in enumerate(row) if text)
        if _CORNER.fullmatch(text.casefold()) and any(row[column + 1 :]):
            below = [other[column] for other in sheet.rows]
            if not headings.feature(text) and (not headings.features or headings.count(below)):
                return True, column
    across = [headings.count(row) for row in top]
    down = [headings.count([row[n] for row in sheet.rows]) for n in range(len(top[0][:_MARGIN]))]
    if max(down) > max(across):
        # An option's values may be named as features are; those stand below a heading.
        column = down.index(max(down))
        return (True, column) if column == 0 or max(across) < 2 else (False, _first(across))
    return (False, _first(across)) if max(across) else None


def _first(counts: Sequence[int]) -> int:
    return counts.index(max(counts))


def _header(rows: Sequence[Sequence[str]]) -> int:
    """The first row that is as full as a heading would be, but for a blank corner."""
    counts = [sum(map(bool, row)) for row in rows[:_MARGIN]]
    enough = max(max(counts) - 1, min(2, max(counts)))
    return next(n for n, count in enumerate(counts) if count >= enough)


def _by_shape(sheet: Sheet) -> tuple[bool, int]:
    """With no feature to go by: products are columns if those are numbered."""
    start = _header(sheet.rows)
    names = [text for text in sheet.rows[start] if text][1:]
    if names and all(text.isdecimal() for text in names):
        return True, min(n for row in sheet.rows[start:] for n, text in enumerate(row) if text)
    return False, start


def _in_rows(sheet: Sheet, start: int, headings: Headings, source: str) -> Table:
    header = sheet.rows[start]
    above = map(headings.count, sheet.rows[:start])
    if any(features > 1 and not below for features, below in pairwise(above)):
        problem = "a second table starts here; put all products under one row of headings"
        raise CitError(problem, Place(source, sheet.lines[start]))
    body = [
        (line, row)
        for line, row in zip(sheet.lines[start + 1 :], sheet.rows[start + 1 :], strict=True)
        if row != header and not (row[0].startswith("# ") and not any(row[1:]))
    ]
    used = [n for n, text in enumerate(header) if text or any(row[n] for _, row in body)]
    fields = [header[n] for n in used]
    naming = next((n for n, text in enumerate(fields) if headings.role(text) == NAME), None)
    # Ids come first, under no heading, or under one that a feature has too.
    if naming is None and (not fields[0] or (fields[0] == "id" and "id" in fields[1:])):
        naming = 0
    if naming is not None:
        body = [(line, row) for line, row in body if not _is_total(row[used[naming]], row)]
    lines = [sheet.lines[start], *(line for line, _ in body)]
    return Table(source, fields, [[row[n] for n in used] for _, row in body], naming, lines, False)


def _is_total(name: str, record: Sequence[str]) -> bool:
    """With a tick that is no number, it is a product of that name."""
    ticked = any(cells.mark(text) in cells.ON for text in record if not text[:1].isdigit())
    return bool(_TOTAL.fullmatch(name)) and not ticked


def _is_aside(record: Sequence[str], headings: Headings) -> bool:
    if _TOTAL.fullmatch(record[0]):
        return _is_total(record[0], record)
    return headings.role(record[0]) == REMARK


def _in_columns(sheet: Sheet, column: int, headings: Headings, source: str) -> Table:
    kept = [
        (line, [row[column], *row[:column], *row[column + 1 :]])
        for line, row in zip(sheet.lines, sheet.rows, strict=True)
        # A lone cell is a title or a subheading, or a feature that every product leaves blank.
        if any(row[:column] + row[column + 1 :]) or headings.feature(row[column])
    ]
    if not kept:
        raise CitError("the table has no products", Place(source))
    labels = [row[0] for _, row in kept]
    corners = (n for n, text in enumerate(labels) if _CORNER.fullmatch(text.casefold()))
    start = next((n for n in corners if not headings.feature(labels[n])), None)
    if start is None:
        start = _header([row for _, row in kept])
        start = next((n for n in range(start) if headings.feature(labels[n])), start)
    lines, rows = zip(*kept[start:], strict=True)
    fields, *records = zip(*rows, strict=True)
    named = not headings.feature(fields[0]) and headings.role(fields[0]) != WEIGHT
    if named and not _CORNER.fullmatch(fields[0].casefold()) and not headings.role(fields[0]):
        # Products have names of their own, so this is rather a feature with a slip in its name.
        given = [text for text in rows[0][1:] if text]
        named = len(set(given)) == len(given) and not any(
            cells.mark(t) in cells.TICKS for t in given
        )
    records = [
        record
        for number, record in enumerate(records)
        # Left of the features, a column with no name only groups them.
        if any(record[:1] if number < column else record)
        and not (named and _is_aside(record, headings))
    ]
    return Table(source, fields, records, 0 if named else None, lines, True)
