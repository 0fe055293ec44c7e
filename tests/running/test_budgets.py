import json

MODEL = "features: {A: , B: , C: , D: , DB: [sqlite, postgres, memory]}\n"
USAGE = """
usage:
  most: {weight: 90, features: {A: true, B: true, C: false, D: true, DB: memory}}
  few: {weight: 10, features: {A: false, DB: postgres}}
"""


def plan(project, *args):
    return json.loads(project.run("--cit-list=json", *args).stdout.str())


def test_a_budget_says_what_it_leaves_out(project):
    project.model(MODEL)
    project.tests("""
        @pytest.mark.parametrize("db", [
            pytest.param(db, marks=pytest.mark.requires_feature(f"DB == {db}"))
            for db in ("sqlite", "postgres", "memory")
        ])
        def test_db(db): pass
    """)
    result = project.cit("--cit-max-products=2")
    result.assert_outcomes(passed=2)
    report, said = result.report, " ".join(result.stdout.str().split())
    assert result.ret == 0
    assert [product["id"] == "default" for product in report["products"]] == [True, False]
    assert report["coverage"] == {"valid": 48, "covered": 20}
    assert said.count("The budget allows 2 of the") == 1
    assert "Not covered: 28 interactions, such as" in said
    assert "1 test ran on no product: test_it.py::test_db[" in said
    assert [len(section["lines"]) for section in report["sections"]] == [28]
    assert len(plan(project, "--cit-target=60%")["products"]) == 3


def test_usage_decides_the_order_and_the_budget(project):
    project.model(MODEL + USAGE)
    project.tests("def test_it(): pass")
    report = project.cit("--cit-max-products=1").report
    most = {"A": True, "B": True, "C": False, "D": True, "DB": "memory"}
    assert [product["features"] for product in report["products"]] == [most]
    assert 0.9 <= report["coverage"]["weight"] < 1
    ids = [product["id"] for product in plan(project)["products"]]
    assert "default" in ids[1:]


def test_a_budget_picks_from_the_lock_and_keeps_pinned_products_first(project):
    project.model(MODEL + "products: {big: A and B, small: not A and D}")
    project.tests("def test_it(): pass")
    locked = {p["id"]: p["features"] for p in plan(project, "--cit-lock")["products"]}
    picked = {p["id"]: p["features"] for p in plan(project, "--cit-max-products=4")["products"]}
    assert len(picked) == 4
    assert picked.items() <= locked.items()
    assert {"default", "big", "small"} < set(picked)
    project.run("--cit-max-products=1").stdout.fnmatch_lines(["*leaves out the pinned *"])


def test_products_that_last_failed_run_first_but_shards_ignore_that(project):
    project.model("features: [A, B]")
    project.tests("def test_it(product): assert not (product['A'] and not product['B'])")
    first = project.cit().report["products"]
    (failed,) = (product["id"] for product in first if product["status"] == "failed")
    assert first[0]["id"] == "default"
    assert project.cit().report["products"][0]["id"] == failed
    assert [p["id"] for p in plan(project)["products"]] == [p["id"] for p in first]
