"""DIMACS CNF. Each variable is a switch, named by a comment such as ``c 7 CACHE``."""

from __future__ import annotations

import re
from pathlib import Path

from pytest_cit.errors import CitError, Place, plural
from pytest_cit.files import read_text
from pytest_cit.model import Condition, Constraint, Feature, Model, Not, On, Or

MAX_VARIABLES = 100_000

#: Some writers put ``$`` after a helper variable's number, and a Kconfig type after its name.
_NAME = re.compile(r"c\s+(\d{1,9})\$?\s+(.+?)(?:\s+(?:(?:non|choice_)?bool|hidden_\w+)\b.*)?")
_HEADER = re.compile(r"p\s+cnf\s+(\d{1,9})\s+(\d{1,12})", re.IGNORECASE)


def read(path: Path) -> Model:
    source = str(path)
    comments: dict[int, str] = {}
    body: list[tuple[int, str]] = []
    for number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
        if line == "%":  # SATLIB's files end like this, before a stray 0.
            break
        if line.startswith(("c", "C")):
            if named := _NAME.fullmatch("c" + line[1:]):
                comments.setdefault(int(named[1]), named[2])
        elif line:
            body.append((number, line))
    place = Place(source, body[0][0] if body else None)
    header = _HEADER.fullmatch(body[0][1]) if body else None
    if header is None:
        raise CitError("expected the line 'p cnf VARIABLES CLAUSES' before any clause", place)
    variables, declared = map(int, header.groups())
    if variables > MAX_VARIABLES:
        raise CitError(f"{variables:,} variables are over the limit of {MAX_VARIABLES:,}", place)
    names = _names(variables, comments)
    constraints = _clauses(body[1:], names, source)
    if len(constraints) < declared:
        raise CitError(
            f"this line declares {plural(declared, 'clause')}, but the file has "
            f"{len(constraints):,}; is it cut short?",
            place,
        )
    features = {name: Feature(name, place=place) for name in names}
    return Model(features, constraints=tuple(constraints), place=Place(source))


def _names(variables: int, comments: dict[int, str]) -> list[str]:
    """A name for each variable. One that is already taken gets the variable's number added."""
    names: dict[str, None] = {}
    for variable in range(1, variables + 1):
        name = comments.get(variable, f"x{variable}")
        while name in names:
            name += f"_{variable}"
        names[name] = None
    return list(names)


def _clauses(lines: list[tuple[int, str]], names: list[str], source: str) -> list[Constraint]:
    conditions: dict[str, Condition] = {}
    for variable, name in enumerate(names, 1):
        conditions[str(variable)] = conditions[f"+{variable}"] = On(name)
        conditions[str(-variable)] = Not(On(name))
    constraints = []
    parts: list[Condition] = []
    for number, line in lines:
        for word in line.split():
            if word in conditions:
                parts.append(conditions[word])
            elif word == "0":
                constraints.append(Constraint(Or(tuple(parts)), place=Place(source, number)))
                parts = []
            else:
                expected = f"a whole number from -{len(names)} to {len(names)}"
                raise CitError(f"expected {expected}, found {word[:40]!r}", Place(source, number))
    if parts:
        raise CitError("the last clause does not end with 0", Place(source, lines[-1][0]))
    return constraints
