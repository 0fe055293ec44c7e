"""The cells of a CSV, TSV or XLSX file, as text. What they mean is up to ``tables``."""

from __future__ import annotations

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pytest_cit.errors import CitError, Place
from pytest_cit.files import MAX_RESULT_BYTES, read_bytes, read_text
from pytest_cit.memory import without_collections

MAX_CELLS = 30_000_000

_SEPARATORS = ",;\t|"
_DECLARED = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_END = "#end"


class Sheet(NamedTuple):
    """The rows that are not empty, all of one length, and the line of each."""

    name: str
    rows: list[list[str]]
    lines: list[int]
    #: Spreadsheets separate cells by semicolons where numbers have decimal commas.
    decimal_commas: bool = False


def read(path: Path) -> list[Sheet]:
    place = Place(str(path))
    ending = path.suffix.lower()
    if ending in (".xls", ".ods", ".numbers"):
        raise CitError(f"{ending} files cannot be read; save the table as .xlsx or .csv", place)
    if ending in (".xlsx", ".xlsm"):
        return _workbook(read_bytes(path), place)
    text = read_text(path, MAX_RESULT_BYTES)
    if declared := _DECLARED.match(text):
        separator, text = declared[1], text[declared.end() - 1 :]
    else:
        separator = max(_SEPARATORS, key=lambda separator: _regularity(text, separator))
    if '"' not in text and text.count(separator) + text.count("\n") > MAX_CELLS:
        raise _too_large(place)
    with without_collections():
        sheet = _sheet("", _records(text, separator, place), place)
    return [sheet._replace(decimal_commas=separator == ";")]


def _sheet(name: str, records: Iterable[tuple[int, list[str]]], place: Place) -> Sheet:
    """``#end`` closes the rows when it starts one, and the columns anywhere else."""
    rows, lines = [], []
    limit, width = None, 0
    for line, record in records:
        cells = list(map(str.strip, record[:limit]))
        while cells and not cells[-1]:
            cells.pop()
        if ends := [cells.index(cell) for cell in set(cells) if cell.lower() == _END]:
            if not any(cells[: min(ends)]):
                break
            limit = min(ends)
            del cells[limit:]
        if cells:
            rows.append(cells)
            lines.append(line)
            width = max(width, len(cells))
        if max(width * len(rows), line) > MAX_CELLS:
            raise _too_large(place)
    kept = [n for n, row in enumerate(rows) if any(row[:limit])]
    padded = [(rows[n] + [""] * (width - len(rows[n])))[:limit] for n in kept]
    return Sheet(name, padded, [lines[n] for n in kept])


def _too_large(place: Place) -> CitError:
    return CitError(f"the table is over the limit of {MAX_CELLS:,} cells", place)


def _records(text: str, separator: str, place: Place) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text).readlines()
    split = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    reader, line = split(lines), 1
    try:
        for record in reader:
            if "\n" in "".join(record):  # a stray quote would swallow the rows below it
                next(split(lines[line - 1 : reader.line_num], strict=True))
            yield line, record
            line = reader.line_num + 1
    except csv.Error as error:
        problem = f"this is not CSV: {error}; check the quotes in this row"
        raise CitError(problem, Place(place.source, line)) from None


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows this separator splits alike, and into how many cells."""
    try:
        records = csv.reader(io.StringIO(text[:1_000_000]), delimiter=separator)
        widths = Counter(len(record) for record in islice(records, 100) if len(record) > 1)
    except csv.Error:
        return 0, 0
    return widths.total(), max(widths, key=widths.__getitem__, default=0)


def _workbook(content: bytes, place: Place) -> list[Sheet]:
    try:
        from openpyxl import load_workbook
    except ImportError:
        raise CitError("reading .xlsx needs openpyxl: install the xlsx extra", place) from None
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_RESULT_BYTES:
                raise CitError(f"the workbook unpacks to over {MAX_RESULT_BYTES >> 20} MiB", place)
        with warnings.catch_warnings(action="ignore"):  # about styles that it does not keep
            typed, computed = (
                load_workbook(io.BytesIO(content), read_only=True, data_only=data_only)
                for data_only in (False, True)
            )
            return [
                _sheet(sheet.title, _cells(sheet, computed[sheet.title], place), place)
                for sheet in typed.worksheets
                if sheet.sheet_state == "visible"
            ]
    except CitError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise CitError(f"this is not an XLSX workbook: {error}", place) from None


def _cells(typed: Any, computed: Any, place: Place) -> Iterator[tuple[int, list[str]]]:
    # Some programs store a wrong size, which would cut the table short.
    typed.reset_dimensions()
    computed.reset_dimensions()
    results = enumerate(computed.iter_rows(), 1)
    for line, cells in enumerate(typed.iter_rows(), 1):
        formulas = [n for n, cell in enumerate(cells) if cell.data_type == "f"]
        if formulas:
            cells = next(row for number, row in results if number == line)
            # A formula that gave empty text has the type "str".
            if any(cells[n].value is None and cells[n].data_type == "n" for n in formulas):
                problem = "a formula has no stored result; save the workbook from a spreadsheet"
                raise CitError(problem, Place(place.source, line))
        yield line, [_text(cell.value) for cell in cells]


def _text(value: object) -> str:
    """The text 1.200 gets a spreadsheet's apostrophe, which tells it from the number 1.2."""
    if isinstance(value, str) and re.fullmatch(r"\d+\.\d{3}", value.strip()):
        return f"'{value}"
    return "" if value is None else str(value)
