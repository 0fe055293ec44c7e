"""One file of one variant as a tree: ``ast`` gives the structure, the source gives the text."""

from __future__ import annotations

import ast
import copy
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pytest_cit.compose.tree import Kind, Node, Piece
from pytest_cit.errors import CitError, Place
from pytest_cit.files import read_text

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_END_OF_LINE = re.compile(r"\s*;?\s*(#.*)?")
_Clause = tuple[str, Sequence[ast.AST], Sequence[ast.stmt]]
#: The key and syntax of each statement's text, which most variants share.
Known = dict[str, tuple[str, Sequence[ast.AST]]]


def read(path: Path, name: str, variant: int, known: Known) -> Node:
    source = read_text(path)
    try:
        reader = _Reader(source, variant, known)
        body = reader.block(ast.parse(source).body)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        place = Place(str(path), getattr(error, "lineno", None))
        raise CitError(
            f"this variant does not parse: {getattr(error, 'msg', error)}", place
        ) from None
    tail = Piece(1, reader.lines[reader.unread :], (), "", ())
    return Node(Kind.FILE, name, {variant: tail}, {"body": body}, name)


def _dump(*parts: object) -> str:
    return repr([ast.dump(part) if isinstance(part, ast.AST) else part for part in parts])


def _is_prose(statement: ast.stmt) -> bool:
    """A docstring with no doctest. Like a comment, it may be worded anew in each variant."""
    match statement:
        case ast.Expr(ast.Constant(str(text))):
            return ">>>" not in text
    return False


def _is_code(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _column(line: str, offset: int) -> int:
    """``ast`` counts bytes."""
    return offset if line.isascii() else len(line.encode()[:offset].decode())


class _Reader:
    """Goes through the lines once, handing each to the node that it belongs to."""

    def __init__(self, source: str, variant: int, known: Known) -> None:
        self.lines = source.removesuffix("\n").split("\n") if source else []
        self.variant = variant
        self.known = known
        #: The index of the first line that no node has taken.
        self.unread = 0

    def block(self, statements: Sequence[ast.stmt]) -> list[Node]:
        nodes: list[Node] = []
        seen: Counter[str] = Counter()
        for statement in statements:
            if isinstance(statement, _DEFINITIONS):
                seen[statement.name] += 1  # a property's setter has its getter's name
                nodes.append(self.definition(statement, seen[statement.name]))
            elif isinstance(statement, ast.Import | ast.ImportFrom):
                nodes += self.imports(statement)
            elif hasattr(statement, "body") or isinstance(statement, ast.Match):
                nodes.append(self.compound(statement))
            else:
                piece = self.simple(statement)
                text = "\n".join(piece.text)
                if text not in self.known:
                    key = "prose" if _is_prose(statement) else ast.dump(statement)
                    self.known[text] = key, piece.syntax
                key, syntax = self.known[text]
                if len(piece.text) == 1:  # only in a longer one do the numbers of lines matter
                    piece.syntax = syntax
                nodes.append(Node(Kind.STATEMENT, key, {self.variant: piece}))
        return nodes

    def simple(self, statement: ast.stmt) -> Piece:
        start, end = statement.lineno - 1, statement.end_lineno or statement.lineno
        text, indent = self.lines[start:end], _indent(self.lines[start])
        stop = _column(text[-1], statement.end_col_offset or 0)
        if not _END_OF_LINE.fullmatch(text[-1], stop):  # another statement follows a semicolon
            text[-1] = text[-1][:stop]
        text[0] = text[0][_column(text[0], statement.col_offset) :]
        lead, self.unread = self.lines[self.unread : start], end
        return Piece(start + 1, lead, text, indent, (statement,))

    def header(self, until: tuple[int, int], syntax: Sequence[ast.AST]) -> Piece:
        """The code from here up to this line index and column."""
        line, offset = until
        rest = self.lines[line][: _column(self.lines[line], offset)].rstrip()
        lines = [*self.lines[self.unread : line], rest]
        code = [index for index, text in enumerate(lines) if _is_code(text)]
        first, last = code[0], code[-1]
        text = [lines[first].lstrip(), *lines[first + 1 : last + 1]]
        piece = Piece(self.unread + first + 1, lines[:first], text, _indent(lines[first]), syntax)
        self.unread += last + 1
        return piece

    def start(self, node: ast.stmt | ast.expr) -> tuple[int, int]:
        decorators = getattr(node, "decorator_list", None)
        return self.at_sign(decorators[0]) if decorators else (node.lineno - 1, node.col_offset)

    def at_sign(self, decorator: ast.expr) -> tuple[int, int]:
        line = decorator.lineno - 1
        while not self.lines[line].lstrip().startswith("@"):
            line -= 1
        return line, 0

    def imports(self, statement: ast.Import | ast.ImportFrom) -> Iterator[Node]:
        piece = self.simple(statement)
        origin = (getattr(statement, "module", ""), getattr(statement, "level", None))
        for alias in statement.names:
            bound = alias.asname or alias.name.partition(".")[0]
            key = (*origin, alias.name, alias.asname)
            yield Node(Kind.IMPORT, key, {self.variant: piece}, name=bound, detail=alias)

    def definition(self, statement: Any, occurrence: int) -> Node:
        decorators = statement.decorator_list
        ends = [*map(self.at_sign, decorators[1:]), (statement.lineno - 1, 0)]
        lists: dict[str, list[Node]] = {"decorators": []}
        for decorator, end in zip(decorators, ends, strict=False):
            piece = self.header(end, (decorator,))
            lists["decorators"].append(
                Node(Kind.DECORATOR, _dump(decorator), {self.variant: piece})
            )
        header = self.header(self.start(statement.body[0]), ())
        if decorators:  # what stands above the first decorator belongs to the definition
            first = lists["decorators"][0].piece
            header.lead, first.lead = [*first.lead, *header.lead], []
        parts = [
            *getattr(statement, "bases", ()),
            *getattr(statement, "keywords", ()),
            *getattr(statement, "type_params", ()),
            *filter(None, [getattr(statement, "returns", None)]),
        ]
        bare = copy.copy(statement)
        bare.decorator_list, bare.body = [], [ast.Pass()]
        carrier = Header()
        carrier.definition = bare
        shell = Piece(header.line, (), (), "", [*parts, carrier])
        lists["signature"] = [
            Node(Kind.SIGNATURE, _dump(type(statement), *parts), {self.variant: shell})
        ]
        if not isinstance(statement, ast.ClassDef):
            lists["parameters"] = list(self.parameters(statement.args))
        lists["body"] = self.block(statement.body)
        key = (isinstance(statement, ast.ClassDef), statement.name, occurrence)
        return Node(Kind.DEFINITION, key, {self.variant: header}, lists, statement.name)

    def parameters(self, arguments: ast.arguments) -> Iterator[Node]:
        positional = [*arguments.posonlyargs, *arguments.args]
        missing = len(positional) - len(arguments.defaults)
        defaults = dict(zip(positional[missing:], arguments.defaults, strict=True))
        defaults |= {
            a: d for a, d in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if d
        }
        for field in PARAMETER_FIELDS:
            value = getattr(arguments, field)
            for argument in value if isinstance(value, list) else filter(None, [value]):
                syntax = [argument, *filter(None, [defaults.get(argument)])]
                piece = Piece(argument.lineno, (), (), "", syntax)
                yield Node(
                    Kind.PARAMETER,
                    (field, _dump(*syntax)),
                    {self.variant: piece},
                    name=argument.arg,
                    detail=field,
                )

    def compound(self, statement: Any) -> Node:
        clauses = []
        if isinstance(statement, ast.Match):
            line = statement.cases[0].pattern.lineno - 1
            while not self.lines[line].lstrip().startswith("case"):
                line -= 1
            header = self.header((line, 0), (statement.subject,))
            cases = [
                self.clause(("case", [c.pattern, *filter(None, [c.guard])], c.body))
                for c in statement.cases
            ]
            key = _dump("match", statement.subject)
            clauses.append(
                Node(
                    Kind.CLAUSE,
                    key,
                    {self.variant: header},
                    {"body": [self.joined(cases, "cases")]},
                )
            )
        else:
            clauses += map(self.clause, self.clauses(statement))
        return self.joined(clauses, clauses[0].key)

    def joined(self, clauses: list[Node], key: Any) -> Node:
        first = clauses[0].piece
        piece = Piece(first.line, (), (), first.indent, ())
        return Node(Kind.COMPOUND, key, {self.variant: piece}, {"clauses": clauses})

    def clause(self, clause: _Clause) -> Node:
        word, syntax, body = clause
        header = self.header(self.start(body[0]), syntax)
        return Node(
            Kind.CLAUSE, _dump(word, *syntax), {self.variant: header}, {"body": self.block(body)}
        )

    def clauses(self, statement: Any, word: str = "") -> Iterator[_Clause]:
        own = [getattr(statement, name, None) for name in ("test", "target", "iter")]
        syntax = [*filter(None, own), *getattr(statement, "items", ())]
        yield word or type(statement).__name__, syntax, statement.body
        for handler in getattr(statement, "handlers", ()):
            name = [ast.Name(handler.name, ast.Store())] if handler.name else []
            yield "except", [*filter(None, [handler.type]), *name], handler.body
        orelse = getattr(statement, "orelse", None)
        if (
            orelse
            and self.lines[orelse[0].lineno - 1].lstrip().startswith("elif")
            and isinstance(orelse[0], ast.If)
        ):
            yield from self.clauses(orelse[0], "elif")
        elif orelse:
            yield "else", (), orelse
        if final := getattr(statement, "finalbody", None):
            yield "finally", (), final


#: The fields of ``ast.arguments`` that hold parameters, in the order of a signature.
PARAMETER_FIELDS = ("posonlyargs", "args", "vararg", "kwonlyargs", "kwarg")


class Header(ast.AST):
    """Carries a definition with no decorators or body, and hides it from ``ast.walk``."""

    _fields = ()
    definition: ast.stmt
