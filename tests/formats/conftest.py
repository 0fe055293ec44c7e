import os
import textwrap
from itertools import compress

import pytest

from pytest_cit import formats
from pytest_cit.errors import CitError
from pytest_cit.model.solver import Solver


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
        return str(caught.value).replace(f"{tmp_path}{os.sep}", "")

    return refusal


@pytest.fixture
def products():
    """All products of a small model, each as a tuple of its features' values."""

    def products(model, names=None):
        cnf = model.cnf()
        solver, found = Solver(cnf.variables, cnf.clauses), set()
        while solver.solve():
            literals = solver.assignment()[: model.size]
            product = model.space.product(literals)
            found.add(tuple(product[name] for name in names or model.features))
            solver.add([-literal for literal in literals])
        return found

    return products


@pytest.fixture
def selections(products):
    """All products of a small model of switches, each as the names of those that are on."""

    def selections(model):
        return {" ".join(compress(model.features, row)) for row in products(model)}

    return selections


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")

    return write
