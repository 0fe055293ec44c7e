"""Tests that are tied to a product: ids pasted on the command line, and the last failures."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

import pytest

from pytest_cit.errors import CitError, Place
from pytest_cit.model import Model, Product
from pytest_cit.reports.nodeids import is_within, tag, untag
from pytest_cit.running import ids
from pytest_cit.running.census import Census
from pytest_cit.running.jobs import Job
from pytest_cit.running.recording import ignores_files
from pytest_cit.running.results import Results


@dataclass
class Picks:
    #: The arguments that name no product.
    plain: list[str] = field(default_factory=list)
    #: The arguments that name one, without its id.
    pasted: dict[Product, list[str]] = field(default_factory=dict)
    #: The last failures on a known product, under ``--lf`` or ``--ff``.
    failed: dict[Product, frozenset[str]] = field(default_factory=dict)
    #: The other last failures: of a plain run, or on a product that the model no longer has.
    failed_elsewhere: frozenset[str] = frozenset()
    only_failed: bool = False
    #: ``--lfnf=none``: with no last failures, run nothing.
    else_nothing: bool = False
    #: The products that are run for their pasted ids alone.
    _apart: set[Product] = field(default_factory=set)

    @classmethod
    def read(cls, config: pytest.Config, model: Model, args: Sequence[str]) -> Picks:
        picks, options = cls(), config.known_args_namespace
        # pytest 8 leaves the paths after an option among the unknown arguments, for now.
        unknown = config._parser.parse_known_and_unknown_args(args)[1]
        for arg in (*options.file_or_dir, *(arg for arg in unknown if not arg.startswith("-"))):
            target, id = untag(arg)
            if id is None:
                picks.plain.append(target)
            else:
                product = ids.by_id(config, model, id, Place(arg))
                picks.pasted.setdefault(product, []).append(target or ".")
        picks.only_failed = getattr(options, "lf", False)
        picks.else_nothing = getattr(options, "last_failed_no_failures", None) == "none"
        if picks.only_failed or getattr(options, "failedfirst", False):
            for id, nodeids in ids.last_failed(config).items():
                found = None if id is None else ids.find(config, model, id)
                if found is None:
                    picks.failed_elsewhere |= nodeids
                else:
                    picks.failed[found] = frozenset(nodeids)
        return picks

    def settle(self, config: pytest.Config) -> None:
        """Once the conftests have added their options, whose values looked like paths."""
        self.plain = [arg for arg in map(str, config.option.file_or_dir) if untag(arg)[1] is None]
        if self.pasted or config.option.pyargs:
            return
        # As pytest does, pass over the failures of files that are gone or were not asked for.
        here = config.invocation_params.dir
        asked = [Path(os.path.abspath(here / arg.partition("::")[0])) for arg in config.args]

        def is_asked(nodeid: str) -> bool:
            path = config.rootpath / nodeid.partition("::")[0]
            meets = (path.is_relative_to(arg) or arg.is_relative_to(path) for arg in asked)
            return path.exists() and any(meets)

        failed = ((p, frozenset(filter(is_asked, tests))) for p, tests in self.failed.items())
        self.failed = {product: tests for product, tests in failed if tests}
        self.failed_elsewhere = frozenset(filter(is_asked, self.failed_elsewhere))

    def on(self, product: Product) -> Picks:
        """The picks of a run that is confined to one product."""
        for other in self.pasted.keys() - {product}:
            message = f"this is not the product {other.id}, which a test id names"
            raise CitError(message, Place("--cit-product"))
        failed = {other: tests for other, tests in self.failed.items() if other == product}
        return replace(self, failed=failed)

    @property
    def reruns(self) -> bool:
        """Are the last failures all that is run?"""
        return self.only_failed and bool(self.failed or self.failed_elsewhere or self.else_nothing)

    @property
    def needs_plan(self) -> bool:
        """Is any test picked without its product?"""
        if self.reruns:
            return bool(self.failed_elsewhere)
        return bool(self.plain) or not self.pasted

    def products(self, planned: Iterable[Product]) -> list[Product]:
        """The products to run, given those for the tests that are picked without one."""
        wanted = [*(planned if self.needs_plan else ()), *(self.failed if self.reruns else ())]
        self._apart = set(self.pasted).difference(wanted)
        return list(dict.fromkeys([*wanted, *self.pasted]))

    def job(self, product: Product) -> Job:
        failed = self.failed.get(product, frozenset()) | self.failed_elsewhere
        targets = (*(() if product in self._apart else self.plain), *self.pasted.get(product, ()))
        return Job(
            product,
            only=failed if self.reruns else None,
            first=failed,
            targets=targets if self.pasted else None,
        )

    def check_found(self, config: pytest.Config, census: Census, ran: Sequence[Results]) -> None:
        """A node id on the command line must name a test of some product."""
        # Under --pyargs, each job's pytest has looked for them.
        if config.option.pyargs or any(results.selected is None for results in ran):
            return
        # A file that was skipped whole, or did not import, shows no tests.
        blind = {config.rootpath / key for r in ran for key in r.outcomes if "::" not in key}
        for target in chain(self.plain, *self.pasted.values()):
            given, _, name = target.partition("::")
            path = Path(os.path.abspath(config.invocation_params.dir / given))
            if name and path.exists() and path not in blind and target not in census.matched:
                raise CitError(f"not found in any product that was run: {target}")


def forget_mended(config: pytest.Config, model: Model, ran: Sequence[Results]) -> None:
    """Drop the last failures that have passed under another id than the one that failed.

    They are those of a file, of a whole product, of a plain run and of a product that is gone.
    Left in the cache, they would confine ``--lf`` to themselves for ever.
    """
    recorder = config.pluginmanager.get_plugin("lfplugin")
    if recorder is None or not (failed := ids.last_failed(config)):
        return
    by_id = {results.product.id: results for results in ran if results.complete}
    scopes = {id: _scopes(results) for id, results in by_id.items()}
    for id, nodeids in failed.items():
        if id is not None and id not in by_id and ids.find(config, model, id):
            continue
        judges = [id] if id in by_id else list(by_id)
        for nodeid in nodeids:
            seen = [by_id[judge] for judge in judges if nodeid in scopes[judge]]
            if seen and not any(r.failure or nodeid in r.failures | r.excused for r in seen):
                key = nodeid if id is None else tag(nodeid, id)
                recorder.pytest_collectreport(pytest.CollectReport(key, "passed", None, []))


def forget_vanished(config: pytest.Config, picks: Picks, ran: Sequence[Results]) -> None:
    """Drop the last failures that ``--lf`` looked for and did not find, as after a renaming."""
    option = config.option
    is_filtered = option.keyword or option.markexpr or option.deselect or ignores_files(config)
    if not picks.reruns or is_filtered or any("::" in arg for arg in config.args):
        return
    recorder: Any = config.pluginmanager.get_plugin("lfplugin")
    for results in ran:
        if results.complete and not results.failure:
            for nodeid in picks.failed.get(results.product, frozenset()) - _scopes(results):
                if not any(is_within(nodeid, key) for key in results.failures):
                    key = tag(nodeid, results.product.id)
                    recorder.pytest_collectreport(pytest.CollectReport(key, "passed", None, []))


def _scopes(results: Results) -> set[str]:
    """The ids of the tests that have a result, and of the classes, files and folders above."""
    scopes, level = {""}, set(results.outcomes)
    while level := level - scopes:
        scopes |= level
        level = {key.rpartition("::" if "::" in key else "/")[0] for key in level}
    return scopes
