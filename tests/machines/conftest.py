from pathlib import Path

import pytest

from pytest_cit import formats
from pytest_cit.errors import Place


@pytest.fixture(scope="session")
def microwave():
    """The folder of the example."""
    return Path(__file__).parents[2] / "examples" / "microwave"


@pytest.fixture(scope="session")
def switches():
    """A model of three switches."""
    return formats.from_mapping({"features": ["A", "B", "C"]}, Place("model"), Path())


@pytest.fixture(scope="session")
def having(switches):
    return lambda text: switches.space.nearest(switches.parse(text))
