"""``products`` and ``usage``: the products that must run, and those that people use."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_cit.errors import CitError
from pytest_cit.formats import cells
from pytest_cit.formats.effects import Settings, find_label
from pytest_cit.formats.nodes import FLAGS, Node
from pytest_cit.model import DEFAULT, Condition, Is, Model, Pinned, Segment, Value, all_of, quote
from pytest_cit.model.conditions import atoms

if TYPE_CHECKING:
    from pytest_cit.formats.tables import Row

_PRODUCT_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,63}")
_TABLES = (".csv", ".tsv", ".txt", ".json", ".xlsx", ".xlsm", ".xls", ".ods")


def condition_text(node: Node, model: Model) -> str:
    """One condition, from itself or from a list of conditions that must all hold."""
    texts = [item.text("a condition").strip() for item in node.several()]
    if not texts:
        raise node.error("a condition is missing here")
    if len(texts) == 1:
        return texts[0]
    return " and ".join(quote(text) if text in model.features else f"({text})" for text in texts)


def read_condition(node: Node, model: Model) -> Condition:
    """An option of true and false is refused where it stands alone, since it holds for both."""
    condition = model.parse(condition_text(node, model), node.place)
    tests = list(atoms(condition))
    compared = {test.name for test in tests if isinstance(test, Is)}
    for name in (test.name for test in tests if test.name not in compared):
        feature = model.features[name]
        if feature.is_option and name in model.required:
            sides = {FLAGS.get(text.lower()): text for text in feature.labels}
            if sides.keys() == {True, False}:
                raise node.error(
                    f"{name} is an option, so its bare name holds for {sides[False]} too; "
                    f"write '{Is(name, (sides[True],))}'"
                )
    return condition


def meeting(model: Model, values: Mapping[str, Value]) -> Condition:
    return all_of(model.setting(name, value) for name, value in values.items())


class Portfolio:
    """Reads both keys. Each holds a mapping, the path of a product table, or a list of these."""

    def __init__(self, model: Model, settings: Mapping[str, Settings], folder: Path) -> None:
        self.model = model
        self.settings = settings
        self.folder = folder

    def pinned(self, node: Node) -> tuple[Pinned, ...]:
        found = {pin.name: pin for pin in self.model.pinned}
        for item in node.several():
            for pin in self._named(item) if item.is_mapping else self._tabled(item):
                if pin.name in found:
                    first = found[pin.name].place
                    raise CitError(f"another product is called {pin.name!r}, at {first}", pin.place)
                found[pin.name] = pin
        return tuple(found.values())

    def usage(self, node: Node) -> tuple[Segment, ...]:
        segments = list(self.model.usage)
        for item in node.several():
            if item.is_mapping:
                segments += (self._segment(*pair) for pair in item.pairs("segments"))
                continue
            rows = self._rows(item, "a mapping from names to segments")
            weighted = any(row.weight is not None for row in rows)
            for row in rows:
                if weighted and row.weight is None:
                    raise CitError(f"{row.name!r} has no weight, but others do", row.place)
                if row.weight != 0:
                    segments.append(Segment(row.name, row.values, row.weight or 1, row.place))
            if all(row.weight == 0 for row in rows):
                raise item.error("every weight in this table is 0")
        return tuple(segments)

    def _named(self, mapping: Node) -> Iterator[Pinned]:
        for key, node in mapping.pairs("products"):
            name = key.text("the name of a product")
            if name.lower() == DEFAULT:
                raise key.error(f"{name!r} is the id of the default product; choose another name")
            if not _PRODUCT_NAME.fullmatch(name):
                hint = "; it goes into test ids, so use up to 64 ASCII letters, digits and _ . + -"
                raise key.unexpected("the name of a product", hint)
            if node.is_mapping:
                condition = meeting(self.model, self._values(node))
            else:
                condition = read_condition(node, self.model)
            yield Pinned(name, condition, key.place)

    def _tabled(self, node: Node) -> Iterator[Pinned]:
        from pytest_cit.formats.tables import condition

        for number, row in enumerate(self._rows(node, "a mapping from names to conditions"), 1):
            plain = unicodedata.normalize("NFKD", row.name).encode("ascii", "ignore").decode()
            name = re.sub(r"[^\w.+-]+", "-", plain).lstrip(".+-").rstrip("-")[:64] or str(number)
            name = f"{name}-{number}" if name.lower() == DEFAULT else name
            yield Pinned(name, condition(self.model, row), row.place)

    def _segment(self, key: Node, node: Node) -> Segment:
        name = key.name("the name of a segment")
        fields = node.fields(f"the segment {name}", ["weight", "features"])
        if len(fields) < 2:
            example = "{weight: 100, features: {GIT: true}}"
            raise key.error(f"the segment {name} needs both keys, as in {example}")
        weight = cells.weight(fields["weight"].text("a weight"), fields["weight"].place)
        if not weight:
            raise fields["weight"].unexpected("a weight above 0")
        return Segment(name, self._values(fields["features"]), weight, key.place)

    def _values(self, node: Node) -> dict[str, Value]:
        values = {}
        for key, value in node.pairs("a mapping from features to values"):
            feature = self.model.feature(key.spelling(), key.place)
            text = find_label(value, feature.name, self.settings[feature.name])
            values[feature.name] = feature.domain[feature.labels.index(text)]
        return values

    def _rows(self, node: Node, otherwise: str) -> list[Row]:
        """The table's products, with the nearest valid values for features that it leaves out."""
        from pytest_cit.formats import tables

        wanted = f"{otherwise}, or the path of a product table"
        if not node.text(wanted).lower().endswith(_TABLES):
            raise node.unexpected(wanted)
        rows = tables.read(node.file(self.folder), self.model)
        if not rows:
            raise node.error("this table has no products")
        listed = {name for row in rows for name in row.values}
        return [self._filled(row, listed) for row in rows]

    def _filled(self, row: Row, listed: set[str]) -> Row:
        from pytest_cit.formats.tables import complete

        if listed.issuperset(self.model.concrete):
            return row
        product, values = complete(self.model, row), dict(row.values)
        undecided = listed - values.keys()
        for name, feature in self.model.features.items():
            if name not in listed and feature.parent in undecided:
                undecided.add(name)
            elif name not in listed and not feature.abstract:
                values[name] = product[name]
        return replace(row, values=values)
