"""The worked examples of the method (Javeed, 2015), with figures from exhaustive enumeration."""

import pytest

from pytest_cit.errors import CitError
from pytest_cit.guards import CRITERIA
from pytest_cit.model import all_of
from pytest_cit.sampling import Goal, cover, measure

E1 = """
if o1 or o2:
    if o2: ...
    elif o3 and not o4: ...
    elif o5 or o2: ...
if o3 and o5: ...
if o4: ...
"""
A2 = "FTTTT TFFFF FFFTF TTTFF TTFFT FFTFT TFTTT"
A3 = A2 + " FTFFF TTFTF FFFTT FFTTF"


@pytest.fixture
def example(source, monkeypatch):
    # The method's plain condition coverage, which MC/DC includes.
    monkeypatch.setitem(CRITERIA, "plain", ("outcome", "value"))

    def scan(text, criterion, t=1, options=5):
        names = ", ".join(f"o{n}" for n in range(1, options + 1))
        source.use(f"features: [{names}]\nguards: ['{{feature}}']")
        return source.scan(text, criterion, t)

    return scan


def rows(findings, text):
    model = findings.model
    return [
        model.space.nearest(all_of(model.setting(f"o{n}", c == "T") for n, c in enumerate(row, 1)))
        for row in text.split()
    ]


def score(findings, text):
    result = findings.measure(rows(findings, text))[-1]
    return result.covered, result.valid


def observable(findings, text):
    """For each operand that can decide its test: is that seen both ways?"""
    missed = findings.measure(rows(findings, text))[0].missed
    seen = {}
    for demand in findings.demands[1]:
        [each] = demand.obligations
        if each.kind == "decisive":
            key = each.decision.lines.start, each.text.split("`")[1]
            seen.setdefault(key, []).append(demand not in missed)
    return {key: all(ways) for key, ways in seen.items() if len(ways) == 2}


@pytest.mark.parametrize(
    ("criterion", "t", "valid", "by_a2", "by_a3"),
    [
        ("decision", 1, 12, 11, 11),
        ("decision", 2, 34, 28, 28),
        ("decision", 3, 26, 12, 14),
        ("plain", 1, 27, 26, 26),
        ("plain", 2, 151, 124, 124),
        ("plain", 3, 181, 101, 118),
        ("condition", 1, 19, 18, 18),
        ("condition", 2, 75, 52, 57),
        ("condition", 3, 74, 32, 39),
    ],
)
def test_e1_coverage(example, criterion, t, valid, by_a2, by_a3):
    findings = example(E1, criterion, t)
    assert (score(findings, A2), score(findings, A3)) == ((by_a2, valid), (by_a3, valid))
    products = cover(findings.model, findings.goals()).products
    assert all(not result.missed for result in findings.measure(products))


def test_e1_misses_one_branch_and_one_more_product_takes_it(example):
    findings = example(E1, "decision")
    assert measure(findings.model, Goal(2), rows(findings, A2)).covered == 40
    [demand] = findings.measure(rows(findings, A3))[0].missed
    assert str(findings.witness(demand)) == "o1 and not o2 and o3 and not o4"
    assert len(cover(findings.model, findings.goals(), keep=rows(findings, A2)).products) == 8


@pytest.mark.parametrize("array", [A2, A3])
def test_e1_observability(example, array):
    seen = observable(example(E1, "mcdc"), array)
    assert {key for key, met in seen.items() if not met} == {(4, "o3"), (4, "o4")}
    # o2 cannot decide the last elif, and the two lone operands are their own decisions.
    assert {key for key, met in seen.items() if met} == {
        *((2, "o1"), (2, "o2"), (5, "o5"), (6, "o3"), (6, "o5"))
    }


def test_e2_criteria_differ(example):
    def scan(criterion):
        return example("if o1 and o2 or o3: ...", criterion, options=3)

    def shown(array):
        return [name for (_, name), met in observable(scan("mcdc"), array).items() if met]

    assert [score(scan(c), "TTF FTF") for c in ("decision", "plain")] == [(2, 2), (6, 8)]
    assert shown("TTF FTF") == ["o1"]
    scores = [score(scan(c), "TFT FTT TTF") for c in ("decision", "plain", "condition")]
    assert scores == [(1, 2), (7, 8), (5, 6)]
    assert shown("TFT FTT TTF") == []
    assert score(scan("mcdc"), "TTF FTF TFF FTT") == (14, 14)


def test_e3_short_circuit(example):
    findings = [example("if o1 and o2: ...", c) for c in ("decision", "plain", "condition")]
    assert [score(each, "FF FT TF") for each in findings] == [(1, 2), (5, 6), (3, 4)]


def test_e4_pairs_and_tangling(example):
    text = "if o1 or o2:\n    if o3: ...\nif o5 or o2: ..."
    assert [score(example(text, c, 2), "")[1] for c in ("decision", "plain")] == [8, 44]
    assert [each.tangling for each in example(text, "decision").scan.decisions] == [4, 4, 3]


@pytest.mark.parametrize("array", ["TTT TTF", "TTF TFT"])
def test_e5_pairs_are_a_cross_product(example, array):
    findings = [example("if o1 and o2: ...\nif o3: ...", c, 2) for c in ("decision", "plain")]
    assert [score(each, array) for each in findings] == [(2, 4), (6, 12)]


def test_e6_guards_accumulate(example):
    text = E1.replace("not o4", "o4").split("if o3 and o5")[0] + "if o6: ..."
    findings = example(text, "decision", options=6)
    assert [str(findings.condition(each.guard)) for each in findings.scan.decisions[:4]] == [
        "true",
        "o1 or o2",
        "o1 and not o2",
        "o1 and not o2 and (not o3 or not o4)",
    ]
    valid = [score(example(text, c, t, 6), "")[1] for c in ("decision", "plain") for t in (1, 2)]
    assert valid == [10, 16, 21, 38]


def test_equal_blocks_count_separately_and_cost_nothing(example):
    findings = example("if o1: ...\n" * 300 + "if o2: ...\n" * 300, "decision", 2)
    assert score(findings, "")[1] == 300 * 300 * 4 + 2 * (300 * 299 // 2) * 2
    assert len(findings.goals()) == 8


def test_refuses_too_many_combinations(example):
    text = "".join(f"if o{n}: ...\n" for n in range(1, 101))
    with pytest.raises(CitError, match="1,293,600 3-way combinations; the limit is 200,000"):
        example(text, "decision", 3, options=100)
