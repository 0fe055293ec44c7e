"""The graph of a whole family: every situation that the machine may get into.

A *node* is a state with the values of the variables that guards depend on. An edge carries
the condition under which a product has it, and a product has at most one edge for each rule
at a node. So a product's machine is the part of the graph whose conditions it meets.
"""

from __future__ import annotations

import hashlib
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from pytest_cit.errors import CitError
from pytest_cit.machines.rules import Rule, rules_of
from pytest_cit.machines.variables import Overflow, Values
from pytest_cit.model import FALSE, TRUE, Condition, Model, Product, all_of, any_of, negate

if TYPE_CHECKING:
    from pytest_cit.machines.machine import Machine

MAX_EDGES = 250_000
#: The number of the initial node, and that of the condition that always holds.
START = ALWAYS = 0

#: Whether a product meets each of the graph's conditions.
Truth: TypeAlias = Sequence[bool]


class Edge(NamedTuple):
    source: int
    rule: Rule
    target: int
    condition: int


#: The nodes that were reached, nearest first, each with the edge that led there.
Tree: TypeAlias = dict[int, Edge | None]


class Graph:
    def __init__(self, machine: Machine, model: Model) -> None:
        self.machine = machine
        self.model = model
        self.rules = rules_of(machine, model)
        #: By state, then by event. A refusal comes last.
        self.choices: dict[str, dict[str, list[Rule]]] = {state: {} for state in machine.states}
        self.exits: dict[str, list[Rule]] = {state: [] for state in machine.states}
        for rule in self.rules:
            transition = rule.transition
            self.exits[transition.source].append(rule)
            self.choices[transition.source].setdefault(transition.event, []).append(rule)
        self.conditions: list[Condition] = [TRUE]
        self.nodes: list[tuple[str, Values]] = [(machine.initial, machine.variables.initial)]
        #: For each node, in the order of the rules.
        self.edges: list[list[Edge]] = []
        #: The nodes at which a rule's update fails under a condition, with what is wrong.
        self.overflows: dict[tuple[Rule, Condition, str], set[int]] = defaultdict(set)
        self._numbers: dict[Condition, int] = {TRUE: ALWAYS}
        self._grow()

    def _number(self, condition: Condition) -> int:
        number = self._numbers.setdefault(condition, len(self.conditions))
        if number == len(self.conditions):
            self.conditions.append(condition)
        return number

    def _grow(self) -> None:
        numbers, size = {self.nodes[START]: START}, 0
        plain = [self._number(rule.when) for rule in self.rules]
        for source, (state, values) in enumerate(self.nodes):  # the list grows as it is read
            edges = []
            for rule in self.exits[state]:
                if rule.allows and not rule.allows(values):
                    continue
                for after, condition in self._outcomes(source, rule, values).items():
                    node = (rule.transition.target, after)
                    target = numbers.setdefault(node, len(self.nodes))
                    if target == len(self.nodes):
                        self.nodes.append(node)
                    is_plain = condition is rule.when
                    number = plain[rule.number] if is_plain else self._number(condition)
                    edges.append(Edge(source, rule, target, number))
            self.edges.append(edges)
            size += len(edges)
            self._check_size(size)

    def _check_size(self, edges: int) -> None:
        if edges > MAX_EDGES:
            raise CitError(
                f"the search is over the limit of {MAX_EDGES:,} steps between combinations of "
                "a state and values; give the variables that guards read fewer values, "
                "or split the machine",
                self.machine.place,
            )

    def _outcomes(self, node: int, rule: Rule, values: Values) -> dict[Values, Condition]:
        """The values that the rule can lead to, each with the condition under which it does."""
        if rule.refusal:
            condition = self.refused(rule, values)
            return {} if condition == FALSE else {values: condition}
        outcomes = {values: rule.when}
        for deed in rule.steering:
            ways: dict[Values, list[Condition]] = defaultdict(list)
            for before, condition in outcomes.items():
                varies = bool(deed.when != TRUE)
                done = all_of((condition, deed.when)) if varies else condition
                try:
                    after = self.machine.variables.apply(deed.updates, before)
                except Overflow as overflow:
                    self.overflows[rule, done, str(overflow)].add(node)
                else:
                    ways[after].append(condition if after == before else done)
                    varies = varies and after != before
                if varies:
                    ways[before].append(all_of((condition, negate(deed.when))))
            outcomes = {key: way[0] if len(way) == 1 else any_of(way) for key, way in ways.items()}
            self._check_size(len(outcomes))
        return outcomes

    def rivals(self, rule: Rule) -> list[Rule]:
        """The rules for the same state and event, this one among them."""
        return self.choices[rule.transition.source][rule.transition.event]

    def refused(self, refusal: Rule, values: Values) -> Condition:
        """The products that know the event in this state, and have no transition to take."""
        rules = self.rivals(refusal)[:-1]
        barred = [rule for rule in rules if rule.allows and not rule.allows(values)]
        free = any_of(rule.when for rule in rules if rule not in barred)
        return all_of((any_of(rule.when for rule in barred), negate(free)))

    @cached_property
    def entries(self) -> list[list[Edge]]:
        """For each node, the edges that lead to it."""
        entries: list[list[Edge]] = [[] for _ in self.nodes]
        for edges in self.edges:
            for edge in edges:
                entries[edge.target].append(edge)
        return entries

    def digest(self, *question: str) -> str:
        """The same in two processes only if the checks and goals of the graph would be."""
        machine = self.machine
        facts = (
            question,
            (machine.states, sorted(machine.final), self.nodes, list(map(str, self.conditions))),
            [(str(r), str(r.when), r.label, r.transition.place) for r in self.rules],
            [[str(deed.when) for deed in rule.deeds] for rule in self.rules],
            [[(e.rule.number, e.target, e.condition) for e in edges] for edges in self.edges],
            [(rule.number, str(when), nodes) for (rule, when, _), nodes in self.overflows.items()],
        )
        return hashlib.sha256(ascii(facts).encode()).hexdigest()

    def truth(self, product: Product) -> Truth:
        return tuple(map(product.holds, self.conditions))

    def tree(self, truth: Truth, *, plainest: bool = False) -> Tree:
        """A shortest way to each node that a product reaches, or one with the fewest conditions."""
        tree: Tree = {}
        queue: deque[Edge | None] = deque([None])
        while queue:
            entry = queue.popleft()
            node = entry.target if entry else START
            if node in tree:
                continue
            tree[node] = entry
            for edge in self.edges[node]:
                if truth[edge.condition] and edge.target not in tree:
                    is_free = plainest and edge.condition == ALWAYS
                    (queue.appendleft if is_free else queue.append)(edge)
        return tree

    def taken(self, product: Product) -> list[Rule]:
        """The transitions that the product can get to take, in their order."""
        truth = self.truth(product)
        found = {
            e.rule for node in self.tree(truth) for e in self.edges[node] if truth[e.condition]
        }
        return [rule for rule in self.rules if rule in found and not rule.refusal]


def way_back(tree: Tree, node: int) -> Iterator[Edge]:
    """The edges that led to the node, from the last to the first."""
    while edge := tree[node]:
        yield edge
        node = edge.source
