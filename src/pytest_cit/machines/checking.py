"""What a machine asks of the sampler, and what is wrong with it, over all products."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations
from pathlib import Path
from typing import Literal, TypeAlias

from pytest_cit.errors import CitError, Place
from pytest_cit.files import write_text
from pytest_cit.machines.graph import ALWAYS, Graph, Tree, way_back
from pytest_cit.machines.paths import Cover, overflow_error
from pytest_cit.machines.reaching import Reach
from pytest_cit.machines.rules import Rule
from pytest_cit.machines.walking import path_id
from pytest_cit.model import FALSE, TRUE, Condition, Product, all_of, any_of, negate

Kind: TypeAlias = Literal[
    "unreachable-state", "unreachable-transition", "never-false", "dead-end", "conflict"
]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    message: str
    place: Place | None
    #: A condition for ``--cit-product``, which gives a product that shows it.
    product: str
    #: The id of the path that leads there.
    path: str = ""

    def __str__(self) -> str:
        after = f", after {self.path}" if self.path else ""
        return f"{self.place}: {self.message} (product: {self.product}{after})"


def goals_and_findings(
    graph: Graph, cover: Cover, within: Condition, shared: Path | None = None
) -> list[list[str]]:
    """Both as text. The first process of a run leaves them in ``shared``, for the others."""
    path = shared and shared / f"machine-{graph.digest(cover, str(within))}.json"
    if path and path.exists():
        return list(json.loads(path.read_bytes()))
    analysis = Analysis(graph, cover, within)
    if not analysis.reachable:
        raise CitError(f"{analysis.nobody} has a transition from {graph.machine.initial}")
    goals = [str(all_of((within, goal))) for goal in analysis.goals]
    answer = [goals, list(map(str, analysis.findings))]
    if path:
        write_text(path, json.dumps(answer))
    return answer


class Analysis:
    """Of the products that meet ``within``. An update that overflows in one is an error."""

    def __init__(self, graph: Graph, cover: Cover, within: Condition = TRUE) -> None:
        self.graph = graph
        self.within = within
        #: Some product must meet each, for every transition, variation and decision to be tested.
        self.goals: dict[Condition, None] = {}
        self.findings: list[Finding] = []
        #: The transitions that some product can take.
        self.reachable: list[Rule] = []
        self._reach = Reach(graph, within)
        self._nearest = cache(self._find_nearest)
        self._tree = lru_cache(8)(self._find_tree)
        self._nodes: dict[str, list[int]] = {state: [] for state in graph.machine.states}
        for node, (state, _) in enumerate(graph.nodes):
            self._nodes[state].append(node)
        for (rule, local, problem), nodes in graph.overflows.items():
            if found := self._witness(nodes, local):
                where = f" (product: {found[0]})"
                raise overflow_error(rule, problem, [*found[1], rule], where)
        self._check_states()
        for rule in graph.rules:
            # What the binding of the test itself rules out is not that test's business.
            if not rule.refusal and not self._is_ruled_out(rule.when):
                self._check_rule(rule, cover)
        self._check_dead_ends()
        self._check_conflicts()
        self.goals = {goal: None for goal in self.goals if goal not in (TRUE, FALSE)}

    def _is_ruled_out(self, condition: Condition) -> bool:
        possible = self.graph.model.space.possible
        return self.within != TRUE and possible(condition) and not possible(condition, self.within)

    def _find_nearest(self, condition: Condition) -> tuple[Product, str]:
        space = self.graph.model.space
        product = space.nearest(all_of((self.within, condition)))
        if product is None:
            return self._nearest(TRUE)
        return product, product.selector

    def _find_tree(self, product: Product) -> Tree:
        return self.graph.tree(self.graph.truth(product))

    def _witness(self, nodes: Collection[int], local: Condition) -> tuple[str, list[Rule]] | None:
        """A product that meets the condition and gets to one of the nodes, and how it does."""
        condition = self._reach.condition(nodes, local)
        if condition == FALSE:
            return None
        product, name = self._nearest(condition)
        tree = self._tree(product)
        node = next(filter(set(nodes).__contains__, tree))
        return name, [edge.rule for edge in way_back(tree, node)][::-1]

    def _report(self, kind: Kind, message: str, place: Place | None, shown: Condition) -> None:
        self.findings.append(Finding(kind, message, place, self._nearest(shown)[1]))

    def _report_at(
        self, nodes: Collection[int], local: Condition, kind: Kind, text: str, place: Place | None
    ) -> bool:
        if found := self._witness(nodes, local):
            path = path_id(rule.label for rule in found[1])
            self.findings.append(Finding(kind, text, place, found[0], path))
        return found is not None

    @property
    def nobody(self) -> str:
        return "no product" if self.within == TRUE else f"no product with {self.within}"

    def _check_states(self) -> None:
        for state, place in self.graph.machine.states.items():
            if self._reach.condition(self._nodes[state]) == FALSE:
                self._report("unreachable-state", f"{self.nobody} reaches {state}", place, TRUE)

    def _check_rule(self, rule: Rule, cover: Cover) -> None:
        nodes, place = self._nodes[rule.transition.source], rule.transition.place
        allowed = [n for n in nodes if not rule.allows or rule.allows(self.graph.nodes[n][1])]
        goal = self._reach.condition(allowed, rule.when)
        if goal == FALSE:
            message = f"{self.nobody} can take {rule}, so it is not tested: {self._why(rule)}"
            self._report("unreachable-transition", message, place, rule.when)
        else:
            self.reachable.append(rule)
            self.goals[goal] = None
            for variation in dict.fromkeys(deed.when for deed in rule.deeds if deed.when != TRUE):
                self.goals[self._reach.condition(allowed, all_of((rule.when, variation)))] = None
        if rule.allows and cover == "decisions":
            barred = self._reach.condition(set(nodes).difference(allowed), rule.when)
            if barred != FALSE:
                self.goals[barred] = None
            elif goal != FALSE:
                message = f"the guard of {rule} is never false, so that is not tested"
                self._report("never-false", message, place, rule.when)

    def _why(self, rule: Rule) -> str:
        source = rule.transition.source
        if not self.graph.model.space.possible(rule.when):
            return f"none meets '{rule.when}'"
        if self._reach.condition(self._nodes[source], rule.when) != FALSE:
            return "its guard is never true"
        return f"none {f'with {rule.when} ' if rule.when != TRUE else ''}reaches {source}"

    def _check_dead_ends(self) -> None:
        graph = self.graph
        for state, place in graph.machine.states.items():
            if state in graph.machine.final:
                continue
            for exits, nodes in self._by_exits(state):
                stuck = negate(any_of(graph.conditions[number] for number in exits))
                message = f"{state} is a dead end: it is not final, and has no way out"
                if self._report_at(nodes, stuck, "dead-end", message, place):
                    break

    def _by_exits(self, state: str) -> Iterator[tuple[list[int], list[int]]]:
        """The conditions of the ways out, with their nodes. An ignored event is no way out."""
        groups = defaultdict(list)
        for node in self._nodes[state]:
            edges = self.graph.edges[node]
            exits = frozenset(e.condition for e in edges if e.target != node or e.rule.deeds)
            if ALWAYS not in exits:
                groups[exits].append(node)
        return ((sorted(exits), nodes) for exits, nodes in groups.items())

    def _check_conflicts(self) -> None:
        for state, events in self.graph.choices.items():
            for rules in events.values():
                pairs = defaultdict(list)
                for node in self._nodes[state] if len(rules) > 1 else ():
                    values = self.graph.nodes[node][1]
                    free = [
                        r for r in rules if not (r.refusal or (r.allows and not r.allows(values)))
                    ]
                    for pair in combinations(free, 2):
                        pairs[pair].append(node)
                for (first, second), nodes in pairs.items():
                    message = f"{first} and {second} are enabled at once"
                    both = all_of((first.when, second.when))
                    self._report_at(nodes, both, "conflict", message, second.transition.place)
