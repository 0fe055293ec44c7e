"""One tree for all variants, in which each node knows the variants that have it."""

from __future__ import annotations

import ast
import enum
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any

from pytest_cit.model import TRUE, Condition


class Kind(enum.Enum):
    FILE = enum.auto()
    #: A file that is not Python. Each different content is a node.
    DATA = enum.auto()
    STATEMENT = enum.auto()
    #: One imported name.
    IMPORT = enum.auto()
    #: A function or class, with the lists "decorators", "signature", "parameters" and "body".
    DEFINITION = enum.auto()
    DECORATOR = enum.auto()
    #: What a definition's header says besides its parameters.
    SIGNATURE = enum.auto()
    PARAMETER = enum.auto()
    #: An if, for, while, with, try or match, with the list "clauses".
    COMPOUND = enum.auto()
    #: A header and the list "body".
    CLAUSE = enum.auto()


@dataclass(slots=True)
class Piece:
    """A node as one variant spells it."""

    line: int
    #: The comments and empty lines above it.
    lead: Sequence[str]
    #: Its lines, or those of its header; the first is without ``indent``.
    text: Sequence[str]
    indent: str
    #: Its own syntax, without that of the nodes below it.
    syntax: Sequence[ast.AST]


@dataclass(slots=True, eq=False)
class Node:
    kind: Kind
    #: Under one parent, nodes of different variants are the same node if this is equal.
    key: Hashable
    #: By the number of the variant.
    pieces: dict[int, Piece]
    lists: dict[str, list[Node]] = field(default_factory=dict)
    #: The name of a file, definition or parameter, or the name that an import binds.
    name: str = ""
    #: The content of a data file; the ``ast.alias`` of an import; the kind of a parameter.
    detail: Any = None
    parent: Node | None = None
    #: When it is kept, given that its parent is; and that together with its ancestors'.
    condition: Condition = TRUE
    presence: Condition = TRUE
    #: Other conditions that explain the variants just as well; ``condition`` is any of them.
    ties: Sequence[Sequence[Condition]] = ()

    @property
    def piece(self) -> Piece:
        """The first variant's spelling."""
        return next(iter(self.pieces.values()))

    def shares_a_variant(self, other: Node) -> bool:
        return not self.pieces.keys().isdisjoint(other.pieces)

    def walk(self) -> Iterator[Node]:
        """This node and all below it, each before its children."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            for nodes in reversed(node.lists.values()):
                stack.extend(reversed(nodes))

    def ancestors(self) -> Iterator[Node]:
        node = self.parent
        while node is not None:
            yield node
            node = node.parent

    @property
    def file(self) -> Node:
        return [self, *self.ancestors()][-1]

    @property
    def scope(self) -> Node:
        """The nearest definition around it, else its file."""
        node = self
        while node.parent is not None and (node is self or node.kind is not Kind.DEFINITION):
            node = node.parent
        return node

    @property
    def is_function(self) -> bool:
        return "parameters" in self.lists


#: These are the same node wherever they stand in their list.
_MOVABLE = (Kind.FILE, Kind.DATA, Kind.DEFINITION, Kind.IMPORT)


def merge(merged: list[Node], more: Sequence[Node]) -> None:
    """Merge one variant's list into the list so far. In a gap, what is there stays first."""
    ours, theirs = [node.key for node in merged], [node.key for node in more]
    if ours == theirs:
        for node, other in zip(merged, more, strict=True):
            _absorb(node, other)
        return
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    matched = {start + offset for start, _, size in blocks for offset in range(size)}
    moved = {n.key: n for i, n in enumerate(merged) if i not in matched and n.kind in _MOVABLE}
    result: list[Node] = []
    our_end = their_end = 0
    for our_start, their_start, size in blocks:
        result += merged[our_end:our_start]
        for other in more[their_end:their_start]:
            if other.key in moved:
                _absorb(moved.pop(other.key), other)
            else:
                result.append(other)
        our_end, their_end = our_start + size, their_start + size
        for node, other in zip(merged[our_start:our_end], more[their_start:their_end], strict=True):
            _absorb(node, other)
            result.append(node)
    merged[:] = result


def _absorb(node: Node, other: Node) -> None:
    node.pieces.update(other.pieces)
    for name, nodes in other.lists.items():
        merge(node.lists.setdefault(name, []), nodes)
