"""The pytest plugin. pytest may compile this file in every run, so its hooks live elsewhere."""

from pytest_cit.running.importing import bypass_assertion_rewriting

_end_bypass = bypass_assertion_rewriting()
try:
    from pytest_cit.running.entering import (  # noqa: F401
        pytest_addhooks,
        pytest_addoption,
        pytest_collection_modifyitems,
        pytest_configure,
        pytest_generate_tests,
        pytest_load_initial_conftests,
    )
finally:
    _end_bypass()
