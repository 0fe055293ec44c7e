"""Reading the user's files, and writing ours so that none is left half written."""

from __future__ import annotations

import os
from pathlib import Path

from pytest_cit.errors import CitError, Place

MAX_BYTES = 64 * 2**20
#: For tables of products and reports, which grow with products times features or tests.
MAX_RESULT_BYTES = 512 * 2**20


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise CitError(f"the file is over the limit of {limit >> 20} MiB", Place(str(path)))
        return path.read_bytes()
    except OSError as error:
        raise CitError(f"cannot read the file: {error.strerror}", Place(str(path))) from None


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """The text of a UTF-8 file, with every line ending as ``\\n``."""
    try:
        text = read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        place = Place(str(path), error.object.count(b"\n", 0, error.start) + 1)
        raise CitError("this is not UTF-8 text; save the file as UTF-8", place) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"))


def write_bytes(path: Path, data: bytes) -> None:
    """Replace the file in one step: a reader sees the old text or the new, never a part."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(data)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise CitError(f"cannot write the file: {error.strerror}", Place(str(path))) from None
