"""Importing any variant's copy of a file gives the one module that was composed from them all."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from collections.abc import Container, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

import pytest

from pytest_cit.compose import CONFLICT, Family, mirroring
from pytest_cit.errors import CitError, Place
from pytest_cit.model import Product

CONFTEST = "conftest.py"


class Importer:
    """Writes the product's suite to a scratch folder, and loads the variants' files from there."""

    def __init__(self, config: pytest.Config, family: Family, product: Product) -> None:
        self.config = config
        self.family = family
        self.suite = family.compose(product)
        self.roots = [absolute(variant.path) for variant in family.variants]
        #: The name of each copy of each file, by its path.
        self.names = {
            absolute(family.path(number, file.name)): file.name
            for file in family.files
            for number in file.pieces
        }
        if any(path.name == CONFTEST for path in self.names):
            self._demand_same_surroundings()
        self._scratch = Path(tempfile.mkdtemp(prefix="pytest-cit-composed-"))
        self._patch = pytest.MonkeyPatch()
        config.add_cleanup(self._remove)
        self.folder = mirroring.mirror(self.suite, self.roots[0], config.rootpath, self._scratch)
        #: By the name of its file.
        self.modules: dict[str, ModuleType] = {}
        #: The conflict of each conftest that could not be loaded for it.
        self.spoiled: dict[str, str] = {}
        self._stems = {part.removesuffix(".py") for path in self.names for part in path.parts}
        self._expected: Path | None = None
        # pytest loads each copy of a conftest that it sees, and asks no hook before it does.
        self._load_conftest = config.pluginmanager._importconftest
        self._patch.setattr(config.pluginmanager, "_importconftest", self._import_conftest)
        sys.meta_path.insert(0, self)

    def _remove(self) -> None:
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]
        self._patch.undo()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _demand_same_surroundings(self) -> None:
        """The variants' tests share one conftest, and so all that is above it."""
        above = [{folder / CONFTEST for folder in root.parents} for root in self.roots]
        for path in filter(Path.exists, sorted(set.union(*above) - set.intersection(*above))):
            problem = f"this {CONFTEST} applies to only some variants; put them all in one folder"
            raise CitError(problem, Place(str(path)))

    def home(self, name: str) -> Path:
        """The first copy of a file whose variant has the conftests that apply to it."""
        if not name.endswith(".py"):  # another plugin may collect it, and reads it as it is
            return absolute(self.suite.sources[name])
        copies = [absolute(self.family.path(n, name)) for n in range(len(self.roots))]
        found = (path for path in copies if path in self.names)
        return min(found, key=lambda path: len(self.lacks(path, self.family.names)))

    def lacks(self, copy: Path, names: Container[str]) -> list[str]:
        """The conftests among these files that apply to a file, and that its variant has not."""
        folders = zip(PurePosixPath(self.names[copy]).parents, copy.parents, strict=False)
        return [
            str(relative / CONFTEST)
            for relative, real in folders
            if str(relative / CONFTEST) in names and real / CONFTEST not in self.names
        ]

    def siblings(self, entries: Sequence[str]) -> Iterator[str]:
        """For the folders that are in a variant, the same folders in all variants."""
        for folder in (absolute(Path(entry)) for entry in entries):
            for root in filter(folder.is_relative_to, self.roots):
                yield from (str(other / folder.relative_to(root)) for other in self.roots)

    def _import_conftest(self, path: Path, *args: Any, **kwargs: Any) -> ModuleType:
        """One with a conflict is loaded empty: it would end the session, as if the product had."""
        if (name := self.names.get(path)) is None:
            return self._load_conftest(path, *args, **kwargs)
        self.expect(home := self.home(name))
        try:
            for hint in () if name in self.spoiled else self.suite.conflicts:
                if hint.file == name and hint.scope.startswith("pytest_"):
                    pytest.fail(f"{CONFLICT}{hint}")
            return self._load_conftest(home, *args, **kwargs)
        except (Exception, pytest.fail.Exception) as error:
            if CONFLICT not in str(error):
                raise
            self.spoiled[name] = str(error)
            # In importlib mode, pytest keeps a module that failed.
            if failed := self.modules.pop(name, None):
                sys.modules.pop(failed.__name__, None)
            (self.folder / name).write_bytes(b"")
            return self._load_conftest(home, *args, **kwargs)
        finally:
            self.expect(None)

    def expect(self, copy: Path | None) -> None:
        """``__file__`` leads to the composed data, except while pytest compares it with a path."""
        before, self._expected = self._expected, copy
        for path in filter(None, (before, copy)):
            if module := self.modules.get(name := self.names[path]):
                module.__file__ = str(path if path == copy else self.folder / name)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        """As a finder of modules: the variants' files are found as usual, and loaded composed."""
        if name.rpartition(".")[2] not in self._stems:
            return None
        entries = list(sys.path if path is None else path)
        # A composed file may import a helper that only another variant has.
        spec = PathFinder.find_spec(name, [*entries, *self.siblings(entries)])
        file = self.names.get(absolute(Path(spec.origin))) if spec and spec.origin else None
        if spec is None or file is None:
            return None
        if file not in self.suite.files and Path(file).name == CONFTEST:
            (self.folder / file).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / file).touch()  # pytest loads each one that it sees
        elif file not in self.suite.files:
            raise ModuleNotFoundError(f"{CONFLICT}this product's suite has no {file}", name=name)
        known = self.modules.get(file)
        if known and known.__name__ != name and sys.modules.get(known.__name__) is known:
            spec.loader = _Alias(name, known)
        else:
            spec.loader = _Loader(self, name, file)
        return spec

    def execute(self, module: ModuleType, file: str, loader: Any) -> None:
        assert module.__spec__ is not None
        origin, self.modules[file] = module.__spec__.origin, module
        module.__file__ = module.__spec__.origin = str(self.folder / file)
        # pytest's own loader, which rewrites asserts; under --assert=plain there is none.
        rewriter: Any = self.config.pluginmanager.rewrite_hook
        try:
            (rewriter if hasattr(rewriter, "exec_module") else loader).exec_module(module)
        finally:
            module.__spec__.origin = origin
        self.expect(self._expected)


class _Loader(SourceFileLoader):
    def __init__(self, importer: Importer, name: str, file: str) -> None:
        super().__init__(name, str(importer.folder / file))
        self.importer = importer
        self.file = file

    def exec_module(self, module: ModuleType) -> None:
        self.importer.execute(module, self.file, super())


class _Alias(SourceFileLoader):
    """Variants that are packages have a name each for the same file."""

    def __init__(self, name: str, module: ModuleType) -> None:
        super().__init__(name, module.__file__ or "")
        self.module = module
        self.spec = module.__spec__

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return self.module

    def exec_module(self, module: ModuleType) -> None:
        module.__spec__ = self.spec


def absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))
