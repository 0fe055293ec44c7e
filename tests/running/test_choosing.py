"""Which products a command line runs."""

import json
import re

import pytest

MODEL = """
    features:
      GIT: {env: APP_GIT, features: [LFS]}
      DB: {values: [sqlite, memory], env: APP_DB}
    constraints:
      - LFS implies DB != memory
    products:
      enterprise: LFS
"""
TESTS = """
    def test_any(product): print("SEEN", dict(product))
    @pytest.mark.requires_feature("GIT")
    def test_git(product): assert product["DB"] != "memory"
"""


@pytest.fixture
def app(project):
    project.model(MODEL)
    project.tests(TESTS)
    return project


def test_without_a_model_nothing_is_imported_or_added(project):
    project.write("pyproject.toml", "[tool.poetry.dependencies]\npytest-cit = '*'")
    project.tests("""
        import sys
        def test_it(request):
            ours = {name[11:] for name in sys.modules if name.startswith("pytest_cit.")}
            light = {"running.entering", "running.handover", "running.importing"}
            assert ours == {"plugin", "hooks", "running", *light}
            assert not {"pysat", "yaml"} & set(sys.modules)
            with pytest.raises(pytest.FixtureLookupError):
                request.getfixturevalue("product")
    """)
    result = project.run()
    result.assert_outcomes(passed=1)
    result.stdout.no_fnmatch_line("cit*")


@pytest.mark.parametrize(
    ("files", "args", "message"),
    [
        ({}, ["--cit-t=2"], "*options need a feature model*"),
        (
            {"test_b.py": "import pytest\n@pytest.mark.requires_feature('A')\ndef test_b(): pass"},
            [],
            "*test_b*needs a feature model*",
        ),
        ({"cit.yaml": MODEL}, ["--cit-t=7"], "*--cit-t: expected a whole number from 1 to 6*"),
        ({"cit.yaml": MODEL}, ["--cit-report=x.pdf"], "*unknown report format*"),
        ({"cit.yaml": MODEL}, ["--cit-product=zz99zz"], "*unknown product id 'zz99zz'*"),
        ({"cit.yaml": MODEL}, ["--cit-product=GTI"], "*unknown feature 'GTI'*"),
        ({"cit.yaml": MODEL}, ["--cit-t=2", "nowhere.py"], "*not found: nowhere.py*"),
        ({"cit.yaml": MODEL}, [".", "--cit-t=1", "test_it.py::test_no"], "*not found*test_no*"),
        ({"cit.yaml": MODEL}, ["--cit-t=2", "--sw"], "*--stepwise works on one product*"),
        (
            {"cit.yaml": "features: {A: {mandatory: true}}\nconstraints: [not A]"},
            [],
            "*A is mandatory*",
        ),
        (
            {
                "cit.yaml": MODEL,
                "conftest.py": "import pytest\npytestmark = pytest.mark.feature_model('cit.yaml')",
            },
            [],
            "*a model is declared in conftest.py and cit.yaml*",
        ),
    ],
)
def test_a_mistake_is_a_short_usage_error(project, files, args, message):
    project.tests("def test_it(): pass")
    for name, text in files.items():
        project.write(name, text)
    result = project.run(*args)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([message])
    assert "Traceback" not in result.stderr.str()


def test_plain_pytest_runs_the_default_product_and_skips_with_the_reason(app):
    result = app.run("-rs")
    result.assert_outcomes(passed=1, skipped=1)
    result.stdout.fnmatch_lines(["cit: product default", "SKIPPED*requires GIT*"])


def test_a_variable_that_is_already_set_selects_its_value(app, monkeypatch):
    monkeypatch.setenv("APP_DB", "memory")
    app.run("-s").stdout.fnmatch_lines(["*SEEN {'GIT': False, 'LFS': False, 'DB': 'memory'}"])
    monkeypatch.setenv("APP_DB", "secret")
    result = app.run()
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*APP_DB is set*'sqlite' or 'memory'*"])
    assert "secret" not in result.stderr.str()


def test_cit_product_takes_the_nearest_product_and_wins_over_cit_t(app):
    result = app.run("--cit-t=2", "--cit-product=LFS", "-s")
    result.assert_outcomes(passed=2)
    result.stdout.fnmatch_lines(["*SEEN {'GIT': True, 'LFS': True, 'DB': 'sqlite'}"])


def test_a_forbidden_product_is_an_error_that_names_the_constraint(app):
    result = app.run("--cit-product=LFS and DB == memory")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*LFS implies DB != memory (cit.yaml:5)"])


def test_the_array_holds_the_default_and_the_pinned_product(app):
    report = app.cit().report
    assert report["products"][0]["id"] == "default"
    assert {p["id"]: p["features"] for p in report["products"]}["enterprise"]["LFS"]
    assert report["coverage"]["covered"] == report["coverage"]["valid"]


def test_a_pasted_id_runs_that_test_on_that_product(app):
    failed = re.search(r"FAILED (\S+)", app.cit().stdout.str())[1]
    app.write("conftest.py", "def pytest_addoption(parser): parser.addoption('--browser')")
    app.run(failed).assert_outcomes(failed=1)
    app.run("--browser", "lynx", failed, "--cit-t=2").assert_outcomes(failed=1)
    app.run(failed, "-v", "test_it.py::test_any[cit:default]").assert_outcomes(failed=1, passed=1)
    assert "failed" not in app.cit(f"--deselect={failed}").parseoutcomes()


def test_an_id_does_not_come_to_mean_another_product(app):
    failed = re.search(r"FAILED (\S+)", app.cit().stdout.str())[1]
    app.model(MODEL.replace("[sqlite, memory]", "[memory, sqlite]"))
    result = app.run(failed)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*unknown product id*"])


def test_a_reported_condition_gives_its_product_without_a_cache(app):
    for product in app.cit().report["products"][-2:]:
        result = app.run(f"--cit-product={product['condition']}", "-s", "-p", "no:cacheprovider")
        assert f"SEEN {product['features']}" in result.stdout.str()


def test_last_failed_reruns_each_failure_on_its_product(app):
    app.cit()
    app.run("--lf").assert_outcomes(failed=1)
    app.tests(TESTS.replace('!= "memory"', ""))
    app.cit("--lf").assert_outcomes(passed=1)
    assert app.cit("--lf").parseoutcomes()["passed"] > 4
    assert app.cit("--lf", "--lfnf=none").ret == pytest.ExitCode.NO_TESTS_COLLECTED


def test_a_last_failure_is_forgotten_when_its_file_or_product_works(project):
    project.model("features: [A]")
    project.tests("def test_it(): pass")
    mended = ["test_it.py[cit:default]", "[cit:default]", "test_it.py::test_it[cit:gone99]"]
    failed = dict.fromkeys([*mended, "test_it.py::test_it", "test_other.py[cit:default]"], True)
    cache = project.write(".pytest_cache/v/cache/lastfailed", json.dumps(failed))
    assert project.cit("--pyargs", "test_it.py::test_it", "--import-mode=importlib").ret == 0
    assert list(json.loads(cache.read_text())) == ["test_other.py[cit:default]"]


def test_the_plan_does_not_depend_on_the_hash_seed_and_is_cached(project, monkeypatch):
    project.model("features: [A, B, C, D, E, F, G]")
    project.tests("@pytest.mark.requires_feature('A', 'G')\ndef test_it(): pass")
    plans = []
    for seed, args in (("1", []), ("2", ["--cache-clear"]), ("3", [])):
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        plans.append([product["features"] for product in project.cit(*args).report["products"]])
    assert plans[0] == plans[1] == plans[2]
    assert (project.path / ".pytest_cache/v/cit/plans").exists()


def test_ini_options_describe_the_project(app):
    app.write("tox.ini", "[pytest]\ncit_t = 1\ncit_seed = 5")
    app.run().stdout.fnmatch_lines(["cit: * t=1,*seed 5"])


def test_k_runs_a_test_on_the_products_of_the_whole_run(project):
    project.model("features: [A, B, C, D, E]")
    project.tests("""
        def test_free(): pass
        @pytest.mark.requires_feature("A", "B", "not C")
        def test_bound(): pass
    """)
    whole, part = project.cit().report, project.cit("-k", "free", "-p", "hypothesispytest").report
    assert [p["id"] for p in part["products"]] == [p["id"] for p in whole["products"]]
    assert not part["shortfalls"]


def test_pyargs_may_name_a_module_in_a_folder_that_some_products_close(project):
    project.model("features: [A]\ntests: {pkg/extra/**: A}")
    project.write("pkg/__init__.py", "")
    project.write("pkg/extra/__init__.py", "import pytest_cit; assert pytest_cit.current()['A']")
    project.tests("def test_it(): pass", "pkg/extra/test_it.py")
    project.cit("--pyargs", "pkg.extra.test_it").assert_outcomes(passed=1)


def test_one_product_keeps_duplicates_and_takes_a_pasted_id_to_deselect(project):
    project.model("features: [A]")
    project.tests("def test_a(): pass\ndef test_b(): pass")
    args = ["--keep-duplicates", "test_it.py", "test_it.py"]
    result = project.run(*args, "--deselect=test_it.py::test_a[cit:default]")
    result.assert_outcomes(passed=2, deselected=2)


def test_last_failures_that_are_gone_or_not_asked_for_do_not_hold_up_lf(project):
    project.model("features: [A]")
    project.tests("def test_old(product): assert not product['A']")
    project.tests("def test_it(): pass", "test_other.py")
    project.cit().assert_outcomes(passed=3, failed=1)
    project.cit("--lf", "test_other.py").assert_outcomes(passed=2)
    project.tests("def test_new(): pass")
    assert project.cit("--lf").ret == pytest.ExitCode.NO_TESTS_COLLECTED
    project.cit("--lf").assert_outcomes(passed=4)


def test_new_tests_come_first_on_every_product_with_nf(project):
    project.model("features: [A]")
    project.tests("def test_old(): pass")
    project.cit()
    project.tests("def test_old(): pass\ndef test_new(): pass")
    result = project.cit("--nf", "-v")
    result.stdout.fnmatch_lines(["*::test_new*PASSED*", "*::test_old*PASSED*"] * 2)
