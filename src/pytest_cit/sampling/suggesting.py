"""The changes of a few features, in one of some given products, that raise coverage most."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import comb
from operator import add
from typing import NamedTuple

from pytest_cit.model import Model, Product
from pytest_cit.model.solver import Solver
from pytest_cit.sampling.bits import bitset, members
from pytest_cit.sampling.weights import Scale, Table, narrow

MAX_CHANGES = 3
#: Of a product's single changes, only so many, the most promising, are combined.
MAX_COMBINED = 160
#: A first round with this many raises the bar, which then rules out most others.
FIRST_COMBINED = 16


@dataclass(frozen=True)
class Suggestion:
    #: Which of the given products is to change, and what it becomes.
    index: int
    product: Product
    features: tuple[str, ...]
    #: In the units of the scale: it only serves to compare suggestions.
    gain: int


class Suggestions(NamedTuple):
    #: The greatest gain first.
    found: list[Suggestion]
    #: Was every change considered? If not, a better one of several features may exist.
    exhaustive: bool


def suggest(
    model: Model, t: int, products: Sequence[Product], changes: int = MAX_CHANGES, count: int = 3
) -> Suggestions:
    """For each number of changed features, the ``count`` best valid changes.

    Weight counts before interactions. A change must gain more than any smaller change does.
    """
    scale = Scale(model, t, ties=True)
    if not scale.t:
        return Suggestions([], True)
    cnf = model.cnf()
    table, solver = Table(scale, products), Solver(cnf.variables, cnf.clauses)
    options = [option for name in model.concrete for option in _settings(scale, solver, name)]
    editors = [_Editor(table, solver, n, product, options) for n, product in enumerate(products)]
    found, exhaustive = list[Suggestion](), True
    for size in range(1, changes + 1):
        ranking = _Ranking(count, found[0].gain if found else 0)
        for most in (FIRST_COMBINED, MAX_COMBINED):
            for editor in editors:
                editor.search(size, most, ranking)
        exhaustive &= size == 1 or all(e.hopeful(size, ranking) <= MAX_COMBINED for e in editors)
        found = ranking.best + found
    return Suggestions(found, exhaustive)


class _Setting(NamedTuple):
    name: str
    literal: int
    #: As a set of values, which is empty for an option that has none.
    value: int
    #: The other literals that follow from it, each with its feature, if that is concrete.
    implied: Sequence[tuple[int, str]]


def _settings(scale: Scale, solver: Solver, name: str) -> Iterator[_Setting]:
    """What some product gives this feature."""
    model = scale.model
    absent = [-model.variables[name]] if model.features[name].is_option else []
    for literal in (*model.literals(name), *absent):
        if solver.solve([literal]):
            known = [other for other in solver.propagate([literal]) if other in scale.values]
            value = 1 << scale.values[literal] if literal in scale.values else 0
            yield _Setting(name, literal, value, [(n, model.meaning(n)[0]) for n in known])


class _Ranking:
    def __init__(self, count: int, floor: int) -> None:
        self._count = count
        #: A suggestion must gain more than this to get in.
        self.floor = floor
        self.best: list[Suggestion] = []

    def add(self, suggestion: Suggestion) -> None:
        if any(
            (its.index, its.product) == (suggestion.index, suggestion.product) for its in self.best
        ):
            return
        self.best = sorted([*self.best, suggestion], key=lambda each: -each.gain)[: self._count]
        if len(self.best) == self._count:
            self.floor = self.best[-1].gain


class _Editor:
    """The changes to one product. They are numbered, the best single one first.

    Several changes gain the sum of their single gains, plus a correction for each two of them,
    and above t=2 a bounded one for all three. So most are ruled out by a few additions. Of the
    rest most are invalid, and each refusal by the solver rules out all that share its reason.
    """

    def __init__(
        self,
        table: Table,
        solver: Solver,
        index: int,
        product: Product,
        settings: Sequence[_Setting],
    ) -> None:
        self._table, self._solver, self._index = table, solver, index
        self._row = table.rows[index]
        self._literals = {name: product.literal(name) for name in product}
        self._now = {each.name: each.value for each in settings if product.has(each.literal)}
        changes = [
            change
            for change in settings
            if not product.has(change.literal)
            and len({name for n, name in change.implied if not product.has(n)}) <= MAX_CHANGES
        ]
        ranked = sorted(((self._gain([c]), c) for c in changes), key=lambda each: -each[0])
        self._singles = [gain for gain, _ in ranked]
        self._changes = [change for _, change in ranked]
        #: For each feature, the set of its changes.
        self._of: dict[str, int] = defaultdict(int)
        for number, change in enumerate(self._changes):
            self._of[change.name] |= 1 << number
        #: For some sets of changes, further sets of which a valid edit must make one each.
        self._demands: dict[int, list[int]] = defaultdict(list)
        #: For each change, its correction with each later one, as far as they were needed.
        self._corrections = [[0] * (number + 1) for number in range(len(changes[:MAX_COMBINED]))]

    def _gain(self, changes: Sequence[_Setting]) -> int:
        table, index = self._table, self._index
        lost = sum(self._now[change.name] for change in changes)
        won = sum(change.value for change in changes)
        return table.alone(index, self._row ^ lost | won, won) - table.alone(index, self._row, lost)

    def _correction(self, first: _Setting, second: _Setting) -> int:
        table, scale = self._table, self._table.scale
        if scale.t < 2 or first.name == second.name:
            return 0
        old_first, old_second = self._now[first.name], self._now[second.name]
        others, pool = table.everyone ^ 1 << self._index, self._row ^ old_first ^ old_second
        total = 0
        for one, other, sign in (
            (first.value, second.value, 1),
            (first.value, old_second, -1),
            (old_first, second.value, -1),
            (old_first, old_second, 1),
        ):
            if one and other:
                one, other = one.bit_length() - 1, other.bit_length() - 1
                holders = others & table.holders[one] & table.holders[other]
                if scale.t > 2 or not holders:
                    shares = narrow(narrow(scale.shares, one), other)
                    total += sign * table.uncovered(scale.t - 2, holders, pool, shares)
        return total

    def hopeful(self, size: int, ranking: _Ranking) -> int:
        """How many of the changes could be part of an edit of this size that gets in."""
        rest = sum(self._singles[: size - 1])
        rest += sum(comb(size, together) * self._slack(together) for together in (2, 3))
        return sum(gain + rest > ranking.floor for gain in self._singles)

    def search(self, size: int, most: int, ranking: _Ranking) -> None:
        """Offer the ranking the edits of this size, combining the ``most`` best changes."""
        singles, corrections = self._singles, self._corrections
        if size == 1:
            for number, gain in enumerate(singles):
                if gain > ranking.floor:
                    self._offer((number,), ranking)
            return
        changes = self._changes[: min(most, self.hopeful(size, ranking))]
        for first, known in zip(changes, corrections, strict=False):
            known += [self._correction(first, second) for second in changes[len(known) :]]
        slack = self._slack(3)
        for a, first in enumerate(changes):
            with_a = list(map(add, singles, corrections[a][: len(changes)]))
            for b in range(a + 1, len(changes)):
                both = singles[a] + with_a[b]
                if first.name == changes[b].name:
                    continue
                if size == 2:
                    if both > ranking.floor:
                        self._offer((a, b), ranking)
                    continue
                thirds = list(map(add, with_a[b + 1 :], corrections[b][b + 1 :]))
                if thirds and both + max(thirds) + slack > ranking.floor:
                    allowed = self._allowed((a, b)) & ~self._of[first.name]
                    allowed &= ~self._of[changes[b].name] & (1 << len(changes)) - 1
                    for c in members(allowed >> b + 1):
                        if both + thirds[c] + slack > ranking.floor:
                            self._offer((a, b, b + 1 + c), ranking)

    def _slack(self, together: int) -> int:
        """The most that the correction for so many changes can be."""
        scale, features = self._table.scale, len(self._literals)
        if scale.t < together:
            return 0
        return (scale.heaviest << together - 1) * comb(features - together, scale.t - together)

    def _allowed(self, numbers: Sequence[int]) -> int:
        """The changes of which one is known to be needed beside these; -1 if none is."""
        chosen, allowed = bitset(numbers), -1
        part = chosen
        while part:
            for demand in self._demands.get(part, ()):
                if not demand & chosen:
                    allowed &= demand
            part = (part - 1) & chosen
        return allowed

    def _offer(self, numbers: Sequence[int], ranking: _Ranking) -> None:
        if self._allowed(numbers) != -1:
            return
        changes, model = [self._changes[number] for number in numbers], self._table.scale.model
        literals = self._literals | {change.name: change.literal for change in changes}
        if not self._solver.solve(list(literals.values())):
            core = set(self._solver.core())
            blamed = bitset(n for n in numbers if self._changes[n].literal in core)
            ways_out = (self._of[name] for name, old in self._literals.items() if old in core)
            self._demands[blamed].append(sum(ways_out))
        elif (gain := self._gain(changes)) > ranking.floor:
            product = model.space.product(self._solver.assignment())
            names = sorted((change.name for change in changes), key=model.variables.__getitem__)
            ranking.add(Suggestion(self._index, product, tuple(names), gain))
