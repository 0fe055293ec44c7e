"""The example project's deep fault: pairs miss it, and the source's goals find it."""

import shutil
from pathlib import Path

import pytest

from pytest_cit import formats
from pytest_cit.guards import Findings, scan
from pytest_cit.sampling import Goal, cover

EXAMPLE = Path(__file__).parents[2] / "example_project"
FAULT = "HTML and YAML and STORAGE == files and not (GIT or COMPRESS or SEARCH)"
TEST = "tests/export/test_HTML.py::test_makes_escaped_paragraphs"


def test_pairs_rarely_meet_the_fault_and_source_goals_always_do():
    model = formats.load(EXAMPLE / "cit.yaml")
    fault, source = model.parse(FAULT), Findings(scan(model, [EXAMPLE / "notes"], EXAMPLE)).goals()

    def finds(goals, seed):
        array = cover(model, [Goal(2), *goals], keep=[model.space.default], seed=seed)
        return any(product.holds(fault) for product in array.products)

    assert sum(finds([], seed) for seed in range(10)) <= 1
    assert all(finds(source, seed) for seed in range(10))


@pytest.mark.parametrize("options", [[], ["--cit-source=notes"]])
def test_only_a_run_with_the_source_fails(project, options):
    shutil.copytree(EXAMPLE, project.path, dirs_exist_ok=True)
    result = project.cit("tests/export", *options)
    outcomes = list(result.report["tests"][TEST]["results"].values())
    assert (result.ret, outcomes.count("failed")) == ((1, 1) if options else (0, 0))
