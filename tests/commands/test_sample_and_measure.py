import csv
import json
import queue
import subprocess
import sys
from types import SimpleNamespace

import pytest

from pytest_cit import cli
from pytest_cit.commands import progress
from pytest_cit.reports import json_report

MODEL = """
features:
  GIT:
    features: {REMOTE: [ssh, https]}
  CACHE:
  DB: [sqlite, memory]
constraints:
  - GIT implies DB != memory
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a subcommand on a model and, for ``measure``, on the text of a file of products."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(progress, "QUIET", 600)

    def run(name, *options, model=MODEL, model_file="cit.yaml", products=None):
        files = {model_file: model if isinstance(model, str) else json.dumps(model)}
        if products is not None:
            files["products.json" if products[:1] in "{[" else "products.csv"] = products
        for file, text in files.items():
            (tmp_path / file).write_text(text, encoding="utf-8")
        status = cli.main([name, *files, *options])
        out, err = capsys.readouterr()
        data = json.loads(out) if out and "json" in options else None
        return SimpleNamespace(status=status, out=out, err=err, lines=out.splitlines(), data=data)

    return run


def switches(count):
    names = [f"F{number}" for number in range(count)]
    return {
        "features": names,
        "constraints": [f"F{n} implies F{n + 1}" for n in range(0, count, 4)],
    }


def test_a_table_leads_with_the_size_and_its_bound(command):
    result = command("sample")
    assert result.lines[0] == "7 products (minimal), t=2, 19 of 19 interactions covered"
    assert result.lines[2].split() == ["product", "GIT", "REMOTE", "CACHE", "DB"]
    assert (result.status, len(result.lines), result.err) == (0, 10, "")


def test_a_wide_table_has_a_line_for_each_feature(command):
    lines = command("sample", "--effort", "0", model=switches(40)).lines
    assert {line.split()[0] for line in lines if line.startswith("F")} == {
        f"F{n}" for n in range(40)
    }
    assert max(map(len, lines)) <= 80


def test_a_huge_table_says_what_it_leaves_out(command):
    result = command("sample", "--effort", "0", model=switches(1200))
    assert len(result.lines) < 50
    assert "These are 40 of 1,200 features" in result.out


def test_json_has_the_first_five_keys_of_a_report(command):
    result = command("sample", "-t", "1", "--format", "json")
    data = result.data
    assert len(json_report.from_json(result.out).products) == 3
    assert list(data) == ["format", "t", "lower_bound", "products", "coverage"]
    assert (data["t"], data["lower_bound"], data["coverage"]) == (1, 3, {"valid": 8, "covered": 8})
    assert {product["features"]["REMOTE"] for product in data["products"]} == {None, "ssh", "https"}


def test_the_seed_and_not_the_hash_seed_picks_the_array(command, monkeypatch):
    here = command("sample", "--format", "csv", model=switches(12)).out
    assert command("sample", "--format", "csv", "--seed", "1", model=switches(12)).out != here
    monkeypatch.setenv("PYTHONHASHSEED", "7")
    words = [sys.executable, "-m", "pytest_cit", "sample", "cit.yaml", "--format", "csv"]
    assert subprocess.run(words, capture_output=True, text=True, check=True).stdout == here


@pytest.mark.parametrize("format", ["csv", "json"])
@pytest.mark.parametrize("name", ["product", "id", "ID", "weight", "=SUM(A1)", 'é, "x"'])
def test_awkward_names_and_values_are_inert_and_read_back(command, format, name):
    values = ["=1+1", "+x", "-x", "@x", "'x", " =x", "a,b", -1, None]
    model = {"features": {name: values, "P": {"features": {"O": ["a", "-", "?"]}}}}
    result = command("sample", "--format", format, model=model)
    if format == "csv":
        cells = [cell.strip() for row in csv.reader(result.lines) for cell in row]
        assert {cell for cell in cells if cell.startswith(tuple("=+-@"))} == {"-1", "-"}
        assert result.err == "36 products (minimal), t=2\n"
    measured = command("measure", "--format", "json", model=model, products=result.out)
    assert measured.data["coverage"] == {"valid": 48, "covered": 48}
    assert (measured.status, measured.data["completed"]) == (0, [])


@pytest.mark.parametrize("options", [(), ("--from", "old.csv")])
def test_ctrl_c_prints_the_best_complete_array(command, monkeypatch, tmp_path, options):
    (tmp_path / "old.csv").write_text("F0,F1\nfalse,true\n")

    def interrupt(self, text):
        if text.startswith("shrinking"):
            raise KeyboardInterrupt

    monkeypatch.setattr(progress.Progress, "__call__", interrupt)
    result = command("sample", "--format", "json", *options, model=switches(40))
    assert result.status == cli.INTERRUPTED
    assert "complete" in result.err
    assert result.data["coverage"]["covered"] == result.data["coverage"]["valid"] > 0


def test_options_whose_parent_is_off_get_no_dummy_value(command):
    options = {f"O{number}": ["a", "b", "c", "d"] for number in range(8)}
    model = {"features": {"P": {"features": options}, "Q": None}}
    data = command("sample", "--format", "json", model=model).data
    for features in (product["features"] for product in data["products"]):
        assert {features[name] for name in options} <= (set("abcd") if features["P"] else {None})
    pairs = 28 * 16 + 32 + 2 * 32 + 4
    assert data["coverage"] == {"valid": pairs, "covered": pairs}


def test_long_work_shows_progress_on_stderr(command, monkeypatch):
    monkeypatch.setattr(progress, "QUIET", 0)
    monkeypatch.setattr(progress, "LOG_PAUSE", 0.001)
    result = command("sample", "-t", "3", "--effort", "0", "--format", "csv", model=switches(200))
    assert "building" in result.err
    assert result.lines[0].startswith("id,F0,")


def test_a_terminal_gets_one_line_of_progress_which_is_wiped(monkeypatch):
    written = queue.Queue()
    terminal = SimpleNamespace(isatty=lambda: True, write=written.put, flush=lambda: None)
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(progress, "QUIET", 0)
    with progress.Progress("busy"):
        line = written.get(timeout=60)
    assert line.startswith("\rbusy (")
    assert "".join(written.queue).endswith(f"\r{' ' * (len(line) - 1)}\r")


def test_a_hopeless_size_is_refused_with_an_estimate_and_advice(command):
    result = command("sample", "-t", "6", model=switches(200))
    assert (result.status, result.out) == (cli.USAGE_ERROR, "")
    assert "interactions" in result.err
    assert "Lower t" in result.err


def test_dimacs_variables_are_features_even_if_unused(command):
    cnf = "p cnf 3 1\n1 0\n"
    data = command("sample", "--format", "json", model=cnf, model_file="m.cnf").data
    assert [list(product["features"]) for product in data["products"]] == [["x1", "x2", "x3"]] * 4


TABLE = """id,GIT,REMOTE,CACHE,DB
a,true,ssh,true,sqlite
b,true,ssh,false,memory
c,false,,false,
"""


def test_measure_names_the_broken_rule_and_what_is_missing(command):
    result = command("measure", "-t", "1", products=TABLE)
    assert result.status == 1
    assert result.lines == [
        "3 products, 1 not valid",
        "t=1: 6 of 8 interactions covered (75%)",
        "1 product left features open. Those were given the values nearest the default.",
        "",
        "Not valid, so covering nothing:",
        "  product b (products.csv:3) breaks",
        "      GIT implies DB != memory (cit.yaml:8)",
        "",
        "Missing at t=1:",
        "  REMOTE == https",
        "  DB == memory",
    ]
    assert command("measure", "-t", "1", "--format", "json", products=TABLE).data == {
        "format": 1,
        "t": 1,
        "coverage": {"valid": 8, "covered": 6},
        "missing": [{"REMOTE": "https"}, {"DB": "memory"}],
        "strength": [],
        "valid_products": 2,
        "invalid": [{"id": "b", "rules": ["GIT implies DB != memory (cit.yaml:8)"]}],
        "completed": ["c"],
    }


def test_measure_does_not_take_an_empty_row_for_the_default_product(command):
    result = command("measure", products='[{"GIT": true}, {}]')
    assert result.status == cli.USAGE_ERROR
    assert "products.json: product 2 gives no feature a value" in result.err


def test_measure_counts_for_itself_and_fails_under_a_limit(command):
    data = command("sample", "--format", "json").data
    del data["products"][0]
    result = command("measure", "--limit", "0", products=json.dumps(data))
    assert result.status == 0
    assert "19 of 19" not in result.out
    assert "--limit lists more" in result.lines[-1]
    assert command("measure", "--fail-under", "100", products=json.dumps(data)).status == 1


def test_measure_holds_products_to_the_strength_of_the_model(command):
    model = {"features": list("ABC")}
    pairwise = command("sample", "--format", "csv", model=model).out
    assert command("measure", "--fail-under=100", model=model, products=pairwise).status == 0
    model["strength"] = [{"t": 3, "features": list("ABC")}]
    result = command("measure", "--fail-under=100", model=model, products=pairwise)
    assert result.status == 1
    assert "t=3 among A, B, C: 4 of 8 interactions covered (50%)" in result.lines


def test_measure_reads_the_report_and_the_lock_of_a_run(project, capsys):
    project.model("features: [A, B]")
    project.tests("def test_it(): ...")
    project.cit("--cit-lock")
    for name in ("report.json", "cit.lock"):
        assert cli.main(["measure", "cit.yaml", name]) == 0
        assert "t=2: 4 of 4 interactions covered (100%)" in capsys.readouterr().out


def test_measure_adds_the_share_of_the_usage(command):
    usage = {
        "many": {"weight": 3, "features": {"A": True, "B": True}},
        "few": {"weight": 1, "features": {"A": False, "B": True}},
    }
    files = {"model": {"features": ["A", "B"], "usage": usage}, "products": "A,B\ntrue,true\n"}
    assert command("measure", "--format", "json", **files).data["coverage"]["weight"] == 0.75
    assert "Usage weight covered: 75%" in command("measure", **files).lines


def test_sample_keeps_an_earlier_array_that_still_does(command, tmp_path):
    earlier = command("sample", "--format", "csv", "--seed", "5").out
    (tmp_path / "old.csv").write_text(earlier)
    assert command("sample", "--format", "csv", "--from", "old.csv").out == earlier
