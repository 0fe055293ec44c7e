"""The options of a run, checked: from the command line, else from the ini file."""

from __future__ import annotations

import math
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from pytest_cit import reports
from pytest_cit.errors import CitError, Place

MAX_JOBS = 1024

#: Options that make no sense without an array. On the command line, each asks for one.
_FOR_ARRAYS = (
    "per_test",
    "seed",
    "effort",
    "timeout",
    "probes",
    "accept",
    "ignore_accepted",
    "jobs",
    "shard",
    "list",
    "lock",
    "locked",
    "max_products",
    "target",
    "source",
    "criterion",
    "source_t",
)
#: Those of them that ``--cit-product`` cannot pass over.
_NOT_FOR_ONE = ("accept", "shard", "list", "lock")
_RUNNING_NO_TESTS = (
    "cit_list",
    "collectonly",
    "showfixtures",
    "show_fixtures_per_test",
    "markers",
    "cacheshow",
)


@dataclass(frozen=True)
class Settings:
    #: None, unless an array is to be run.
    t: int | None = None
    #: False where ``t`` is only the default, which a lock's own strength then replaces.
    t_given: bool = True
    product: str | None = None
    model: Path | None = None
    per_test: bool = False
    seed: int = 0
    effort: int = 1
    timeout: float | None = None
    reports: tuple[Path, ...] = ()
    #: None keeps diagnosis in proportion to the run.
    probes: int | None = None
    accept: bool = False
    ignore_accepted: bool = False
    jobs: int = 1
    #: Which part, counted from 1, and of how many.
    shard: tuple[int, int] | None = None
    list: str | None = None
    lock: bool = False
    locked: bool = False
    max_products: int | None = None
    #: A share, above 0 and up to 1.
    target: float | None = None
    source: tuple[Path, ...] = ()
    criterion: str = "decision"
    source_t: int = 1


class _Options:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config

    def given(self, name: str) -> Any:
        return getattr(self.config.known_args_namespace, f"cit_{name}")

    def get(self, name: str) -> Any:
        given = self.given(name)
        return given if given is not None else (self.config.getini(f"cit_{name}") or None)

    def error(self, name: str, message: str) -> CitError:
        in_ini = self.given(name) is None
        source = (
            f"cit_{name} in {self.config.inipath}" if in_ini else f"--cit-{name.replace('_', '-')}"
        )
        return CitError(message, Place(source))

    def whole(self, name: str, default: int, least: int = 0, most: int | None = None) -> int:
        text = self.get(name)
        if text is None:
            return default
        text = str(text).strip()
        if not text.isdecimal() or len(text) > 30 or not least <= int(text) <= (most or math.inf):
            limits = f"from {least} to {most}" if most else f"of {least} or more"
            raise self.error(name, f"expected a whole number {limits}, found {text!r}")
        return int(text)

    def seconds(self, name: str) -> float | None:
        if (text := self.get(name)) is None:
            return None
        try:
            if float(text) > 0:
                return float(text)
        except ValueError:
            pass
        raise self.error(name, f"expected a number of seconds above 0, found {text!r}")

    def optional(self, name: str, least: int) -> int | None:
        return None if self.get(name) is None else self.whole(name, 0, least)

    def jobs(self) -> int:
        if self.get("jobs") != "auto":
            return self.whole("jobs", 1, least=1, most=MAX_JOBS)
        usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
        return len(usable) or os.cpu_count() or 1

    def shard(self) -> tuple[int, int] | None:
        if (text := self.given("shard")) is None:
            return None
        match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise self.error("shard", f"expected I/N with I from 1 to N, found {text!r}")
        return int(match[1]), int(match[2])

    def share(self, name: str) -> float | None:
        if (text := self.get(name)) is None:
            return None
        match = re.fullmatch(r"(\d+(?:\.\d+)?)(%?)", str(text).strip())
        # Without the sign, 0.9 could be meant either way.
        if not match or not (0 if match[2] else 1) < float(match[1]) <= 100:
            raise self.error(name, f"expected a percentage such as 95%, found {text!r}")
        return float(match[1]) / 100

    def choice(self, name: str, *choices: str) -> str:
        text = str(self.get(name) or choices[0])
        if text not in choices:
            raise self.error(name, f"expected one of {', '.join(choices)}, found {text!r}")
        return text

    def path(self, name: str, text: str) -> Path:
        """Relative to the working folder or, for an ini option, to the rootdir."""
        given = self.given(name) is not None
        folder = self.config.invocation_params.dir if given else self.config.rootpath
        return Path(os.path.normpath(folder / os.path.expanduser(text)))


def _cleared_reports(options: _Options) -> tuple[Path, ...]:
    """The reports to write, with the earlier ones gone."""
    if any(map(vars(options.config.known_args_namespace).get, _RUNNING_NO_TESTS)):
        return ()
    paths = tuple(options.path("report", text) for text in options.given("report") or ())
    mistakes = []
    for path in paths:
        try:
            reports.clear(path)
        except CitError as error:
            mistakes.append(error)
    if mistakes:
        raise mistakes[0]
    return paths


def read(config: pytest.Config) -> Settings:
    options = _Options(config)
    paths = _cleared_reports(options)  # before any other mistake can end the run
    product, model = options.given("product"), options.get("model")
    wants_array = options.get("t") is not None or any(
        options.given(name) is not None for name in _FOR_ARRAYS
    )
    for name in _NOT_FOR_ONE if product is not None else ():
        if options.given(name) is not None:
            raise options.error(name, "this needs an array, and --cit-product names one product")
    t = options.whole("t", 2, least=1, most=6)
    # --cit-product wins, so that a printed command works beside addopts.
    is_array = wants_array and product is None
    # A limit needs a second process, which an ini option must not force on a debugger.
    timeout, is_timed = options.seconds("timeout"), is_array or options.given("timeout")
    is_debugged = any(map(vars(config.known_args_namespace).get, ("usepdb", "trace")))
    return Settings(
        t=t if is_array else None,
        t_given=options.get("t") is not None,
        product=product,
        model=None if model is None else options.path("model", model),
        per_test=bool(options.get("per_test")),
        seed=options.whole("seed", 0),
        effort=options.whole("effort", 1),
        timeout=timeout if is_timed and not is_debugged else None,
        reports=paths,
        probes=options.optional("probes", 0),
        accept=bool(options.given("accept")),
        ignore_accepted=bool(options.given("ignore_accepted")),
        jobs=options.jobs(),
        shard=options.shard(),
        list=options.given("list"),
        lock=bool(options.given("lock")),
        locked=bool(options.get("locked")),
        max_products=options.optional("max_products", 1),
        target=options.share("target"),
        source=tuple(options.path("source", text) for text in options.get("source") or ()),
        criterion=options.choice("criterion", "decision", "condition", "mcdc"),
        source_t=options.whole("source_t", 1, least=1, most=3),
    )
