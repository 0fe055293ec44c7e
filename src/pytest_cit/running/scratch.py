"""The temporary folder of a run, and clearing away those of runs that were killed."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pytest_cit.errors import CitError

_PREFIX = "pytest-cit-"
#: A file that is locked for as long as the folder's run lives.
_LOCK = "lock"


@contextmanager
def folder() -> Iterator[Path]:
    try:
        path = Path(tempfile.mkdtemp(prefix=_PREFIX))
    except OSError as error:
        raise CitError(f"cannot make a temporary folder: {error.strerror}") from None
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, path, ignore_errors=True)
        if sys.platform != "win32":
            import fcntl

            for other in path.parent.glob(f"{_PREFIX}*"):
                with suppress(OSError), (other / _LOCK).open("r+b") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    if other.stat().st_uid == os.getuid():
                        shutil.rmtree(other)
            # The file gets its name once it is locked. With no locks, the folder is never swept.
            with suppress(OSError):
                draft = path / f"{_LOCK}.new"
                fcntl.flock(stack.enter_context(draft.open("wb")), fcntl.LOCK_EX)
                draft.rename(path / _LOCK)
        yield path
