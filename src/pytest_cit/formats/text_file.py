"""A ``.txt`` model, which is for ACTS if it has that tool's sections, and otherwise for PICT."""

from __future__ import annotations

import re
from pathlib import Path

from pytest_cit.files import read_text
from pytest_cit.formats import acts, pict
from pytest_cit.model import Model

_SECTION = re.compile(r"^[ \t]*\[(?:System|Parameters?)\][ \t]*(?:--.*)?$", re.I | re.M)


def read(path: Path) -> Model:
    return acts.read(path) if _SECTION.search(read_text(path)) else pict.read(path)
