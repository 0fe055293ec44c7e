import json
import random
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_cit.cli import main
from pytest_cit.errors import CitError, Place
from pytest_cit.formats import from_mapping
from pytest_cit.reports.json_report import from_json, to_json
from pytest_cit.reports.merging import merge
from pytest_cit.reports.results import (
    Cause,
    ProductResult,
    Report,
    Section,
    Shard,
    Tally,
    TestResult,
)
from pytest_cit.sampling import Goal, curve, measure

NAME = "a.py::test_a"


def split(products, count, coverage=Tally(4, 4), t=1):  # noqa: B008
    """Shards in which one test passed on each product."""
    ids = [product.id for product in products]
    return [
        Report(
            t,
            products[n::count],
            coverage,
            {NAME: TestResult("", dict.fromkeys(ids[n::count], "passed"))},
            shard=Shard(n + 1, count, "plan", ids, coverage, {NAME: ""}),
        )
        for n in range(count)
    ]


@pytest.fixture
def shards():
    values = [{"A": n > 0, "B": n > 1} for n in range(3)]
    return split(
        [ProductResult(f"p{n}", v, status="passed", covers=True) for n, v in enumerate(values)], 3
    )


def joined(shards):
    return merge([(f"{n}.json", shard) for n, shard in enumerate(shards, 1)])


def test_real_shards_join_into_what_one_run_reports(project, capsys):
    project.model("features: {A: {env: A, features: {size: [1, 2]}}, B: {env: B}}")
    project.write(
        "app.py",
        "import os\nif 'B' in os.environ:\n    size = 1\nif 'C' in os.environ:\n    size = 2",
    )
    project.tests("""
        import app

        @pytest.mark.requires_feature("A")
        def test_bound(product):
            assert not product["B"]

        def test_unbound():
            pass
        """)
    options = ["-p", "pytest_cov", "--cov=app", "--cit-probes=20"]
    whole = project.cit(*options, t=1).report
    names = [f"{n}.json" for n in (2, 1)]
    for name in names:
        project.run("--cit-t=1", f"--cit-shard={name[0]}/2", f"--cit-report={name}", *options)
    capsys.readouterr()
    status = main(["merge", *names, "-o", "all.html", "-o", "all.md", "--format", "json"])
    merged = json.loads(capsys.readouterr().out)

    def facts(report):
        return [
            [(p["id"], p["features"], p["status"]) for p in report["products"]],
            {name: test["results"] for name, test in report["tests"].items()},
            [
                (cause["when"], cause["tests"], sorted(cause["products"]))
                for cause in report["causes"]
            ],
            [report[key] for key in ("coverage", "curve", "lines", "unrun", "exit_status")],
        ]

    assert facts(merged) == facts(whole)
    assert list(merged["lines"]["app.py"]) == ["3"]
    assert [cause["when"] for cause in merged["causes"]] == [{"B": True}]
    assert status == whole["exit_status"] == 1
    assert "test_bound" in (project.path / "all.html").read_text(encoding="utf-8")


def test_300_products_are_listed_as_at_most_256_github_jobs(project):
    project.model(f"features: {{size: {list(range(300))}}}")
    project.tests("def test_it(): pass")
    jobs = json.loads(project.run("--cit-t=1", "--cit-list=github").stdout.str())["include"]
    assert [job["shard"] for job in jobs] == [f"{n}/256" for n in range(1, 257)]
    assert len({id for job in jobs for id in job["id"].split("+")}) == 300


def test_the_command_prints_the_summary_and_keeps_its_inputs(shards, tmp_path, capsys):
    paths = [tmp_path / f"{n}.json" for n in range(3)]
    for path, shard in zip(paths, shards, strict=True):
        path.write_text(to_json(shard))
    assert main(["merge", *map(str, paths)]) == 0
    assert "3 products passed" in capsys.readouterr().out
    assert main(["merge", *map(str, paths), "-o", str(paths[0])]) == 4
    assert "one of the reports to merge" in capsys.readouterr().err
    merged = tmp_path / "all.html"
    assert main(["merge", *map(str, paths), "-o", str(merged)]) == 0
    assert main(["merge", *map(str, paths[1:]), "-o", str(merged)]) == 4
    assert not merged.exists()


def test_a_missing_repeated_or_foreign_shard_is_refused_by_name(shards):
    first, second, third = shards
    for given, error in [
        ([first, third], "shard 2/3 is missing"),
        ([second], "shards 1/3, 3/3 are missing"),
        ([*shards, second], "4.json: shard 2/3 is repeated: 2.json has it"),
        (
            [replace(first, shard=replace(first.shard, plan="x")), second, third],
            "1.json: shard 1/3 is of another run than 2.json",
        ),
        ([*shards, replace(first, shard=replace(first.shard, count=2))], "4.json: shard 1/2 is of"),
        ([*shards, replace(first, shard=None)], "4.json: this is not the report of a shard"),
        ([first, second, replace(third, products=[])], "no shard has the planned product p2"),
    ]:
        with pytest.raises(CitError, match=error):
            joined(given)


def test_a_test_that_ran_in_no_shard_fails_the_run(shards):
    assert joined(shards).exit_status == 0
    shards[1].shard.collected["a.py::test_b"] = "A and not A"
    report = joined(shards)
    assert (report.unrun, report.exit_status) == (["a.py::test_b"], 1)


def test_a_shard_that_stopped_or_failed_is_not_green(shards):
    shards[2].exit_status = 3
    assert joined(shards).notes == ["Shard 3/3 ended with exit status 3."]
    assert joined(shards).exit_status == 1
    shards[2].exit_status, shards[2].stopped, shards[2].products[0].covers = 0, "interrupted", False
    report = joined(shards)
    assert (report.stopped, report.exit_status) == ("shard 3/3: interrupted", 1)
    assert report.coverage == Tally(4, 3)


@pytest.mark.parametrize("seed", range(12))
def test_coverage_is_what_the_model_gives_for_the_products_that_cover(seed):
    rng, goal = random.Random(seed), Goal(1 + seed % 3)
    features = {
        "A": {"features": {"B": None, "n": [1, True, "x"]}},
        "C": {"mandatory": True},
        "m": [1, 2],
    }
    model = from_mapping({"features": features}, Place("test"), Path())
    phases = ([rng.choice([v, -v]) for v in range(1, model.size + 1)] for _ in range(12))
    products = list(dict.fromkeys(model.space.example(phases=each) for each in phases))
    results = [ProductResult(p.id, dict(p), covers=rng.random() < 0.7) for p in products]
    covering = [p for p, result in zip(products, results, strict=True) if result.covers]
    plan = measure(model, goal, products)
    report = joined(split(results, 3, Tally(plan.valid, plan.covered), goal.t))
    assert report.coverage == Tally(plan.valid, measure(model, goal, covering).covered)
    steps = [step for step, result in zip(report.curve, results, strict=True) if result.covers]
    assert steps == curve(model, goal, covering)


def test_a_top_up_that_two_shards_ran_stands_once_with_its_failure(shards):
    top_up = ProductResult("t", {"A": False, "B": True}, origin="top-up", covers=True)
    for shard, outcome in zip(shards, ["failed", "passed"], strict=False):
        shard.products.append(replace(top_up, status=outcome))
        shard.tests[NAME].results["t"] = outcome
    report = joined(shards)
    assert [(p.id, p.status) for p in report.products][2:] == [("p2", "passed"), ("t", "failed")]
    assert report.tests[NAME].results["t"] == "failed"


def test_equal_causes_and_sections_are_joined(shards):
    for n, shard in enumerate(shards):
        shard.causes = [Cause({"A": True}, "disruption", n > 0, [NAME], products=[f"p{n}"])]
        shard.sections = [Section("Same", ["x"]), Section("Other", [str(n > 0)])]
    shards[0].causes.append(Cause({"A": 1}, "disruption", False, ["a.py::test_b"]))
    before = deepcopy(shards)
    report = joined(shards)
    assert [(cause.confirmed, sorted(cause.products)) for cause in report.causes] == [
        (True, ["p0", "p1", "p2"]),
        (False, []),
    ]
    assert [s.title for s in report.sections] == ["Same", "Other (shard 1)", "Other (shard 2-3)"]
    assert shards == before


def run_shard(project, shard, *args):
    project.run("--cit-t=1", f"--cit-shard={shard}", f"--cit-report={shard[0]}.json", *args)
    return from_json((project.path / f"{shard[0]}.json").read_text())


def test_a_binding_that_each_shard_left_to_the_other_falls_short(project):
    project.model("features: {size: [1, 2, 3, 4]}")
    project.tests("""
        @pytest.mark.requires_feature("size > 1")
        def test_never(): pytest.skip()

        @pytest.mark.requires_feature("size > 0")
        def test_once(product):
            if product["size"] > 1: pytest.skip()
    """)
    shards = [run_shard(project, shard) for shard in ("1/2", "2/2")]
    assert joined(shards).shortfalls == {"size in [2, 3, 4]": Tally(1, 0)}


def test_a_shard_that_ran_other_cases_or_called_no_test_is_foreign(project, monkeypatch):
    project.model("features: [A]")
    project.tests("@pytest.mark.parametrize('x', os.getenv('XS', 'ab'))\ndef test_it(x): pass")
    name = "test_it.py::test_it"
    choices = [[], ["--setup-only"], [f"{name}[a]"], [f"{name}[b]"]]
    choices += [[f"--deselect={name}[{x}]"] for x in "ab"]
    shards = [run_shard(project, "3/3", *args) for args in choices]
    monkeypatch.setenv("XS", "a")
    shards.append(run_shard(project, "3/3"))
    assert len({each.shard.plan for each in shards}) == len(shards)
