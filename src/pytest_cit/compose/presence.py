"""From the variants that have a node to the condition under which a product has it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache, reduce
from itertools import combinations
from operator import and_
from typing import NamedTuple

from pytest_cit.compose.tree import Node
from pytest_cit.model import TRUE, Condition, Product, all_of, any_of, negate

#: Every conjunction of up to this many literals is a candidate.
MAX_LITERALS = 3


class _Literal(NamedTuple):
    #: It says that an option is absent.
    negative: bool
    text: str
    condition: Condition
    #: The variants in which it holds, a bit each.
    variants: int


_Module = tuple[_Literal, ...]


class Inference:
    """An *option* is a way in which some variant departs from the default product.

    A node's condition is a disjunction of *modules*, conjunctions of options and their absence,
    which hold in the variants that have the node and in no other that has its parent.
    """

    def __init__(self, options: Sequence[Condition], products: Sequence[Product]) -> None:
        self.everyone = (1 << len(products)) - 1
        self.literals: list[_Literal] = []
        for option in options:
            holding = sum(product.holds(option) << n for n, product in enumerate(products))
            self.literals.append(_Literal(False, str(option), option, holding))
            self.literals.append(
                _Literal(True, str(option), negate(option), self.everyone ^ holding)
            )
        # Of the modules that hold in the same variants, only the simplest can ever be chosen.
        self._simplest: dict[int, list[_Module]] = {}
        for size in range(1, MAX_LITERALS + 1):
            for module in combinations(self.literals, size):
                known = self._simplest.setdefault(self._variants(module), [module])
                if module != known[0] and len(known[0]) == size:
                    known.append(module)
        self._ties = cache(self._choose)

    def label(self, nodes: Iterable[Node], parent: Node | None = None) -> None:
        """Give these nodes, and all below them, their parents and conditions."""
        around = _bits(parent.pieces) if parent else self.everyone
        for node in nodes:
            node.parent = parent
            node.presence = parent.presence if parent else TRUE
            if (having := _bits(node.pieces)) != around:
                node.ties = self._ties(having, around & ~having)
                node.condition = any_of(module for tie in node.ties for module in tie)
                node.presence = all_of((node.presence, node.condition))
            for children in node.lists.values():
                self.label(children, node)

    def _variants(self, module: Iterable[_Literal]) -> int:
        return reduce(and_, (literal.variants for literal in module), self.everyone)

    def _choose(self, having: int, lacking: int) -> list[list[Condition]]:
        """Greedily, the modules that explain most, are shortest and deny least; ties together."""
        candidates = {
            frozenset(module): variants
            for variants, modules in self._simplest.items()
            if variants & having and not variants & lacking
            for module in modules
        }
        for number in range(having.bit_length()):
            if having >> number & 1:
                literals = self._generalized(1 << number, lacking)
                candidates[frozenset(literals)] = self._variants(literals)
        chosen = []
        while having:
            ranks = {
                module: (
                    -(variants & having).bit_count(),
                    len(module),
                    sum(x.negative for x in module),
                )
                for module, variants in candidates.items()
            }
            best = min(ranks.values())
            # Modules that explain different variants are no rivals: each is needed.
            ties: dict[int, list[Condition]] = {}
            for module in (module for module, rank in ranks.items() if rank == best):
                condition = all_of(x.condition for x in sorted(module, key=lambda x: x[:2]))
                ties.setdefault(candidates[module] & having, []).append(condition)
            for variants, tie in ties.items():
                chosen.append(tie)
                having &= ~variants
        return chosen

    def _generalized(self, variant: int, lacking: int) -> list[_Literal]:
        """All that holds in one variant, less what is not needed to tell it from the others."""
        module = [literal for literal in self.literals if literal.variants & variant]
        for literal in sorted(module, key=lambda literal: (not literal.negative, literal.text)):
            rest = [other for other in module if other is not literal]
            if not self._variants(rest) & lacking:
                module = rest
        return module


def _bits(numbers: Iterable[int]) -> int:
    return sum(1 << number for number in numbers)
