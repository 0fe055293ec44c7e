"""The paths of several products side by side, and the trace from features to paths."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple, TypeAlias

from pytest_cit.machines.graph import Graph
from pytest_cit.machines.paths import Cover, covering
from pytest_cit.machines.rules import Rule
from pytest_cit.machines.walking import Path
from pytest_cit.model import TRUE, Product, names

Likeness: TypeAlias = Literal["identical", "effects-differ", "one-product"]


@dataclass
class Shared:
    """One path, and the products that have it."""

    path: Path
    #: The ids of the products, grouped by what the path does in them.
    groups: dict[object, list[str]] = field(default_factory=dict)

    @property
    def products(self) -> list[str]:
        return [id for group in self.groups.values() for id in group]

    @property
    def likeness(self) -> Likeness:
        if len(self.groups) > 1:
            return "effects-differ"
        return "identical" if len(self.products) > 1 else "one-product"


def compare(graph: Graph, products: Iterable[Product], cover: Cover) -> list[Shared]:
    shared: dict[str, Shared] = {}
    for product in products:
        for path in covering(graph, product, cover):
            outcome = tuple((*step.values.values(), *step.effects) for step in path.steps)
            entry = shared.setdefault(path.id, Shared(path))
            entry.groups.setdefault(outcome, []).append(product.id)
    return list(shared.values())


class Link(NamedTuple):
    """A feature has a say in this transition, by a condition written in this use case."""

    #: Empty for a transition that is the same in every product.
    feature: str
    use_case: str
    rule: Rule
    #: The ids of the paths that take it.
    paths: list[str]


def trace(graph: Graph, shared: Sequence[Shared]) -> list[Link]:
    """Every transition, under each of its features, in the model's order."""
    paths: dict[Rule, list[str]] = defaultdict(list)
    for entry in shared:
        for rule in {step.rule for step in entry.path.steps}:
            paths[rule].append(entry.path.id)
    features = cache(lambda text: names(graph.model.parse(text)))
    links = []
    for rule in (rule for rule in graph.rules if not rule.refusal):
        transition = rule.transition
        clauses = (*transition.when, *(c for action in transition.actions for c in action.when))
        pairs = [(name, clause.use_case) for clause in clauses for name in features(clause.text)]
        pairs = pairs or [("", use_case) for use_case in transition.use_cases or ("",)]
        links += [Link(*pair, rule, paths[rule]) for pair in dict.fromkeys(pairs)]
    order = graph.model.variables
    return sorted(links, key=lambda link: order.get(link.feature, len(order) + 1))


def idle(graph: Graph, product: Product) -> Iterator[Rule]:
    """The transitions that are meant for this product by their ``when``, but out of its reach."""
    taken = set(graph.taken(product))
    for rule in graph.rules:
        if rule.when != TRUE and rule not in taken and product.holds(rule.when):
            yield rule
