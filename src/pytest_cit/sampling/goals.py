"""Goals: all that anyone asks of the sampler."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

from pytest_cit.errors import CitError
from pytest_cit.model import TRUE, And, Condition, Implies, Is, Model, Not, On, Or

MAX_T = 6


@dataclass(frozen=True)
class Goal:
    """Cover every valid interaction of strength t among these features, under this condition.

    No ``features`` means all concrete ones, and a t above their number means all at once.
    With t=0, some product must meet the condition. One that cannot hold asks for nothing.
    """

    t: int
    features: tuple[str, ...] | None = None
    condition: Condition = TRUE

    def __post_init__(self) -> None:
        if not 0 <= self.t <= MAX_T:
            raise CitError(f"the strength t can be at most {MAX_T}, and not negative; got {self.t}")

    def names(self, model: Model) -> tuple[str, ...]:
        """The features, each once."""
        if self.features is None:
            return model.concrete
        return tuple(model.feature(name).name for name in dict.fromkeys(self.features))


def model_goals(model: Model, t: int) -> list[Goal]:
    """Strength t for all concrete features, and what the model's ``strength`` adds."""
    further = (
        Goal(t if entry.t is None else entry.t, entry.features, entry.condition)
        for entry in model.strength
    )
    return [Goal(t), *further]


def essential(model: Model, goals: Iterable[Goal]) -> list[Goal]:
    """The goals, less those that come free with the strongest one over all features."""
    distinct = list(dict.fromkeys(goals))
    plain = [goal for goal in distinct if goal.features is None and goal.condition == TRUE]
    if not plain:
        return distinct
    base = max(plain, key=lambda goal: goal.t)
    concrete = set(model.concrete)
    return [base] + [
        goal
        for goal in distinct
        if goal.t + _width(model, goal.condition, True) > base.t
        or (goal.features is not None and not concrete.issuperset(goal.features))
    ]


def _width(model: Model, condition: Condition, outcome: bool) -> float:
    """How many values of concrete features, at most, it takes to force this outcome."""
    match condition:
        case On(name) | Is(name):
            feature = model.features[name]
            may_lack_value = feature.parent is not None or name not in model.required
            unnamed = feature.is_option and not outcome and may_lack_value
            return inf if feature.abstract or unnamed else 1
        case Not(part):
            return _width(model, part, not outcome)
        case Implies(left, right):
            return _width(model, Or((Not(left), right)), outcome)
        case And(parts) | Or(parts):
            widths = [_width(model, part, outcome) for part in parts]
            return sum(widths) if isinstance(condition, And) == outcome else max(widths, default=0)
    return inf
