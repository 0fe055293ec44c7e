"""The variants of a model, extracted once, and the suites that can be made from them."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pytest_cit.compose import conflicts, hints, reading
from pytest_cit.compose.hints import Finding, Hint
from pytest_cit.compose.merging import MergedWriter
from pytest_cit.compose.presence import Inference
from pytest_cit.compose.tree import Kind, Node, Piece, merge
from pytest_cit.compose.writing import Writer
from pytest_cit.errors import CitError, Place
from pytest_cit.files import read_bytes
from pytest_cit.memory import without_collections
from pytest_cit.model import TRUE, Condition, Model, Product, Variant

MAX_OPTIONS = 64


@dataclass
class Suite:
    #: By path, relative to a variant's folder.
    files: dict[str, bytes] = field(default_factory=dict)
    #: For each line of each Python file, where it came from.
    origins: dict[str, list[Place]] = field(default_factory=dict)
    #: Conflicts first.
    hints: list[Hint] = field(default_factory=list)

    @property
    def conflicts(self) -> list[Hint]:
        return [hint for hint in self.hints if hint.kind == "conflict"]


class Family:
    """Variant 0 is the one nearest the default product; the others keep the model's order."""

    def __init__(self, model: Model) -> None:
        if not model.variants:
            raise CitError("the model names no variants; add `variants:`", model.place)
        self.model = model
        space = model.space
        products = {}
        for variant in model.variants:
            space.demand(variant.condition, "no product fits this variant", variant.place)
            products[variant] = space.nearest(variant.condition) or space.default
        base = min(products, key=lambda variant: len(space.departures(products[variant])))
        self.variants = sorted(products, key=lambda variant: variant is not base)
        self.products = [products[variant] for variant in self.variants]
        self.options = list(dict.fromkeys(o for p in self.products for o in self.options_of(p)))
        if len(self.options) > MAX_OPTIONS:
            raise CitError(f"the variants differ in over {MAX_OPTIONS} features", model.place)
        self.files: list[Node] = []
        self._shown = [_shown(variant.path) for variant in self.variants]
        self._are_folders = self.variants[0].path.is_dir()
        with without_collections():
            keys: dict[str, str] = {}
            for number in range(len(self.variants)):
                merge(self.files, list(self._read(number, keys)))
            self.nodes = [node for file in self.files for node in file.walk()]
            self._refuse_twins()
            Inference(self.options, self.products).label(self.files)
            self._conflicts = conflicts.find(self.files)
            self._edits = hints.edits(self.nodes)
            gc.freeze()  # later collections need not scan the trees either

    def options_of(self, product: Product) -> list[Condition]:
        return list(map(self.model.condition, self.model.space.departures(product)))

    def path(self, variant: int, name: str) -> Path:
        root = self.variants[variant].path
        return root / name if self._are_folders else root

    def _read(self, number: int, keys: dict[str, str]) -> Iterator[Node]:
        variant, first = self.variants[number], self.variants[0].path
        if not variant.path.exists() or variant.path.is_dir() != first.is_dir():
            problem = (
                "must all be folders or all be files" if variant.path.exists() else "must exist"
            )
            raise CitError(f"{variant.path}: the variants {problem}", variant.place)
        for name in _names(variant) if first.is_dir() else [first.name]:
            path = self.path(number, name)
            if name.endswith(".py"):
                yield reading.read(path, name, number, keys)
            else:
                data, pieces = read_bytes(path), {number: Piece(1, (), (), "", ())}
                yield Node(Kind.DATA, (name, data), pieces, name=name, detail=data)

    def _refuse_twins(self) -> None:
        for number, product in enumerate(self.products):
            twin = self.products.index(product)
            if twin != number and any(
                (twin in n.pieces) != (number in n.pieces) for n in self.nodes
            ):
                a, b = self.variants[twin], self.variants[number]
                raise CitError(f"{a.path} and {b.path} are for one product, but differ", b.place)

    def compose(self, product: Product) -> Suite:
        """The suite of one product. Code that has a conflict fails when it is run."""
        kept = [n for n in self.nodes if n.presence is TRUE or product.holds(n.presence)]
        preferred = sorted(
            range(len(self.products)),
            key=lambda n: sum(self.products[n].holds(o) != product.holds(o) for o in self.options),
        )
        suite = Suite()
        failing: dict[Node, str] = {}
        for conflict in self._conflicts:
            if product.holds(conflict.when):
                suite.hints.append(self._hint(("conflict", conflict.message, conflict.nodes)))
                failing.setdefault(conflict.scope, str(suite.hints[-1]))
        suite.hints += map(
            self._hint, hints.missing(self.options_of(product), self.products, self._edits)
        )
        suite.hints += map(self._hint, hints.of_nodes(kept, product))
        is_kept = set(kept).__contains__
        for file in filter(is_kept, self.files):
            if file.kind is Kind.DATA:
                suite.files.setdefault(file.name, file.detail)
                continue
            writer = Writer(is_kept, preferred, failing)
            suite.files[file.name] = writer.file(file).encode()
            sources = {number: str(self.path(number, file.name)) for number in file.pieces}
            suite.origins[file.name] = [Place(sources[n], line) for n, line in writer.origins]
        return suite

    def merged(self) -> Suite:
        """One suite for all products. If any product has a conflict, only those are given."""
        suite, space = Suite(), self.model.space
        for conflict in self._conflicts:
            if product := space.nearest(conflict.when):
                message = f"{conflict.message}, with '{space.describe(product)}'"
                suite.hints.append(self._hint(("conflict", message, conflict.nodes)))
        for file in () if suite.hints else self.files:
            if file.name in suite.files:
                place = Place(str(self.path(next(iter(file.pieces)), file.name)))
                raise CitError(
                    "one suite cannot hold the variants of this file; rename each", place
                )
            if file.kind is Kind.DATA:
                suite.files[file.name] = file.detail
            else:
                text = MergedWriter(self.model, len(self.variants), file).file(file)
                suite.files[file.name] = text.encode()
        return suite

    def _hint(self, finding: Finding) -> Hint:
        kind, message, nodes = finding
        if not nodes:
            return Hint(kind, message)
        around = [nodes[0], *nodes[0].ancestors()]
        scope = ".".join(n.name for n in reversed(around) if n.kind is Kind.DEFINITION)
        numbers = sorted({number for node in nodes for number in node.pieces})
        variants = tuple(self._shown[number] for number in numbers)
        return Hint(
            kind, message, nodes[0].file.name, scope, tuple(map(self._place, nodes)), variants
        )

    def _place(self, node: Node) -> Place:
        root = self._shown[next(iter(node.pieces))]
        return Place(f"{root}/{node.file.name}" if self._are_folders else root, node.piece.line)


def _names(variant: Variant) -> Sequence[str]:
    paths = (path.relative_to(variant.path) for path in variant.path.rglob("*") if path.is_file())
    return sorted(
        path.as_posix()
        for path in paths
        if not any(part == "__pycache__" or part.startswith(".") for part in path.parts)
    )


def _shown(path: Path) -> str:
    return os.path.relpath(path) if Path.cwd() in path.absolute().parents else str(path)
