"""What a person should check in a composed suite."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Literal, TypeAlias

from pytest_cit.compose.tree import Kind, Node
from pytest_cit.errors import Place
from pytest_cit.model import TRUE, Condition, Product, all_of, names

HintKind: TypeAlias = Literal["conflict", "missing", "ambiguous", "order"]
Finding: TypeAlias = tuple[HintKind, str, Sequence[Node]]


@dataclass(frozen=True)
class Hint:
    kind: HintKind
    message: str
    #: The file, as the variants name it, and the function or class in it.
    file: str = ""
    scope: str = ""
    #: The lines concerned, each in the first variant that has it.
    places: tuple[Place, ...] = ()
    variants: tuple[str, ...] = ()

    def __str__(self) -> str:
        where = f" in {self.scope}" if self.scope else ""
        places = f" ({', '.join(map(str, self.places))})" if self.places else ""
        return f"{self.kind}{where}: {self.message}{places}"


def of_nodes(kept: Sequence[Node], product: Product) -> Iterator[Finding]:
    """Guesses that were made in keeping and ordering these nodes."""
    is_kept: Callable[[Node], bool] = set(kept).__contains__
    for node in kept:
        held = [[product.holds(module) for module in tie] for tie in node.ties]
        if held and not any(map(all, held)):
            tie = next(tie for tie, holds in zip(node.ties, held, strict=True) if any(holds))
            readings = "' or '".join(map(str, tie))
            yield "ambiguous", f"the variants do not tell whether this needs '{readings}'", [node]
        for children in node.lists.values():
            for pair in pairwise(filter(is_kept, children)):
                ordered = all(
                    n.kind not in (Kind.DEFINITION, Kind.IMPORT, Kind.PARAMETER) for n in pair
                )
                if ordered and not pair[0].shares_a_variant(pair[1]):
                    yield "order", "no variant has both statements, so their order is a guess", pair


def edits(nodes: Iterable[Node]) -> dict[Node, set[str]]:
    """The features that change each function."""
    found: dict[Node, set[str]] = {}
    for node in nodes:
        if node.condition != TRUE and node.scope.is_function:
            found.setdefault(node.scope, set()).update(names(node.condition))
    return found


def missing(
    options: Sequence[Condition], variants: Sequence[Product], editing: Mapping[Node, set[str]]
) -> Iterator[Finding]:
    """The pairs and triples of a product's options that no variant has together.

    Those that edit one function come first, since code of their own is most likely needed there.
    """

    def is_seen(group: Sequence[Condition]) -> bool:
        return any(all(map(variant.holds, group)) for variant in variants)

    elsewhere: list[Finding] = []
    for size in (1, 2, 3):
        for group in combinations(options, size):
            if is_seen(group) or not all(map(is_seen, combinations(group, size - 1))):
                continue
            together = all_of(group)
            message = f"no variant was written for '{together}'"
            features = set(names(together))
            scopes = [scope for scope, edited in editing.items() if edited >= features]
            for scope in scopes:
                yield "missing", f"{message}, and each edits this function", [scope]
            if not scopes:
                elsewhere.append(("missing", message, []))
    yield from elsewhere
