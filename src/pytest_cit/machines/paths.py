"""Which paths test a product.

First the transition tree: depth first, in the order of declaration, going on from each state
once. Then a shortest path to each goal that the tree left, because it lies deep or behind a
guard. A path that another begins with is dropped.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import zip_longest
from typing import Literal, TypeAlias, get_args

from pytest_cit.errors import CitError
from pytest_cit.machines.graph import START, Edge, Graph, way_back
from pytest_cit.machines.rules import Deed, Rule
from pytest_cit.machines.variables import Overflow, Values
from pytest_cit.machines.walking import MAX_STEPS, Path, Step, labels_of, path_id
from pytest_cit.model import FALSE, TRUE, Condition, Product, all_of, any_of, negate

Cover: TypeAlias = Literal["transitions", "decisions"]
COVERS: tuple[Cover, ...] = get_args(Cover)

#: Depth-first paths grow as long as the machine is large, and a long one is hard to debug.
TREE_DEPTH = 16


def checked(cover: Cover) -> Cover:
    if cover not in COVERS:
        raise CitError(f"cover is {' or '.join(map(repr, COVERS))}, not {cover!r}")
    return cover


def covering(graph: Graph, product: Product, cover: Cover) -> list[Path]:
    truth, decisions = graph.truth(product), checked(cover) == "decisions"
    present = [rule for rule in graph.rules if not rule.refusal and product.holds(rule.when)]
    untaken = set(present)
    never_false = {rule for rule in present if rule.allows and decisions}
    routes: list[tuple[int, ...]] = []

    def meets_goal(edge: Edge) -> bool:
        """Is this edge news? From now on it is not."""
        left = len(untaken) + len(never_false)
        untaken.discard(edge.rule)
        if never_false:
            values = graph.nodes[edge.source][1]
            rivals = graph.rivals(edge.rule)
            never_false.difference_update(r for r in rivals if r.allows and not r.allows(values))
        return len(untaken) + len(never_false) < left

    def descend(node: int, route: tuple[int, ...], seen: set[str]) -> None:
        seen.add(graph.nodes[node][0])
        for edge in graph.edges[node]:
            if truth[edge.condition] and meets_goal(edge):
                routes.append(longer := (*route, edge.rule.number))
                if edge.rule.transition.target not in seen and len(longer) < TREE_DEPTH:
                    descend(edge.target, longer, seen)

    descend(START, (), set())
    tree = graph.tree(truth) if untaken or never_false else {}
    for node in tree:
        for edge in graph.edges[node]:
            if truth[edge.condition] and meets_goal(edge):
                route = [edge.rule.number, *(step.rule.number for step in way_back(tree, node))]
                if len(route) > MAX_STEPS:
                    raise CitError(
                        f"the shortest path to {edge.rule} is over the limit of {MAX_STEPS:,} "
                        "steps; give the variables fewer values",
                        edge.rule.transition.place,
                    )
                routes.append(tuple(reversed(route)))
    routes.sort()
    builder = _Builder(graph, product)
    return [
        builder.path([graph.rules[number] for number in route])
        for route, following in zip_longest(routes, routes[1:], fillvalue=())
        if following[: len(route)] != route
    ]


def by_id(graph: Graph, product: Product, id: str) -> Path | None:
    """The path with this id, if the product can walk it, even if it is not one of its own."""
    truth, node, rules = graph.truth(product), START, []
    for label in labels_of(id):
        for edge in graph.edges[node]:
            if edge.rule.label == label and truth[edge.condition]:
                break
        else:
            return None
        rules.append(edge.rule)
        node = edge.target
    return _Builder(graph, product).path(rules) if rules else None


class _Builder:
    """Makes the paths of one product. Those that begin alike share their first steps."""

    def __init__(self, graph: Graph, product: Product) -> None:
        self.graph = graph
        self.variables = graph.machine.variables
        self.holds = cache(product.holds)
        self.has_effects = any(deed.effects for rule in graph.rules for deed in rule.deeds)
        self._last: list[tuple[Rule, Step, Values]] = []

    def path(self, rules: Sequence[Rule]) -> Path:
        made = self._last
        shared = 0
        while shared < min(len(made), len(rules)) and made[shared][0] is rules[shared]:
            shared += 1
        del made[shared:]
        for rule in rules[shared:]:
            values = made[-1][2] if made else self.variables.initial
            try:
                made.append((rule, *self._step(len(made) + 1, rule, values)))
            except Overflow as overflow:
                raise overflow_error(rule, str(overflow), rules[: len(made) + 1]) from None
        return Path(
            path_id(rule.label for rule in rules),
            tuple(step for _, step, _ in made),
            self.graph.machine.initial,
            self.variables.named(self.variables.initial),
            binding(self.graph, rules),
            self.has_effects,
        )

    def _step(self, number: int, rule: Rule, values: Values) -> tuple[Step, Values]:
        deeds = [deed for deed in rule.deeds if self.holds(deed.when)]
        for deed in deeds:
            values = self.variables.apply(deed.updates, values)
        effects = [effect for deed in deeds for effect in deed.effects]
        varied = tuple(dict.fromkeys(deed.when for deed in deeds if deed.when != TRUE))
        return Step(number, rule, self.variables.named(values), effects, varied), values


def refuse_overflows(graph: Graph, product: Product) -> None:
    """The graph has no edge where an update fails, so the paths would leave it out."""
    tree = graph.tree(graph.truth(product)) if graph.overflows else {}
    for (rule, local, problem), nodes in graph.overflows.items():
        for node in filter(nodes.__contains__, tree) if product.holds(local) else ():
            way = [edge.rule for edge in way_back(tree, node)]
            raise overflow_error(rule, problem, [*reversed(way), rule])


def overflow_error(rule: Rule, problem: str, route: Sequence[Rule], where: str = "") -> CitError:
    path = path_id(step.label for step in route)
    message = f"{problem}, on the path {path}{where}; add a guard to {rule}, or the value"
    return CitError(message, rule.transition.place)


def binding(graph: Graph, rules: Sequence[Rule]) -> Condition:
    """The condition that a product can walk these rules. It is the same in every product."""
    exists = all_of([rule.when for rule in rules if rule.when != TRUE])
    program = list(_program(rules))
    varying = [part.when if isinstance(part, Deed) else TRUE for part in program]
    last_use = {condition: position for position, condition in enumerate(varying)}

    @cache
    def passes(start: int, values: Values, known: frozenset[tuple[Condition, bool]]) -> Condition:
        """The products that pass the guards from here on, split by each variation in turn."""
        needs, facts = [], {TRUE: True, **dict(known)}
        for position, part in enumerate(program[start:], start):
            if isinstance(part, Rule):
                if part.refusal:
                    needs.append(graph.refused(part, values))
                elif part.allows and not part.allows(values):
                    return FALSE
            elif part.when not in facts:
                kept = frozenset(fact for fact in known if last_use[fact[0]] > position)
                yes, no = (passes(position, values, kept | {(part.when, b)}) for b in (True, False))
                return all_of((*needs, _either(part.when, yes, no)))
            elif facts[part.when]:
                try:
                    values = graph.machine.variables.apply(part.updates, values)
                except Overflow:
                    return FALSE
        return all_of(needs)

    if not any(rule.refusal for rule in rules) and last_use.keys() <= {TRUE}:
        return exists
    return all_of((exists, passes(0, graph.machine.variables.initial, frozenset())))


def _program(rules: Sequence[Rule]) -> Iterator[Rule | Deed]:
    """The guards along a path, and the updates that lead up to them."""
    pending: list[Deed] = []
    for rule in rules:
        if rule.allows or rule.refusal:
            yield from pending
            yield rule
            pending.clear()
        pending += rule.steering


def _either(condition: Condition, yes: Condition, no: Condition) -> Condition:
    if yes == no:
        return yes
    if TRUE in (yes, no):
        return any_of((condition, no) if yes == TRUE else (negate(condition), yes))
    return any_of((all_of((condition, yes)), all_of((negate(condition), no))))
