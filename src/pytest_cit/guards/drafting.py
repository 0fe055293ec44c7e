"""A first model, from a project's variables, optional imports, extras and markers."""

from __future__ import annotations

import ast
import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from pytest_cit import formats
from pytest_cit.errors import Place
from pytest_cit.formats.writing import to_yaml
from pytest_cit.guards import django_settings, extras, suites, switches
from pytest_cit.guards.decisions import Note
from pytest_cit.guards.formulas import opposite
from pytest_cit.guards.inputs import ModelInputs
from pytest_cit.guards.loading import needed_modules
from pytest_cit.guards.scanning import interpret
from pytest_cit.guards.sources import Module, Sources
from pytest_cit.memory import without_collections
from pytest_cit.model import Model, names, quote

#: At the top of a project, these hold nothing that its users run.
_NOT_SHIPPED = re.compile(
    r"(tests?|testing|docs?|examples?|bench(marks?)?|scripts|tools|ci)/.*|(setup|noxfile|tasks)\.py"
)


@dataclass
class Draft:
    features: dict[str, dict[str, Any]] = field(default_factory=dict)
    #: Features whose modules are not installed.
    missing: list[str] = field(default_factory=list)
    #: Against what the source or the tests cannot start with, each with its reason.
    constraints: dict[str, str] = field(default_factory=dict)
    tests: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    #: Variables that were not made features, and why.
    left_out: dict[str, str] = field(default_factory=dict)
    #: Django settings that act as switches. They are no features until something applies them.
    settings: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    def add(self, name: str, keys: dict[str, Any]) -> str:
        name = re.sub(r"\W", "_", name).upper()
        while name in self.features:
            name += "_"
        self.features[name] = keys
        return name

    def text(self) -> str:
        parts = ["# A draft from the source. Remove what is no feature, and add constraints.\n"]
        parts.append(to_yaml({"features": self.features}))
        rules = self.constraints | {
            f"not {quote(name)}": "not installed; install it, and remove this"
            for name in self.missing
        }
        if rules:
            parts.append("\nconstraints:\n")
            parts += [f"  - {_scalar(rule)}  # {why}\n" for rule, why in rules.items()]
        if self.tests:
            bindings = {glob: " and ".join(map(quote, needs)) for glob, needs in self.tests.items()}
            parts += ["\n", to_yaml({"tests": bindings})]
        if self.left_out:
            parts.append("\n# The source also reads these variables:\n")
            parts += [f"#   {ascii(name)[1:-1]}: {why}\n" for name, why in self.left_out.items()]
        if self.settings:
            parts += ["\n", *(f"# {line}".rstrip() + "\n" for line in self.django_advice())]
        return "".join(parts)

    def django_advice(self) -> list[str]:
        return [
            "The source tests these Django settings:",
            *(f"  {ascii(name)[1:-1]}" for name in self.settings),
            "To vary one, list it under 'features', and give pytest --ds a module such as:",
            "  import pytest_cit",
            "  from tests.settings import *",
            "  globals().update(pytest_cit.current())",
        ]


def draft(folder: Path, paths: Sequence[Path] = ()) -> Draft:
    """For the project in this folder. ``paths`` are its source; by default, all but its tests."""
    with without_collections():
        sources = Sources([*paths, folder], folder)
        everything = sources.files
        sources.files = [module for module in everything if _is_source(module, folder, paths)]
        variables, imports = switches.discover(sources)
    result = Draft(notes=sources.notes)
    _add_variables(result, variables, sources)
    for dependency in extras.dependencies(sources, imports, extras.declared(folder)):
        name = result.add(dependency.name, {"modules": dependency.modules})
        result.missing += [name] * (not dependency.installed)
    for module in everything:
        if suites.is_test_module(module) or module.location.name == "conftest":
            _add_required(result, module)
    for module in filter(suites.is_test_module, everything):
        _bind(result, sources, module)
    _meet_needs(result, sources, everything)
    result.settings = sorted(
        {name for module in sources.files for name in django_settings.switches(module)}
    )
    if result.features:
        model = formats.from_mapping({"features": result.features}, Place("the draft"), folder)
        with without_collections():
            refused = _refusals(sources, model)
            result.constraints |= dict.fromkeys(refused, "the source raises an error otherwise")
    return result


def _scalar(text: str) -> str:
    return text if re.fullmatch(r"\w[\w ()=!.]*", text) else json.dumps(text)


def _refusals(sources: Sources, model: Model) -> Iterator[str]:
    """A constraint for each mix of features that makes a module raise as it is imported."""
    raising = {
        Place(module.path, statement.test.lineno)
        for module in sources.files
        for statement in module.tree.body
        if isinstance(statement, ast.If) and isinstance(statement.body[0], ast.Raise)
    }
    inputs = ModelInputs(model)
    for decision in interpret(sources, inputs).decisions if raising else ():
        if decision.kind == "if" and decision.place in raising:
            rule = inputs.condition(opposite(decision.test.truth.must_be(True)))
            # With one feature, the module is more likely one that belongs to that feature.
            if len(names(rule)) > 1 and model.space.default.holds(rule):
                yield str(rule)


def _is_source(module: Module, folder: Path, paths: Sequence[Path]) -> bool:
    if suites.is_test_module(module) or module.location.name == "conftest":
        return False
    if paths:
        return any((folder / module.path).is_relative_to(os.path.abspath(path)) for path in paths)
    return (
        not _NOT_SHIPPED.fullmatch(module.path) and "tests" not in PurePosixPath(module.path).parts
    )


def _add_variables(result: Draft, variables: Sequence[switches.Variable], sources: Sources) -> None:
    result.left_out = {each.name: each.objection for each in variables if each.objection}
    chosen = [each for each in variables if not each.objection]
    for variable in chosen:
        prefix, _, rest = variable.name.partition("_")
        # In the package app, APP_GIT is GIT.
        name = rest if rest[:1].isalpha() and sources.owns(prefix.lower()) else variable.name
        first, second, *more = variable.texts
        keys: dict[str, Any]
        if more or first is not None or str(second).lower() not in switches.ON + switches.OFF:
            keys = {"values": list(variable.texts), "env": variable.name}
        elif str(second).lower() in switches.OFF:
            keys = {"default": True, "env": {variable.name: {"off": second}}}
        else:
            keys = {"env": variable.name if second == "1" else {variable.name: second}}
        result.add(name, keys)


def _add_required(result: Draft, module: Module) -> None:
    """The tests would not be collected if a marker named a feature that the model lacks."""
    for name, values in suites.required_features(module):
        if name not in result.features:
            # The same feature under the name that the draft gave it.
            alike = [old for old in result.features if f"_{old}".endswith(f"_{name.upper()}")]
            result.features[name] = result.features.pop(alike[0]) if len(alike) == 1 else {}
            result.missing = [old if old in result.features else name for old in result.missing]
        keys = result.features[name]
        if values and (not keys or "values" in keys):
            known = keys.setdefault("values", [None])
            typed = (int(text) if re.fullmatch(r"[1-9]\d*|0", text) else text for text in values)
            known += [value for value in typed if str(value) not in map(str, known)]


def _providing(result: Draft, needed: Collection[str]) -> list[str]:
    """The features without which one of these modules is hidden."""
    return [
        name
        for name, keys in result.features.items()
        # No product meets a need for what is not installed.
        if name not in result.missing
        for modules in [keys.get("modules", ())]
        if any(f"{each}.".startswith(f"{wanted}.") for each in needed for wanted in modules)
    ]


def _meet_needs(result: Draft, sources: Sources, everything: Sequence[Module]) -> None:
    """What a conftest imports binds its folder, and what every test needs stays on."""
    tests = [module.location for module in filter(suites.is_test_module, everything)]
    for module in everything:
        always = set(django_settings.installed_apps(module))
        if module.location.name == "conftest":
            needed = needed_modules(sources, module)
            if all(test.is_relative_to(module.location.parent) for test in tests):
                always |= needed
            elif features := _providing(result, needed):
                result.tests[str(PurePosixPath(module.path).with_name("**"))] += features
        elif _NOT_SHIPPED.fullmatch(module.path) and not module.path.startswith("test"):
            continue  # the settings of an example
        for name in _providing(result, always):
            result.constraints.setdefault(quote(name), f"{ascii(module.path)[1:-1]} needs it")


def _bind(result: Draft, sources: Sources, module: Module) -> None:
    if features := _providing(result, needed_modules(sources, module)):
        result.tests[module.path] += features
    named = {
        word.lower(): name
        for name, keys in result.features.items()
        if name not in result.missing and "values" not in keys
        for word in (name, *keys.get("modules", ()))
    }
    for node_id, marker in suites.markers(module.path, module.tree.body):
        if (feature := named.get(marker.lower())) and feature not in result.tests.get(node_id, ()):
            result.tests[node_id].append(feature)
