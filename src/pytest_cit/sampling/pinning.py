"""Pinned conditions, each matched with a product of its own wherever there is one."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from pytest_cit.model import Condition, Model, Product, all_of
from pytest_cit.model.solver import Solver


def match(
    model: Model, pinned: Sequence[Condition], keep: Sequence[Product], within: Condition
) -> list[Product]:
    """A product for each condition: as many different ones, and as many kept ones, as can be."""
    choices = {pin: [product for product in keep if product.holds(pin)] for pin in pinned}
    holder: dict[Product, Condition] = {}

    def place(pin: Condition, tried: set[Product]) -> bool:
        """Kuhn's augmenting path. A product that has a holder never loses it for none."""
        for product in sorted(choices[pin], key=holder.__contains__):
            if product not in tried:
                tried.add(product)
                if product not in holder or place(holder[product], tried):
                    holder[product] = pin
                    return True
        return False

    waiting = [pin for pin in choices if not place(pin, set())]
    random = Random(0)
    for pin in waiting:
        # Products that are picked at random seldom clash, unless there are few.
        phases = [random.choice((-v, v)) for v in range(1, model.size + 1)]
        if example := model.space.example(pin, within, phases=phases):
            choices[pin].append(example)
        elif not choices[pin]:
            model.space.demand(all_of((pin, within)), f"no product has {pin}")
    if waiting := [pin for pin in waiting if not place(pin, set())]:
        for pin, products in choices.items():
            known = list(dict.fromkeys(products))
            products += _examples(model, all_of((pin, within)), known, len(choices))
        for pin in waiting:
            place(pin, set())
    found = {pin: product for product, pin in holder.items()}
    return [found[pin] if pin in found else choices[pin][0] for pin in pinned]


def _examples(
    model: Model, condition: Condition, known: Sequence[Product], count: int
) -> list[Product]:
    """Further products that meet the condition, until there are this many in all."""
    cnf = model.cnf()
    cnf.require(condition)
    solver = Solver(cnf.variables, cnf.clauses)
    found = list(known)
    blocked = 0
    while len(found) < count:
        for product in found[blocked:]:
            solver.add([-product.literal(name) for name in model.features])
        blocked = len(found)
        if not solver.solve():
            break
        found.append(model.space.product(solver.assignment()))
    return found[len(known) :]
