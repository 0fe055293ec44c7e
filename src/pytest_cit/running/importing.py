"""Loading this package from its compiled files.

pytest rewrites the asserts in every module of a plugin. Where it cannot cache the result, as
in most containers, it would compile this whole package again in each run.
"""

import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from typing import Any


class _Finder:
    def find_spec(self, name: str, path: Any, target: object = None) -> Any:
        return PathFinder.find_spec(name, path) if name.startswith("pytest_cit.") else None


def bypass_assertion_rewriting() -> Callable[[], None]:
    """Returns the function that ends the bypass."""
    finder = _Finder()
    sys.meta_path.insert(0, finder)
    return lambda: sys.meta_path.remove(finder) if finder in sys.meta_path else None
