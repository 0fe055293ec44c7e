"""Checks an array against a benchmark model, with none of pytest-cit's code."""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import yaml
from pysat.solvers import Glucose4


class Formula:
    """A model as clauses. ``domains`` has, for each feature, the literal of each value."""

    def __init__(self, path: Path) -> None:
        text = path.read_text(encoding="utf-8")
        self.domains: list[dict] = []
        self.clauses: list[list[int]] = []
        self._read_options(text) if path.suffix == ".yaml" else self._read_dimacs(text)

    def _read_dimacs(self, text: str) -> None:
        for words in filter(None, map(str.split, text.splitlines())):
            if words[0] == "p":
                self.domains = [{False: -v, True: v} for v in range(1, int(words[2]) + 1)]
            elif words[0] != "c":
                self.clauses.append([int(word) for word in words[:-1]])

    def _read_options(self, text: str) -> None:
        """Flat options, with constraints of the form ``a != x or b != y``."""
        model, numbers = yaml.safe_load(text), {}
        for name, values in model["features"].items():
            domain = {v: numbers.setdefault(f"{name} != {v}", len(numbers) + 1) for v in values}
            self.domains.append(domain)
            self.clauses.append(list(domain.values()))
            self.clauses += [[-a, -b] for a, b in combinations(domain.values(), 2)]
        for constraint in model.get("constraints", ()):
            self.clauses.append([-numbers[part] for part in constraint.split(" or ")])


def faults(path: Path, t: int, products: list[dict]) -> Iterator[str]:
    """What is wrong with these products, each a mapping of all features in the model's order."""
    formula = Formula(path)
    rows = [
        frozenset(d[value] for d, value in zip(formula.domains, product.values(), strict=True))
        for product in products
    ]
    if len(set(rows)) < len(rows):
        yield "a product is repeated"
    with Glucose4(bootstrap_with=formula.clauses) as solver:
        if not all(solver.solve(list(row)) for row in rows):
            yield "a product is invalid"
        literals = [literal for domain in formula.domains for literal in domain.values()]
        for interaction in _missed(solver, [], literals, rows, t):
            yield f"the literals {interaction} are not covered"


def _missed(solver, prefix: list[int], later: list[int], rows: list[frozenset], t: int):
    """The valid interactions that begin with the prefix, which these rows hold, and are in none."""
    absent = set(later)
    for row in rows:
        if not absent:
            break
        absent = absent - row
    for literal in absent:
        if solver.solve([*prefix, literal]):
            yield [*prefix, literal]
    if len(prefix) + 1 < t:
        present = [literal for literal in later if literal not in absent]
        for index, literal in enumerate(present):
            holders = [row for row in rows if literal in row]
            yield from _missed(solver, [*prefix, literal], present[index + 1 :], holders, t)
