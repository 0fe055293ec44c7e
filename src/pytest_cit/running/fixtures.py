"""The fixtures. They exist only in a project with a model, so that no other's name is taken."""

from __future__ import annotations

import pytest

from pytest_cit.model import Product
from pytest_cit.running.applying import current


@pytest.fixture(scope="session")
def product() -> Product:
    """The product under test: a read-only mapping of features to values, with an ``id``."""
    return current()
