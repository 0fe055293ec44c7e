"""The cit_paths marker: a case for each path of the product's machine, and the machine's goals."""

from __future__ import annotations

import warnings
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

import pytest

from pytest_cit.errors import CitError, Place, plural
from pytest_cit.machines import Machine, Path
from pytest_cit.machines.checking import goals_and_findings
from pytest_cit.machines.graph import Graph
from pytest_cit.machines.machine import NO_FEATURES
from pytest_cit.machines.paths import Cover, by_id, checked, covering
from pytest_cit.model import TRUE, Condition
from pytest_cit.reports.nodeids import untag
from pytest_cit.reports.results import Section
from pytest_cit.running import selecting, showing
from pytest_cit.running.bindings import demand_satisfiable
from pytest_cit.running.jobs import Job, Purpose, Survey

__tracebackhide__ = True

MARKER, ARGUMENT = "cit_paths", "path"
_PLUGIN = "cit-paths"


class _NoPath:
    """The parameter of the one case of a test that has no path in this product."""


def generate_tests(metafunc: pytest.Metafunc) -> None:
    plugins = metafunc.config.pluginmanager
    if not plugins.has_plugin(_PLUGIN):
        plugins.register(Paths(metafunc.config), _PLUGIN)
    paths = plugins.get_plugin(_PLUGIN)
    assert isinstance(paths, Paths)
    paths.parametrize(metafunc)


def _parameter(item: pytest.Item) -> Path | _NoPath | None:
    given = item.callspec.params.get(ARGUMENT) if hasattr(item, "callspec") else None
    return given if isinstance(given, Path | _NoPath) else None


class Paths:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.selector: selecting.Selector | None = config.pluginmanager.get_plugin("cit-selector")
        self.job = self.selector.job if self.selector else Job(NO_FEATURES)
        self.survey = self.selector.survey if self.selector else Survey()
        #: For each parameter: the id of its test function, the machine and the criterion.
        self._sources: dict[object, tuple[str, Graph, Cover]] = {}
        #: Every case, whether or not it stays selected.
        self._items: list[pytest.Item] = []
        self._mistakes: list[CitError] = []

    @contextmanager
    def _noting_mistakes(self, nodeid: str) -> Iterator[None]:
        try:
            yield
        except CitError as error:
            self._mistakes.append(CitError(error.message, error.place or Place(nodeid)))

    def _binding(self, item: pytest.Item) -> Condition:
        return self.selector.bindings.of_item(item) if self.selector else TRUE

    def parametrize(self, metafunc: pytest.Metafunc) -> None:
        test, cases = metafunc.definition, [_nothing("its machine has a mistake")]
        with self._noting_mistakes(test.nodeid):
            machine, cover = _arguments(metafunc)
            graph = machine.graph(self.job.product.model)
            cases = self._cases(test, graph, cover)
            self._sources |= {case.values[0]: (test.nodeid, graph, cover) for case in cases}
        if ARGUMENT in metafunc.fixturenames:
            metafunc.parametrize(ARGUMENT, cases)

    def _cases(self, test: pytest.Item, graph: Graph, cover: Cover) -> list[Any]:
        product, binding = self.job.product, self._binding(test)
        if not product.holds(binding):
            return [_nothing(f"requires {binding}, which does not hold in product {product.id}")]
        paths = covering(graph, product, cover)
        if not paths:
            start = graph.machine.initial
            return [_nothing(f"product {product.id} has no transition from {start}")]
        own = {path.id for path in paths}
        named = (by_id(graph, product, id) for id in self._named(test) if id not in own)
        return [pytest.param(path, id=path.id) for path in (*paths, *filter(None, named))]

    def _named(self, test: pytest.Item) -> Iterator[str]:
        """What may be ids of paths, among the cases of this test that were asked for by name.

        Diagnosis runs a failed path on other products, which may have chosen other paths.
        """
        asked = {*(self.job.only or ()), *(self.job.targets or self.config.option.file_or_dir)}
        start = f"{test.nodeid.partition('::')[2]}["
        found: set[str] = set()
        for nodeid in asked:
            file, _, name = untag(nodeid)[0].partition("::")
            if name.startswith(start) and file.endswith(test.path.name):
                # pytest escapes what is not ASCII.
                text = name[len(start) : -1].encode("ascii", "backslashreplace")
                found.update(text.decode("unicode_escape", "replace").split("-"))
        return iter(sorted(found))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        # Registered after the selector, so this is around it, and it never sees what is removed.
        self._items = [item for item in items if _parameter(item) in self._sources]
        for item in self._items:
            if isinstance(path := _parameter(item), Path) and path.binding != TRUE:
                item.stash[selecting.GIVEN] = path.binding
        if self.job.folder is not None:  # in an array, what does not apply is not counted
            items[:] = [item for item in items if not isinstance(_parameter(item), _NoPath)]
        return (yield)

    @pytest.hookimpl(specname="pytest_collection_modifyitems", trylast=True)
    def pytest_collection_modifyitems_last(self, items: list[pytest.Item]) -> None:
        # Inside the selector, and after the plugins that may add a binding.
        asked: dict[tuple[Graph, Cover, Condition], str] = {}
        misplaced = set()
        for item in self._items if not self._mistakes else ():
            nodeid, graph, cover = self._sources[_parameter(item)]
            with self._noting_mistakes(nodeid):
                binding = self._binding(item)
                asked[graph, cover, binding] = nodeid
                if not self.job.product.holds(binding):
                    misplaced.add(item)
        for question, nodeid in asked.items() if self.job.purpose is not Purpose.PROBE else ():
            with self._noting_mistakes(nodeid):
                self._analyse(nodeid, *question)
        if self.job.folder is not None:
            # These are not the paths of a product where the test applies, so none waits for one.
            items[:] = [item for item in items if item not in misplaced]
        if self._mistakes:
            items.clear()
            selecting.refuse(self.config, str(self._mistakes[0]))

    def _analyse(self, nodeid: str, graph: Graph, cover: Cover, binding: Condition) -> None:
        """Hand over the goals and findings. They are the same whichever product collects them."""
        if binding != TRUE:
            demand_satisfiable(graph.model, binding, nodeid)
            # The plan must serve the binding, even if this product has no case to carry it.
            self.survey.spare[str(binding)] = nodeid
        shared = self.job.folder and self.job.folder.parent
        goals, findings = goals_and_findings(graph, cover, binding, shared)
        self.survey.goals += goals
        if findings:
            title = f"Checks of the machine {graph.machine.name}"
            lines = self.survey.sections.setdefault(title, [])
            lines[:] = dict.fromkeys([*lines, *findings])

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        # Cases that differ in another parameter share a path. Before fixtures, which may walk it.
        if isinstance(path := _parameter(item), Path):
            path.rewind()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        # Innermost, so that other plugins see the failure as it will be reported.
        path = _parameter(item)
        if not isinstance(path, Path):
            return (yield)
        try:
            yield
        except (Exception, pytest.fail.Exception) as error:
            error.add_note(path.account())
            raise
        if not path.finished:
            steps = f"{max(path.begun - 1, 0)} of the path's {plural(len(path), 'step')}"
            how = "call path.run(subject), or loop over the path to its end"
            pytest.fail(f"the test finished only {steps}; {how}", pytrace=False)
        return None

    def pytest_collection_finish(self) -> None:
        """With no model, only a warning gets from an xdist worker to the terminal."""
        if self.selector is None and hasattr(self.config, "workerinput"):
            for title, lines in self.survey.sections.items():
                message = pytest.PytestWarning("\n".join([title, *lines]))
                warning = warnings.WarningMessage(message, type(message), MARKER, 0)
                fields = {"when": "collect", "nodeid": "", "location": None}
                hook = self.config.hook.pytest_warning_recorded
                hook.call_historic(kwargs={"warning_message": warning, **fields})

    def pytest_terminal_summary(self, config: pytest.Config) -> None:
        """With no model, nobody else shows the findings."""
        if self.selector is None:
            sections = self.survey.sections.items()
            showing.show_sections(config, (Section(title, lines) for title, lines in sections))


def _nothing(reason: str) -> Any:
    return pytest.param(_NoPath(), id="no-path", marks=pytest.mark.skip(reason=reason))


def _arguments(metafunc: pytest.Metafunc) -> tuple[Machine, Cover]:
    """The machine and the criterion of the nearest marker."""
    (owner, mark), *others = metafunc.definition.iter_markers_with_node(MARKER)
    if others and others[0][0] is owner:
        raise CitError(f"a test walks one machine, and this has two {MARKER} markers")
    given = dict(zip(("machine", "cover"), mark.args, strict=False))
    known = len(mark.args) <= 2 and mark.kwargs.keys() <= {"machine", "cover"} - given.keys()
    given |= mark.kwargs
    if not known or not isinstance(given.get("machine"), Machine):
        raise CitError(f'{MARKER} takes a Machine: {MARKER}(machine, cover="transitions")')
    if ARGUMENT not in metafunc.fixturenames:
        raise CitError(f"a test with {MARKER} needs an argument named {ARGUMENT!r}")
    return given["machine"], checked(given.get("cover", "transitions"))
