"""Where variants cannot be combined. Python would compile all of these without a word."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, groupby

from pytest_cit.compose.tree import Kind, Node
from pytest_cit.model import TRUE, Condition, Product, all_of, any_of, negate

_LEAVING = (ast.Return, ast.Raise, ast.Break, ast.Continue)


@dataclass(frozen=True)
class Conflict:
    message: str
    nodes: tuple[Node, ...]
    #: The products that have it.
    when: Condition
    #: The function, class or file that cannot be trusted to run.
    scope: Node


def find(
    files: Sequence[Node], products: Sequence[Product], purposes: Sequence[Condition]
) -> list[Conflict]:
    """For each variant, ``purposes`` has all the options that it was written for."""

    def is_settled(replacement: Node, edit: Condition) -> Condition:
        return any_of(purposes[n] for n in replacement.pieces if products[n].holds(edit))

    nodes = [node for file in files for node in file.walk()]
    found: dict[tuple[Node, ...], Conflict] = {}
    data = [node for node in files if node.kind is Kind.DATA]
    lists = [children for node in nodes for children in node.lists.values()]
    for children in (data, *lists):
        for message, *pair in _clashes(children):
            when = all_of(node.presence for node in pair)
            found.setdefault(tuple(pair), Conflict(message, tuple(pair), when, pair[0].scope))
    lost = (c for children in (files, *lists) for c in _lost_edits(children, is_settled))
    return [*found.values(), *lost, *_dropped(nodes)]


def _clashes(siblings: Sequence[Node]) -> Iterator[tuple[str, Node, Node]]:
    """Pairs that no variant has together, and that cannot both be meant."""
    varying = [node for node in siblings if node.condition != TRUE]
    for index, node in enumerate(varying):
        if _leaves(node):
            for later in varying[index + 1 :]:
                if not node.shares_a_variant(later):
                    both = "both end the block" if _leaves(later) else "one cuts the other off"
                    yield f"two statements that were never together: {both}", node, later
    binders: dict[str, list[Node]] = {}
    for node in varying:
        for name in _assigned(node):
            binders.setdefault(name, []).append(node)
    for name, group in binders.items():
        for first, second in _strangers(group):
            yield f"two variants give {name} different meanings", first, second
    for is_common, run in groupby(siblings, lambda node: node.condition == TRUE):
        kinds = (Kind.STATEMENT, Kind.COMPOUND, Kind.DECORATOR, Kind.SIGNATURE)
        gap = [node for node in run if not is_common and node.kind in kinds]
        replaced = [node for node in gap if 0 in node.pieces]  # variant 0 is nearest the default
        for first, second in _strangers(
            [node for node in gap if 0 not in node.pieces] if replaced else []
        ):
            if any(
                not old.shares_a_variant(first) and not old.shares_a_variant(second)
                for old in replaced
            ):
                yield "two variants replace the same code", first, second


def _lost_edits(
    siblings: Sequence[Node], is_settled: Callable[[Node, Condition], Condition]
) -> Iterator[Conflict]:
    """One variant renames a definition or rewrites a header, and another edits what is below.

    A block with a new header is a new node, so the edit would go with the old one.
    """
    blocks = [node for node in siblings if node.condition != TRUE and node.lists]
    for old in blocks:
        first = min(old.parent.pieces) if old.parent else 0
        edits = [n for n in old.walk() if n is not old and n.condition != TRUE]
        keys = {n.key for n in old.walk() if n.kind is Kind.STATEMENT and first in n.pieces}
        for new in blocks if edits and keys else ():
            if new.kind is not old.kind or new.shares_a_variant(old):
                continue
            copied = {node.key for node in new.walk()}
            for edit in edits if 2 * len(keys & copied) >= len(keys) else ():
                if (first in edit.pieces) != (edit.key in copied):
                    continue
                way = [edit, *edit.ancestors()]
                there = all_of(node.condition for node in way[: way.index(old)])
                made = negate(there) if first in edit.pieces else there
                gone = all_of((new.presence, negate(old.condition)))
                when = all_of((gone, made, negate(is_settled(new, made))))
                message = "one variant replaces the block that another edits, so the edit is lost"
                yield Conflict(message, (new, edit), when, new if new.is_function else new.scope)


def _strangers(nodes: Sequence[Node]) -> Iterator[tuple[Node, Node]]:
    return ((a, b) for a, b in combinations(nodes, 2) if not a.shares_a_variant(b))


def _leaves(node: Node) -> bool:
    return node.kind is Kind.STATEMENT and isinstance(node.piece.syntax[0], _LEAVING)


def _assigned(node: Node) -> Iterator[str]:
    if node.kind is Kind.IMPORT:
        statement = node.piece.syntax[0]
        # `import a.b` and `import a.c` bind the same package.
        if node.name != "*" and (isinstance(statement, ast.ImportFrom) or node.detail.asname):
            yield node.name
    elif node.name:
        yield node.name
    elif node.kind is Kind.DECORATOR:
        match node.piece.syntax[0]:
            case ast.Call(ast.Attribute(attr="parametrize"), [ast.Constant(str(names)), *_]):
                yield from names.replace(",", " ").split()
    elif node.kind is Kind.STATEMENT:
        statement = node.piece.syntax[0]
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            for target in targets:
                for part in getattr(target, "elts", [target]):
                    if (text := ast.unparse(part)) != "_":
                        yield text


def _syntax(node: Node) -> Iterator[ast.AST]:
    if node.kind is not Kind.IMPORT:
        for root in node.piece.syntax:
            yield from ast.walk(root)


def names_read(node: Node) -> set[str]:
    found = _syntax(node)
    return {x.id for x in found if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Load)}


def names_bound(node: Node) -> set[str]:
    if node.kind in (Kind.DEFINITION, Kind.PARAMETER, Kind.IMPORT):
        return {node.name}
    found = _syntax(node)
    return {x.id for x in found if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Store)}


def _members_read(node: Node) -> set[str]:
    """Names that may be defined in another file or class: attributes, imports and fixtures."""
    if node.kind is Kind.IMPORT:
        module = getattr(node.piece.syntax[0], "module", None) or ""
        return {*module.split("."), *node.detail.name.split(".")}
    if node.kind is Kind.PARAMETER:
        return {node.name} if node.scope.name.startswith("test") else set()
    return {x.attr for x in _syntax(node) if isinstance(x, ast.Attribute)}


def _dropped(nodes: Sequence[Node]) -> Iterator[Conflict]:
    """Uses of a name that a product may keep while it drops every definition."""
    local: dict[tuple[Node, str], list[Node]] = {}
    members: dict[str, list[Node]] = {}
    for node in nodes:
        if node.kind is Kind.FILE:
            members.setdefault(node.name.rpartition("/")[2].removesuffix(".py"), []).append(node)
        for name in names_bound(node) if node.parent else ():
            local.setdefault((node.scope, name), []).append(node)
            if not node.scope.is_function and node.kind is not Kind.IMPORT:
                members.setdefault(name, []).append(node)
    for node in nodes:
        if node.parent is None:
            continue
        # A header is evaluated in the scope around its definition.
        in_header = node.kind in (Kind.DECORATOR, Kind.SIGNATURE, Kind.PARAMETER)
        scope = node.scope.scope if in_header else node.scope
        scopes = [scope, *(n for n in scope.ancestors() if n.is_function or n.parent is None)]
        for name in sorted(names_read(node)):
            binders = next((local[s, name] for s in scopes if (s, name) in local), [])
            yield from _without(node, name, binders, scope)
        for name in sorted(_members_read(node)):
            yield from _without(node, name, members.get(name, []), node.scope)


def _without(use: Node, name: str, binders: Iterable[Node], scope: Node) -> Iterator[Conflict]:
    others = [node for node in binders if node is not use]
    around = {TRUE, use.presence, *(node.presence for node in use.ancestors())} if others else ()
    if not others or any(node.presence in around for node in others):
        return
    # The use depends on these definitions only if no variant has it without them.
    if set(use.pieces) <= {variant for node in others for variant in node.pieces}:
        when = all_of((use.presence, negate(any_of(node.presence for node in others))))
        yield Conflict(
            f"{name} is used, but its definition was dropped", (use, others[0]), when, scope
        )
