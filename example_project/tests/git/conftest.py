"""A marker in a conftest binds every test below its folder."""

import pytest

pytestmark = pytest.mark.requires_feature("GIT")
