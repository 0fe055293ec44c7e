"""Model-based tests: one state machine with variability, and the paths of each product."""

from pytest_cit.machines.machine import Machine
from pytest_cit.machines.walking import Path, Step

__all__ = ["Machine", "Path", "Step"]
