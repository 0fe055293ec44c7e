import math
import operator
from itertools import product
from random import Random

import pytest

from pytest_cit.model.counting import count

SYSTEM = """[System]
-- a comment
Name: demo
[Parameter]
OS (enum) : Linux, Windows XP, 7
TLS (boolean) : TRUE, false
N (int) : -7, 0, 2, 5,
M (Range) : [1..3]
"""
ROWS = list(product(["Linux", "Windows XP", "7"], [False, True], [-7, 0, 2, 5], [1, 2, 3]))


def integers(size, values, constraint):
    parameters = "".join(f"P{n} (int) : {values}\n" for n in range(size))
    return f"[Parameter]\n{parameters}[Constraint]\n{constraint}"


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ('(OS = "Windows XP") => (TLS = true)', lambda o, t, n, m: o != "Windows XP" or t),
        ('((OS)!=("7"))||((TLS)!=(true))', lambda o, t, n, m: o != "7" or not t),
        (
            "C1: OS = Linux || OS == 7 && !TLS",
            lambda o, t, n, m: o == "Linux" or (o == "7" and not t),
        ),
        ("N + M * 2 > 5 - -1", lambda o, t, n, m: n + m * 2 > 6),
        ("N - M - 1 >= 0 -- why", lambda o, t, n, m: n - m >= 1),
        ("N / M = -3", lambda o, t, n, m: (n, m) == (-7, 2)),
        ("N % M = -1", lambda o, t, n, m: math.fmod(n, m) == -1),
        ("M / N >= 0", lambda o, t, n, m: n != 0),
        ("TLS = (N < M)", lambda o, t, n, m: t == (n < m)),
    ],
)
def test_constraints_hold_arithmetic(load, products, text, holds):
    model = load(f"{SYSTEM}[Constraint]\n{text}", "m.txt")
    assert products(model) == {row for row in ROWS if holds(*row)}


@pytest.mark.parametrize("seed", range(24))
def test_sums_agree_with_brute_force(load, products, seed):
    random = Random(seed)
    signs = {"=": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
    sign, test = list(signs.items())[seed % 6]
    values, factors = random.sample(range(-4, 9), 3), random.choices([-3, -1, 1, 2, 4, 6], k=6)
    bound = sum(factor * random.choice(values) for factor in factors) + (sign != "=") * (seed % 4)
    total = " + ".join(f"{factor} * P{n}" for n, factor in enumerate(factors))
    model = load(integers(6, str(values)[1:-1], f"{total} {sign} {bound} || P0 = P1"), "m.acts")
    assert products(model) == {
        row
        for row in product(values, repeat=6)
        if getattr(operator, test)(sum(map(operator.mul, factors, row)), bound) or row[0] == row[1]
    }


def test_a_long_sum_needs_few_clauses(load):
    model = load(integers(8, "0..9", " + ".join(f"P{n}" for n in range(8)) + " <= 9"), "m.txt")
    assert len(model.cnf().clauses) < 10_000
    assert count(model) == math.comb(8 + 9, 9)


def test_relations_are_strengths_and_given_tests_are_pinned(load):
    text = "[Relation]\nR1 : (OS, N, M, 3)\n[Test Set]\nOS,TLS,N,M\nLinux,TRUE,*,2"
    model = load(SYSTEM + text, "m.txt")
    assert [(entry.t, entry.features) for entry in model.strength] == [(3, ("OS", "N", "M"))]
    assert [str(pin.condition) for pin in model.pinned] == ["OS == Linux and TLS and M == 2"]


def test_a_comment_is_no_part_of_a_value(load):
    model = load('[Parameter]\nA (enum): --fast, "x -- y", z -- for now, three', "m.txt")
    assert model.features["A"].values == ("--fast", "x -- y", "z")


def test_a_value_that_an_enum_lacks_is_announced(load, caplog):
    load(SYSTEM + '[Constraint]\nOS != "linux"', "m.txt")
    assert """10: OS never has the value "linux"; did you mean 'Linux'?""" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SYSTEM + "X (float) : 1.5", "9: the type 'float' is not supported"),
        (SYSTEM + "X (int) : a", "9: expected a whole number for X, found 'a'"),
        (SYSTEM + "X (int) : 1..999999999999", "9: X has 999,999,999,999 values, over the limit"),
        (SYSTEM + "[Constrain]\nTLS", "9: the section [Constrain] is not supported; did you mean"),
        (SYSTEM + "[Constraint]\ntls", "10: unknown feature 'tls'; did you mean 'TLS'?"),
        (SYSTEM + "[Constraint]\nN + 1", "10: a value stands where a condition should"),
        (SYSTEM + "[Constraint]\nOS + 1 = 2", "10: arithmetic needs numbers"),
        (SYSTEM + '[Constraint]\nOS < "7"', "10: OS is an enum, whose values have no order"),
        (SYSTEM + "[Constraint]\nTLS N", "10: expected '&&', '||', '=>' or the end"),
        (SYSTEM + "[Relation]\nR : (OS, N, 9)", "10: expected a strength from 1 to 6"),
        (SYSTEM + "[Constraint]\nTLS\n[Test Set]\nTLS\nfalse", "13: this test is not valid"),
        (integers(500, "1..999", ""), "102: the model is over the limit of 100,000 values"),
        (integers(4, "1..100", "P0 * P1 * P2 * P3 > 5"), "7: this arithmetic over 4 features"),
    ],
    ids=lambda text: text[-30:],
)
def test_mistakes_are_named_with_their_line(refusal, text, message):
    assert message in refusal(text, "m.txt")
