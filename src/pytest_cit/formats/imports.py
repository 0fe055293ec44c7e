"""``import``: a model that takes its features and rules from another file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from pytest_cit import formats
from pytest_cit.errors import CitError, Place
from pytest_cit.formats.nodes import Node
from pytest_cit.model import Model

MAX_CHAIN = 20

_chain: ContextVar[tuple[Path, ...]] = ContextVar("chain", default=())


@contextmanager
def importing(path: Path, place: Place) -> Iterator[None]:
    """Refuse a cycle, or too long a chain, while the file at ``place`` imports ``path``."""
    chain = (*(_chain.get() or [Path(place.source).resolve()]), path.resolve())
    if chain[-1] in chain[:-1]:
        names = " -> ".join(link.name for link in chain)
        raise CitError(f"these imports form a cycle: {names}", place)
    if len(chain) > MAX_CHAIN + 1:
        raise CitError(f"imports are nested deeper than the limit of {MAX_CHAIN} files", place)
    token = _chain.set(chain)
    try:
        yield
    finally:
        _chain.reset(token)


def imported(node: Node, folder: Path) -> Model:
    """The model that ``import: PATH`` or ``import: {path: PATH, pict: OPTIONS}`` names."""
    fields = node.fields("'import'", ["path", "pict"]) if node.is_mapping else {"path": node}
    if "path" not in fields:
        raise node.error("'import' needs a 'path'")
    if fields["path"].is_list:
        raise node.unexpected("the path of one model")
    path = fields["path"].file(folder)
    with importing(path, node.place):
        if "pict" not in fields:
            return formats.read(path)
        from pytest_cit.formats import pict

        return pict.read(path, pict.Options.parse(fields["pict"].text("options"), node.place))
