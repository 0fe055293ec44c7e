"""The order in which each prefix of an array covers as much as it can."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import compress
from math import comb
from operator import mul

from pytest_cit.model import Model, Product
from pytest_cit.sampling.bits import columns
from pytest_cit.sampling.weights import Scale, Table

#: The most flags, one for each product and bundle. Past it, a lower strength decides.
MAX_FLAGS = 5 * 10**7


def order(
    model: Model, t: int, products: Sequence[Product], first: Sequence[Product] = ()
) -> list[Product]:
    """The products, each the one that adds most to those before it: weight, then interactions.

    Those of ``first`` lead, in the best order among themselves.
    """
    values = sum(len(model.features[name].domain) for name in model.concrete)
    while t > 2 and comb(values, t - 1) * len(products) * (1 + len(model.usage)) > MAX_FLAGS:
        t -= 1
    return list(best_first(Scale(model, t, ties=True), products, first))


def best_first(
    scale: Scale, products: Sequence[Product], first: Sequence[Product] = ()
) -> Iterator[Product]:
    """The greedy order, a product at a time. Of equal products, the earlier comes first."""
    if not scale.t or not products:
        yield from products
        return
    gains, leading = _Gains(Table(scale, products)), set(first)
    # A gain only falls, so an old one is a bound, and most are never counted again.
    queue = sorted((p not in leading, -gains.of(n), n) for n, p in enumerate(products))
    while queue:
        late, _, index = heappop(queue)
        entry = (late, -gains.of(index), index)
        if queue and queue[0] < entry:
            heappush(queue, entry)
        else:
            yield products[index]
            gains.take(index)


class _Gains:
    """What each row would add to those that were taken."""

    def __init__(self, table: Table) -> None:
        self._rows = table.rows
        self._taken = 0
        self._lay_out(list(table.bundles()))

    def _lay_out(self, bundles: Sequence[tuple[int, int, int]]) -> None:
        self._holders, self._lasts, self._worths = ([b[n] for b in bundles] for n in range(3))
        #: For each row, whether it has each bundle's prefix.
        self._has = columns(self._holders, len(self._rows))

    def of(self, index: int) -> int:
        has = self._has[index]
        counts = map(int.bit_count, map(self._rows[index].__and__, compress(self._lasts, has)))
        return sum(map(mul, compress(self._worths, has), counts))

    def take(self, index: int) -> None:
        lasts, others = self._lasts, ~self._rows[index]
        for number in compress(range(len(lasts)), self._has[index]):
            lasts[number] &= others
        self._taken += 1
        if self._taken % 16 == 0 and 4 * lasts.count(0) > len(lasts):
            bundles = zip(self._holders, lasts, self._worths, strict=True)
            self._lay_out(list(compress(bundles, lasts)))
