"""The text of one product's file, from the lines of the variants."""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from pytest_cit.compose.reading import PARAMETER_FIELDS
from pytest_cit.compose.tree import Kind, Node, Piece

#: How the failure of code with a conflict begins.
CONFLICT = "error of composition: "
STEP = "    "


class Writer:
    """Writes the nodes that ``keeps`` accepts, each as the most preferred variant spells it."""

    def __init__(
        self,
        keeps: Callable[[Node], bool],
        preferred: Sequence[int],
        conflicts: Mapping[Node, str] | None = None,
        ordering: Sequence[int] = (),
    ) -> None:
        self.keeps = keeps
        self.preferred = preferred
        #: The scopes that must fail when they are run, and the decorators to leave out, with why.
        self.conflicts = conflicts or {}
        #: The variants whose moves of definitions and imports are followed.
        self.ordering = ordering
        self.lines: list[str] = []
        #: For each line, its variant and its line there.
        self.origins: list[tuple[int, int]] = []

    def file(self, node: Node) -> str:
        self.body(node, "")
        variant, piece = self.spelling(node)
        self.put(piece.lead, variant, piece.line)
        return "".join(f"{line}\n" for line in self.lines)

    def spelling(self, node: Node) -> tuple[int, Piece]:
        variant = next(number for number in self.preferred if number in node.pieces)
        return variant, node.pieces[variant]

    def put(self, lines: Sequence[str], variant: int, first: int) -> None:
        self.lines += lines
        self.origins += [(variant, first + offset) for offset in range(len(lines))]

    def add(self, text: str, indent: str, beside: Node) -> None:
        """A line that no variant has."""
        variant, piece = self.spelling(beside)
        self.put([indent + text], variant, piece.line)

    def lead(self, variant: int, piece: Piece, indent: str) -> None:
        lines = [_shifted(line, piece.indent, indent) for line in piece.lead]
        self.put(lines, variant, piece.line - len(lines))

    def text(self, variant: int, piece: Piece, indent: str) -> None:
        rest = piece.text[1:]
        if rest and indent != piece.indent:
            quoted = set(_lines_in_strings(piece))
            rest = [
                line if number in quoted else _shifted(line, piece.indent, indent)
                for number, line in enumerate(rest, piece.line + 1)
            ]
        self.put([indent + piece.text[0], *rest], variant, piece.line)

    def copy(self, variant: int, piece: Piece, indent: str) -> None:
        self.lead(variant, piece, indent)
        self.text(variant, piece, indent)

    def body(self, node: Node, indent: str) -> None:
        nodes = self.ordered(list(filter(self.keeps, node.lists["body"])))
        if node in self.conflicts:
            opening = preamble(nodes)
            self.block(nodes[:opening], indent)
            nodes = nodes[opening:]
            self.add(failure(self.conflicts[node]), indent, node)
        elif not nodes and node.parent:
            self.add("pass", indent, node)
        self.block(nodes, indent)

    def ordered(self, nodes: list[Node]) -> list[Node]:
        """A variant may move an import below what it needs, or a definition above its use."""
        result = list(nodes)
        for variant in self.ordering:
            lines = {node: node.pieces[variant].line for node in nodes if variant in node.pieces}
            own = sorted(lines, key=lines.__getitem__)
            if own != list(lines):
                moved = iter(own)
                result = [next(moved) if node in lines else node for node in result]
        return result

    def inner(self, node: Node, indent: str) -> str:
        """The indent of a node's body, in the step that its variant takes."""
        variant, piece = self.spelling(node)
        first = next(
            child.pieces[variant] for child in node.lists["body"] if variant in child.pieces
        )
        return indent + (first.indent.removeprefix(piece.indent) or STEP)

    def block(self, nodes: Sequence[Node], indent: str) -> None:
        imports = {node: None for node in nodes if node.kind is Kind.IMPORT}
        for node in nodes:
            if node.kind is not Kind.IMPORT:
                self.statement(node, indent)
            elif node in imports:
                self.import_(node, imports, indent)

    def statement(self, node: Node, indent: str) -> None:
        if node.kind is Kind.DEFINITION:
            self.lead(*self.spelling(node), indent)
            self.definition(node, indent)
        elif node.kind is Kind.COMPOUND:
            for clause in filter(self.keeps, node.lists["clauses"]):
                self.copy(*self.spelling(clause), indent)
                self.body(clause, self.inner(clause, indent))
        else:
            self.copy(*self.spelling(node), indent)

    def import_(self, node: Node, unwritten: dict[Node, None], indent: str) -> None:
        """Write a variant's whole statement if all its names are wanted, else this name alone."""
        for variant in (number for number in self.preferred if number in node.pieces):
            piece = node.pieces[variant]
            statement: Any = piece.syntax[0]
            together = [other for other in unwritten if other.pieces.get(variant) is piece]
            if len(together) == len(statement.names):
                for other in together:
                    del unwritten[other]
                return self.copy(variant, piece, indent)
        del unwritten[node]
        alone = copy.copy(statement)
        alone.names = [node.detail]
        return self.add(ast.unparse(alone), indent, node)

    def definition(self, node: Node, indent: str) -> None:
        # With a conflict the body fails, and decorators that clash must not forestall that.
        for decorator in filter(self.keeps, node.lists["decorators"]):
            if decorator not in self.conflicts:
                self.copy(*self.spelling(decorator), indent)
        parts = [*node.lists["signature"], *node.lists.get("parameters", ())]
        for variant in self.preferred:
            if variant in node.pieces and all(
                (variant in n.pieces) == self.keeps(n) for n in parts
            ):
                self.text(variant, node.pieces[variant], indent)
                break
        else:
            self.add(self.new_header(node), indent, node)
        self.body(node, self.inner(node, indent))

    def new_header(self, node: Node) -> str:
        signatures = node.lists["signature"]
        header: Any = next(filter(self.keeps, signatures), signatures[0]).piece.syntax[-1]
        definition = copy.copy(header.definition)
        if node.is_function:
            # Two of one name are a conflict, which the body reports.
            kept = {n.name: n for n in filter(self.keeps, node.lists["parameters"])}
            definition.args = _arguments(list(kept.values()))
        return ast.unparse(definition).strip().rpartition("\n")[0]


def failure(conflict: str) -> str:
    """A statement that fails through ``except Exception``, and through ``pytest.raises``."""
    return f"__import__('pytest').fail({CONFLICT + conflict!r}, False)"


def _arguments(parameters: Sequence[Node]) -> ast.arguments:
    fields: dict[str, list[Any]] = {field: [] for field in PARAMETER_FIELDS}
    for node in parameters:
        fields[node.detail].append(node.piece.syntax)
    fields["args"].sort(key=len)  # those without a default first
    only, plain, star, keyword, stars = ([s[0] for s in found] for found in fields.values())
    return ast.arguments(
        posonlyargs=only,
        args=plain,
        vararg=next(iter(star), None),
        kwonlyargs=keyword,
        kw_defaults=[syntax[1] if syntax[1:] else None for syntax in fields["kwonlyargs"]],
        kwarg=next(iter(stars), None),
        defaults=[s[1] for s in (*fields["posonlyargs"], *fields["args"]) if s[1:]],
    )


def preamble(nodes: Sequence[Node]) -> int:
    """How many of these must stay first: a docstring, and imports from ``__future__``."""
    for index, node in enumerate(nodes):
        syntax = node.piece.syntax[0] if node.kind in (Kind.STATEMENT, Kind.IMPORT) else None
        is_text = isinstance(syntax, ast.Expr) and isinstance(syntax.value, ast.Constant)
        if not is_text and getattr(syntax, "module", None) != "__future__":
            return index
    return len(nodes)


def _shifted(line: str, old: str, new: str) -> str:
    return new + line.removeprefix(old) if line.strip() and line.startswith(old) else line


def _lines_in_strings(piece: Piece) -> Iterator[int]:
    for root in piece.syntax:
        for node in ast.walk(root):
            if isinstance(node, ast.Constant | ast.JoinedStr):
                yield from range(node.lineno + 1, (node.end_lineno or 0) + 1)
