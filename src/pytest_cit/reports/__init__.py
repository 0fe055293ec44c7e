"""One result model, and a thin renderer for each format."""

from __future__ import annotations

import re
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_cit.errors import CitError, Place
from pytest_cit.files import write_bytes, write_text

if TYPE_CHECKING:
    from pytest_cit.reports.results import Report

__all__ = ["check_path", "clear", "spare", "write"]

#: For each file ending: the module whose ``render(report)`` gives its text, or its bytes if
#: large; and how such a file begins.
_FORMATS = {
    ".json": ("json_report", rb'\{\s*"format":.*"exit_status":'),
    ".html": ("html_report", rb"<!doctype html>.{,2000} pytest-cit</title>"),
    ".md": ("markdown_report", rb"## \S+ pytest-cit: "),
    ".xml": ("junit_report", rb'<\?xml[^>]*>\s*<testsuites name="pytest-cit"'),
    ".csv": ("csv_report", rb"product,test,requires,result,"),
}


def check_path(path: Path) -> None:
    """Refuse a path that cannot take a report, so that a long run is not spent on it."""
    place = Place(str(path))
    if path.suffix.lower() not in _FORMATS:
        *others, last = _FORMATS
        endings = f"{', '.join(others)} or {last}"
        raise CitError(f"unknown report format; end the file's name with {endings}", place)
    try:
        if path.is_dir():
            raise CitError("this is a folder; name a file for the report", place)
        folder = next((parent for parent in path.parents if parent.exists()), None)
    except OSError as error:
        raise CitError(f"cannot write the file: {error.strerror}", place) from None
    if folder is not None and not folder.is_dir():
        raise CitError(f"cannot write the file: {folder} is not a folder", place)


def spare(inputs: Iterable[Path], paths: Iterable[Path], what: str) -> None:
    """Refuse to write a report over a file that it is made from."""
    resolved = {path.resolve() for path in inputs}
    for path in paths:
        if path.resolve() in resolved:
            raise CitError(f"this is {what}; write to another file", Place(str(path)))


def clear(path: Path) -> None:
    """Remove an earlier report, which would pass for this run's if that ends without one.

    Any other file stays for now: it may turn out to be the model.
    """
    check_path(path)
    beginning = _FORMATS[path.suffix.lower()][1]
    try:
        if path.is_file() and re.match(beginning, path.read_bytes(), re.DOTALL):
            path.resolve().unlink(missing_ok=True)
    except OSError as error:
        raise CitError(f"cannot replace the file: {error.strerror}", Place(str(path))) from None


def write(report: Report, path: Path) -> None:
    """Write the report, atomically, in the format that the path's ending names."""
    check_path(path)
    renderer = import_module(f"{__name__}.{_FORMATS[path.suffix.lower()][0]}")
    content = renderer.render(report)
    (write_text if isinstance(content, str) else write_bytes)(path, content)
