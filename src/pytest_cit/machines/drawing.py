"""A product's machine as a Mermaid state diagram."""

from __future__ import annotations

import re

from pytest_cit.machines.graph import Graph
from pytest_cit.machines.rules import Rule
from pytest_cit.model import Product


def mermaid(graph: Graph, product: Product) -> str:
    """The states and transitions that the product reaches, with its own variations."""
    machine, rules = graph.machine, graph.taken(product)
    used = {machine.initial, *(rule.transition.target for rule in rules)}
    # The user's names appear only as text, where they cannot be taken for Mermaid's words.
    ids = {state: f"s{number}" for number, state in enumerate(machine.states) if state in used}
    lines = [f'state "{_escaped(state)}" as {id}' for state, id in ids.items()]
    lines.append(f"[*] --> {ids[machine.initial]}")
    for rule in rules:
        ends = f"{ids[rule.transition.source]} --> {ids[rule.transition.target]}"
        lines.append(f"{ends}: {_escaped(_caption(rule, product))}")
    lines += [f"{id} --> [*]" for state, id in ids.items() if state in machine.final]
    return "\n    ".join(["stateDiagram-v2", *lines])


def _caption(rule: Rule, product: Product) -> str:
    transition = rule.transition
    guard = f" [{transition.guard.text}]" if transition.guard.text else ""
    done = [
        text
        for deed in rule.deeds
        if product.holds(deed.when)
        for text in (*deed.effects, *(update.text for update in deed.updates))
    ]
    return transition.event + guard + (f" / {', '.join(done)}" if done else "")


def _escaped(text: str) -> str:
    """Mermaid's entity codes, for all that could end a label or become markup."""
    # "direction LR" is a statement wherever it stands in a line.
    special = r"[^\w ,.=+/()\[\]!?'-]|\[(?=\[)|\b_|(?i:(?<=direction) )"
    return re.sub(special, lambda found: f"#{ord(found[0])};", text)
