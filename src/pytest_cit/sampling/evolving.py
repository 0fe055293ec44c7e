"""An array for a changed model that stays as close as it can to an earlier one."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from pytest_cit.errors import plural
from pytest_cit.model import DEFAULT, Model, Product, Value
from pytest_cit.model.space import ID_LENGTH
from pytest_cit.sampling import Goal, cover
from pytest_cit.sampling.repairing import Repairer


@dataclass
class Changes:
    """What became of each product, by id. One that only gained or lost features is kept."""

    kept: list[str] = field(default_factory=list)
    #: With the features whose values changed.
    edited: dict[str, list[str]] = field(default_factory=dict)
    added: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)

    def describe(self, most: int = 8) -> str:
        """The four counts, and the first few ids of the products that did not stay the same."""
        edited = [f"{id}: {' '.join(_first(names, 3))}" for id, names in self.edited.items()]
        parts = [f"{len(self.kept):,} kept"]
        for verb, ids in (("edited", edited), ("added", self.added), ("dropped", self.dropped)):
            listed = f" ({', '.join(_first(ids, most))})" if ids else ""
            parts.append(f"{len(ids):,} {verb}{listed}")
        return ", ".join(parts)


def _first(words: Sequence[str], most: int) -> Sequence[str]:
    return words if len(words) <= most else [*words[:most], "..."]


@dataclass(frozen=True)
class Evolved:
    #: Valid, distinct and named. Those that stay are in their old order, before the new ones.
    products: list[Product]
    lower_bound: int
    #: The names of pinned products that turned out to be another product of the array.
    aliases: dict[str, Product]
    changes: Changes
    interrupted: bool


def evolve(
    model: Model,
    goals: Sequence[Goal],
    earlier: Mapping[str, Mapping[str, Value]],
    *,
    id_length: int = ID_LENGTH,
    seed: int = 0,
    effort: float = 1,
    progress: Callable[[str], None] | None = None,
) -> Evolved:
    """Meet the goals, starting from the values of earlier products, which keep their ids.

    Each is repaired to the nearest valid product. What is then missing goes into the values
    that they left open, else into small edits, else into new products; one that is not needed is
    dropped. The default product and the pinned ones stay what their names say. New products get
    so many characters of their hash, and never an id of the earlier ones.
    """
    repairer = Repairer(model)
    pins = {pin.name: pin.condition for pin in model.pinned}
    held: dict[Product, str] = {model.space.default: DEFAULT} if DEFAULT in earlier else {}
    for name in filter(earlier.__contains__, pins):
        held.setdefault(repairer.repair(earlier[name], pins[name]), name)
    start: dict[Product, str] = {}
    for id, values in earlier.items():
        if id != DEFAULT and id not in pins and (product := repairer.repair(values)) not in held:
            start.setdefault(product, id)
            if progress:
                progress(f"repairing: {plural(len(start), 'product')}")
    unplaced = [name for name in pins if name not in held.values()]
    given = [earlier[id] for id in start.values()]
    array = cover(
        model,
        goals,
        keep=list(held),
        pinned=[pins[name] for name in unplaced],
        start=list(start),
        movable=[name for name in model.features if any(name not in row for row in given)],
        seed=seed,
        effort=effort,
        progress=progress,
    )

    ids, starters = dict(enumerate(held.values())), list(start.values())
    ids |= {index: starters[n] for index, n in enumerate(array.origins) if n is not None}
    pinned = dict(zip(unplaced, array.pinned, strict=True))
    for name, index in pinned.items():
        ids.setdefault(index, name)
    taken = {*earlier, *pins, *model.features}
    for index, product in enumerate(array.products):
        if index not in ids:
            ids[index] = _new_id(product, id_length, taken)
            taken.add(ids[index])
    named = {ids[n]: product.named(ids[n]) for n, product in enumerate(array.products)}
    products = [named[id] for id in dict.fromkeys([*earlier, *named]) if id in named]
    aliases = {name: named[ids[index]] for name, index in pinned.items() if ids[index] != name}

    changes = Changes(dropped=[id for id in earlier if id not in named])
    for product in products:
        if product.id not in earlier:
            changes.added.append(product.id)
        elif changed := repairer.changed(earlier[product.id], product):
            changes.edited[product.id] = changed
        else:
            changes.kept.append(product.id)
    return Evolved(products, array.lower_bound, aliases, changes, array.interrupted)


def _new_id(product: Product, length: int, taken: Collection[str]) -> str:
    if product.id == DEFAULT and DEFAULT not in taken:
        return DEFAULT
    id = product.id[:length]
    while id in taken:
        id += "0"  # no hash has this digit
    return id
