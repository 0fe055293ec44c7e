import pytest

from pytest_cit.reports import terminal
from pytest_cit.reports.layout import Row, table
from pytest_cit.reports.results import Cause, Failure, Report, Section, Shard, Tally


def summary(report, width=80, verbose=False):
    return "\n".join(line.text for line in terminal.summary(report, width, verbose))


def words(text):
    return [line.split() for line in text.splitlines()]


@pytest.fixture
def green(run):
    return run({"test_a.py::test_a": ("", lambda f: "passed")})


@pytest.fixture
def red(run):
    return run(
        {
            "test_git.py::test_log": ("GIT", lambda f: "passed" if f["CACHE"] else "failed"),
            "test_db.py::test_id": ("", lambda f: "error" if f["DB"] == "memory" else "passed"),
            "test_fine.py::test_fine": ("", lambda f: "passed"),
        }
    )


def test_a_size_is_called_minimal_only_at_the_lower_bound():
    assert terminal.size(9, 9) == "9 products (minimal)"
    assert terminal.size(14, 12) == "14 products (at least 12 are needed)"


def test_the_plan_names_the_size_strength_coverage_and_seed(green):
    text = " ".join(line.text.strip() for line in terminal.plan(green, 80))
    assert text == (
        "cit: 8 products (at least 4 are needed), t=2, 12 of 12 interactions covered, seed 0"
    )


def test_a_plan_that_a_budget_cut_short_is_not_called_minimal(green):
    green.lower_bound, green.coverage = 9, Tally(valid=12, covered=10)
    assert terminal.plan(green, 80)[0].text.startswith("cit: 8 products, t=2, 10 of 12")


def test_a_green_run_shows_only_the_products_and_the_coverage(green):
    assert words(summary(green)) == words("""\
interaction-failure matrix
8 products passed.

product     p0     p1     p2     p3     p4     p5     p6     p7
GIT          -      -      -      -     on     on     on     on
CACHE       on     on      -      -     on     on      -      -
DB      sqlite memory sqlite memory sqlite memory sqlite memory

Covered 12 of 12 interactions at t=2.""")


def test_a_red_run_leads_with_the_counts_and_the_suspects(red):
    lines = terminal.summary(red, 80, False)
    assert lines[:2] == [
        ("interaction-failure matrix", "title"),
        ("5 of 8 products failed; 2 tests failed.", "red"),
    ]
    assert "CACHE=off: failed on 2 of 4 products\n      test_git.py::test_log" in summary(red)


def test_the_matrix_marks_each_bindings_own_suspects(red):
    lines = words(summary(red))
    start = lines.index(["binding", "CACHE=off", "DB=memory"])
    assert lines[start + 1 : start + 3] == [["(unbound)", "2/8", "4/8*"], ["GIT", "2/2*", "1/2"]]


def test_the_matrix_tells_confirmed_causes_from_suspects(red):
    command = "pytest --cit-product='GIT and not CACHE' " + "caf\xe9" * 30
    log = ["test_git.py::test_log"]
    red.causes = [
        Cause({"CACHE": False}, "hidden-dependency", True, log, command, "not CACHE", ["p6", "p7"])
    ]
    text = summary(red)
    assert "1. 1 test fails when not CACHE (hidden dependency, confirmed)" in text
    assert command in text and "CACHE=off: failed" not in text
    assert ["(unbound)", "2/8", "4/8*"] in words(text) and ["GIT", "2/2!", "1/2"] in words(text)


def test_sections_the_weight_and_the_shard_are_shown(green):
    green.sections = [Section("Branches missed", ["app.py:3 GIT"])]
    green.weight_coverage = 0.9999
    green.shard = Shard(2, 3, "digest", ["p0", "p1"], Tally(12, 12), {})
    for shown in ("Branches missed\n  app.py:3 GIT", "99.9% of the usage weight", "shard 2/3"):
        assert shown in summary(green)


def test_failures_are_counted_by_product_for_each_binding_or_file(red):
    lines = words(summary(red))
    assert ["GIT", *"----0011"] in lines
    assert ["test_db.py", *"01010101"] in lines
    assert "test_fine.py" not in summary(red)


def test_a_product_that_did_not_build_is_named_with_the_reason(green):
    green.products[3].status, green.products[3].failure = "build-failed", Failure("make: no rule")
    assert "1 of 8 products failed" in summary(green)
    assert "1 product did not build: p3\n  make: no rule" in summary(green)


@pytest.mark.parametrize(
    ("field", "value", "shown"),
    [
        ("coverage", Tally(12, 9), "Covered 9 of 12 interactions"),
        ("stopped", "interrupted", "Stopped early: interrupted"),
        ("unrun", ["test_b.py::test_b"], "1 test ran on no product:\n  test_b.py::test_b"),
        ("shortfalls", {"GIT": Tally(4, 3)}, "short of the goal:\n  GIT: 3 of 4 interactions"),
    ],
)
def test_a_run_that_tested_less_than_planned_says_so_and_is_not_green(green, field, value, shown):
    setattr(green, field, value)
    assert shown in summary(green)
    assert terminal.summary(green, 80, False)[1].style == "yellow"


def test_products_that_did_not_run_are_not_called_passed(green):
    green.products[-1].status = "not-run"
    assert "7 of 8 products passed; 1 product did not run." in summary(green)


def test_products_that_ran_no_test_are_not_called_passed(run):
    report = run({"test_a": ("GIT", lambda f: "passed" if f["CACHE"] else "skipped")})
    verdict = terminal.summary(report, 80, False)[1]
    assert verdict == ("2 of 8 products passed; 6 products ran no test.", "yellow")


def test_a_report_with_no_products_renders():
    report = Report(2, [], Tally(4, 0))
    assert "Covered 0 of 4" in summary(report)
    assert terminal.products(report, 80) == []


@pytest.mark.parametrize("width", [40, 80, 120])
@pytest.mark.parametrize("verbose", [False, True])
def test_any_text_comes_out_as_printable_ascii_that_fits(run, width, verbose):
    odd = "\x1b[31m\r\n\x7f\u202ecaf\xe9 " * 20
    report = run({odd: (odd, lambda f: "passed" if f["GIT"] else "crashed")})
    for product in report.products:
        product.features[odd] = odd if product.features["GIT"] else None
        product.failure = Failure(odd)
    report.notes, report.unrun, report.stopped = [odd], [odd], odd
    lines = terminal.summary(report, width, verbose)
    lines += terminal.plan(report, width) + terminal.products(report, width)
    for text, _ in lines:
        assert text.isascii() and text.isprintable() and len(text) <= width


def test_a_large_run_is_cut_and_says_where_the_rest_is(random_report):
    report = random_report(0, products=300, features=100, tests=200, bindings=30)
    text = summary(report)
    assert len(text.splitlines()) < 130
    for cut in ("197 more tests", "more products", "80 more features", "add -v"):
        assert cut in text


def test_verbose_and_a_listing_leave_out_no_product_feature_or_test(random_report):
    report = random_report(0, products=40, features=30, tests=30)
    listing = {word for line in terminal.products(report, 80) for word in line.text.split()}
    names = {product.id for product in report.products} | set(report.products[0].features)
    assert names <= listing
    assert names | set(report.tests) <= set(summary(report, verbose=True).split())


def test_a_wide_table_goes_on_in_blocks_with_the_names_repeated():
    rows = [Row("n", [str(n) * 15 for n in range(5)])]
    lines, columns = table(rows, 40, most_blocks=2)
    assert columns == 4
    assert [line.text.split() for line in lines] == [
        ["n", "0" * 15, "1" * 15],
        [],
        ["n", "2" * 15, "3" * 15],
    ]
