"""The variants of a model, extracted once, and the suites that can be made from them."""

from __future__ import annotations

import contextlib
import gc
import hashlib
import os
import pickle
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from pytest_cit.compose import conflicts, hints, reading
from pytest_cit.compose.hints import Finding, Hint
from pytest_cit.compose.merging import MergedWriter
from pytest_cit.compose.presence import Inference
from pytest_cit.compose.tree import Kind, Node, Piece, merge
from pytest_cit.compose.writing import Writer, failure
from pytest_cit.errors import CitError, Place
from pytest_cit.files import read_bytes, write_bytes
from pytest_cit.memory import without_collections
from pytest_cit.model import TRUE, Condition, Model, Product, all_of

MAX_OPTIONS = 64
#: Hidden folders, and what editors and tools leave behind, are no part of a variant.
_LITTER = re.compile(r"(^|/)(__pycache__/|\.[^/]*/|\.DS_Store$|\.coverage|\.#|\..*\.sw.$)|~$")
#: The merged files, their conflicts, and the features that edit each function.
_Extraction = tuple[list[Node], list[conflicts.Conflict], dict[Node, set[str]]]


@dataclass
class Suite:
    #: By path, relative to a variant's folder.
    files: dict[str, bytes] = field(default_factory=dict)
    #: For each file, its copy in the variant that is nearest the product.
    sources: dict[str, Path] = field(default_factory=dict)
    #: For each line of each Python file, where it came from.
    origins: dict[str, list[Place]] = field(default_factory=dict)
    #: Conflicts first.
    hints: list[Hint] = field(default_factory=list)

    @property
    def conflicts(self) -> list[Hint]:
        return [hint for hint in self.hints if hint.kind == "conflict"]


class Family:
    """Variant 0 is the one nearest the default product; the others keep the model's order."""

    def __init__(self, model: Model, shared: Path | None = None) -> None:
        """The processes of a run leave the extraction in the folder ``shared`` for each other."""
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
        self._shown = [_shown(variant.path) for variant in self.variants]
        self._are_folders = self.variants[0].path.is_dir()
        with without_collections():
            self.files, self._conflicts, self._edits = (
                self._extract_once(shared) if shared else self._extract()
            )
            self.names = {file.name for file in self.files}
            self.nodes = [node for file in self.files for node in file.walk()]
            gc.freeze()  # later collections need not scan the trees either

    def _extract(self) -> _Extraction:
        files: list[Node] = []
        known: reading.Known = {}
        for number in range(len(self.variants)):
            merge(files, list(self._read(number, known)))
        nodes = [node for file in files for node in file.walk()]
        self._refuse_twins(nodes)
        Inference(self.options, self.products).label(files)
        purposes = [all_of(self.options_of(product)) for product in self.products]
        return files, conflicts.find(files, self.products, purposes), hints.edits(nodes)

    def _extract_once(self, shared: Path) -> _Extraction:
        """By the files' content, since a build or the user may change them during a run."""
        contents = [
            (number, name, hashlib.sha256(read_bytes(self.path(number, name))).digest())
            for number in range(len(self.variants))
            for name in self._names(number)
        ]
        path = shared / f"variants-{hashlib.sha256(ascii(contents).encode()).hexdigest()}"
        if path.exists():
            return cast(_Extraction, pickle.loads(path.read_bytes()))
        extraction = self._extract()
        with contextlib.suppress(RecursionError):  # then each process extracts for itself
            write_bytes(path, pickle.dumps(extraction))
        return extraction

    def options_of(self, product: Product) -> list[Condition]:
        return list(map(self.model.condition, self.model.space.departures(product)))

    def path(self, variant: int, name: str) -> Path:
        root = self.variants[variant].path
        return root / name if self._are_folders else root

    def _names(self, number: int) -> Sequence[str]:
        variant, first = self.variants[number], self.variants[0].path
        if not variant.path.exists() or variant.path.is_dir() != first.is_dir():
            problem = (
                "must all be folders or all be files" if variant.path.exists() else "must exist"
            )
            raise CitError(f"{variant.path}: the variants {problem}", variant.place)
        if not first.is_dir():
            return [first.name]
        root = variant.path
        names = (path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file())
        return sorted(name for name in names if not _LITTER.search(name))

    def _read(self, number: int, known: reading.Known) -> Iterator[Node]:
        for name in self._names(number):
            path = self.path(number, name)
            if name.endswith(".py"):
                yield reading.read(path, name, number, known)
            else:
                data, pieces = read_bytes(path), {number: Piece(1, (), (), "", ())}
                yield Node(Kind.DATA, (name, data), pieces, name=name, detail=data)

    def _refuse_twins(self, nodes: Sequence[Node]) -> None:
        for number, product in enumerate(self.products):
            twin = self.products.index(product)
            if twin != number and any((twin in n.pieces) != (number in n.pieces) for n in nodes):
                a, b = self.variants[twin], self.variants[number]
                raise CitError(f"{a.path} and {b.path} are for one product, but differ", b.place)

    def compose(self, product: Product) -> Suite:
        """The suite of one product. Code that has a conflict fails when it is run."""
        kept = [n for n in self.nodes if n.presence == TRUE or product.holds(n.presence)]
        preferred = sorted(
            range(len(self.products)),
            key=lambda n: sum(self.products[n].holds(o) != product.holds(o) for o in self.options),
        )
        suite = Suite()
        failing: dict[Node, str] = {}
        for conflict in self._conflicts:
            if product.holds(conflict.when):
                suite.hints.append(self._hint(("conflict", conflict.message, conflict.nodes)))
                clashing = [node for node in conflict.nodes[1:] if node.kind is Kind.DECORATOR]
                for node in (conflict.scope, *clashing):
                    failing.setdefault(node, str(suite.hints[-1]))
        suite.hints += map(
            self._hint, hints.missing(self.options_of(product), self.products, self._edits)
        )
        suite.hints += map(self._hint, hints.of_nodes(kept, product))
        is_kept = set(kept).__contains__
        ordering = self._most_fitting(product)
        for file in filter(is_kept, self.files):
            nearest = next(number for number in preferred if number in file.pieces)
            suite.sources[file.name] = self.path(nearest, file.name)
            if file.kind is Kind.DATA:
                suite.files[file.name] = file.detail
                continue
            writer = Writer(is_kept, preferred, failing, ordering)
            text = writer.file(file)
            sources = {number: str(self.path(number, file.name)) for number in file.pieces}
            origins = [Place(sources[n], line) for n, line in writer.origins]
            if product not in self.products and (error := _syntax_error(text)):
                place = origins[min(error.lineno or 1, len(origins)) - 1]
                message = f"the variants do not combine into Python: {error.msg}"
                suite.hints.insert(0, Hint("conflict", message, file.name, places=(place,)))
                text, origins = f"{failure(str(suite.hints[0]))}\n", [place]
            suite.files[file.name], suite.origins[file.name] = text.encode(), origins
        return suite

    def _most_fitting(self, product: Product) -> list[int]:
        """The variants whose options the product has, less those that another goes beyond."""
        own = dict(enumerate(map(set, map(self.options_of, self.products))))
        fitting = [n for n, options in own.items() if all(map(product.holds, options))]
        return [n for n in fitting if not any(own[n] < own[other] for other in fitting)]

    def merged(self) -> Suite:
        """One suite for all products. If any product has a conflict, only those are given."""
        suite, space = Suite(), self.model.space
        for conflict in self._conflicts:
            if product := space.nearest(conflict.when):
                message = f"{conflict.message}, with '{space.describe(product)}'"
                suite.hints.append(self._hint(("conflict", message, conflict.nodes)))
        for file in () if suite.hints else self.files:
            source = self.path(next(iter(file.pieces)), file.name)
            if file.name in suite.files:
                problem = "one suite cannot hold the variants of this file; rename each"
                raise CitError(problem, Place(str(source)))
            suite.sources[file.name] = source
            if file.kind is Kind.DATA:
                suite.files[file.name] = file.detail
                continue
            text = MergedWriter(self.model, len(self.variants), file).file(file)
            if error := _syntax_error(text):
                problem = f"the variants do not merge into Python: {error.msg}"
                raise CitError(f"{problem}; make them more alike", Place(str(source)))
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


def _syntax_error(text: str) -> SyntaxError | None:
    """Clauses and declarations that are right in each variant may not go together."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "composed", "exec", dont_inherit=True)
    except SyntaxError as error:
        return error
    return None


def _shown(path: Path) -> str:
    return os.path.relpath(path) if Path.cwd() in path.absolute().parents else str(path)
