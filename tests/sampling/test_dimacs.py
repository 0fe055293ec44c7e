"""The DIMACS reader."""

import pytest

from pytest_cit.errors import CitError
from pytest_cit.formats import dimacs


@pytest.fixture
def read(tmp_path):
    def read(text):
        path = tmp_path / "model.cnf"
        path.write_bytes(text.encode())
        return dimacs.read(path)

    return read


def test_declared_variables_are_features_even_if_unused(read):
    assert read("p cnf 3 1\n1 0\n").concrete == ("x1", "x2", "x3")


def test_names_come_from_comments(read):
    comments = 'c made by hand\nc 1 dark mode\nc 2$ helper\nc 3 PORT nonbool "80"\nc 4 PORT bool\n'
    assert read(comments + "p cnf 5 0\n").concrete == (
        "dark mode",
        "helper",
        "PORT",
        "PORT_4",
        "x5",
    )


@pytest.mark.parametrize(
    "text",
    [
        "p cnf 2 2\n1 -2 0\n2 0\n",
        "\ufeffP CNF  2 2\r\n\r\n 1\t-2 0 \r\nC note\r\n2 0",
        "p cnf 2 2\n1\n-2 0 +2 0\n%\n0\n",
    ],
)
def test_layout_does_not_matter(read, text):
    assert [str(rule.condition) for rule in read(text).constraints] == ["x1 or not x2", "x2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "model.cnf: expected the line 'p cnf"),
        ("c 1 A\n1 0\n", ":2: expected the line 'p cnf"),
        ("p cnf 2 1\n1 3 0\n", ":2: expected a whole number from -2 to 2, found '3'"),
        ("p cnf 2 1\n1,2,0\n", ":2: expected a whole number"),
        ("p cnf 2 2\n1 0\n", ":1: this line declares 2 clauses, but the file has 1"),
        ("p cnf 2 2\n1 0\n2 -1\n", ":3: the last clause does not end with 0"),
        ("p cnf 999999999 0\n", "over the limit"),
    ],
)
def test_mistakes_are_errors_with_their_line(read, text, message):
    with pytest.raises(CitError, match=message):
        read(text)
