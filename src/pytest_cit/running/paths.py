"""The cit_paths marker."""

import pytest


def generate_tests(metafunc: pytest.Metafunc) -> None:
    raise NotImplementedError
