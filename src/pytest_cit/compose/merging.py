"""One file for all products: what varies stands behind markers and ``if product[...]``."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from functools import cache
from itertools import groupby

from pytest_cit.compose.conflicts import names_bound, names_read
from pytest_cit.compose.tree import Kind, Node
from pytest_cit.compose.writing import STEP, Writer, preamble
from pytest_cit.errors import CitError
from pytest_cit.model import TRUE, And, Condition, Is, Model, Not, On, Or, all_of, negate

#: A definition is written once for each header that it can have.
MAX_HEADERS = 32


class MergedWriter(Writer):
    def __init__(self, model: Model, variants: int, file: Node) -> None:
        super().__init__(lambda node: self._possible(self.context, node.condition), range(variants))
        self.model = model
        self._possible: Callable[..., bool] = cache(model.space.possible)
        #: What is known to hold at the place that is being written.
        self.context = TRUE
        binders = [(name, node) for node in file.walk() for name in names_bound(node)]
        taken = any(name == "product" and n.kind is not Kind.PARAMETER for name, n in binders)
        taken |= any(
            n.name == "product" and not n.scope.name.startswith("test") for _, n in binders
        )
        self.product = "cit_product" if taken else "product"
        #: The file's own names that some products lack.
        self._unsure = {name for name, n in binders if n.scope is file and n.presence != TRUE}
        self._has_marks = any(name == "pytestmark" for name, _ in binders)
        self._imports_pytest = any(
            name == "pytest" and node.parent is file and node.condition == TRUE
            for name, node in binders
        )
        self._guards = self._marks = False

    def file(self, node: Node) -> str:
        nodes, name = node.lists["body"], node.name.rpartition("/")[2]
        is_test = fnmatch(name, "test_*.py") or fnmatch(name, "*_test.py")
        opening = preamble(nodes)
        while (
            opening < len(nodes)
            and nodes[opening].kind is Kind.IMPORT
            and nodes[opening].presence == TRUE
        ):
            opening += 1
        super().block(nodes[:opening], "")
        top = len(self.lines)
        marked = is_test and node.condition != TRUE and not self._has_marks
        # A helper is there for whoever imports it, but pytest itself imports these.
        guarded = node.condition != TRUE and not marked and (is_test or name == "conftest.py")
        with (
            self._guard(node.condition, "", node)
            if guarded
            else self._given(node.condition, "") as indent
        ):
            self.block(list(filter(self.keeps, nodes[opening:])), indent)
            if guarded and len(self.lines) == top + 1:
                self.add("pass", indent, node)
        self.put(node.piece.lead, 0, 1)
        needed = ["import pytest"] * (marked or (self._marks and not self._imports_pytest))
        needed += ["import pytest_cit", "", f"{self.product} = pytest_cit.current()"] * self._guards
        needed += [f"pytestmark = {_marker(node.condition)}"] * marked
        spaced = any(line.strip() for line in self.lines[top : top + 1])
        self.lines[top:top] = (
            [""] * bool(top and needed) + needed + [""] * (spaced and bool(needed))
        )
        return "".join(f"{line}\n" for line in self.lines)

    def _is_open(self, condition: Condition) -> bool:
        """Can it be false here?"""
        return condition != TRUE and self._possible(self.context, negate(condition))

    @contextmanager
    def _given(self, condition: Condition, indent: str) -> Iterator[str]:
        outer, self.context = self.context, all_of((self.context, condition))
        yield indent
        self.context = outer

    @contextmanager
    def _guard(self, condition: Condition, indent: str, beside: Node) -> Iterator[str]:
        if self._is_open(condition):
            self._guards = True
            self.add(f"if {self._python(condition)}:", indent, beside)
            indent += STEP
        with self._given(condition, indent):
            yield indent

    def block(self, nodes: Sequence[Node], indent: str) -> None:
        for (condition, markable), run in groupby(
            nodes, lambda n: (n.condition, self._is_markable(n))
        ):
            group = list(run)
            if markable:
                for node in group:
                    self.lead(*self.spelling(node), indent)
                    self._marks = True
                    self.add(f"@{_marker(condition)}", indent, node)
                    with self._given(condition, indent):
                        self.definition(node, indent)
            else:
                with self._guard(condition, indent, group[0]) as inner:
                    super().block(group, inner)

    def _is_markable(self, node: Node) -> bool:
        """Is it a test that can be defined in every product, and so take a marker?"""
        is_test = node.is_function and node.name.startswith("test") and not node.scope.is_function
        if not is_test or not self._is_open(node.condition):
            return False
        parts = _shaping(node)
        return all(p.condition == TRUE and not names_read(p) & self._unsure for p in parts)

    def statement(self, node: Node, indent: str) -> None:
        """A header or a clause cannot stand behind an ``if``, so each form is written whole."""
        forms = [TRUE]
        for condition in dict.fromkeys(part.condition for part in _shaping(node)):
            if self._is_open(condition) and self._possible(self.context, condition):
                sides = (
                    all_of((form, side))
                    for form in forms
                    for side in (negate(condition), condition)
                )
                forms = [form for form in sides if self._possible(self.context, form)]
            if len(forms) > MAX_HEADERS:
                where = f"{node.file.name}, line {node.piece.line}"
                raise CitError(
                    f"{where}: this has over {MAX_HEADERS} forms; make its variants more alike"
                )
        for form in forms:
            with self._guard(form, indent, node) as inner:
                super().statement(node, inner)

    def _python(self, condition: Condition) -> str:
        def value(name: str) -> str:
            return f"{self.product}[{json.dumps(name, ensure_ascii=False)}]"

        def operand(part: Condition) -> str:
            return f"({self._python(part)})" if isinstance(part, And | Or) else self._python(part)

        match condition:
            case On(name):
                return value(name) + " is not None" * self.model.features[name].is_option
            case Not(On(name)) if self.model.features[name].is_option:
                return f"{value(name)} is None"
            case Is(name, (text,)) | Not(Is(name, (text,))):
                wanted = self.model.meaning(self.model.choices[name][text])[1]
                literal = (
                    json.dumps(wanted, ensure_ascii=False)
                    if isinstance(wanted, str)
                    else repr(wanted)
                )
                return f"{value(name)} {'!=' if isinstance(condition, Not) else '=='} {literal}"
            case Not(part):
                return f"not {operand(part)}"
        assert isinstance(condition, And | Or)
        return (" and " if isinstance(condition, And) else " or ").join(
            map(operand, condition.parts)
        )


def _shaping(node: Node) -> list[Node]:
    """The children that are part of the statement itself, and not of a body."""
    return [child for name, nodes in node.lists.items() if name != "body" for child in nodes]


def _marker(condition: Condition) -> str:
    return f"pytest.mark.requires_feature({json.dumps(str(condition), ensure_ascii=False)})"
