"""JUnit, CSV and Markdown, each read back by a parser of its format."""

import csv
import io
import re
import shlex
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from pytest_cit import reports
from pytest_cit.reports import csv_report, html_report, junit_report, markdown_report
from pytest_cit.reports.results import FAILURES, Cause, Failure, Report, Tally

MARKUP = (
    '=<b>x</b> ]]> &amp; "it\'s" `a` ``` | \\| [l](http://x.test) @all #1\n# h\t\x00\udcff\x1b[31m'
)

#: The attributes that Jenkins's junit-10.xsd allows.
ALLOWED = {
    "testsuites": {"name", "time", "tests", "failures", "errors"},
    "testsuite": {"name", "time", "tests", "failures", "errors", "skipped"},
    "properties": set(),
    "property": {"name", "value"},
    "testcase": {"name", "classname", "time"},
    **{name: {"type", "message"} for name in ("failure", "error", "skipped")},
}


def junit(report):
    return ElementTree.fromstring(junit_report.render(report))


def markdown(report):
    return MarkdownIt("commonmark").enable("table").render(markdown_report.render(report))


def test_junit_names_the_product_and_features_of_a_failure_and_no_secret_gets_out(
    project, monkeypatch
):
    monkeypatch.setenv("DEPLOY_TOKEN", "tok-7c1e5b9a")
    project.model("features: {dark mode: {env: DARK}}")
    project.tests("""
        class TestIt:
            def test_light(self):
                check(os.environ, os.environ["DEPLOY_TOKEN"])

        def check(environment, token):
            assert "DARK" not in environment, token
        """)
    names = [f"cit.{ending}" for ending in ("xml", "html", "md", "csv", "json")]
    assert project.cit(*(f"--cit-report={name}" for name in names), t=1).ret == 1
    for name in names:
        text = (project.path / name).read_text(encoding="utf-8")
        assert "test_light" in text
        assert "7c1e5b9a" not in text

    passed, failed = ElementTree.parse(project.path / "cit.xml").getroot()
    assert [suite.get("failures") for suite in (passed, failed)] == ["0", "1"]
    assert failed.find("properties/property").attrib == {"name": "dark mode", "value": "true"}
    case = failed.find("testcase")
    assert case.get("classname") == "test_it.TestIt"
    assert case.get("name") == f"test_light[cit:{failed.get('name')}]"
    command = case.find("failure").text.splitlines()[1]
    project.run(*shlex.split(command)[2:]).assert_outcomes(failed=1)


def test_junit_keeps_to_the_schema_and_its_counts_add_up(full_report):
    root = junit(full_report(MARKUP))
    assert all(set(node.attrib) <= ALLOWED[node.tag] for node in root.iter())
    for node in [root, *root]:
        for count, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            assert int(node.get(count)) == len(node.findall(f".//{tag}"))
    # GitLab drops all but the first of a name.
    names = [(case.get("classname"), case.get("name")) for case in root.iter("testcase")]
    assert len(set(names)) == len(names)
    spelled = MARKUP.replace("\x00\udcff\x1b[31m", r"\x00\udcff")
    assert spelled in [failure.get("message") for failure in root.iter("failure")]


@pytest.mark.parametrize(
    "trouble",
    [{"stopped": "interrupted"}, {"unrun": ["a.py::b"], "exit_status": 1}, {"exit_status": 1}],
)
def test_a_run_that_failed_outside_its_tests_does_not_look_green(run, trouble):
    report = run({"a.py::test_a": ("", lambda features: "passed")})
    assert junit(report).get("errors") == "0"
    assert "✅" in markdown_report.render(report)
    vars(report).update(trouble)
    assert junit(report).get("errors") == "1"
    assert "✅" not in markdown_report.render(report)


def test_junit_skips_a_broken_product_whose_cause_is_accepted(run):
    report = run({})
    report.products[0].status, report.products[0].failure = "build-failed", Failure("no make")
    assert junit(report).get("errors") == "1"
    report.causes = [
        Cause({"GIT": False}, "core-feature", True, [], products=["p0"], accepted=True)
    ]
    assert junit(report).get("errors") == "0"


def test_without_diagnosis_the_pages_name_suspects(run):
    report = run({"a.py::test_a": ("", lambda f: "failed" if f["DB"] == "memory" else "passed")})
    for render in (markdown_report.render, html_report.render):
        assert "DB=memory: failed on 4 of 8 products" in render(report)


def test_csv_has_every_result_with_its_features_and_no_formula(full_report):
    report = full_report("=1+1")
    rows = list(csv.DictReader(io.StringIO(csv_report.render(report).decode(), newline="")))
    assert not [cell for row in rows for cell in (*row, *row.values()) if cell.startswith("=")]
    assert {(r["test"], r["product"]): r["result"] for r in rows if r["test"] and r["product"]} == {
        (name, id): outcome
        for name, test in report.tests.items()
        for id, outcome in test.results.items()
    }
    assert {row["'=1+1"] for row in rows if row["product"]} == {"'=1+1"}
    assert (rows[0]["result"], rows[0]["message"]) == ("build-failed", "'=1+1")
    assert rows[-1]["result"] == "not-run"


def test_in_markdown_all_that_users_wrote_is_code(full_report):
    def outside_code(text):
        return re.sub(r"<code.*?</code>", "", markdown(full_report(text)), flags=re.DOTALL)

    assert outside_code(MARKUP) == outside_code("=plain")
    assert markdown(full_report(MARKUP)).count("&lt;b&gt;x&lt;/b&gt;") > 15


def test_markdown_fits_a_comment_and_says_what_it_left_out(random_report):
    report = random_report(0, products=60, features=40, tests=300)
    failure = Failure("\N{SNOWMAN}" * 900, "line\n" * 9000)
    report.causes = [
        Cause({"F1": n}, "disruption", True, list(report.tests), failure=failure) for n in range(80)
    ]
    text = markdown_report.render(report)
    assert 20_000 < len(text.encode()) < 65_536
    assert text.count("<details>") == text.count("</details>")
    shown = text.count("\n#### ")
    assert f"and {80 - shown} more causes" in text
    failing = sum(not FAILURES.isdisjoint(test.results.values()) for test in report.tests.values())
    assert f"{failing} failing tests" in text


@pytest.mark.parametrize("ending", [".html", ".md", ".xml", ".csv"])
def test_an_empty_report_can_be_written(tmp_path, ending):
    reports.write(Report(2, [], Tally(0, 0)), tmp_path / f"cit{ending}")
    assert "product" in (tmp_path / f"cit{ending}").read_text() or ending == ".xml"
