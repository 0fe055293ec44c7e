"""Keeping the terminal reporter small. It holds on to every report and id, over a kilobyte each."""

from __future__ import annotations

import functools
import pickle
import zlib
from collections.abc import Hashable
from contextlib import suppress
from typing import Any

import pytest

#: What all packed reports have in common, and so need not hold.
_COMMON = pickle.dumps(
    vars(pytest.TestReport("tests/test_.py::test_[cit:]", ("", 0, ""), {}, "passed", None, "call"))
)
#: A small window, since setting up the compressor costs more than using it.
_WINDOW = -10


class TestReport(pytest.TestReport):
    """A report that is unpacked when it is read. pytest serializes reports by their class name."""

    __slots__ = ("_packed",)

    def __init__(self, report: pytest.TestReport) -> None:
        packer = zlib.compressobj(wbits=_WINDOW, memLevel=3, zdict=_COMMON)
        self._packed = packer.compress(pickle.dumps(vars(report))) + packer.flush()

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self):
            raise AttributeError(name)
        return vars(self)[name]

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        return _unpack(self._packed)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is an ordinary report."""
        return object.__new__, (pytest.TestReport,), vars(self)


@functools.lru_cache(maxsize=1)
def _unpack(packed: bytes) -> dict[str, Any]:
    return dict(pickle.loads(zlib.decompressobj(_WINDOW, _COMMON).decompress(packed)))


def pack(report: pytest.TestReport) -> pytest.TestReport:
    """A small report with the same contents, if one can be made."""
    if type(report) is pytest.TestReport:
        with suppress(Exception):  # a plugin may have attached anything
            return TestReport(report)
    return report


class Tally(set[int]):
    """Stands in for a set of which only the size is asked."""

    def add(self, element: Hashable) -> None:
        super().add(hash(element))


def forget_subtests(config: pytest.Config) -> None:
    """pytest keeps every id with its number of failed subtests, which only a job can know."""
    if key := getattr(config.pluginmanager.get_plugin("subtests"), "failed_subtests_key", None):
        config.stash[key].clear()
