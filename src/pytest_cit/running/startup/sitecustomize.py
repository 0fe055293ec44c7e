"""Hide the product's modules in a process that a test started, then step aside."""

import contextlib
import os
import sys

if __name__ == "sitecustomize":
    import pytest_cit_hiding  # type: ignore[import-not-found]

    pytest_cit_hiding.hide(os.environ.get(pytest_cit_hiding.VARIABLE, "").split())

    # The environment may have a sitecustomize of its own, which this one shadows.
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    _this = sys.modules.pop(__name__)
    with contextlib.suppress(ModuleNotFoundError):
        __import__(__name__)
    sys.modules.setdefault(__name__, _this)
