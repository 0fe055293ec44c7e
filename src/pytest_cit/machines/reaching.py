"""Which products reach a node, found without going through the products.

The solver proposes a product. If that reaches the node, the conditions along its way are
enough for any product. If not, every product that does must have one of the edges that this
one lacks, which rules it out with all its kind. So the search ends, and "none" is a proof.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from pytest_cit.errors import CitError
from pytest_cit.machines.graph import ALWAYS, Edge, Graph, Tree, Truth, way_back
from pytest_cit.model import FALSE, TRUE, And, Condition, Product, all_of, any_of, negate
from pytest_cit.model.space import Space

#: A condition lists this many ways to a node at most. More would only give the sampler choice.
MAX_WAYS = 4
MAX_TRIES = 1_000
_REMEMBERED = 32
_SOLVER_LIFE = 200


class _Visit(NamedTuple):
    product: Product
    truth: Truth
    tree: Tree


class Reach:
    """Answers for the products that meet ``within``; the same questions get the same answers."""

    def __init__(self, graph: Graph, within: Condition) -> None:
        self.graph = graph
        self.within = within
        self._possible = cache(graph.model.space.possible)
        self._examples = 0
        self._space: Space
        self._common = graph.tree([number == ALWAYS for number in range(len(graph.conditions))])
        self._visits: deque[_Visit] = deque(maxlen=_REMEMBERED)
        self._known: dict[frozenset[int], list[Condition]] = {}

    def condition(self, nodes: Iterable[int], local: Condition = TRUE) -> Condition:
        """Under this a product meets ``local`` and reaches one of the nodes; FALSE if none does."""
        targets = frozenset(nodes)
        if not targets or not self._possible(self.within, local):
            return FALSE
        if not self._common.keys().isdisjoint(targets):
            return local
        if targets not in self._known:
            self._known[targets] = list(islice(self._ways(targets, TRUE), MAX_WAYS))
        ways = self._known[targets]
        # Part by part, so that the solver need not learn a new formula for each question.
        parts = (way.parts if isinstance(way, And) else (way,) for way in ways)
        if not any(self.graph.model.space.possible(self.within, local, *way) for way in parts):
            ways = list(islice(self._ways(targets, local), 1)) if len(ways) == MAX_WAYS else []
        return all_of((any_of(ways), local))

    def _ways(self, targets: frozenset[int], local: Condition) -> Iterator[Condition]:
        """Conditions that are each enough, until they hold in all products that get there."""
        needs = [self.within, local]
        for visit in list(self._visits):
            if all(map(visit.product.holds, needs)) and (way := self._way(visit, targets)):
                needs.append(negate(way))
                yield way
        useful: set[int] = set()
        for _ in range(MAX_TRIES):
            product = self._example(needs)
            if product is None:
                return
            truth = self.graph.truth(product)
            visit = _Visit(product, truth, self.graph.tree(truth, plainest=True))
            if way := self._way(visit, targets):
                self._visits.append(visit)
                needs.append(negate(way))
                yield way
            else:
                useful = useful or self._leading_to(targets, [True] * len(truth))
                needs += self._lacks(visit, targets, useful.difference(visit.tree))
        state = self.graph.nodes[min(targets)][0]
        raise CitError(
            f"the search for a product that reaches {state} is over the limit of "
            f"{MAX_TRIES:,} tries; use fewer conditions on the way there, or split the machine",
            self.graph.machine.place,
        )

    def _example(self, needs: Sequence[Condition]) -> Product | None:
        # A solver of its own, whose choices do not depend on what else this process has asked.
        # It keeps every formula that it has seen, and would get ever slower.
        if self._examples % _SOLVER_LIFE == 0:
            self._space = Space(self.graph.model)
        self._examples += 1
        return self._space.example(*needs)

    def _way(self, visit: _Visit, targets: frozenset[int]) -> Condition | None:
        node = next(filter(targets.__contains__, visit.tree), None)
        return None if node is None else all_of(self._conditions(way_back(visit.tree, node)))

    def _lacks(self, visit: _Visit, targets: frozenset[int], useful: set[int]) -> list[Condition]:
        """It takes an edge out of what this product reaches, and one into what leads there."""
        graph = self.graph
        near = self._leading_to(targets, visit.truth)
        out = (edge for node in visit.tree for edge in graph.edges[node] if edge.target in useful)
        into = (edge for node in near for edge in graph.entries[node] if edge.source not in near)
        return [any_of(self._conditions(out)), any_of(self._conditions(into))]

    def _leading_to(self, targets: frozenset[int], truth: Truth) -> set[int]:
        found, stack = set(targets), list(targets)
        while stack:
            for edge in self.graph.entries[stack.pop()]:
                if truth[edge.condition] and edge.source not in found:
                    found.add(edge.source)
                    stack.append(edge.source)
        return found

    def _conditions(self, edges: Iterable[Edge]) -> list[Condition]:
        return [self.graph.conditions[n] for n in sorted({edge.condition for edge in edges})]
