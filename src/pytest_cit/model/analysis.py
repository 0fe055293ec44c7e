"""What a model's rules add up to: features that are not as free as the tree makes them look."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from pytest_cit.model.model import Model
from pytest_cit.model.solver import Solver


@dataclass(frozen=True)
class Analysis:
    #: Switches that are on in every product.
    core: tuple[str, ...]
    #: Switches that are on, and options that have a value, in no product.
    dead: tuple[str, ...]
    #: Switches that the tree leaves open, but that are on whenever their parent is.
    false_optional: tuple[str, ...]
    #: For each option that is not dead itself, the labels of the values that no product has.
    dead_values: Mapping[str, tuple[str, ...]]
    #: The literals that hold in every product.
    fixed: frozenset[int]


def analyse(model: Model) -> Analysis:
    """For a model that has a product."""
    variables, features = model.variables, model.features
    forced = model.required.union(
        *(group.members for group in model.groups if group.least >= len(group.members))
    )
    left_out = {
        name: (-variables[name], variables[feature.parent] if feature.parent else -variables[name])
        for name, feature in features.items()
        if name not in forced and not feature.is_option
    }
    literals = [sign * variable for sign in (1, -1) for variable in range(1, model.size + 1)]
    never = _impossible(model, [*left_out.values(), *((literal, literal) for literal in literals)])
    fixed = frozenset(-literal for literal in literals if (literal, literal) in never)
    alive = {name: feature for name, feature in features.items() if -variables[name] not in fixed}
    dead_values = {
        name: tuple(text for text, literal in model.choices[name].items() if -literal in fixed)
        for name, feature in alive.items()
        if feature.is_option
    }
    return Analysis(
        core=tuple(n for n in alive if variables[n] in fixed and not features[n].is_option),
        dead=tuple(name for name in features if name not in alive),
        false_optional=tuple(n for n, pair in left_out.items() if pair in never and n in alive),
        dead_values={name: labels for name, labels in dead_values.items() if labels},
        fixed=fixed,
    )


def _impossible(model: Model, pairs: list[tuple[int, int]]) -> set[tuple[int, int]]:
    """The pairs of literals that no product has. Each product found settles all that it has."""
    cnf = model.cnf()
    solver = Solver(cnf.variables, cnf.clauses)
    never, phases = set(), list[int]()
    while pairs:
        pair = pairs.pop()
        if solver.solve(pair, phases):
            found = solver.assignment()
            pairs = [(a, b) for a, b in pairs if found[abs(a) - 1] != a or found[abs(b) - 1] != b]
            phases = [literal for pair in pairs for literal in pair]
        else:
            never.add(pair)
            solver.add((-pair[0], -pair[1]))
            phases = []
    return never
