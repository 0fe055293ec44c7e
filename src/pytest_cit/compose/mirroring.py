"""A composed suite on disk, in surroundings that look like those of a variant."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from pytest_cit.compose.family import Suite
from pytest_cit.errors import CitError, Place
from pytest_cit.files import write_bytes


def write(suite: Suite, folder: Path) -> None:
    for name, data in suite.files.items():
        write_bytes(folder / name, data)
        if os.access(suite.sources[name], os.X_OK):
            shutil.copymode(suite.sources[name], folder / name)


def mirror(suite: Suite, variant: Path, root: Path, scratch: Path) -> Path:
    """Write the suite below ``scratch`` as the variant is below ``root``, and return its folder.

    All else on the way is a link to the real thing. Without that, a test that lists
    ``Path(__file__).parent.parent / "cases"`` would find none, and pass.
    """
    real = variant if variant.is_dir() else variant.parent
    root = next((folder for folder in (root, *root.parents) if real.is_relative_to(folder)), real)
    folder = scratch / real.relative_to(root)
    folder.mkdir(parents=True, exist_ok=True)
    write(suite, folder)
    try:
        for around in (p for p in variant.parents if p.is_relative_to(root)):
            for entry in around.iterdir():
                link = scratch / entry.relative_to(root)
                # Bytecode of the composed text must not get into the real folder.
                if entry.name != "__pycache__" and not link.exists():
                    link.symlink_to(entry, target_is_directory=entry.is_dir())
    except OSError as error:
        problem = f"cannot link to the files around the variants: {error.strerror}"
        raise CitError(problem, Place(str(scratch))) from None
    return folder
