"""Tests for feature combinations, composed from suites that were written for single features.

The method is that of Fischer, Michelon, Ramler, Linsbauer and Egyed, "Automated test reuse for
highly configurable software" (2020).
"""

from pytest_cit.compose.family import Family, Suite
from pytest_cit.compose.hints import Hint
from pytest_cit.compose.writing import CONFLICT

__all__ = ["CONFLICT", "Family", "Hint", "Suite"]
