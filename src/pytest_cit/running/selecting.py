"""Which tests apply to the product, in any process that collects them."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from pytest_cit.errors import CitError, Place
from pytest_cit.model import TRUE, Condition, all_of
from pytest_cit.reports.nodeids import is_within, untag
from pytest_cit.running import applying, redacting
from pytest_cit.running.bindings import Bindings, demand_satisfiable, marks_of
from pytest_cit.running.jobs import Job, Survey


def refuse(config: pytest.Config, message: str) -> None:
    """Stop with a usage error. An xdist worker can only say so as an error of collection."""
    if not hasattr(config, "workerinput"):
        raise pytest.UsageError(message)
    config.hook.pytest_collectreport(report=pytest.CollectReport("", "failed", message, []))


@contextmanager
def usage_errors() -> Iterator[None]:
    try:
        yield
    except CitError as error:
        raise pytest.UsageError(str(error)) from None


#: Where other parts add to what this process's collection reports.
SURVEY = pytest.StashKey[Survey]()
#: On an item: a condition that holds wherever it is collected. It joins the item's binding in
#: reports and diagnosis, but sets no goal.
GIVEN = pytest.StashKey[Condition]()


class Selector:
    """Leaves out what does not apply: in a job silently, and otherwise as a skip."""

    def __init__(self, config: pytest.Config, job: Job, patch: pytest.MonkeyPatch) -> None:
        self.config = config
        self.job = job
        self.survey = config.stash[SURVEY] = Survey()
        self.skipping = job.folder is None
        top = config.invocation_params.dir / config.known_args_namespace.confcutdir
        self.bindings = Bindings(job.product.model, config.rootpath, Path(os.path.abspath(top)))
        self._mistakes: list[CitError] = []
        self._targets: list[tuple[str, Path, str]] = []
        self._only_files = {nodeid.partition("::")[0] for nodeid in job.only or ()}

        # pytest imports the conftests on the way to its arguments before any hook is asked.
        # This private method is the one place to keep it out of a folder that is closed.
        load = config.pluginmanager._loadconftestmodules

        def load_open_conftests(path: Path, *args: Any, **kwargs: Any) -> None:
            with usage_errors():
                closed = self._outermost_closed(path)
            load(closed.parent if closed else path, *args, **kwargs)

        patch.setattr(config.pluginmanager, "_loadconftestmodules", load_open_conftests)

    def _outermost_closed(self, path: Path) -> Path | None:
        for candidate in (*reversed(path.parents), path):
            if not self.job.product.holds(self.bindings.of_path(candidate)):
                return candidate
        return None

    def _closed_package(self, module: str) -> Path | None:
        """The same for a name under ``--pyargs``. Nothing that is closed is imported."""
        with suppress(ImportError, AttributeError, ValueError):  # pytest will say what is wrong
            for name in accumulate(module.split("."), "{}.{}".format):
                if (spec := find_spec(name)) is None:
                    break
                for place in spec.submodule_search_locations or [spec.origin or ""]:
                    if place and (closed := self._outermost_closed(Path(place))):
                        return closed
        return None

    def pytest_plugin_registered(self, plugin: object) -> None:
        if not isinstance(plugin, ModuleType):
            return
        path = Path(getattr(plugin, "__file__", None) or "")
        if path.name != "conftest.py":
            return
        try:
            self.bindings.add_conftest(path, plugin)
        except CitError as error:
            self._mistakes.append(error)
        if marks_of(plugin, "feature_model") and self._is_too_deep(path):
            message = "feature_model belongs in the conftest of the rootdir or of a test root"
            self._mistakes.append(CitError(message, Place(str(path))))

    def _is_too_deep(self, conftest: Path) -> bool:
        """Was this conftest's model passed over, although the user named no other?"""
        source = self.job.source
        return (
            source is not None and conftest.resolve() != (self.config.rootpath / source).resolve()
        )

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        # After other plugins have configured themselves, so that the hook can use them.
        config.hook.pytest_cit_setup_product.call_historic(kwargs={"product": self.job.product})

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        with usage_errors():
            targets = self.config.args if self.job.targets is None else self.job.targets
            args = [self._reachable(target) for target in targets]
        # A file stands for each of its tests that was named, and must not be collected for each.
        option = self.config.option
        self.config.args = (
            args if option.keepduplicates and args == list(targets) else list(dict.fromkeys(args))
        )
        option.deselect = [
            prefix
            for prefix, id in map(untag, option.deselect or ())
            if id in (None, self.job.product.id)
        ]
        return (yield)

    def _reachable(self, target: str) -> str:
        """The argument to give pytest, which treats a test that it cannot find as an error."""
        if self.skipping:  # any product that an id names is this one
            target = untag(target)[0] or "."
        given, _, name = redacting.restore_id(target).partition("::")
        path = Path(os.path.abspath(self.config.invocation_params.dir / given))
        if path.exists() and (closed := self._outermost_closed(path)):
            return str(closed)
        if self.config.option.pyargs and (closed := self._closed_package(given)):
            return str(closed)
        if self.skipping or self.config.option.pyargs or not path.exists():
            return redacting.restore_id(target)
        # Products collect different tests: the controller knows if none has this one.
        self._targets.append((target, path, name))
        return given

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Any:
        # Before pytest's own, which imports the module or the folder's conftest.
        if not isinstance(collector, pytest.File | pytest.Directory):
            return None
        nodeid = collector.nodeid
        if isinstance(collector, pytest.File) and not self._is_wanted_file(nodeid):
            return pytest.CollectReport(nodeid, "passed", None, [])
        try:
            binding = self.bindings.of_path(collector.path)
        except CitError as error:
            self._mistakes.append(error)
            return pytest.CollectReport(nodeid, "passed", None, [])
        if self.job.product.holds(binding):
            return None
        self.survey.closed[nodeid] = str(binding)
        if not self.skipping:
            return pytest.CollectReport(nodeid, "passed", None, [])
        reason = (str(collector.path), 1, f"Skipped: {self._reason(binding)}")
        return pytest.CollectReport(nodeid, "skipped", reason, [])

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed and not self._mistakes and report.nodeid not in self.survey.closed:
            binding = self.bindings.of_path(self.config.rootpath / report.fspath)
            if binding != TRUE:
                self.survey.bindings[report.nodeid] = str(binding)

    def _is_wanted_file(self, nodeid: str) -> bool:
        return self.job.only is None or any(is_within(nodeid, file) for file in self._only_files)

    def _reason(self, binding: Condition) -> str:
        return f"requires {binding}, which does not hold in product {self.job.product.id}"

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        # Outermost: other plugins may add markers, deselect tests and change their ids.
        if any(name for _, _, name in self._targets):
            items[:] = self._targeted(items)
        before = list(items)
        yield
        try:
            self._select(items, before)
        except CitError as error:
            items.clear()
            refuse(self.config, str(error))

    def _targeted(self, items: Sequence[pytest.Item]) -> list[pytest.Item]:
        chosen: dict[int, pytest.Item] = {}
        for target, path, name in self._targets:
            found = {
                id(item): item
                for item in items
                if (item.path == path or path in item.path.parents)
                and is_within(item.nodeid.partition("::")[2], name)
            }
            chosen |= found
            self.survey.matched += [target] * bool(found)
        return list(chosen.values())

    def _select(self, items: list[pytest.Item], before: Sequence[pytest.Item]) -> None:
        job, survey = self.job, self.survey
        if self._mistakes:
            raise self._mistakes[0]
        applying.check_hidden(job.product)
        applying.check_in_place(job.product)
        kept = set(map(id, items))
        for item in before:
            if id(item) not in kept:
                binding = self.bindings.of_item(item)
                survey.deselected += job.product.holds(binding)
                if binding != TRUE:
                    survey.spare[str(binding)] = item.nodeid
        selected = []
        for item in filter(self._is_wanted, items):
            binding = self.bindings.of_item(item)
            if GIVEN in item.stash and (whole := all_of((binding, item.stash[GIVEN]))) != TRUE:
                survey.given[item.nodeid] = str(whole)
            if binding != TRUE:
                survey.bindings[item.nodeid] = str(binding)
            if not job.product.holds(binding):
                survey.waiting.append(item.nodeid)
                if not self.skipping:
                    continue
                item.add_marker(pytest.mark.skip(reason=self._reason(binding)), append=False)
            selected.append(item)
        items[:] = sorted(selected, key=lambda item: item.nodeid not in job.first)
        survey.matched += sorted(self.bindings.matched)
        if self.skipping:
            unmet = survey.closed | {nodeid: survey.bindings[nodeid] for nodeid in survey.waiting}
            for text, nodeid in {text: nodeid for nodeid, text in unmet.items()}.items():
                demand_satisfiable(job.product.model, job.product.model.parse(text), nodeid)
        if hasattr(self.config, "workeroutput"):
            self.config.workeroutput["cit_survey"] = dataclasses.asdict(survey)

    def _is_wanted(self, item: pytest.Item) -> bool:
        only = self.job.only
        if item.nodeid in self.job.skip:
            return False
        return only is None or any(node.nodeid in only for node in item.listchain())
