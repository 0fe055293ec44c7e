"""Make installed modules look as if they were not installed.

``import`` raises ModuleNotFoundError, ``find_spec`` returns None, and ``importlib.metadata``
does not list the distribution. For that, every finder must decline, so each one is patched.
"""

import re
import sys
from collections.abc import Callable, Collection, Iterator
from typing import Any

VARIABLE = "PYTEST_CIT_HIDDEN"


def hide(modules: Collection[str], patch: Callable[[Any, str, Any], None] = setattr) -> None:
    if not modules:
        return
    for finder in sys.meta_path:
        if hasattr(finder, "find_spec"):
            patch(finder, "find_spec", _VisibleSpecs(finder.find_spec, modules))
        if hasattr(finder, "find_distributions"):
            patch(finder, "find_distributions", _omitting(finder.find_distributions, modules))


def is_among(name: str, modules: Collection[str]) -> bool:
    """Is this one of the modules, or inside one?"""
    return any(name == module or name.startswith(f"{module}.") for module in modules)


class _VisibleSpecs:
    # pytest keeps PathFinder.find_spec in a class. That would bind a function as a method and,
    # from Python 3.14, a partial too.

    def __init__(self, find_spec: Callable[..., Any], modules: Collection[str]) -> None:
        self._find_spec = find_spec
        self._modules = modules

    def __call__(self, name: str, *args: Any, **kwargs: Any) -> Any:
        return None if is_among(name, self._modules) else self._find_spec(name, *args, **kwargs)


def _omitting(find: Callable[..., Any], modules: Collection[str]) -> Callable[..., Any]:
    paths = "|".join(re.escape(module.replace(".", "/")) for module in modules if "." not in module)
    listed = re.compile(rf"^(?:{paths or '(?!)'})(?:[/.]|$)", re.MULTILINE)

    def is_hidden(distribution: Any) -> bool:
        files = (distribution.read_text(name) or "" for name in ("top_level.txt", "RECORD"))
        return any(map(listed.search, files)) or _module_name(distribution) in modules

    def find_visible_distributions(*args: Any, **kwargs: Any) -> Iterator[Any]:
        return (found for found in find(*args, **kwargs) if not is_hidden(found))

    return find_visible_distributions


def _module_name(distribution: Any) -> str:
    """An editable install lists no files; its name is the only sign of its module."""
    match = re.search(r"^Name: *(\S+)", distribution.read_text("METADATA") or "", re.MULTILINE)
    return re.sub(r"[-.]", "_", match[1].lower()) if match else ""
