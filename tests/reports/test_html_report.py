"""The HTML report, driven in headless Chromium."""

import shlex
import shutil

import pytest

from pytest_cit import reports
from pytest_cit.reports.results import Cause, Failure, ProductResult, Report, Tally, TestResult

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def show(browser, tmp_path):
    """Open a report. The page must raise no error and ask for no other file."""
    pages, trouble, path = [], [], tmp_path / "cit.html"

    def show(report, **options):
        reports.write(report, path)
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda r: r.url == path.as_uri() or trouble.append(r.url))
        page.goto(path.as_uri())
        return page

    yield show
    for page in pages:
        page.close()
    assert trouble == []


def grid_report(products, tests):
    """The last test fails where F1 is on."""
    made = [
        ProductResult(
            f"p{n}", {f"F{f}": bool(n >> f & 1) for f in range(9)}, f"is {n}", covers=True
        )
        for n in range(products)
    ]
    passing = dict.fromkeys([product.id for product in made], "passed")
    results = {f"test_a.py::test_{n}": TestResult("", passing) for n in range(tests - 1)}
    red = [product.id for product in made if product.features["F1"]]
    name = "test_b.py::test_it['a b']"
    failures = {id: Failure("assert 1 == 2", f"E  traceback on {id}") for id in red}
    results[name] = TestResult("F8 or not F8", passing | dict.fromkeys(red, "failed"), failures)
    for product in made:
        product.status = "failed" if product.id in red else "passed"
    cause = Cause({"F1": True}, "disruption", True, [name], "pytest x", "F1", red)
    return Report(2, made, Tally(9, 9), results, causes=[cause], curve=[9] * products)


def test_filters_and_clicks_lead_to_a_failure_and_its_command(show):
    page = show(grid_report(10, 30))
    counted = page.locator("#tests output")
    assert page.locator("section").first.get_attribute("id") == "causes"
    assert counted.inner_text() == "30 of 30 tests, 10 of 10 products"
    assert page.locator("#coverage circle").count() == 10

    page.fill("#test-filter", "TEST_2")
    page.fill("#tests .product-filter", "f1=on f0=off")
    assert counted.inner_text() == "10 of 30 tests, 2 of 10 products"
    assert page.inner_text("#products output") == "2 of 10 products"

    assert page.locator("#matrix .heat4").all_inner_texts() == ["4/4"]
    page.click("#matrix .heat4")
    assert counted.inner_text() == "1 of 30 tests, 4 of 10 products"
    page.locator("#tests .cell.failed").last.click()
    assert page.inner_text("dialog pre") == "E  traceback on p7"
    assert "Cause (confirmed) F1" in page.inner_text("dialog")
    command = shlex.split(page.inner_text("dialog .command code"))
    assert command == ["pytest", "--cit-product=is 7", "test_b.py::test_it['a b']"]

    page.keyboard.press("Escape")
    page.click("#scope")
    page.click("text=Show in the grid")
    assert counted.inner_text() == "1 of 30 tests, 10 of 10 products"
    page.focus("#tests .grid")
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text("dialog pre") == "E  traceback on p2"


def test_a_large_grid_draws_only_what_is_in_view_and_reaches_its_last_cell(show):
    page = show(grid_report(300, 5000))
    assert page.inner_text("#tests output") == "5,000 of 5,000 tests, 300 of 300 products"
    page.eval_on_selector("#tests .grid", "grid => grid.scrollTo(1e9, 1e9)")
    page.wait_for_selector("#tests .name:has-text('test_4998')")
    assert page.locator(".cell").count() < 2000
    page.locator("#tests .cell").last.click()
    assert page.inner_text("dialog h3") == "test_a.py::test_4998[cit:p299]"


def test_markup_stays_text_and_the_page_reads_in_the_dark_and_without_colour(show, full_report):
    text = '</script><!--<img src=x.png><u>$data & "it\'s"</u>'
    page = show(full_report(text), color_scheme="dark")
    page.fill("#test-filter", "test_it")
    page.click("#tests .cell.failed")
    assert page.locator("img, u").count() == 0
    for selector in (".cause h3", "#gaps", "#lines", "#section-1", "dialog h3", "dialog pre"):
        assert text in page.text_content(selector)

    page.keyboard.press("Escape")
    symbols = page.locator(".legend i").all_inner_texts()
    assert len(set(symbols)) == len(symbols) == 9
    red = "getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] - 0"
    assert page.evaluate(red) < 40
    page.click("#theme")
    assert page.evaluate(red) > 230


def test_causes_can_be_read_where_scripts_are_blocked(show):
    page = show(grid_report(10, 3), java_script_enabled=False)
    assert "4 of 10 products failed" in page.inner_text("h1")
    assert "pytest x" in page.inner_text("#causes")
