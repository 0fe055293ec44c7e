"""Loading this package from its compiled files.

pytest rewrites the asserts in every module of a plugin. Where it cannot cache the result, as
in most containers, it would compile this whole package again in each run.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder

import pytest


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("pytest_cit.") else None


def bypass_assertion_rewriting(config: pytest.Config) -> None:
    finder = _Finder()

    def remove() -> None:
        if finder in sys.meta_path:
            sys.meta_path.remove(finder)

    sys.meta_path.insert(0, finder)
    config.add_cleanup(remove)
