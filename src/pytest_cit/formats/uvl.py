"""UVL, the Universal Variability Language: the Boolean level, and arithmetic on attributes.

The features of an imported file carry its alias, as in ``Size.Big``.
"""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import ClassVar

from pytest_cit.errors import CitError, Place, did_you_mean
from pytest_cit.files import read_text
from pytest_cit.formats.arithmetic import Number, Operand, Term, applied, constant, number, variable
from pytest_cit.formats.drafts import Draft
from pytest_cit.formats.expressions import Parser, Token
from pytest_cit.formats.imports import importing
from pytest_cit.formats.uvl_syntax import Attribute, Declaration, Document, Words
from pytest_cit.model import FALSE, TRUE, Constraint, Feature, Model, On, Remark

#: A file counts each time that it is imported, since it brings new features each time.
MAX_IMPORTS = 1_000

_ROUNDINGS: dict[str, Callable[[Number], Number]] = {"floor": math.floor, "ceil": math.ceil}


def read(path: Path) -> Model:
    reader = _Reader(str(path))
    document = reader.document(path)
    if document.root:
        reader.mount(document, "", None, mandatory=True)
    for document, prefix in reader.mounted:
        for tokens in document.constraints:
            reader.draft.constraints.append(_Constraint(document, tokens, reader, prefix).whole())
    if keys := sorted({key for attributes in reader.attributes.values() for key in attributes}):
        text = f"attributes are not kept: {', '.join(keys[:10])}{', ...' * (len(keys) > 10)}"
        reader.draft.remarks.append(Remark(text, Place(str(path))))
    return reader.draft.model()


class _Reader:
    def __init__(self, source: str) -> None:
        self.draft = Draft(source)
        self.attributes: dict[str, dict[str, Attribute]] = {}
        #: Each file in the tree, with the prefix of its features.
        self.mounted: list[tuple[Document, str]] = []
        self._documents: dict[Path, Document] = {}

    def document(self, path: Path) -> Document:
        """A file, once it and all that it imports are read."""
        if (key := path.resolve()) not in self._documents:
            document = Document(read_text(path), str(path))
            for alias, (_, place) in document.imports.items():
                with importing(target := _target(document, alias), place):
                    self.document(target)
            self._documents[key] = document
        return self._documents[key]

    def mount(
        self,
        document: Document,
        prefix: str,
        parent: str | None,
        *,
        mandatory: bool,
        extra: dict[str, Attribute] | None = None,
    ) -> None:
        assert document.root
        self.mounted.append((document, prefix))
        if len(self.mounted) > MAX_IMPORTS + 1:
            problem = f"the model is over the limit of {MAX_IMPORTS:,} imported trees"
            raise CitError(problem, document.root.place)
        unused = set(document.imports)

        def add(declared: Declaration, parent: str | None, mandatory: bool) -> str:
            name = prefix + declared.name
            attributes = declared.attributes | (extra or {} if declared is document.root else {})
            if alias := _alias(document, declared.name):
                unused.discard(alias)
                inner = self.document(_target(document, alias))
                root = f"{alias}.{inner.root.name}" if inner.root else None
                if declared.name != root:
                    hint = f"; write {root}" if root else ", and it has none"
                    raise CitError(f"only the root of {alias} can stand here{hint}", declared.place)
                self.mount(
                    inner, f"{prefix}{alias}.", parent, mandatory=mandatory, extra=attributes
                )
            else:
                abstract = attributes.pop("abstract", False)
                if not isinstance(abstract, bool):
                    raise CitError("expected true or false for 'abstract'", declared.place)
                self.draft.add(
                    Feature(
                        name, parent, abstract=abstract, mandatory=mandatory, place=declared.place
                    )
                )
                self.attributes[name] = attributes
            for group in declared.groups:
                members = [add(member, name, group.mandatory) for member in group.members]
                self.draft.group(name, members, group.least, group.most, group.place)
            return name

        add(document.root, parent, mandatory)
        for alias in sorted(unused):
            text = f"{alias} is imported, but its root is not in the tree, so none of it applies"
            self.draft.remarks.append(Remark(text, document.imports[alias][1], urgent=True))


def _target(document: Document, alias: str) -> Path:
    (*folders, name), place = document.imports[alias]
    path = Path(document.source).parent.joinpath(*folders, f"{name}.uvl")
    if not os.path.isfile(path):
        raise CitError(f"there is no file {path} to import", place)
    return path


def _alias(document: Document, name: str) -> str | None:
    """The import that a name belongs to."""
    aliases = (alias for alias in document.imports if name.startswith(f"{alias}."))
    return max(aliases, key=len, default=None)


class _Constraint(Words, Parser):
    """An attribute counts as 0 while its feature is off, as in UVL's reference implementation."""

    operators: ClassVar = {
        "<=>": "iff",
        "=>": "implies",
        "|": "or",
        "&": "and",
        "!": "not",
        **{sign: sign for sign in ("==", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/")},
    }
    groups_right = False

    def __init__(
        self, document: Document, tokens: list[Token], reader: _Reader, prefix: str
    ) -> None:
        super().__init__(document.text, tokens, document.source)
        self.features = reader.draft.features
        self.attributes = reader.attributes
        self.prefix = prefix

    def whole(self) -> Constraint:
        constraint = self.constraint()
        self.finish()
        return constraint

    def atom(self, depth: int) -> Operand:
        first = self.token
        if first.kind == "number":
            return constant(number(self.advance().text, self.error))
        if first.kind == "text":
            raise self.error(f"string constraints are not supported, as with {first.text}")
        name = self.name("the name of a feature")
        if self.take("("):
            term = self._function(name, depth)
            self.expect(")")
            return term
        if self.prefix + name in self.features:
            hint = self.token.text == "-" and self.quoting(first)
            if hint and self.token.start == first.end:
                raise self.unexpected("an operator", hint)
            return On(self.prefix + name)
        if first.text in ("true", "false"):
            return TRUE if first.text == "true" else FALSE
        owner, _, key = (self.prefix + name).rpartition(".")
        if "." in name and owner in self.features:
            return self._attribute(owner, key)
        hint = self.quoting(first) if "." not in name else ""
        hint = hint or did_you_mean(self.prefix + name, self.features)
        raise self.error(f"unknown feature {name!r}{hint}")

    def _attribute(self, owner: str, key: str) -> Term:
        if key not in self.attributes[owner]:
            hint = did_you_mean(key, self.attributes[owner])
            raise self.error(f"{owner} has no attribute {key!r}{hint}")
        value = self.attributes[owner][key]
        if isinstance(value, bool) or not isinstance(value, int | Fraction):
            raise self.error(f"a constraint on {owner}.{key} is not supported: it is not a number")
        return self._while_on(owner, value)

    def _while_on(self, name: str, value: Number) -> Term:
        return variable(self.features[name], {"false": 0, "true": value})

    def _function(self, function: str, depth: int) -> Term:
        if function in _ROUNDINGS:
            return applied(_ROUNDINGS[function], [self.expression(0, depth + 1)], self.error)
        if function not in ("sum", "avg"):
            raise self.error(f"the function {function}() is not supported")
        names = self.separated(",", lambda: self.name("the name of an attribute"))
        # The grammar has sum(Root, Price), and UVL's own examples have sum(Price, Root).
        *roots, key = sorted(names, key=lambda name: self.prefix + name not in self.features)
        if len(roots) > 1 or any(self.prefix + root not in self.features for root in roots):
            raise self.error(f"{function}() takes an attribute and, optionally, a feature")
        below = {self.prefix + root for root in roots}
        for name, feature in self.features.items():
            if feature.parent in below or (not roots and name.startswith(self.prefix)):
                below.add(name)
        owners = [name for name in self.features if name in below and key in self.attributes[name]]
        if not owners:
            raise self.error(f"no feature here has the attribute {key!r}")
        total = Term(tuple(self._attribute(name, key).parts[0] for name in owners))
        if function == "sum":
            return total
        count = Term(tuple(self._while_on(name, 1).parts[0] for name in owners))
        return applied(lambda a, b: Fraction(a, b or 1), [total, count], self.error)
