import pytest

from notes import Notebook


@pytest.fixture
def notebook(tmp_path):
    return Notebook(tmp_path)
