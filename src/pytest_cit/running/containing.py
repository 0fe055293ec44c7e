"""In a job: an accepted failure must not fail the tests after it.

A failed test's traceback keeps its objects alive, such as a coroutine that it never awaited.
Where warnings are errors, the test during which they are collected fails, and it is another
in each run. So they are collected in the teardown of the test that left them.
"""

from __future__ import annotations

import gc
import sys

import pytest


def install(config: pytest.Config) -> None:
    filters = [*config.getini("filterwarnings"), *(config.getoption("pythonwarnings", None) or ())]
    if any(text.strip().startswith("error") for text in filters):
        config.pluginmanager.register(_Containing(), "cit-containing")


class _Containing:
    def pytest_runtest_teardown(self) -> None:
        # pytest leaves these for a post-mortem, and looks for warnings after this hook.
        if hasattr(sys, "last_value"):
            for name in ("last_type", "last_value", "last_traceback", "last_exc"):
                vars(sys).pop(name, None)
            gc.collect()
