"""One result model, and a thin renderer for each format."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_cit.errors import CitError, Place
from pytest_cit.files import write_bytes, write_text

if TYPE_CHECKING:
    from pytest_cit.reports.results import Report

__all__ = ["check_path", "write"]

#: For each file ending, the module whose ``render(report)`` gives its text, or its bytes if large.
_RENDERERS = {
    ".json": "json_report",
    ".html": "html_report",
    ".md": "markdown_report",
    ".xml": "junit_report",
    ".csv": "csv_report",
}


def check_path(path: Path) -> None:
    """Refuse a path that cannot take a report, so that a long run is not spent on it."""
    place = Place(str(path))
    if path.suffix.lower() not in _RENDERERS:
        *others, last = _RENDERERS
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


def write(report: Report, path: Path) -> None:
    """Write the report, atomically, in the format that the path's ending names."""
    check_path(path)
    renderer = import_module(f"{__name__}.{_RENDERERS[path.suffix.lower()]}")
    content = renderer.render(report)
    (write_text if isinstance(content, str) else write_bytes)(path, content)
