"""The model's ``build`` command."""

from __future__ import annotations

import importlib
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

import pytest

from pytest_cit.errors import CitError
from pytest_cit.model import Product
from pytest_cit.running.applying import ID_VARIABLE


def build(product: Product, folder: Path, log: IO[bytes]) -> str | None:
    """Run the model's build command in the current environment. Returns what went wrong."""
    command = product.model.build
    if command is None:
        return None
    status = subprocess.call(
        command, shell=True, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
    )
    importlib.invalidate_caches()
    return f"the build failed with exit status {status}: {command}" if status else None


def build_or_raise(product: Product, folder: Path) -> None:
    if product.model.build is not None:
        with tempfile.TemporaryFile() as log:
            if problem := build(product, folder, log):
                log.seek(0)
                output = log.read().decode(errors="replace")
                raise CitError(f"product {product.id}: {problem}\n{output}")


def builds_apart(command: str) -> bool:
    """Does each product's build leave the others' alone? It says so by using the product's id."""
    return ID_VARIABLE in command


def take_turns(config: pytest.Config, command: str | None) -> None:
    """Wait for another session in this folder, whose build would replace the one under test."""
    # A session that a test has started would wait for that test.
    if command is None or builds_apart(command) or ID_VARIABLE in os.environ:
        return
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):  # not every file system has locks
            folder = os.open(config.rootpath, os.O_RDONLY)
            config.add_cleanup(lambda: os.close(folder))
            try:
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                print("cit: waiting for another run that builds in this folder", file=sys.stderr)
                fcntl.flock(folder, fcntl.LOCK_EX)
