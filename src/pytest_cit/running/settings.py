"""The options of a run, checked: from the command line, else from the ini file."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from pytest_cit import reports
from pytest_cit.errors import CitError, Place

#: Options that make no sense without an array. On the command line, each asks for one.
_FOR_ARRAYS = ("per_test", "seed", "effort", "timeout")


@dataclass(frozen=True)
class Settings:
    #: None, unless an array is to be run.
    t: int | None
    product: str | None
    model: Path | None
    per_test: bool
    seed: int
    effort: int
    timeout: float | None
    reports: tuple[Path, ...]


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

    def path(self, name: str, text: str) -> Path:
        """Relative to the working folder or, for an ini option, to the rootdir."""
        given = self.given(name) is not None
        folder = self.config.invocation_params.dir if given else self.config.rootpath
        return Path(os.path.normpath(folder / os.path.expanduser(text)))


def read(config: pytest.Config) -> Settings:
    options = _Options(config)
    product, model = options.given("product"), options.get("model")
    wants_array = options.get("t") is not None or any(
        options.given(name) is not None for name in _FOR_ARRAYS
    )
    t = options.whole("t", 2, least=1, most=6)
    paths = tuple(options.path("report", text) for text in options.given("report") or ())
    for path in paths:
        reports.check_path(path)
    return Settings(
        # --cit-product wins, so that a printed command works beside addopts.
        t=t if wants_array and product is None else None,
        product=product,
        model=None if model is None else options.path("model", model),
        per_test=bool(options.get("per_test")),
        seed=options.whole("seed", 0),
        effort=options.whole("effort", 1),
        timeout=options.seconds("timeout"),
        reports=paths,
    )
