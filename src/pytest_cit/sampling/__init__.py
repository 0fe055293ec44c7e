"""Covering arrays: the fewest products that meet some goals, and what given products cover."""

from pytest_cit.sampling.covering import Array, cover
from pytest_cit.sampling.goals import MAX_T, Goal, model_goals
from pytest_cit.sampling.measuring import Coverage, curve, measure

__all__ = ["MAX_T", "Array", "Coverage", "Goal", "cover", "curve", "measure", "model_goals"]
