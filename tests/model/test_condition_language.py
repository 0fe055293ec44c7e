from itertools import product

import pytest

from pytest_cit.errors import CitError
from pytest_cit.model import Feature, Model

MODEL = Model(
    {
        feature.name: feature
        for feature in (
            *map(Feature, ["A", "B", "C", "dark mode", "c-ext"]),
            Feature("DB", "A", ("sqlite", "postgres", "memory")),
            Feature("low", values=(1, 2, 4)),
            Feature("high", values=(2, 4, None)),
        )
    }
)


def products():
    for literals in product(*map(MODEL.literals, MODEL.features)):
        chosen = dict(zip(MODEL.features, literals, strict=True))
        present = ["low", "high", "DB"]
        if chosen["A"] < 0:
            del chosen[present.pop()]
        yield MODEL.space.product([*chosen.values(), *(MODEL.variables[name] for name in present)])


MEANINGS = {
    "A or B and not C": lambda p: p["A"] or (p["B"] and not p["C"]),
    "A implies B implies C": lambda p: not (p["A"] and p["B"]) or p["C"],
    "A iff B or C": lambda p: p["A"] == (p["B"] or p["C"]),
    "dark mode": lambda p: p["dark mode"],
    "'dark mode' and c-ext": lambda p: p["dark mode"] and p["c-ext"],
    "B == off": lambda p: not p["B"],
    "DB": lambda p: p["DB"] is not None,
    "DB != memory": lambda p: p["DB"] in ("sqlite", "postgres"),
    "not DB == memory": lambda p: p["DB"] != "memory",
    "DB in [sqlite, memory]": lambda p: p["DB"] in ("sqlite", "memory"),
    "DB not in [sqlite, memory]": lambda p: p["DB"] == "postgres",
    "high >= 2.5": lambda p: p["high"] == 4,
    "high == null": lambda p: p["high"] is None,
    "low < high": lambda p: p["high"] is not None and p["low"] < p["high"],
    "low != high": lambda p: p["low"] != p["high"],
    "exactly 2 of [A, B, low > 1]": lambda p: p["A"] + p["B"] + (p["low"] > 1) == 2,
    "at least 2 of [A, B, C]": lambda p: p["A"] + p["B"] + p["C"] >= 2,
    "at most 1 of [A, B, C]": lambda p: p["A"] + p["B"] + p["C"] <= 1,
}


@pytest.mark.parametrize("text", MEANINGS)
def test_a_condition_means_what_it_says(text):
    condition = MODEL.parse(text)
    for candidate in products():
        assert candidate.holds(condition) == MEANINGS[text](candidate)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "expected a feature at the end"),
        ("A && B", "write 'and'"),
        ("A AND B", "write 'and'"),
        ("!A", "write 'not'"),
        ("NOT A", "write 'not'"),
        ("A excludes B", "write 'implies not'"),
        ("A == B", "write 'iff'"),
        ("A -> B", "write 'implies'"),
        ("DB = sqlite", "write '=='"),
        ("(A or B", "expected ')'"),
        ("A or 'B", "a quote is never closed"),
        ("A and dark mode", 'write "dark mode" with the quotes'),
        ("sqlite", "did you mean 'DB == sqlite'?"),
        ("DB == sqlit", "did you mean 'sqlite'?"),
        ("DB < 3", "compares numbers"),
        ("low < many", "compares numbers"),
        ("low < nan", "compares numbers"),
        ("DB != low", "have no value in common"),
        ("exactly 3 of [A, B]", "lists only 2"),
        ("not " * 60 + "A", "nested more than 50"),
    ],
)
def test_a_mistake_in_a_condition_says_how_to_fix_it(text, words):
    with pytest.raises(CitError) as caught:
        MODEL.parse(text)
    assert words in str(caught.value)
