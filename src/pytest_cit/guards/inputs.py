"""What a product looks like from inside the source: variables, modules and its own values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from pytest_cit.guards.formulas import Atom, Formula, atom, both, either, opposite
from pytest_cit.guards.values import Basis, Trust, Truth, Value, gather
from pytest_cit.model import Condition, Is, Model, Not, On, all_of, any_of


class Inputs:
    """A world with no features. The scan tells it what it sees, which a draft is made from."""

    #: The patterns that the user declared, and the features that they may stand for.
    patterns: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    with_variables: frozenset[str] = frozenset()
    with_modules: frozenset[str] = frozenset()
    #: The features behind the name of each variable and module.
    spelled: Mapping[str, frozenset[str]] = MappingProxyType({})

    def variable(self, name: str) -> Value | None:
        """The text of an environment variable, or the case None where it is unset."""
        return None

    def module(self, name: str) -> Truth | None:
        """Where importing it works."""
        return None

    def feature(self, name: str) -> Value | None:
        return None

    def compared(self, value: Value, other: Value) -> None:
        """The source compares a value that comes from features with another."""

    def looked_up(self, value: Value, keys: Sequence[str]) -> None:
        """The source looks the value up in a dictionary with these keys."""

    def defaulted(self, variable: str, default: Value) -> None:
        """The source reads the variable with this default."""

    def passed_on(self, value: Value) -> None:
        """The source hands such a value to code that the scan does not follow."""

    def imported(self, name: str, optional: bool) -> None:
        """The source imports a module, and may be ready for it to be missing."""


class ModelInputs(Inputs):
    def __init__(self, model: Model) -> None:
        self.model = model
        self.patterns = model.guards
        self.features = tuple(model.features)
        self._domains: dict[str, int] = {}
        self._conditions: dict[Formula, Condition] = {}
        self._variables: dict[str, Value] = {}
        self._texts: dict[str, list[tuple[str, str, int]]] = defaultdict(list)
        self._modules: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for name, feature in model.features.items():
            for label, effects in feature.effects.items():
                index = feature.labels.index(label)
                for variable, text in effects.env.items():
                    self._texts[variable].append((text, name, index))
                for module in effects.modules:
                    self._modules[module].append((name, index))
        variables = {k: frozenset(n for _, n, _ in texts) for k, texts in self._texts.items()}
        modules = {k: frozenset(n for n, _ in values) for k, values in self._modules.items()}
        self.with_variables = frozenset().union(*variables.values())
        self.with_modules = frozenset().union(*modules.values())
        self.spelled = modules | variables

    def _domain(self, name: str) -> int:
        """A bit for each value and, last, one for an option that may have none."""
        if name not in self._domains:
            feature = self.model.features[name]
            absent = feature.is_option and self.model.space.possible(Not(On(name)))
            self._domains[name] = (1 << len(feature.domain) + absent) - 1
        return self._domains[name]

    def _has(self, name: str, index: int) -> Formula:
        return atom(name, 1 << index & self._domain(name), self._domain(name))

    def variable(self, name: str) -> Value | None:
        if name in self._texts and name not in self._variables:
            texts = self._texts[name]
            cases = [(text, self._has(feature, index)) for text, feature, index in texts]
            unset = opposite(either(*(formula for _, formula in cases)))
            self._variables[name] = gather([*cases, (None, unset)], Basis(self.spelled[name]))
        return self._variables.get(name)

    def module(self, name: str) -> Truth | None:
        parts = name.split(".")
        packages = (".".join(parts[:end]) for end in range(1, len(parts) + 1))
        needs = [self._modules[package] for package in packages if package in self._modules]
        if not needs:
            return None
        visible = both(*(either(*(self._has(*value) for value in values)) for values in needs))
        features = frozenset(feature for values in needs for feature, _ in values)
        # A run checks that the model's own modules are installed, but not what is inside them.
        trust = Trust.EXACT if name in self._modules else Trust.DOUBTED
        return Truth(visible, opposite(visible), Basis(features, trust))

    def feature(self, name: str) -> Value | None:
        if name not in self.model.features:
            return None
        values = enumerate([*self.model.features[name].domain, None])
        cases = [(value, self._has(name, index)) for index, value in values]
        return gather(cases, Basis(frozenset({name})))

    def condition(self, formula: Formula) -> Condition:
        if formula not in self._conditions:
            if isinstance(formula, Atom):
                condition = self._setting(formula)
            else:
                join = all_of if formula.conjunction else any_of
                condition = join(map(self.condition, formula.parts))
            self._conditions[formula] = condition
        return self._conditions[formula]

    def _setting(self, setting: Atom) -> Condition:
        name, feature = setting.name, self.model.features[setting.name]
        if not feature.is_option:
            return self.model.setting(name, setting.values == 0b10)
        if setting.values >> len(feature.labels):
            return Not(self.condition(opposite(setting)))
        inside = tuple(text for n, text in enumerate(feature.labels) if setting.values >> n & 1)
        outside = tuple(text for text in feature.labels if text not in inside)
        if not outside:
            return On(name)
        return Is(name, outside, negated=True) if len(outside) < len(inside) else Is(name, inside)
