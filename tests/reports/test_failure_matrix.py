import pytest

from pytest_cit.model import label
from pytest_cit.reports.matrix import Cell, matrix
from pytest_cit.reports.results import FAILURES, ProductResult, Report, Tally, TestResult
from pytest_cit.reports.suspects import symptoms


def fails_if(broken):
    return lambda features: "failed" if broken(features) else "passed"


def suspects(report):
    (symptom,) = symptoms(report)
    return [{column.feature: column.value for column in suspect} for suspect in symptom.suspects]


def test_only_bindings_with_failures_have_a_row(run):
    report = run({"a": ("GIT", fails_if(lambda f: not f["CACHE"])), "b": ("", lambda f: "passed")})
    assert matrix(report) == [
        Cell("GIT", "GIT", True, ran=4, failed=2),
        Cell("GIT", "CACHE", True, ran=2, failed=0),
        Cell("GIT", "CACHE", False, ran=2, failed=2),
        Cell("GIT", "DB", "sqlite", ran=2, failed=1),
        Cell("GIT", "DB", "memory", ran=2, failed=1),
    ]


@pytest.mark.parametrize("seed", range(20))
def test_cells_agree_with_counting_every_run(random_report, seed):
    report = random_report(seed)
    failing = {test.requires for test in report.tests.values() if test.failures}
    expected = {}
    for test in report.tests.values():
        for product in report.products:
            outcome = test.results.get(product.id, "skipped")
            if test.requires in failing and outcome != "skipped":
                for feature, value in product.features.items():
                    key = test.requires, feature, label(value)
                    ran, failed = expected.get(key, (0, 0))
                    expected[key] = ran + 1, failed + (outcome in FAILURES)
    cells = matrix(report)
    assert {(c.binding, c.feature, label(c.value)): (c.ran, c.failed) for c in cells} == expected
    assert len(cells) == len(expected)


def test_a_binding_is_not_its_own_suspect(run):
    assert suspects(run({"a": ("GIT", fails_if(lambda f: not f["CACHE"]))})) == [{"CACHE": False}]


def test_a_pair_is_suspected_when_no_single_value_fits(run):
    report = run({"a": ("", fails_if(lambda f: f["GIT"] and f["DB"] == "memory"))})
    assert suspects(report) == [{"GIT": True, "DB": "memory"}]


@pytest.mark.parametrize("elsewhere", ["failed", "skipped", "xfailed"])
def test_a_test_that_never_passed_has_no_suspect(run, elsewhere):
    assert suspects(run({"a": ("", lambda f: "failed" if f["GIT"] else elsewhere)})) == []


def test_tests_with_the_same_suspects_are_grouped_across_bindings(run):
    git, cache = fails_if(lambda f: f["GIT"]), fails_if(lambda f: f["CACHE"])
    found = symptoms(run({"a": ("", git), "b": ("", cache), "c": ("GIT", cache)}))
    assert [symptom.tests for symptom in found] == [["b", "c"], ["a"]]


def test_values_that_the_default_product_lacks_are_suspected_first():
    products = [
        ProductResult("default", {"A": False, "B": False}),
        ProductResult("failing", {"A": False, "B": True}),
        ProductResult("passing", {"A": True, "B": False}),
    ]
    test = TestResult("", {"failing": "failed", "passing": "passed"})
    assert suspects(Report(1, products, Tally(4, 4), {"a": test})) == [{"B": True}, {"A": False}]
