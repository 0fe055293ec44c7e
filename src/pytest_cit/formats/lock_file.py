"""``cit.lock``: JSON with a value on each line, and each product as it differs from the default."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

from pytest_cit.errors import CitError, Place
from pytest_cit.files import MAX_RESULT_BYTES, read_text, write_text
from pytest_cit.model import DEFAULT

FORMAT = 1
_ABOUT = "The products that pytest-cit runs. Commit this file; pytest --cit-lock updates it."
_ID = re.compile(r"[A-Za-z0-9_.+-]+")
_REMEDY = "Restore it from version control, or delete it and run pytest --cit-lock"

_T = TypeVar("_T")

#: A switch is a boolean. An option is the label of its value, or None if it has none.
Values: TypeAlias = Mapping[str, str | bool | None]


class StoredGoal(NamedTuple):
    t: int
    condition: str
    features: tuple[str, ...] | None


@dataclass(frozen=True)
class Lock:
    t: int
    seed: int
    lower_bound: int
    #: A digest of the model that the products were made for.
    model: str
    #: What the tests asked for, beyond the model's own goals.
    goals: Sequence[StoredGoal]
    abstract: Sequence[str]
    #: The names of pinned products that are another product, with its id.
    aliases: Mapping[str, str]
    #: By id, each with every feature. The default product is one of them.
    products: Mapping[str, Values]


def write(path: Path, lock: Lock) -> None:
    default = lock.products[DEFAULT]
    document = {
        "format": FORMAT,
        "about": _ABOUT,
        "t": lock.t,
        "seed": lock.seed,
        "lower_bound": lock.lower_bound,
        "model": lock.model,
        "goals": [
            {key: value for key, value in goal._asdict().items() if value is not None}
            for goal in lock.goals
        ],
        "abstract": lock.abstract,
        "aliases": lock.aliases,
        "products": {
            id: {
                name: values[name]
                for name in sorted(values)
                if id == DEFAULT or values[name] != default[name]
            }
            for id, values in lock.products.items()
        },
    }
    write_text(path, json.dumps(document, indent=2, ensure_ascii=False) + "\n")


def read(path: Path) -> Lock:
    text, line = read_text(path, MAX_RESULT_BYTES), None
    try:
        document = _typed(json.loads(text, object_pairs_hook=_unique), dict, "the file")
        version = _typed(document.get("format"), int, "'format'")
        if version > FORMAT:
            raise CitError(
                f"this lock has format {version}, and this pytest-cit reads up to {FORMAT}; "
                "upgrade pytest-cit",
                Place(str(path)),
            )
        if version < 1:
            raise ValueError(f"there is no format {version}")
        return _lock(document)
    except json.JSONDecodeError as error:
        conflict = re.search(r"^<{7} ", text, re.MULTILINE)
        problem, line = "it has a merge conflict" if conflict else error.msg, error.lineno
    except (ValueError, RecursionError) as error:
        problem = str(error)
    raise CitError(f"the lock is damaged: {problem}. {_REMEDY}", Place(str(path), line))


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"{key!r} is there twice")
        mapping[key] = value
    return mapping


def _typed(value: object, kind: type[_T], what: str) -> _T:
    if type(value) is not kind:
        nouns = {dict: "an object", list: "a list", str: "text", int: "a whole number"}
        raise ValueError(
            f"{what} is not {nouns[kind]}" if value is not None else f"{what} is missing"
        )
    return value


def _texts(value: object, what: str) -> tuple[str, ...]:
    return tuple(_typed(item, str, f"an item of {what}") for item in _typed(value, list, what))


def _strength(value: object, least: int) -> int:
    if not least <= (t := _typed(value, int, "'t'")) <= 6:
        raise ValueError(f"t={t} is not from {least} to 6")
    return t


def _goal(entry: object) -> StoredGoal:
    goal = _typed(entry, dict, "a goal")
    return StoredGoal(
        _strength(goal.get("t"), 0),
        _typed(goal.get("condition"), str, "the condition of a goal"),
        _texts(goal["features"], "'features'") if "features" in goal else None,
    )


def _lock(document: Mapping[str, object]) -> Lock:
    def field(key: str, kind: type[_T]) -> _T:
        return _typed(document.get(key), kind, repr(key))

    entries, aliases = field("products", dict), field("aliases", dict)
    default = _typed(entries.get(DEFAULT), dict, "the default product")
    for id, values in entries.items():
        if not _ID.fullmatch(id):
            raise ValueError(f"{id!r} is not an id")
        for name, value in _typed(values, dict, f"product {id}").items():
            if name not in default:
                raise ValueError(f"product {id} has {name!r}, which the default product lacks")
            if not isinstance(value, str | bool | None):
                raise ValueError(f"product {id} must give {name!r} text, true, false or null")
    for name, id in aliases.items():
        if _typed(id, str, f"the alias {name!r}") not in entries:
            raise ValueError(f"the alias {name!r} names no product")
    return Lock(
        t=_strength(document.get("t"), 1),
        seed=field("seed", int),
        lower_bound=field("lower_bound", int),
        model=field("model", str),
        goals=list(map(_goal, field("goals", list))),
        abstract=_texts(document.get("abstract"), "'abstract'"),
        aliases=aliases,
        products={id: default | values for id, values in entries.items()},
    )
