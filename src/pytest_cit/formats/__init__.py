"""Models from files and mappings. A reader, and its library, is imported when it is needed."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_cit.errors import CitError, Place
from pytest_cit.files import read_bytes

if TYPE_CHECKING:
    from pytest_cit.model import Model

__all__ = ["declared", "from_mapping", "load", "read"]

#: For each file ending, the module of this package whose ``read(path)`` gives the model.
READERS = {
    ".yaml": "yaml_file",
    ".yml": "yaml_file",
    ".json": "yaml_file",
    ".toml": "toml_file",
    ".py": "python_file",
    ".cnf": "dimacs",
    ".dimacs": "dimacs",
    ".uvl": "uvl",
    ".xml": "xml_file",
    ".sxfm": "xml_file",
    ".m": "guidsl",
    ".txt": "text_file",
    ".pict": "pict",
    ".acts": "acts",
}


def load(path: Path) -> Model:
    """The model in a file of any format. It has at least one valid product."""
    return _checked(read(path))


def read(path: Path) -> Model:
    """The model in a file, which may have no product."""
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise CitError(f"a model file ends in one of {', '.join(READERS)}", Place(str(path)))
    model: Model = import_module(f"{__name__}.{reader}").read(path)
    return model


def _checked(model: Model) -> Model:
    model.space.check()
    for remark in model.remarks:
        if remark.urgent:
            import logging

            logging.getLogger("pytest_cit").warning("warning: %s", remark)
    return model


def declared(path: Path) -> Model | None:
    """The model in a ``conftest.py`` or ``pyproject.toml``, if the file is there and has one."""
    if not path.is_file():
        return None
    # Most such files hold no model, and must cost a project that has none next to nothing.
    source = read_bytes(path)
    if path.suffix.lower() == ".py":
        if b"feature_model" not in source:
            return None
        from pytest_cit.formats.python_file import find
    else:
        if b"pytest-cit" not in source and b"pytest_cit" not in source:
            return None
        from pytest_cit.formats.toml_file import find
    model = find(path)
    return model and _checked(model)


def from_mapping(mapping: Mapping[str, Any], place: Place, folder: Path) -> Model:
    """The model that a mapping describes. Paths in it are relative to ``folder``."""
    from pytest_cit.formats.building import build
    from pytest_cit.formats.nodes import from_data

    return _checked(build(from_data(mapping, place), folder))
