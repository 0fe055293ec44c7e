import json

import pytest

from pytest_cit.cli import main

MODEL = """
features:
  A: {env: APP_A}
  B:
  C:
  DB: [sqlite, postgres, 3]
"""
TESTS = """
def test_any(product):
    with open("seen", "a") as file:
        print(product.id, dict(product), file=file)
"""
BOUND = """
@pytest.mark.requires_feature("A and B and not C and DB == 3")
def test_bound(): pass
"""


def products(result):
    return {product["id"]: product["features"] for product in result.report["products"]}


def listed(project, *args):
    """The plan alone, which costs one collection."""
    result = project.run("--cit-list=json", *args)
    assert result.ret == 0, result.errlines
    plan = json.loads(result.stdout.str())
    result.products = {product["id"]: product["features"] for product in plan["products"]}
    result.said = " ".join(result.stderr.str().split())
    assert plan["coverage"]["covered"] == plan["coverage"]["valid"]
    return result


@pytest.fixture
def lock(project):
    project.model(MODEL)
    project.tests(TESTS)
    return project.path / "cit.lock"


def test_a_lock_keeps_the_products_and_their_ids_as_the_model_changes(project, lock):
    first = project.cit("--cit-lock")
    first.stdout.fnmatch_lines(["cit: Wrote cit.lock with 6 products."])
    assert first.stdout.str().count("Wrote cit.lock") == 1
    before, text = products(first), lock.read_text()
    again = listed(project, "--cit-locked", "--cit-seed=5")
    assert again.products == before
    assert "--cit-seed does not" in again.said
    assert "is up to date" in listed(project, "--cit-lock").said

    project.model(MODEL + "  D:\nconstraints: [A implies DB != postgres]")
    refused = project.run("--cit-locked")
    assert refused.ret == pytest.ExitCode.USAGE_ERROR
    refused.stderr.fnmatch_lines(["*cit.lock is out of date: the model has changed*--cit-lock"])
    stale = project.cit()
    assert "evolved it in memory" in stale.report["notes"][0]
    assert stale.report["coverage"]["covered"] == stale.report["coverage"]["valid"]
    after = products(stale)
    assert not any(each["A"] and each["DB"] == "postgres" for each in after.values())
    assert set(before) <= set(after)
    assert lock.read_text() == text

    (edited,) = (id for id, old in before.items() if old["A"] and old["DB"] == "postgres")
    for args in ([f"test_it.py[cit:{edited}]"], ["--cache-clear", f"--cit-product={edited}"]):
        result = project.run("-q", *args)
        result.stdout.fnmatch_lines(
            [f"cit: cit.lock is out of date, and product {edited} differs*"]
        )
        assert project.lines("seen")[-1] == f"{edited} {after[edited]}"

    updated = listed(project, "--cit-lock")
    assert updated.products == after
    assert "Updated cit.lock:" in updated.said
    result = project.run("-p", "no:cacheprovider", f"--cit-product={edited}")
    result.stdout.no_fnmatch_line("*out of date*")
    assert project.lines("seen")[-1] == f"{edited} {after[edited]}"
    condition = next(p["condition"] for p in stale.report["products"] if p["id"] == edited)
    project.run(f"--cit-product={condition}")
    assert project.lines("seen")[-1] == f"{edited} {after[edited]}"


def test_a_lock_follows_the_bindings_and_a_partial_run_never_shrinks_it(project, lock):
    assert "there is no cit.lock" in project.run("--cit-locked").stderr.str()
    assert len(listed(project, "--cit-lock", "--cit-t=1").products) == 3
    project.tests(BOUND, "test_bound.py")
    project.run("--cit-locked").stderr.fnmatch_lines(["*bindings have changed (new: 'A and B *"])
    whole, text = listed(project, "--cit-lock").products, lock.read_text()
    assert {"A": True, "B": True, "C": False, "DB": 3} in whole.values()
    assert json.loads(text)["t"] == 1

    assert listed(project, "--cit-locked", "test_it.py").products == whole
    assert listed(project, "--cit-lock", "test_it.py").products == whole
    project.run("--cit-lock", "--cit-t=2", "test_it.py").stderr.fnmatch_lines(["*the whole suite"])
    assert "it has t=1, and this run t=2" in listed(project, "--cit-t=2").said
    assert lock.read_text() == text

    (project.path / "test_bound.py").unlink()
    listed(project, "--cit-lock")
    assert json.loads(lock.read_text())["goals"] == []


def test_a_lock_that_was_edited_by_hand_is_not_trusted(project, lock):
    project.model(
        MODEL + "constraints: [not (A and B)]\nproducts: {big: A and C, plain: not A and not B}"
    )
    first = listed(project, "--cit-lock").products
    assert first["big"]["A"]
    assert listed(project, "--cit-locked").products == first
    document = json.loads(lock.read_text())
    kept, last = document["products"], list(document["products"])[-1]
    for entries in (
        {id: values for id, values in kept.items() if id != last},
        kept | {last: {"A": True, "B": True}},
        kept | {last: {"DB": "oracle"}},
    ):
        lock.write_text(json.dumps(document | {"products": entries}))
        result = listed(project, "--cit-t=2")
        assert "out of date: its products" in result.said
        assert not any(each["A"] and each["B"] for each in result.products.values())


@pytest.mark.parametrize(
    ("text", "problem"),
    [('{"format": 2}', "has format 2*upgrade"), ('{"format": 1, "t"', "is damaged*delete it")],
)
def test_a_damaged_or_newer_lock_is_an_error_and_is_left_alone(project, lock, text, problem):
    lock.write_text(text)
    result = project.run("--cit-lock")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([f"ERROR: *cit.lock*{problem}*"])
    assert lock.read_text() == text


def test_a_lock_keeps_the_bindings_that_this_run_could_not_see(project, lock, monkeypatch):
    project.tests(TESTS, "tests/test_inner.py")
    project.tests("if 'BARE' in os.environ: pytest.importorskip('absent')" + BOUND, "test_bound.py")
    listed(project, "--cit-lock", "--cit-t=1")
    text = lock.read_text()
    listed(project, "--cit-lock", "tests")
    listed(project, "--cit-lock", "-o", "python_files=test_it.py")
    monkeypatch.setenv("BARE", "1")
    listed(project, "--cit-lock")
    assert lock.read_text() == text


def test_an_id_says_so_where_another_run_may_have_filled_it_in_otherwise(project, lock):
    project.model(MODEL + "products: {big: A}")
    project.run("-q", "test_it.py[cit:big]").stdout.fnmatch_lines(["cit: what the pin big leaves*"])
    listed(project, "--cit-lock", "--cit-t=1")
    project.model(MODEL + "  D:\nproducts: {big: A}")
    project.run("-q", "test_it.py[cit:big]").stdout.fnmatch_lines(["*product big differs from*"])


def test_a_lock_compares_as_equal_to_its_own_plan_with_a_null_value(project, lock, capsys):
    project.model("features: {limit: [null, 1]}")
    project.write("plan.json", listed(project, "--cit-lock").stdout.str())
    capsys.readouterr()
    main(["compare", "cit.lock", "plan.json", "--format", "json"])
    assert json.loads(capsys.readouterr().out)["roic"] == 1
