"""Feature tests in the source: the branches that they guard, as goals for the sampler."""

from pytest_cit.guards.criteria import CRITERIA
from pytest_cit.guards.findings import Findings
from pytest_cit.guards.scanning import Scan, scan

__all__ = ["CRITERIA", "Findings", "Scan", "scan"]
