"""Each product runs its own composed suite, in place of the variants that the model names.

A composed file is collected at its *home*, the first variant that has it and its conftests, so
its ids are real and the same in every product. Importing any variant's copy runs the composed
text.
"""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Container, Generator, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

import pytest

from pytest_cit.compose import CONFLICT, Family, mirroring
from pytest_cit.errors import Place
from pytest_cit.model import TRUE, Product
from pytest_cit.running.selecting import GIVEN, SURVEY, refuse

_CONFTEST = "conftest.py"


class Verdicts:
    """Shows a test with a conflict as an error, in the process that has the terminal."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        return ("error", "E", "ERROR") if getattr(report, "cit_excused", False) else None


class Composer:
    def __init__(self, config: pytest.Config, product: Product) -> None:
        self.config = config
        self.family = family = Family(product.model)
        self.suite = family.compose(product)
        self._scratch = Path(tempfile.mkdtemp(prefix="pytest-cit-composed-"))
        config.add_cleanup(self._remove)
        self._roots = [_absolute(variant.path) for variant in family.variants]
        self.folder = mirroring.mirror(self.suite, self._roots[0], config.rootpath, self._scratch)
        #: The name of each copy of each file, by its path.
        self._names = {
            _absolute(family.path(number, file.name)): file.name
            for file in family.files
            for number in file.pieces
        }
        self._homes = {name: self._home(name) for name in self.suite.files}
        self._wanted = {path for home in self._homes.values() for path in (home, *home.parents)}
        self._stems = {part.removesuffix(".py") for path in self._names for part in path.parts}
        #: The real and the composed path of each module that was loaded.
        self._modules: dict[ModuleType, tuple[Path, Path]] = {}
        #: Which modules pytest expects at their real paths just now; None for none.
        self._expected: Callable[[Path], bool] | None = _is_conftest
        self._tests = {
            (
                node.file.name,
                *(n.name for n in [*node.ancestors()][-2::-1] if n.name),
                node.name,
            ): node.presence
            for node in family.nodes
            if node.is_function and node.name.startswith("test") and node.presence != TRUE
        }
        survey = config.stash[SURVEY]
        possible = product.model.space.possible
        survey.goals += sorted(str(goal) for goal in set(self._tests.values()) if possible(goal))
        if self.suite.conflicts:
            survey.sections["Errors of composition"] = list(map(str, self.suite.conflicts))
        sys.meta_path.insert(0, self)

    def _remove(self) -> None:
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _home(self, name: str) -> Path:
        if not name.endswith(".py"):  # another plugin may collect it, and reads it as it is
            return _absolute(self.suite.sources[name])
        copies = [_absolute(self.family.path(n, name)) for n in range(len(self._roots))]
        found = (path for path in copies if path in self._names)
        return min(found, key=lambda path: len(self._lacks(path, self.family.names)))

    def _lacks(self, copy: Path, names: Container[str]) -> list[str]:
        """The conftests among these files that apply to a file, and that its variant has not."""
        folders = zip(PurePosixPath(self._names[copy]).parents, copy.parents, strict=False)
        return [
            str(relative / _CONFTEST)
            for relative, real in folders
            if str(relative / _CONFTEST) in names and real / _CONFTEST not in self._names
        ]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        """As a finder of modules: the variants' files are found as usual, and loaded composed."""
        if name.rpartition(".")[2] not in self._stems:
            return None
        entries = list(sys.path if path is None else path)
        # A composed file may import a helper that only another variant has.
        spec = PathFinder.find_spec(name, [*entries, *self._siblings(entries)])
        file = self._names.get(_absolute(Path(spec.origin))) if spec and spec.origin else None
        if spec is None or file is None:
            return None
        if file not in self.suite.files and _is_conftest(Path(file)):
            (self.folder / file).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / file).touch()  # pytest loads each one that it sees
        elif file not in self.suite.files:
            raise ModuleNotFoundError(f"{CONFLICT}this product's suite has no {file}", name=name)
        spec.loader = _Loader(self, name, self.folder / file)
        return spec

    def _siblings(self, entries: Sequence[str]) -> Iterator[str]:
        for folder in (_absolute(Path(entry)) for entry in entries):
            for root in filter(folder.is_relative_to, self._roots):
                yield from (str(other / folder.relative_to(root)) for other in self._roots)

    def execute(self, module: ModuleType, source: Path, loader: Any) -> None:
        assert module.__spec__ is not None and module.__spec__.origin
        origin = module.__spec__.origin
        module.__file__ = module.__spec__.origin = str(source)
        # pytest's own loader, which rewrites asserts; under --assert=plain there is none.
        rewriter: Any = self.config.pluginmanager.rewrite_hook
        try:
            (rewriter if hasattr(rewriter, "exec_module") else loader).exec_module(module)
        finally:
            module.__spec__.origin = origin
        self._modules[module] = _absolute(Path(origin)), source
        if self._expected and self._expected(self._modules[module][0]):
            module.__file__ = origin

    def _expect(self, expected: Callable[[Path], bool] | None) -> None:
        """``__file__`` leads to the composed data, except while pytest compares it with a path."""
        if expected or self._expected:
            for module, (real, source) in self._modules.items():
                module.__file__ = str(real if expected and expected(real) else source)
        self._expected = expected

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        is_ours = any(map(collection_path.is_relative_to, self._roots))
        return True if is_ours and collection_path not in self._wanted else None

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        """pytest ignores nothing that is named as an argument, so name only what is wanted."""
        args: list[str] = []
        for arg in self.config.args:
            given, separator, rest = arg.partition("::")
            path = _absolute(self.config.invocation_params.dir / given)
            if path in self._names:
                name = self._names[path]
                args += [f"{self._homes[name]}{separator}{rest}"] if name in self._homes else []
            elif path.is_dir() and (folders := list(self._siblings([str(path)]))):
                args += [folder for folder in folders if Path(folder) in self._wanted]
            else:
                args.append(arg)
        self.config.args = list(dict.fromkeys(args))
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        if isinstance(collector, pytest.Module):
            self._expect(collector.path.__eq__)
        elif not isinstance(collector, pytest.Class):
            self._expect(_is_conftest)
        report = yield
        if report.failed and CONFLICT in report.longreprtext:
            report.cit_excused = True  # type: ignore[attr-defined]
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self) -> None:
        self._expect(None)  # The module is imported, and `pytest_generate_tests` may read data.

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        self._expect(None)
        for item in items:
            name = self._names.get(item.path)
            if name is None or not isinstance(item, pytest.Function):
                continue
            if item.module not in self._modules:
                refuse(self.config, f"{item.path} was imported before it could be composed")
            for conftest in self._lacks(item.path, self.suite.files):
                problem = f"{item.path} needs the {conftest} that only other variants have"
                refuse(self.config, f"{CONFLICT}{problem}; add an empty one to its variant")
            classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
            item.stash[GIVEN] = self._tests.get((name, *classes, item.originalname), TRUE)
            path, line, domain = item.location
            if line is not None and (origin := self._origin(self.config.rootpath / path, line + 1)):
                shown = os.path.relpath(origin.source, self.config.rootpath)
                item.location = (shown, (origin.line or 1) - 1, domain)

    def _origin(self, path: Path, line: int) -> Place | None:
        path = _absolute(path)
        if not path.is_relative_to(self.folder):
            return None
        origins = self.suite.origins.get(path.relative_to(self.folder).as_posix(), [])
        return origins[line - 1] if 0 < line <= len(origins) else None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        # Outermost, so that an xfail marker cannot absorb a conflict.
        report = yield
        name = self._names.get(item.path)
        if name is None:
            return report
        if problem := self._conflict(call):
            vars(report).pop("wasxfail", None)
            vars(report).update(outcome="failed", longrepr=problem, cit_excused=True)
        elif report.failed:
            self._relocate(report.longrepr)
            function = getattr(item, "originalname", "")
            near = [
                str(hint)
                for hint in self.suite.hints
                if hint.file != name or hint.scope.rpartition(".")[2] == function
            ]
            report.sections += [("hints of composition", "\n".join(near[:10]))] * bool(near)
        return report

    def _conflict(self, call: pytest.CallInfo[None]) -> str | None:
        if call.excinfo and CONFLICT in str(call.excinfo.value):
            return str(call.excinfo.value)
        # Any test may read a data file.
        for hint in self.suite.conflicts if call.when == "setup" else ():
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


class _Loader(SourceFileLoader):
    def __init__(self, composer: Composer, name: str, source: Path) -> None:
        super().__init__(name, str(source))
        self.composer = composer

    def exec_module(self, module: ModuleType) -> None:
        self.composer.execute(module, Path(self.path), super())


def _is_conftest(path: Path) -> bool:
    return path.name == _CONFTEST


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))
