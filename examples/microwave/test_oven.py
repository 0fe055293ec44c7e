import pytest
from oven import Oven

from pytest_cit import Machine

microwave = Machine.from_use_cases("use_cases.yaml")


@pytest.mark.cit_paths(microwave, cover="decisions")
def test_oven(path, product):
    path.run(Oven(product))
