"""Product tables: JSON, CSV, TSV and XLSX, with the products in rows or in columns.

No cell is passed over in silence: it is read, or it stands under a heading that says that it
is a remark, or it is an error.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pytest_cit.errors import CitError, Place, did_you_mean
from pytest_cit.files import MAX_RESULT_BYTES, read_text
from pytest_cit.formats import cells, lock_file, sheets
from pytest_cit.formats.headings import NAME, WEIGHT, Headings, Table, find_table
from pytest_cit.model import (
    Condition,
    Feature,
    Model,
    Not,
    On,
    Product,
    Value,
    all_of,
    any_of,
    label,
)
from pytest_cit.model.solver import Solver

__all__ = ["Row", "complete", "condition", "read"]


@dataclass(frozen=True)
class Row:
    """One product of a table, which may be partial or invalid."""

    #: Its id in the table, or else its number.
    name: str
    #: The features that it gives; open ones are left out. None is an option with no value.
    values: dict[str, Value]
    weight: float | None = None
    place: Place | None = None


def read(path: Path, model: Model | None, *, lenient: bool = False) -> list[Row]:
    """The products in a file. ``lenient`` keeps features and values that the model lacks."""
    if path.suffix.lower() == ".lock":
        return list(_lock_rows(path))
    headings = Headings(model)
    lenient = lenient or model is None
    if path.suffix.lower() == ".json":
        return list(_json_rows(path, headings, lenient))
    return _table_rows(find_table(sheets.read(path), headings, str(path)), headings, lenient)


def _lock_rows(path: Path) -> Iterator[Row]:
    lock = lock_file.read(path)
    for id, values in lock.products.items():
        concrete = sorted(values.keys() - lock.abstract)
        yield Row(id, {name: values[name] for name in concrete}, place=Place(str(path)))


def _json_rows(path: Path, headings: Headings, lenient: bool) -> Iterator[Row]:
    place = Place(str(path))
    try:
        document = json.loads(read_text(path, MAX_RESULT_BYTES))
    except json.JSONDecodeError as error:
        raise CitError(f"this is not JSON: {error.msg}", Place(str(path), error.lineno)) from None
    except (RecursionError, ValueError):
        raise CitError("this JSON is too deep or has too long a number", place) from None
    entries = document.get("products") if isinstance(document, dict) else document
    if not isinstance(entries, list):
        raise CitError('expected a list of "products", as `pytest-cit sample` prints it', place)
    known = headings.features
    for number, entry in enumerate(entries, 1):
        if isinstance(entry, dict) and not isinstance(entry.get("features"), dict):
            entry = {"features": entry}
        if not isinstance(entry, dict):
            raise CitError(f"product {number} is not an object of features and values", place)
        name = str(entry.get("id", number))
        values: dict[str, Value] = {}
        for key, value in entry["features"].items():
            feature = known.get(key)
            if type(value) is bool and feature and not feature.values:
                values[key] = value
            elif isinstance(value, list | dict):
                raise CitError(f"product {name}: {key!r} must have one value", place)
            elif feature is None:
                if not lenient:
                    raise CitError(f"unknown feature {key!r}{did_you_mean(key, known)}", place)
                values[key] = value
            elif len(found := cells.meanings(feature, text := label(value))) == 1:
                values[key] = found[0]
            elif text not in cells.OPEN:
                if not lenient:
                    raise CitError(f"product {name}: {cells.misfit(feature, text, found)}", place)
                values[key] = value
        weight = entry.get("weight")
        yield Row(name, values, None if weight is None else cells.weight(str(weight), place), place)


def _table_rows(table: Table, headings: Headings, lenient: bool) -> list[Row]:
    count = len(table.records)
    names = [str(number) for number in range(1, count + 1)]
    weights: list[float | None] = [None] * count
    columns: dict[str, tuple[int, Feature, tuple[str, ...]]] = {}
    for field, texts in enumerate(zip(*table.records, strict=True)):
        heading, place = table.fields[field], table.place(None, field)
        role = NAME if field == table.naming else headings.role(heading)
        if role == NAME:
            if field == table.naming:
                names = [cells.unguard(text) or n for text, n in zip(texts, names, strict=True)]
        elif role == WEIGHT:
            weights = [
                cells.weight(text, table.place(n, field), table.decimal_commas)
                for n, text in enumerate(texts)
            ]
        elif role is None:
            feature = headings.feature(heading)
            if feature is None:
                if not heading:
                    place = table.place(next((n for n, t in enumerate(texts) if t), None), field)
                    raise CitError("some cells have no feature's name beside or above them", place)
                if not lenient:
                    hint = did_you_mean(heading, headings.features)
                    hint = hint or "; call it 'id' if it names products, or put # before a remark"
                    raise CitError(f"unknown feature {heading!r}{hint}", place)
                feature = cells.guess(cells.unguard(heading), set(texts))
            if feature.name in columns:
                raise CitError(f"the table has {feature.name!r} twice", place)
            columns[feature.name] = field, feature, texts

    # Where people only tick what is on, they leave blank what is off.
    switches = [texts for _, feature, texts in columns.values() if not feature.is_option]
    marks = {cells.mark(text) for text in set().union(*switches)}
    blank_is_off = bool(marks & cells.TICKS) and not marks & cells.OFF

    rows = [Row(names[n], {}, weights[n], table.place(n, None)) for n in range(count)]
    for name, (field, feature, texts) in columns.items():
        values: dict[str, Value] = {}
        for text in dict.fromkeys(texts):
            found = cells.meanings(feature, text)
            if len(found) == 1:
                values[text] = found[0]
            elif not text and blank_is_off and not feature.is_option:
                values[text] = False
            elif cells.mark(text) not in cells.OPEN:
                if not lenient:
                    place = table.place(texts.index(text), field)
                    raise CitError(cells.misfit(feature, text, found), place)
                values[text] = cells.typed(cells.unguard(text))
        for row, text in zip(rows, texts, strict=True):
            if text in values:
                row.values[name] = values[text]
    return rows[: _footnotes(table, rows)]


def _footnotes(table: Table, rows: Sequence[Row]) -> int:
    """Where the last rows start that have only some words, in the place of a product's name.

    Where blank is off, such a row is a product, unless it is set apart or reads as no name does.
    """
    start = len(rows)
    for n in reversed(range(1, len(rows))):
        name = rows[n].name
        if sum(map(bool, table.records[n])) != 1 or re.fullmatch(r"[\w.-]+", name):
            break
        apart = not table.turned and table.lines[n + 1] > table.lines[n] + 1
        if not rows[n].values or apart or not re.fullmatch(r"\w[\w .,'&+/()-]*", name):
            start = n
    return start


def condition(model: Model, row: Row) -> Condition:
    """What the row says, as a condition."""
    _literals(model, row)
    return all_of(
        # None is both the value null and no value at all.
        any_of([model.setting(name, None), Not(On(name))])
        if value is None and "null" in model.choices[name]
        else model.setting(name, value)
        for name, value in row.values.items()
    )


def complete(model: Model, row: Row) -> Product:
    """The valid product nearest the default that has the row's values. It is not named."""
    product = _only_product(model, row)
    if product is None:
        wanted = condition(model, row)
        model.space.demand(wanted, f"product {row.name} is not valid", row.place)
        product = model.space.nearest(wanted)
        assert product is not None
    return product


def _only_product(model: Model, row: Row) -> Product | None:
    """The row's product, if it has exactly one. Far quicker than a search for the nearest."""
    solver, given = _solver(model), _literals(model, row)
    assumptions = list(given.values())
    if not solver.solve(assumptions):
        return None
    product = model.space.product(solver.assignment()[: model.size])
    if len(given) < len(model.features):
        implied = set(solver.propagate(assumptions))
        for name in model.features.keys() - given.keys():
            literal = product.literal(name)
            if literal not in implied and solver.solve([-literal, *assumptions]):
                return None
    return product


def _literals(model: Model, row: Row) -> Mapping[str, int]:
    """The literal of each of the row's values, save a None that could mean two things."""
    literals, all_choices = {}, model.choices
    for name, value in row.values.items():
        choices = all_choices.get(name) or all_choices[model.feature(name, row.place).name]
        text = "true" if value is True else "false" if value is False else label(value)
        if value is None and model.features[name].is_option:
            if text not in choices:
                literals[name] = -model.variables[name]
        elif text in choices:
            literals[name] = choices[text]
        else:
            raise CitError(cells.misfit(model.features[name], text, []), row.place)
    return literals


@lru_cache(maxsize=1)
def _solver(model: Model) -> Solver:
    cnf = model.cnf()
    return Solver(cnf.variables, cnf.clauses)
