"""Paths, bindings, goals and checks of small random machines, against brute force."""

import itertools
import operator
from pathlib import Path
from random import Random
from typing import NamedTuple

import pytest

from pytest_cit import Machine, formats
from pytest_cit.errors import Place
from pytest_cit.machines import paths, reaching
from pytest_cit.machines.checking import Analysis

MAPPING = {
    "features": {"A": None, "B": None, "C": None, "D": None, "M": ["x", "y", "z"]},
    "constraints": ["D implies A"],
}
MODEL = formats.from_mapping(MAPPING, Place("model"), Path())
PRODUCTS = [
    product
    for choice in itertools.product(*map(MODEL.literals, MODEL.features))
    if (product := MODEL.space.example(*map(MODEL.condition, choice)))
]
WHENS = ["A", "not A", "B", "not B", "C or D", "D and not A", "M == x", "M != y", "D"]
PARSED = {text: MODEL.parse(text) for text in WHENS}
SIGNS = {"==": operator.eq, "<": operator.lt, ">": operator.gt}


class Spec(NamedTuple):
    source: str
    event: str
    target: str
    when: str | None
    guard: tuple[str, int] | None
    #: Each sets n, under a condition or under none.
    sets: list[tuple[str | None, int]]

    def allows(self, n):
        return self.guard is None or SIGNS[self.guard[0]](n, self.guard[1])

    def after(self, n, product):
        return [n, *(value for when, value in self.sets if holds(product, when))][-1]


def holds(product, text):
    return text is None or product.holds(PARSED[text])


def random_machine(seed):
    random = Random(seed)
    states = [f"S{n}" for n in range(random.randint(2, 6))]
    machine, specs = Machine("S0", variables={"n": range(3)}, states=states), []
    for _ in range(random.randint(3, 16)):
        source, event, target = random.choice(states), random.choice("abc"), random.choice(states)
        when = random.choice([None] * 6 + WHENS)
        guard = random.choice([None, (random.choice(list(SIGNS)), random.randrange(3))])
        sets = [(None, random.randrange(3))] * random.randint(0, 1)
        sets += [(random.choice(WHENS), random.randrange(3)) for _ in range(random.randint(0, 2))]
        declared = machine.transition(
            source, event, target, when=when, guard=guard and "n {} {}".format(*guard)
        )
        for condition, value in sets:
            declared.vary(condition or "true", update={"n": value})
        specs.append(Spec(source, event, target, when, guard, sets))
    return machine, specs


def enabled(specs, product, state, n):
    return [
        number
        for number, spec in enumerate(specs)
        if spec.source == state and holds(product, spec.when) and spec.allows(n)
    ]


def reached(specs, product):
    found = [("S0", 0)]
    for state, n in found:
        after = {
            (specs[k].target, specs[k].after(n, product)) for k in enabled(specs, product, state, n)
        }
        found += after.difference(found)
    return found


def barred(specs, product, state, n):
    return [
        number
        for number, spec in enumerate(specs)
        if spec.source == state and holds(product, spec.when) and not spec.allows(n)
    ]


def possible_decisions(specs, product):
    return {
        (number, outcome)
        for node in reached(specs, product)
        for outcome, find in ((True, enabled), (False, barred))
        for number in find(specs, product, *node)
    }


def walk(specs, product, path):
    """The decisions on the path and the values along it, or None if the product cannot walk it."""
    state, n, decisions, values = "S0", 0, set(), []
    for step in path.steps:
        free, shut = (
            [k for k in find(specs, product, state, n) if specs[k].event == step.event]
            for find in (enabled, barred)
        )
        if (free or not shut) if step.refused else step.rule.number not in free:
            return None
        decisions |= {(number, False) for number in shut}
        if not step.refused:
            spec = specs[step.rule.number]
            decisions.add((step.rule.number, True))
            state, n = spec.target, spec.after(n, product)
        values.append((state, n))
    return decisions, values


@pytest.mark.parametrize("seed", range(40))
def test_paths_cover_all_that_a_product_can_do_and_bindings_are_exact(seed, monkeypatch):
    monkeypatch.setattr(paths, "TREE_DEPTH", 16 if seed % 2 else 2)
    machine, specs = random_machine(seed)
    known = {}
    for product, cover in itertools.product(PRODUCTS, paths.COVERS):
        met, own = set(), machine.paths(product, cover)
        assert len({path.id for path in own}) == len(own)
        for path in own:
            decisions, values = walk(specs, product, path)
            assert values == [(step.target, step.values["n"]) for step in path.steps]
            met |= decisions
            first = known.setdefault(path.id, path)
            assert first.binding == path.binding
            assert [step.rule for step in first.steps] == [step.rule for step in path.steps]
        wanted = possible_decisions(specs, product)
        assert met >= {goal for goal in wanted if goal[1] or cover == "decisions"}
    for path, product in itertools.product(known.values(), PRODUCTS):
        walkable = walk(specs, product, path) is not None
        assert product.holds(path.binding) == walkable
        assert (paths.by_id(machine.graph(MODEL), product, path.id) is not None) == walkable


@pytest.mark.parametrize("seed", range(150))
def test_goals_and_findings_agree_with_trying_every_product(seed, monkeypatch):
    monkeypatch.setattr(reaching, "MAX_WAYS", 4 if seed % 2 else 1)
    machine, specs = random_machine(seed)
    analysis = Analysis(machine.graph(MODEL), "decisions")
    can = {product: possible_decisions(specs, product) for product in PRODUCTS}
    everything = set().union(*can.values())

    # Whichever product the sampler picks for a goal, each decision is made somewhere.
    certain = set.intersection(*can.values())
    for goal in analysis.goals:
        certain |= set.intersection(*(can[p] for p in PRODUCTS if p.holds(goal)))
    assert certain == everything

    def flaws(product):
        for state, n in reached(specs, product):
            free = enabled(specs, product, state, n)
            if all(specs[k].target == state and not specs[k].sets for k in free):
                yield "dead-end", state
            for pair in itertools.combinations(free, 2):
                if specs[pair[0]].event == specs[pair[1]].event:
                    yield "conflict", pair

    def found(kind):
        return [finding for finding in analysis.findings if finding.kind == kind]

    states = {state for product in PRODUCTS for state, _ in reached(specs, product)}
    taken = {number for number, outcome in everything if outcome}
    assert {f.message.split()[-1] for f in found("unreachable-state")} == set(
        machine.states
    ) - states
    assert {rule.number for rule in analysis.reachable} == taken
    assert len(found("unreachable-transition")) == len(specs) - len(taken)
    assert len(found("never-false")) == sum(
        bool(specs[k].guard) and (k, False) not in everything for k in taken
    )
    all_flaws = {flaw for product in PRODUCTS for flaw in flaws(product)}
    for kind in ("dead-end", "conflict"):
        assert len(found(kind)) == sum(flaw[0] == kind for flaw in all_flaws)
        for finding in found(kind):
            condition = MODEL.parse(finding.product.replace("default", "true"))
            shown = MODEL.space.nearest(condition)
            assert kind in {flaw[0] for flaw in flaws(shown)}
            assert not finding.path or paths.by_id(machine.graph(MODEL), shown, finding.path)
