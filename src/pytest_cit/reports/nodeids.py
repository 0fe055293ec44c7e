"""pytest's node ids, and how they name a product."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

_TAG = re.compile(r"(.*)\[cit:([^\[\]]+)\]", re.DOTALL)


def tag(nodeid: str, product_id: str) -> str:
    """The id of a test on a product."""
    return f"{nodeid}[cit:{product_id}]"


def untag(nodeid: str) -> tuple[str, str | None]:
    """The id of the test, and that of the product if one is named."""
    match = _TAG.fullmatch(nodeid)
    return (match[1], match[2]) if match else (nodeid, None)


def is_within(nodeid: str, ancestor: str) -> bool:
    if ancestor in ("", ".", nodeid):
        return True
    return nodeid.startswith((f"{ancestor}/", f"{ancestor}::", f"{ancestor}["))


def unrun(collected: Mapping[str, str], tested: Iterable[str]) -> list[str]:
    """Those of the collected tests, given with their bindings, that have no result anywhere."""
    done = set(tested)
    # Parameters may depend on the product, so a sibling with the same binding will do.
    siblings = {(_function(nodeid), collected.get(nodeid, "")) for nodeid in done}
    whole = [nodeid for nodeid in done if "::" not in nodeid]
    return [
        nodeid
        for nodeid, binding in collected.items()
        if nodeid not in done
        and (_function(nodeid), binding) not in siblings
        and not any(is_within(nodeid, file) for file in whole)
    ]


def _function(nodeid: str) -> str:
    path, _, name = nodeid.partition("::")
    return f"{path}::{name.partition('[')[0]}"
