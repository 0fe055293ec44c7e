"""Each product runs its own composed suite, in place of the variants that the model names.

A composed file is collected at its *home*, the first variant that has it and its conftests, so
its ids are real and the same in every product.
"""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Mapping
from pathlib import Path
from typing import Any

import pytest

from pytest_cit.compose import CONFLICT, Family
from pytest_cit.errors import CitError, Place
from pytest_cit.model import TRUE, Product
from pytest_cit.running.bindings import MARKER
from pytest_cit.running.composed_imports import CONFTEST, Importer, absolute
from pytest_cit.running.selecting import GIVEN, Selector, refuse


class Verdicts:
    """In the process that has the terminal."""

    def pytest_plugin_registered(self, plugin: Any, plugin_name: str) -> None:
        """A controller collects nothing, but loads conftests for their options and hooks."""
        if plugin_name != "cit-controller" or plugin.config.known_args_namespace.cit_direct:
            return
        model = plugin.base.model
        if any(found for variant in model.variants for found in variant.path.rglob(CONFTEST)):
            Importer(plugin.config, Family(model), plugin.base)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        """Show a test with a conflict as an error."""
        return ("error", "E", "ERROR") if getattr(report, "cit_excused", False) else None


class Composer:
    def __init__(self, config: pytest.Config, product: Product) -> None:
        self.config = config
        selector = config.pluginmanager.get_plugin("cit-selector")
        assert isinstance(selector, Selector)
        self.bindings = selector.bindings
        family = Family(product.model, selector.job.folder and selector.job.folder.parent)
        self.importer = importer = Importer(config, family, product)
        self.suite, self._names = importer.suite, importer.names
        self._homes = {name: importer.home(name) for name in self.suite.files}
        self._wanted = {path for home in self._homes.values() for path in (home, *home.parents)}
        #: From the home of each Python file to its composed form, and back.
        self._composed = {
            home: importer.folder / name for name, home in self._homes.items() if name[-3:] == ".py"
        }
        self._real = {composed: home for home, composed in self._composed.items()}
        #: The one node that has the fixtures of each conftest, by the conftest's home.
        self._folders: dict[Path, pytest.Collector] = {}
        self._tests = {
            (
                node.file.name,
                *(n.name for n in [*node.ancestors()][-2::-1] if n.name),
                node.name,
            ): node.presence
            for node in family.nodes
            if node.is_function and node.name.startswith("test") and node.presence != TRUE
        }
        self._refuse_dropped_bindings(product)
        survey, possible = selector.survey, product.model.space.possible
        survey.goals += sorted(str(goal) for goal in set(self._tests.values()) if possible(goal))
        if self.suite.conflicts:
            survey.sections["Errors of composition"] = list(map(str, self.suite.conflicts))

    def _refuse_dropped_bindings(self, product: Product) -> None:
        """A file is closed by the markers at its home, before its composed form is imported."""
        family = self.importer.family
        for node in (node for file in family.files for node in file.lists.get("body", ())):
            home = self._homes.get(node.file.name)
            for number, piece in node.pieces.items() if node.condition != TRUE else ():
                path, text = family.path(number, node.file.name), "".join(piece.text)
                is_binding = text.startswith("pytestmark") and MARKER in text
                if is_binding and absolute(path) == home and not product.holds(node.presence):
                    problem = "the variants differ in this binding; give it to each test instead"
                    raise CitError(problem, Place(str(path), piece.line))

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        """A node that was moved to its composed file still gets the hooks of its conftests."""
        hooks_at = session.gethookproxy
        vars(session)["gethookproxy"] = lambda path: hooks_at(self._real.get(path) or path)

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        is_ours = any(map(collection_path.is_relative_to, self.importer.roots))
        return True if is_ours and collection_path not in self._wanted else None

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        """pytest ignores nothing that is named as an argument, so name only what is wanted."""
        args: list[str] = []
        for arg in self.config.args:
            given, separator, rest = arg.partition("::")
            path = absolute(self.config.invocation_params.dir / given)
            if path in self._names:
                name = self._names[path]
                args += [f"{self._homes[name]}{separator}{rest}"] if name in self._homes else []
            elif path.is_dir() and (folders := list(self.importer.siblings([str(path)]))):
                args += [folder for folder in folders if Path(folder) in self._wanted]
            else:
                args.append(arg)
        self.config.args = list(dict.fromkeys(args))
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        if isinstance(collector, pytest.Module) and collector.path in self._composed:
            self.importer.expect(collector.path)
        report = yield
        self.importer.expect(None)
        _move([collector, *report.result], self._real)  # arguments and bindings go by the home
        if problem := self._conflict_in_collection(collector, report):
            vars(report).update(outcome="failed", longrepr=problem, result=[], cit_excused=True)
        elif isinstance(collector, pytest.Directory) and report.result:
            self._share_conftest(collector, report.result)
        return report

    def _conflict_in_collection(
        self, collector: pytest.Collector, report: pytest.CollectReport
    ) -> str | None:
        # A file that this job leaves out has passed, with nothing in it.
        name = self._names.get(collector.path) if report.result or not report.passed else None
        for conftest, problem in self.importer.spoiled.items():
            if name and Path(conftest).parent in Path(name).parents:
                return problem
        return report.longreprtext if CONFLICT in report.longreprtext else None

    def _share_conftest(self, folder: pytest.Directory, children: Iterable[Any]) -> None:
        """A conftest's fixtures belong to the node of one folder, so its tests go below that."""
        copy = folder.path / CONFTEST
        if copy not in self._names or not isinstance(folder.parent, pytest.Collector):
            return
        home = self.importer.home(self._names[copy])
        if home == copy:
            self._folders.setdefault(home, folder)
        elif home not in self._folders:
            node = folder.ihook.pytest_collect_directory(path=home.parent, parent=folder.parent)
            self._folders[home] = node
            folder.ihook.pytest_make_collect_report(collector=node)  # which finds the fixtures
        for child in children:
            child.parent = self._folders[home]
        if module := self.importer.modules.get(self._names[copy]):
            self.bindings.add_conftest(copy, module)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector) -> None:
        # The module is imported, and `pytest_generate_tests` may read the data beside it.
        self.importer.expect(None)
        _move([collector], self._composed)

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        for item in items:
            name = self._names.get(item.path)
            if name is None or not isinstance(item, pytest.Function):
                continue
            if item.module is not self.importer.modules.get(name):
                refuse(self.config, f"{item.path} was imported before it could be composed")
            for conftest in self.importer.lacks(item.path, self.suite.files):
                problem = f"{item.path} needs the {conftest} that only other variants have"
                refuse(self.config, f"{CONFLICT}{problem}; add an empty one to its variant")
            # In pytest 8.0 a fixture applies by the text of a test's id, and not by its parents.
            if pytest.version_tuple < (8, 1) and not all(
                item.path.is_relative_to(node.path) for node in item.listchain()[1:]
            ):
                problem = f"needs pytest 8.1 to share the {CONFTEST} of another variant"
                refuse(self.config, f"{item.path} {problem}")
            classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
            item.stash[GIVEN] = self._tests.get((name, *classes, item.originalname), TRUE)
            path, line, domain = item.location
            if line is not None and (origin := self._origin(self.config.rootpath / path, line + 1)):
                shown = os.path.relpath(origin.source, self.config.rootpath)
                item.location = (shown, (origin.line or 1) - 1, domain)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """From now on ``request.path`` leads to the composed data."""
        _move((node for item in session.items for node in item.listchain()), self._composed)

    def _origin(self, path: Path, line: int) -> Place | None:
        path = absolute(path)
        if not path.is_relative_to(self.importer.folder):
            return None
        origins = self.suite.origins.get(path.relative_to(self.importer.folder).as_posix(), [])
        return origins[line - 1] if 0 < line <= len(origins) else None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        # Outermost, so that an xfail marker cannot absorb a conflict.
        report = yield
        name = self._names.get(self._real.get(item.path, item.path))
        if problem := self._conflict(call, name):
            vars(report).pop("wasxfail", None)
            vars(report).update(outcome="failed", longrepr=problem, cit_excused=True)
        elif report.failed and name:
            self._relocate(report.longrepr)
            function = getattr(item, "originalname", "")
            near = [
                str(hint)
                for hint in self.suite.hints
                if hint.file != name or hint.scope.rpartition(".")[2] == function
            ]
            report.sections += [("hints of composition", "\n".join(near[:10]))] * bool(near)
        return report

    def _conflict(self, call: pytest.CallInfo[None], name: str | None) -> str | None:
        if call.excinfo:
            error = call.excinfo.value
            text = repr(error) if isinstance(error, BaseExceptionGroup) else str(error)
            if CONFLICT in text:
                return text
        # Any composed test may read a data file.
        for hint in self.suite.conflicts if name and call.when == "setup" else ():
            if not hint.file.endswith(".py"):
                return f"{CONFLICT}{hint}"
        return None

    def _relocate(self, longrepr: Any) -> None:
        """Make a traceback name the variants' lines, which can be opened and edited."""
        for traceback, crash, _ in getattr(longrepr, "chain", ()):
            entries = [getattr(entry, "reprfileloc", None) for entry in traceback.reprentries]
            for location in filter(None, (crash, *entries)):
                path = self.config.invocation_params.dir / location.path
                if origin := self._origin(path, location.lineno):
                    location.path, location.lineno = origin


def _move(nodes: Iterable[Any], paths: Mapping[Path, Path]) -> None:
    for node in nodes:
        node.path = paths.get(node.path, node.path)
