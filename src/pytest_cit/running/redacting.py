"""Keeping the environment out of reports, which get published and committed.

A traceback can show all of ``os.environ``, and a message any one value.
"""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Iterable

from pytest_cit.model import Product
from pytest_cit.reports.results import Failure
from pytest_cit.running import applying

_WHOLE = re.compile(r"environ\(\{.*")
#: How pytest shows a long text.
_SHORTENED = re.compile(r"'([^'\n]{0,200}?)\.\.\.([^'\n]{0,200})'")
_SECRET = re.compile(r"TOKEN|SECRET|PASS|KEY|CREDENTIAL|AUTH|PRIVATE", re.IGNORECASE)
#: Shorter values, such as ``true`` or ``main``, would be found in any text.
_SHORTEST, _SHORTEST_SECRET = 8, 4


def failure(product: Product, message: str, details: str = "", where: str = "") -> Failure:
    """A failure in whose texts each value of the environment is ``${ITS_NAME}``."""
    own = {*applying.environment(product), applying.ID_VARIABLE}
    redact = _redactor(tuple(item for item in os.environ.items() if item[0] not in own))
    return Failure(redact(message), redact(details), where)


@functools.lru_cache(maxsize=1)
def _redactor(variables: tuple[tuple[str, str], ...]) -> Callable[[str], str]:
    names = {
        spelling: name
        for name, value in variables
        if not name.startswith("PYTEST_")
        # A diff shows a value of several lines, such as a private key, line by line.
        for spelling in (value, repr(value)[1:-1], *value.splitlines())
        if len(spelling.strip()) >= (_SHORTEST_SECRET if _SECRET.search(name) else _SHORTEST)
    }
    values = re.compile(_any_of(names))
    entries = re.compile(rf"""'({_any_of(dict(variables))})': (?:'[^'\n]*'?|"[^"\n]*"?)""")

    def shortened(match: re.Match[str]) -> str:
        head, tail = match.groups()
        found = (
            name for text, name in names.items() if text.startswith(head) and text.endswith(tail)
        )
        return next((f"'${{{name}}}'" for name in found if len(head + tail) >= _SHORTEST), match[0])

    def redact(text: str) -> str:
        text = entries.sub(r"'\1': '${\1}'", _WHOLE.sub("environ({...})", text))
        return values.sub(lambda match: f"${{{names[match[0]]}}}", _SHORTENED.sub(shortened, text))

    return redact


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"
