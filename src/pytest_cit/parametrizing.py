"""``pytest_cit.parametrize``: a covering array in place of stacked ``parametrize`` marks.

The sampler never sees a value. Each argument is an option whose values are positions in the
user's list, so values need not be hashable or distinct, and calls of one shape share an array.
"""

from __future__ import annotations

import enum
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress, islice
from math import prod
from typing import Any, TypeAlias

import pytest

from pytest_cit.api import check_strength
from pytest_cit.errors import CitError, Place
from pytest_cit.model import (
    FALSE,
    TRUE,
    And,
    Condition,
    Constraint,
    Count,
    Feature,
    Iff,
    Implies,
    Is,
    Model,
    Not,
    On,
    Or,
    Product,
    Value,
    label,
    names,
)
from pytest_cit.model.conditions import atoms
from pytest_cit.model.parsing import parse
from pytest_cit.sampling import Goal, cover
from pytest_cit.sampling.problem import MAX_PRODUCTS

#: Longer text would make an id unreadable, so its position names it, as in pytest.
MAX_ID = 100
#: A suite may have hundreds of these marks, and each collection pays for all of them.
EFFORT = 0.25
#: The sampler sees at least this many of the values that are alike.
ENOUGH_ALIKE = 16

#: For each list, whether each of its values has marks.
_Shape: TypeAlias = tuple[tuple[bool, ...], ...]
#: A case, as a position in each list.
_Row: TypeAlias = tuple[int, ...]

_ParameterSet: Any = type(pytest.param())  # public only since pytest 9.2
_MAPPING_HINT = 'give an argument of that name in a mapping: parametrize({{"{}": [...]}}, ...)'


def parametrize(
    mapping: Mapping[str, Iterable[Any]] | None = None,
    /,
    *,
    t: int = 2,
    where: str | None = None,
    **arguments: Iterable[Any],
) -> pytest.MarkDecorator:
    """A mark that runs a test on few cases, which hold every combination of t arguments' values.

    ``where`` is a condition that every case meets. ``mapping`` takes the arguments that cannot
    be keywords: one named ``t`` or ``where``, or several that vary together (``"text, length"``).
    """
    __tracebackhide__ = True
    try:
        return _mark(_lists(mapping, arguments), t, where)
    except CitError as error:
        # Raised anew, so that the traceback ends at the user's decorator.
        raise CitError(error.message, Place("pytest_cit.parametrize")) from None


def _lists(mapping: object, arguments: Mapping[str, Any]) -> list[_List]:
    if not isinstance(mapping, Mapping | None):
        raise CitError("name each list of values, as in parametrize(a=[1, 2], b=[3, 4])")
    lists = [_List(*entry) for entry in (*(mapping or {}).items(), *arguments.items())]
    for name, count in Counter(name for each in lists for name in each.names).items():
        if count > 1:
            raise CitError(f"the argument {name!r} is given twice")
    return lists


def _mark(lists: Sequence[_List], t: int, where: str | None) -> pytest.MarkDecorator:
    if isinstance(t, Iterable) and not isinstance(t, str):
        raise CitError(f"t is the strength; {_MAPPING_HINT.format('t')}")
    if not isinstance(where, str | None):
        raise CitError(f"where is one condition, as text; {_MAPPING_HINT.format('where')}")
    check_strength(t)
    if not lists:
        raise CitError("give at least one list of values, as in parametrize(a=[1, 2], b=[3, 4])")
    rows: Sequence[_Row] = ()
    # With an empty list there is no case, and pytest's `empty_parameter_set_mark` decides.
    if all(each.entries for each in lists):
        shape = tuple(tuple(bool(entry.marks) for entry in each.entries) for each in lists)
        rows = _rows(shape, t, TRUE if where is None else _Where(lists, where).condition())
        if not rows:
            raise CitError(f"no combination of the values meets where={where!r}")
    cases = [_case([each.entries[i] for each, i in zip(lists, row, strict=True)]) for row in rows]
    return pytest.mark.parametrize([name for each in lists for name in each.names], cases)


def _case(entries: Sequence[_Entry]) -> Any:
    return pytest.param(
        *(value for entry in entries for value in entry.values),
        marks=[mark for entry in entries for mark in entry.marks],
        id="-".join(entry.id for entry in entries if entry.id is not None),
    )


@cache
def _rows(shape: _Shape, t: int, where: Condition) -> list[_Row]:
    """The cases, in the order of the lists.

    The sampler is slow on options with hundreds of values, and need not see them all. Values are
    *alike* if neither marks nor ``where`` tell them apart, and one that was left out can repeat
    the cases of one that is like it. For the t longest lists, that wastes next to no case.
    """
    sizes = sorted(map(len, shape), reverse=True)
    if (least := prod(sizes[:t])) > MAX_PRODUCTS:
        raise CitError(f"t={t} takes up to {least:,} cases; the limit is {MAX_PRODUCTS:,}. Lower t")
    enough = max([ENOUGH_ALIKE, *sizes[t:]])
    kinds = [_alike(number, marks, where) for number, marks in enumerate(shape)]
    sampled = [
        {position: marks[position] for kind in its for position in kind[:enough]}
        for marks, its in zip(shape, kinds, strict=True)
    ]
    rows = _cover(sampled, t, where)
    for number, its in enumerate(kinds):
        holders = defaultdict(list)
        for row in rows:
            holders[row[number]].append(row)
        for kind in its:
            cheapest = min((holders[position] for position in kind[:enough]), key=len)
            for position in kind[enough:]:
                rows += [(*row[:number], position, *row[number + 1 :]) for row in cheapest]
    return sorted(rows)


def _alike(number: int, marks: Sequence[bool], where: Condition) -> list[list[int]]:
    """The positions in a list, in groups that are alike."""
    tests = [
        set(atom.labels) for atom in atoms(where) if type(atom) is Is and atom.name == str(number)
    ]
    kinds = defaultdict(list)
    for position, has_marks in enumerate(marks):
        kinds[has_marks, *(str(position) in labels for labels in tests)].append(position)
    return list(kinds.values())


def _cover(lists: Sequence[Mapping[int, bool]], t: int, where: Condition) -> list[_Row]:
    """A covering array of these positions, each given with whether it has marks.

    A mark may skip or deselect its case, or excuse its failure, and whatever only that case
    covered would go untested. So cases with no marked value first cover all that they can,
    then cases with one, and so on: a marked case is needed only for its own marked values.
    """

    def narrowed(part: Condition) -> Condition | None:
        if not isinstance(part, Is):
            return None
        return _among(int(part.name), lists[int(part.name)].keys() & map(int, part.labels))

    options = {str(n): Feature(str(n), values=tuple(each)) for n, each in enumerate(lists)}
    model = Model(options, constraints=(Constraint(_rewritten(where, narrowed)),))
    if not model.space.possible():
        return []
    marked = tuple(
        _among(number, list(compress(each, each.values())))
        for number, each in enumerate(lists)
        if any(each.values())
    )
    products: Sequence[Product] = ()
    for most in range(len(marked) + 1):
        within = Count(0, most, marked) if most < len(marked) else TRUE
        try:
            array = cover(model, [Goal(t)], keep=products, within=within, effort=EFFORT)
        except CitError as error:  # the sampler's advice is about model files
            raise CitError(f"{error.message.partition('. Lower t')[0]}. Lower t") from None
        if array.interrupted:
            raise KeyboardInterrupt
        products = array.products
    return [tuple(int(label(value)) for value in product.values()) for product in products]


def _rewritten(condition: Condition, rule: Callable[[Condition], Condition | None]) -> Condition:
    """The condition, with each outermost part for which the rule gives another replaced."""
    if (other := rule(condition)) is not None:
        return other
    match condition:
        case Not(part):
            return Not(_rewritten(part, rule))
        case Implies(left, right) | Iff(left, right):
            return type(condition)(_rewritten(left, rule), _rewritten(right, rule))
        case And() | Or() | Count():
            parts = tuple(_rewritten(part, rule) for part in condition.parts)
            return replace(condition, parts=parts)
    return condition


def _among(number: int, positions: Collection[int]) -> Condition:
    """The condition that a case takes one of these entries of a list."""
    return Is(str(number), tuple(map(str, sorted(positions)))) if positions else FALSE


@dataclass(frozen=True)
class _Entry:
    """One item of a list, with a value for each of the list's names."""

    values: Sequence[Any]
    marks: Collection[Any]
    #: None for ``pytest.HIDDEN_PARAM``.
    id: str | None


class _List:
    """The values of one argument, or of several that vary together."""

    def __init__(self, key: object, items: object) -> None:
        self.names = key.replace(",", " ").split() if isinstance(key, str) else []
        if not self.names:
            raise CitError(f"{key!r} is not the name of an argument")
        if isinstance(items, str | bytes) or not isinstance(items, Iterable):
            raise CitError(f"{key} takes a list of values, not a {type(items).__name__}")
        listed = list(islice(items, MAX_PRODUCTS + 1))
        if len(listed) > MAX_PRODUCTS:
            raise CitError(f"{key} has over {MAX_PRODUCTS:,} values, which is the limit")
        if isinstance(items, set | frozenset):
            # The order of a set differs from process to process, and so between xdist workers.
            by_id = {_plain_id(item): item for item in listed}
            if None in by_id or len(by_id) < len(listed):
                raise CitError(f"{key} is a set whose values have no stable order; use a list")
            listed = [by_id[id] for id in sorted(by_id, key=str)]
        entries = [self._entry(item, position) for position, item in enumerate(listed)]
        uses = Counter(entry.id for entry in entries)
        self.entries = [
            replace(entry, id=f"{entry.id or ''}_{position}") if uses[entry.id] > 1 else entry
            for position, entry in enumerate(entries)
        ]

    def _entry(self, item: Any, position: int) -> _Entry:
        if isinstance(item, _ParameterSet):
            values, marks, id = item.values, item.marks, item.id
        else:
            together = len(self.names) > 1 and isinstance(item, tuple | list)
            values, marks, id = item if together else [item], (), None
        if len(values) != len(self.names):
            raise CitError(
                f"each item of {', '.join(self.names)} must hold {len(self.names)} of the test's "
                f"values, but the one at index {position} holds {len(values)}"
            )
        if id is None:
            ids = zip(self.names, map(_plain_id, values), strict=True)
            id = "-".join(f"{name}{position}" if text is None else text for name, text in ids)
        return _Entry(values, marks, id if isinstance(id, str) else None)


def _plain_id(value: object) -> str | None:
    """The id that pytest takes from a value, if it takes one."""
    if isinstance(value, re.Pattern):
        value = value.pattern
    if isinstance(value, bytes):
        value = value.decode("latin-1")
    if isinstance(value, str):
        return str.__str__(value) if len(value) <= MAX_ID else None
    if isinstance(value, int | float | complex | enum.Enum | None):
        return str(value)
    name = getattr(value, "__name__", None)
    return name if isinstance(name, str) else None


class _Where:
    """Parses a condition on the arguments' values, and restates it on positions in their lists.

    It is parsed against a feature for each argument. That feature's values are all the words
    for the argument's values: numbers and text as they are, anything else by its id.
    """

    def __init__(self, lists: Sequence[_List], text: str) -> None:
        self._text = text
        self._objects: dict[str, Any] = {}
        self._features: dict[str, Feature] = {}
        #: For each argument, the number of its list, and its values.
        self._columns: dict[str, tuple[int, list[Any]]] = {}
        #: For an argument and a word, the positions of the values that it names.
        self._positions: dict[tuple[str, str], list[int]] = defaultdict(list)
        for number, each in enumerate(lists):
            for column, name in enumerate(each.names):
                self._columns[name] = number, [entry.values[column] for entry in each.entries]
                domain = {}
                for position, entry in enumerate(each.entries if name in text else ()):
                    for word in self._words(entry.values[column], f"{name}{position}", entry):
                        domain[label(word)] = word
                        self._positions[name, label(word)].append(position)
                self._features[name] = Feature(name, values=tuple(domain.values()))

    def _words(self, value: Any, fallback: str, entry: _Entry) -> list[Value]:
        if value is None or type(value) in (str, int, float, bool):
            word = value
        elif isinstance(value, int | float) and not isinstance(value, enum.Enum):
            word = int(value) if isinstance(value, int) else float(value)
        else:
            word = self._shared_word(value, _plain_id(value) or fallback)
        ids = (_plain_id(value) or fallback, entry.id if len(entry.values) == 1 else None)
        # An id such as "1k" would stop its option from being compared as a number.
        return [word, *(id for id in ids if id and id != label(word) and id in self._text)]

    def _shared_word(self, value: Any, word: str) -> str:
        """Equal objects, and no others, have the same word: ``source != target`` needs that."""
        for known, other in self._objects.items():
            with suppress(Exception):  # as from an array, whose comparison has no truth value
                if other is value or (type(other) is type(value) and other == value):
                    return known
        if word in self._objects:
            word = f"{word}_{len(self._objects)}"
        self._objects[word] = value
        return word

    def condition(self) -> Condition:
        return _rewritten(parse(self._text, self._features), self._restated)

    def _restated(self, condition: Condition) -> Condition | None:
        match condition:
            case And((On(left), On(right), Not(same))) if _compares(same, left, right):
                # This is `left != right`, where the parser's `On` only means "has a value".
                return Not(_rewritten(same, self._restated))
            case On(name):
                number, values = self._columns[name]
                if not all(isinstance(value, bool) for value in values):
                    raise CitError(
                        f"in where={self._text!r}: {name} has values other than True and False, "
                        f"so compare it, as in '{Is(name, self._features[name].labels[:1])}'"
                    )
                return _among(number, list(compress(range(len(values)), values)))
            case Is(name, labels, negated):
                number, values = self._columns[name]
                found = {position for word in labels for position in self._meant(name, word)}
                return _among(number, set(range(len(values))) - found if negated else found)
        return None

    def _meant(self, name: str, word: str) -> list[int]:
        positions, (_, values) = self._positions[name, word], self._columns[name]
        if len({type(values[position]) for position in positions}) > 1:
            raise CitError(
                f"in where={self._text!r}: {word} could mean more than one value of {name}; "
                "name the one that you mean with pytest.param(..., id=...)"
            )
        return positions


def _compares(condition: Condition, left: str, right: str) -> bool:
    """Does it only compare these two features with values?"""
    return names(condition) == (left, right) and all(type(atom) is Is for atom in atoms(condition))
