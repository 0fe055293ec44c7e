"""The JSON report, which holds all of a ``Report`` and can be read back.

A failure's text is stored once, in the list ``failures``; tests and products refer to it by
its index. A reader ignores keys that it does not know, so adding one needs no new ``format``.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import asdict
from types import NoneType
from typing import Any, get_args

from pytest_cit.errors import CitError, Place
from pytest_cit.reports.matrix import matrix
from pytest_cit.reports.results import (
    Cause,
    Failure,
    Kind,
    Origin,
    Outcome,
    ProductResult,
    Report,
    Section,
    Shard,
    Status,
    Tally,
    TestResult,
)

__all__ = ["FORMAT", "from_json", "plan_to_json", "render", "to_json"]

FORMAT = 1

_VALUES = (str, int, float, bool, NoneType)
_RANGES = re.compile(r"\d{1,7}(-\d{1,7})?(, \d{1,7}(-\d{1,7})?)*")


def plan_to_json(report: Report) -> str:
    """The first five keys: the products and their coverage, with no results."""
    return _dump(_plan(report))


def to_json(report: Report) -> str:
    indexes: dict[Failure, int] = {}

    def index(failure: Failure | None) -> int | None:
        return indexes.setdefault(failure, len(indexes)) if failure else None

    document = _plan(report)
    for entry, product in zip(document["products"], report.products, strict=True):
        entry["status"] = product.status
        entry["seconds"] = product.seconds
        entry["failure"] = index(product.failure)
        entry["covers"] = product.covers
    document["tests"] = {
        name: {
            "requires": test.requires,
            "results": test.results,
            "failures": {id: index(failure) for id, failure in test.failures.items()},
            "seconds": test.seconds,
        }
        for name, test in report.tests.items()
    }
    document |= {
        "matrix": [cell._asdict() for cell in matrix(report)],
        "causes": [vars(cause) | {"failure": index(cause.failure)} for cause in report.causes],
        "probes": report.probes,
        "seed": report.seed,
        "shortfalls": {binding: asdict(tally) for binding, tally in report.shortfalls.items()},
        "unrun": report.unrun,
        "notes": report.notes,
        "stopped": report.stopped,
        "curve": report.curve,
        "lines": report.lines,
        "sections": [asdict(section) for section in report.sections],
        "shard": report.shard and asdict(report.shard),
        "exit_status": report.exit_status,
        "failures": [asdict(failure) for failure in indexes],
    }
    return _dump(document)


render = to_json


def _plan(report: Report) -> dict[str, Any]:
    weighted = {} if report.weight_coverage is None else {"weight": report.weight_coverage}
    return {
        "format": FORMAT,
        "t": report.t,
        "lower_bound": report.lower_bound,
        "products": [
            {"id": p.id, "features": p.features}
            | ({"condition": p.condition} if p.condition else {})
            | {"origin": p.origin}
            for p in report.products
        ],
        "coverage": asdict(report.coverage) | weighted,
    }


def _dump(document: Mapping[str, Any]) -> str:
    """A line for each product, test or cell: it suits diff and grep, and ``indent`` is slow."""
    parts = []
    for key, value in document.items():
        if value and isinstance(value, list) and key != "curve":
            text = "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n ]"
        elif value and key in ("tests", "lines"):
            entries = (f"{json.dumps(name)}: {json.dumps(test)}" for name, test in value.items())
            text = "{\n  " + ",\n  ".join(entries) + "\n }"
        else:
            text = json.dumps(value)
        parts.append(f' "{key}": {text}')
    return "{\n" + ",\n".join(parts) + "\n}\n"


def from_json(text: str, source: str = "the report") -> Report:
    """The report that this text holds. ``source`` names it in errors."""
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise CitError(f"this is not JSON: {error.msg}", Place(source, error.lineno)) from None
    except (RecursionError, ValueError):
        raise CitError("this JSON is too deep or has too long a number", Place(source)) from None
    version = document.get("format") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        problem = "this is not a pytest-cit report; write one with --cit-report=x.json"
        raise CitError(problem, Place(source))
    if version > FORMAT:
        problem = f"the report has format {version}, and this version reads up to {FORMAT}"
        raise CitError(f"{problem}; upgrade pytest-cit", Place(source))
    try:
        return _report(_Object(document, "the report"))
    except _Damaged as error:
        raise CitError(f"{error}; the file is damaged, so write it again", Place(source)) from None


class _Damaged(Exception):
    pass


class _Object:
    """A JSON object whose values are checked as they are taken. No default means required."""

    def __init__(self, data: Any, name: str) -> None:
        if not isinstance(data, dict):
            raise _Damaged(f"{name} is not an object")
        self.data: dict[str, Any] = data
        self.name = name

    def check(self, key: str, valid: bool) -> None:
        if not valid:
            raise _Damaged(f"{self.name} has {'a wrong' if key in self.data else 'no'} {key!r}")

    def get(self, key: str, *types: type, default: Any = ...) -> Any:
        value = self.data.get(key, default)
        self.check(key, type(value) in types)
        return value

    def many(self, key: str, container: type, *types: type, required: bool = False) -> Any:
        """A list or an object, with values of these types."""
        found = self.get(key, container, default=... if required else container())
        self.check(key, set(map(type, found.values() if container is dict else found)) <= {*types})
        return found

    def count(self, key: str) -> int:
        value: int = self.get(key, int)
        self.check(key, _is_count(value))
        return value

    def word(self, key: str, words: Any, default: Any = ...) -> Any:
        value = self.get(key, str, default=default)
        self.check(key, value in get_args(words))
        return value


def _is_count(number: int) -> bool:
    """No model has this many interactions, and shares are worked out in floats."""
    return 0 <= number < 2**200


def _report(root: _Object) -> Report:
    failures = {
        index: _why(_Object(entry, "a failure"))
        for index, entry in enumerate(root.get("failures", list, default=[]))
    }
    products = [
        _product(_Object(entry, f"product {number}"), failures)
        for number, entry in enumerate(root.get("products", list), 1)
    ]
    ids = {product.id for product in products}
    if len(ids) < len(products):
        raise _Damaged("two products have the same id")
    coverage = _Object(root.get("coverage", dict), "the coverage")
    files = _Object(root.get("lines", dict, default={}), "the lines")
    tally, curve = _tally(coverage.data, coverage.name), root.many("curve", list, int)
    root.check("curve", all(map(_is_count, curve)))
    shard = root.get("shard", dict, NoneType, default=None)
    return Report(
        t=root.get("t", int),
        products=products,
        coverage=tally,
        tests={
            name: _test(_Object(entry, f"the test {name!r}"), ids, failures)
            for name, entry in root.get("tests", dict, default={}).items()
        },
        lower_bound=root.get("lower_bound", int),
        seed=root.get("seed", int, default=0),
        shortfalls={
            binding: _tally(entry, f"the shortfall of {binding!r}")
            for binding, entry in root.get("shortfalls", dict, default={}).items()
        },
        unrun=root.many("unrun", list, str),
        notes=root.many("notes", list, str),
        stopped=root.get("stopped", str, default=""),
        causes=[
            _cause(_Object(entry, f"cause {number}"), failures)
            for number, entry in enumerate(root.get("causes", list, default=[]), 1)
        ],
        probes=root.get("probes", int, default=0),
        curve=curve,
        weight_coverage=coverage.get("weight", float, int, NoneType, default=None),
        lines={name: _lines(_Object(groups, name), ids) for name, groups in files.data.items()},
        sections=[
            _section(_Object(entry, "a section")) for entry in root.many("sections", list, dict)
        ],
        shard=None if shard is None else _shard(_Object(shard, "the shard")),
        exit_status=root.get("exit_status", int, default=0),
    )


def _tally(data: Any, name: str) -> Tally:
    entry = _Object(data, name)
    return Tally(entry.count("valid"), entry.count("covered"))


def _why(entry: _Object) -> Failure:
    message, details, where = (entry.get(key, str) for key in ("message", "details", "where"))
    return Failure(message, details, where, entry.get("excused", bool, default=False))


def _failure(entry: _Object, failures: Mapping[int, Failure]) -> Failure | None:
    index = entry.get("failure", int, NoneType, default=None)
    entry.check("failure", index is None or index in failures)
    return failures.get(index)


def _product(entry: _Object, failures: Mapping[int, Failure]) -> ProductResult:
    return ProductResult(
        id=entry.get("id", str),
        features=entry.many("features", dict, *_VALUES, required=True),
        condition=entry.get("condition", str, default=""),
        origin=entry.word("origin", Origin, "plan"),
        status=entry.word("status", Status, "not-run"),
        seconds=entry.get("seconds", float, int, default=0.0),
        failure=_failure(entry, failures),
        covers=entry.get("covers", bool, default=False),
    )


def _test(entry: _Object, ids: set[str], failures: Mapping[int, Failure]) -> TestResult:
    results = entry.many("results", dict, str, required=True)
    entry.check("results", results.keys() <= ids and {*results.values()} <= {*get_args(Outcome)})
    indexes = entry.many("failures", dict, int)
    entry.check("failures", indexes.keys() <= ids and {*indexes.values()} <= failures.keys())
    return TestResult(
        requires=entry.get("requires", str),
        results=results,
        failures={id: failures[index] for id, index in indexes.items()},
        seconds=entry.many("seconds", dict, float, int),
    )


def _cause(entry: _Object, failures: Mapping[int, Failure]) -> Cause:
    return Cause(
        when=entry.many("when", dict, *_VALUES, required=True),
        kind=entry.word("kind", Kind),
        confirmed=entry.get("confirmed", bool),
        tests=entry.many("tests", list, str),
        products=entry.many("products", list, str),
        failure=_failure(entry, failures),
        accepted=entry.get("accepted", bool, default=False),
        **{
            key: entry.get(key, str, default="")
            for key in ("reproduce", "condition", "advice", "reason")
        },
    )


def _lines(groups: _Object, ids: set[str]) -> dict[str, list[str]]:
    for ranges in groups.data:
        known = ids.issuperset(groups.many(ranges, list, str))
        groups.check(ranges, known and bool(_RANGES.fullmatch(ranges)))
    return groups.data


def _section(entry: _Object) -> Section:
    return Section(entry.get("title", str), entry.many("lines", list, str))


def _shard(entry: _Object) -> Shard:
    number, count = entry.get("number", int), entry.get("count", int)
    entry.check("number", 1 <= number <= count)
    entry.check("bound_t", 0 <= (bound_t := entry.get("bound_t", int, default=0)) <= 6)
    exercised = _Object(entry.many("exercised", dict, list), "the shard's 'exercised'")
    return Shard(
        number,
        count,
        entry.get("plan", str),
        entry.many("products", list, str, required=True),
        _tally(entry.get("coverage", dict), "the shard's coverage"),
        entry.many("collected", dict, str, required=True),
        bound_t,
        {binding: exercised.many(binding, list, str) for binding in exercised.data},
        entry.many("missed", dict, int),
    )
