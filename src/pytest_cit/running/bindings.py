"""The binding of each folder, file and test: from markers, and from the model's globs."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from pytest_cit.errors import CitError, Place
from pytest_cit.formats.marks import module_marks
from pytest_cit.model import TRUE, Condition, Model, all_of, quote
from pytest_cit.running.globs import TEMPLATE, compile_glob, fold

MARKER = "requires_feature"


def marks_of(module: ModuleType, name: str) -> list[Any]:
    marks = getattr(module, "pytestmark", [])
    marks = marks if isinstance(marks, list | tuple) else [marks]
    return [mark for mark in marks if getattr(mark, "name", None) == name]


class Bindings:
    """A path's binding is known before it is imported, where its marker is a literal."""

    def __init__(self, model: Model, root: Path, top: Path) -> None:
        self.model = model
        self.root = root
        #: pytest loads no conftest above this folder.
        self.top = top
        #: The globs that have matched something.
        self.matched: set[str] = set()
        self._globs = [(test, compile_glob(test.glob, model.features)) for test in model.tests]
        self._folded = {fold(name): name for name in model.features}
        self._parsed: dict[str, Condition] = {}
        self._paths: dict[Path, Condition] = {}
        self._conftests: dict[Path, Condition] = {}

    def add_conftest(self, path: Path, module: ModuleType) -> None:
        """Take in the markers of an imported conftest, which need not be literals."""
        if marks := marks_of(module, MARKER):
            place = self._place(path)
            self._conftests[path.parent] = all_of(self._of_mark(mark, place) for mark in marks)
            self._paths.clear()

    def of_path(self, path: Path) -> Condition:
        if path not in self._paths:
            self._paths[path] = all_of(self._conditions(path))
        return self._paths[path]

    def _conditions(self, path: Path) -> Iterator[Condition]:
        if path in self.top.parents:
            return
        if path != path.parent:
            yield self.of_path(path.parent)
        if self.root in path.parents:
            yield from self._of_globs(path.relative_to(self.root).as_posix())
        yield self._conftests.get(path, TRUE)
        source = path / "conftest.py" if path.is_dir() else path
        if source.suffix == ".py" and source.is_file():
            for call in module_marks(source, MARKER):
                texts = [arg.value for arg in call.args if isinstance(arg, ast.Constant)]
                if len(texts) == len(call.args) and not call.keywords:
                    yield self._of_texts(texts, self._place(source, call.lineno))

    def of_item(self, item: pytest.Item) -> Condition:
        conditions = [self.of_path(item.path), *self._of_globs(item.nodeid)]
        if marks := list(item.iter_markers(MARKER)):
            line = item.location[1]
            place = self._place(item.path, None if line is None else line + 1)
            conditions += [self._of_mark(mark, place) for mark in reversed(marks)]
        return all_of(conditions) if len(conditions) > 1 else conditions[0]

    def _of_globs(self, nodeid: str) -> Iterator[Condition]:
        for test, pattern in self._globs:
            if match := pattern.match(nodeid):
                self.matched.add(test.glob)
                text = test.condition
                if spelled := match.groupdict().get("feature"):
                    known = spelled in self.model.features
                    name = spelled if known else self._folded[fold(spelled)]
                    text = text.replace(f'"{TEMPLATE}"', TEMPLATE).replace(TEMPLATE, quote(name))
                yield self._parse(text, test.place)

    def _of_mark(self, mark: Any, place: Place) -> Condition:
        if mark.kwargs:
            key, value = next(iter(mark.kwargs.items()))
            raise CitError(f'{MARKER} takes no keywords; write "{key} == {value}"', place)
        return self._of_texts(mark.args, place)

    def _of_texts(self, texts: Sequence[Any], place: Place) -> Condition:
        if not texts or not all(isinstance(text, str) for text in texts):
            raise CitError(f'{MARKER} takes conditions as text: {MARKER}("A", "not B")', place)
        return all_of(self._parse(text, place) for text in texts)

    def _parse(self, text: str, place: Place | None) -> Condition:
        if text not in self._parsed:
            self._parsed[text] = self.model.parse(text, place)
        return self._parsed[text]

    def _place(self, path: Path, line: int | None = None) -> Place:
        return Place(str(path.relative_to(self.root) if self.root in path.parents else path), line)


def demand_satisfiable(model: Model, binding: Condition, nodeid: str) -> None:
    model.space.demand(binding, f"no product satisfies the binding '{binding}'", Place(nodeid))
