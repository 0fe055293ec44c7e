"""Keeping the environment out of reports, which get published and committed.

A traceback can show all of ``os.environ``, and a message any one value.
"""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable

from pytest_cit.model import Product
from pytest_cit.reports.results import Failure
from pytest_cit.running import applying

_WHOLE = re.compile(r"environ\(\{.*")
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
        if len(value) >= (_SHORTEST_SECRET if _SECRET.search(name) else _SHORTEST)
        and not name.startswith("PYTEST_")
        for spelling in (value, repr(value)[1:-1])
    }
    values = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)")
    return lambda text: values.sub(
        lambda match: f"${{{names[match[0]]}}}", _WHOLE.sub("environ({...})", text)
    )
