"""GUIDSL: a grammar whose sentences are the products, then ``%%`` and constraints."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from pytest_cit.errors import CitError, Place, did_you_mean
from pytest_cit.files import read_text
from pytest_cit.formats.drafts import Draft
from pytest_cit.formats.expressions import Parser, scan
from pytest_cit.model import Condition, Count, Feature, Model

_TOKENS = re.compile(r"//.*|/\*(?s:.*?)\*/|(?P<name>[\w$]+)|(?P<sign>::|%%|\#\#|/\*|\S)")


@dataclass
class _Symbol:
    name: str
    place: Place
    optional: bool = False
    #: Whether several of its alternatives may be chosen: ``Name+`` and ``Name*``.
    repeated: bool = False
    #: For the name of a pattern, ``terms :: Name``.
    terms: list[_Symbol] = field(default_factory=list)


def read(path: Path) -> Model:
    return _Reader(read_text(path), str(path)).model()


class _Reader(Parser):
    operators: ClassVar = {word: word for word in ("not", "and", "or", "implies", "iff")}

    def __init__(self, text: str, source: str) -> None:
        super().__init__(text, scan(_TOKENS, text), source)
        self.draft = Draft(source)
        #: The alternatives of each production that is not yet in the tree.
        self.productions: dict[str, tuple[list[_Symbol], Place]] = {}

    def model(self) -> Model:
        root = _Symbol(self.token.text, self.place)
        self._production()
        while self.token.kind == "name":
            self._production()
        # FeatureIDE wraps a root that is a group: ``Root_ : Root+ :: _Root``.
        first, *others = self.productions[root.name][0]
        if not others and root.name == f"{first.name}_" and not first.terms:
            del self.productions[root.name]
            root = first
        self._add(root, None, mandatory=True)
        for name, (_, place) in self.productions.items():
            hint = did_you_mean(name, self.draft.features)
            raise CitError(f"no other rule uses {name!r}{hint}", place)
        if self.take("%%"):
            while self.token.kind != "end" and self.token.text != "##":
                self.draft.constraints.append(self.constraint())
                self.expect(";")
        # What follows "##" only lays out GUIDSL's dialog.
        if self.token.kind != "end" and self.token.text != "##":
            raise self.unexpected("a rule or '%%'")
        return self.draft.model()

    def _production(self) -> None:
        place, name = self.place, self.read("name", "a rule such as 'Name : A [B] :: _Name ;'")
        if name in self.productions:
            raise self.error(f"{name!r} already has a rule, at {self.productions[name][1]}")
        self.expect(":")
        self.productions[name] = self.separated("|", self._pattern), place
        self.expect(";")

    def _pattern(self) -> _Symbol:
        terms = [self._term()]
        while self.token.kind == "name" or self.token.text == "[":
            terms.append(self._term())
        only = terms[0] if len(terms) == 1 and not terms[0].optional else None
        if only and not only.repeated and self.token.text != "::":
            return only
        self.expect("::")
        place, name = self.place, self.read("name", "the name of the pattern")
        return only if only and name == f"_{only.name}" else _Symbol(name, place, terms=terms)

    def _term(self) -> _Symbol:
        place, bracketed = self.place, self.take("[")
        name = self.read("name", "the name of a feature")
        if bracketed:
            self.expect("]")
            return _Symbol(name, place, optional=True)
        starred = self.take("*")
        return _Symbol(name, place, starred, repeated=starred or self.take("+"))

    def _add(self, symbol: _Symbol, parent: str | None, *, mandatory: bool) -> str:
        name, terms = symbol.name, symbol.terms
        self.draft.add(Feature(name, parent, mandatory=mandatory, place=symbol.place))
        patterns, place = self.productions.pop(name, ([], symbol.place))
        if len(patterns) == 1 and patterns[0].name == f"_{name}" and patterns[0].terms:
            terms = terms + patterns[0].terms
        elif len(patterns) == 1:
            self._add(patterns[0], name, mandatory=True)
        elif patterns:
            members = [self._add(pattern, name, mandatory=False) for pattern in patterns]
            self.draft.group(name, members, 1, None if symbol.repeated else 1, place)
        for term in terms:
            self._add(term, name, mandatory=not term.optional)
        return name

    def atom(self, depth: int) -> Condition:
        place, name = self.place, self.read("name", "the name of a feature")
        if name == "choose1" and self.take("("):
            parts = self.separated(",", lambda: self.condition(depth + 1))
            self.expect(")")
            return Count(1, 1, tuple(parts))
        if name == "let" and self.token.kind == "name":
            raise self.error("'let' is not supported; write its formula where the name is used")
        return self.draft.on(name, place)
