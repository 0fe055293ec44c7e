"""What a model is made of. Plain data, each piece with the place where the user wrote it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pytest_cit.errors import Place
from pytest_cit.model.conditions import TRUE, Condition, Value, label

#: The highest strength.
MAX_T = 6


@dataclass(frozen=True)
class Effects:
    """What one value of a feature does to a product's process.

    A variable that the model names anywhere is unset, and a module that it names anywhere
    is hidden, in every product where no value asks for it.
    """

    env: Mapping[str, str] = field(default_factory=dict)
    modules: tuple[str, ...] = ()
    args: tuple[str, ...] = ()


@dataclass(frozen=True)
class Feature:
    """A switch or, when it has ``values``, an option.

    An option outside a group has a value exactly when its parent is on.
    """

    name: str
    parent: str | None = None
    values: tuple[Value, ...] = ()
    #: The label of the value that the user prefers; None leaves it to the model.
    default: str | None = None
    abstract: bool = False
    mandatory: bool = False
    #: By the value's label, which for a switch is "true" or "false".
    effects: Mapping[str, Effects] = field(default_factory=dict)
    place: Place | None = None
    #: Other spellings of values, such as PICT prints, each with the value's label.
    aliases: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_option(self) -> bool:
        return bool(self.values)

    @property
    def domain(self) -> tuple[Value, ...]:
        return self.values or (False, True)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(map(label, self.domain))


@dataclass(frozen=True)
class Group:
    """While the parent is on, from ``least`` to ``most`` of these children are on."""

    parent: str | None
    members: tuple[str, ...]
    least: int
    most: int
    place: Place | None = None


@dataclass(frozen=True, slots=True)
class Constraint:
    condition: Condition
    #: The user's own words, where they differ from ``str(condition)``.
    text: str = ""
    place: Place | None = None

    def __str__(self) -> str:
        text = self.text or str(self.condition)
        return f"{text} ({self.place})" if self.place else text


@dataclass(frozen=True)
class Pattern:
    """An entry of ``tests:``. Both texts may hold the ``{feature}`` template."""

    glob: str
    condition: str
    place: Place | None = None


@dataclass(frozen=True)
class Pinned:
    """A product that every array holds; the sampler picks what the condition leaves open."""

    name: str
    condition: Condition
    place: Place | None = None


@dataclass(frozen=True)
class Strength:
    """A strength of its own for some features, in the products that meet a condition."""

    #: None is the strength of the run.
    t: int | None
    features: tuple[str, ...]
    place: Place | None = None
    condition: Condition = TRUE


@dataclass(frozen=True)
class Remark:
    """Something in another tool's file that the model does not hold."""

    text: str
    place: Place | None = None
    #: Whether it may be a mistake, which the user should hear of whenever the model is read.
    urgent: bool = False

    def __str__(self) -> str:
        return f"{self.place}: {self.text}" if self.place else self.text


@dataclass(frozen=True)
class Alternatives:
    """Implementations of one interface: an option's values, or the members of its group."""

    feature: str
    #: The label of the value, or the name of the member, that is right by definition.
    trusted: str | None = None


@dataclass(frozen=True)
class Segment:
    """A partial product that stands for ``weight`` users."""

    name: str
    values: Mapping[str, Value]
    weight: float
    place: Place | None = None


@dataclass(frozen=True)
class Variant:
    """A file or folder of tests, and the condition that it was written for."""

    path: Path
    condition: Condition
    place: Place | None = None
