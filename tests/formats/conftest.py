import textwrap

import pytest

from pytest_cit import formats
from pytest_cit.errors import CitError


@pytest.fixture
def load(tmp_path):
    """The model in a file with this text."""

    def load(text, name="cit.yaml"):
        path = tmp_path / name
        path.write_bytes(textwrap.dedent(text).lstrip("\n").encode())
        return formats.load(path)

    return load


@pytest.fixture
def refusal(load, tmp_path):
    """The message for a bad file, with paths relative to its folder."""

    def refusal(text, name="cit.yaml"):
        with pytest.raises(CitError) as caught:
            load(text, name)
        return str(caught.value).replace(str(tmp_path / name), name)

    return refusal
