"""From failures to causes, by probes. It knows nothing of pytest: it is handed an oracle."""

from pytest_cit.diagnosis.engine import NOT_RUN, PASS, PRODUCT, Diagnosis, Finding, Probe

__all__ = ["NOT_RUN", "PASS", "PRODUCT", "Diagnosis", "Finding", "Probe"]
