"""Each product is in place before any of the project's code is imported."""

import sys

import pytest

SWITCH = "features: {A: {env: APP_A}}"
OPTIONAL = "features: {FAST: {modules: [fastlib]}}"


def test_a_constant_read_from_the_environment_differs_by_product(project):
    project.model("features: {A: {env: APP_A}, DB: {values: [x, y], env: APP_DB}}")
    project.write("app.py", "import os; A = 'APP_A' in os.environ; DB = os.environ['APP_DB']")
    project.write("conftest.py", "import app")
    project.tests("""
        import app
        AT_IMPORT = pytest_cit.current()
        def test_it(product):
            assert (app.A, app.DB) == (product["A"], product["DB"])
            assert product is AT_IMPORT and product.id == os.environ["CIT_PRODUCT"]
    """)
    project.cit().assert_outcomes(passed=4)


@pytest.mark.parametrize(
    ("name", "text", "args"),
    [
        ("cit.yaml", SWITCH, []),
        ("other.yaml", SWITCH, ["--cit-model=other.yaml"]),
        (
            "pyproject.toml",
            '[tool.pytest-cit]\nfeatures = {A = {env = "APP_A"}}',
            ["-c", "tox.ini"],
        ),
        (
            "tests/conftest.py",
            "import app, pytest\n"
            "pytestmark = pytest.mark.feature_model({'features': {'A': {'env': 'APP_A'}}})",
            [],
        ),
    ],
)
def test_the_product_comes_first_however_the_model_is_given(project, name, text, args):
    project.write(name, text)
    project.write("app.py", "import os; A = 'APP_A' in os.environ")
    project.tests(
        "import app\ndef test_it(product): assert app.A == product['A']", "tests/test_a.py"
    )
    project.cit(*args).assert_outcomes(passed=2)
    project.run("--cit-product=A", *args).assert_outcomes(passed=1)


def test_unittest_methods_doctests_and_custom_items_run_on_each_product(project):
    project.model(SWITCH)
    project.tests('''
        import unittest
        def add():
            """
            >>> 1 + 1
            2
            """
        class Case(unittest.TestCase):
            def test_it(self): self.assertEqual(pytest_cit.current()["A"], "APP_A" in os.environ)
    ''')
    project.write("check.case", "")
    project.write(
        "conftest.py",
        """
        import pytest
        class Check(pytest.Item):
            def runtest(self): pass
        class Cases(pytest.File):
            def collect(self): yield Check.from_parent(self, name="one")
        def pytest_collect_file(file_path, parent):
            if file_path.suffix == ".case": return Cases.from_parent(parent, path=file_path)
        """,
    )
    result = project.cit("--doctest-modules")
    result.assert_outcomes(passed=6)
    assert [len(test["results"]) for test in result.report["tests"].values()] == [2, 2, 2]


def test_a_session_fixture_is_set_up_once_for_each_product(project):
    project.model("features: {DB: [a, b, c]}")
    project.write(
        "conftest.py",
        """
        import pathlib, pytest
        @pytest.fixture(scope="session")
        def counted():
            with open("setups", "a") as log: print("once", file=log)
        """,
    )
    project.tests("def test_it(counted): pass", "test_a.py")
    project.tests("def test_it(counted): pass", "test_b.py")
    project.cit().assert_outcomes(passed=6)
    assert len(project.lines("setups")) == 3


def test_hypothesis_methods_pass_on_each_product(project):
    project.model(SWITCH)
    project.tests("""
        from hypothesis import given, settings, strategies
        class TestIt:
            @settings(max_examples=3, deadline=None)
            @given(strategies.integers())
            def test_it(self, number): assert number == int(str(number))
    """)
    project.cit().assert_outcomes(passed=2)


def test_a_hidden_module_is_hidden_every_way_and_in_child_processes(project):
    project.model("features: {YAML: {modules: [yaml]}}")
    project.tests("""
        import importlib.metadata, importlib.util, subprocess, sys
        def test_it(product):
            on = product["YAML"]
            assert (importlib.util.find_spec("yaml") is not None) == on
            assert ("PyYAML" in {d.name for d in importlib.metadata.distributions()}) == on
            assert (subprocess.call([sys.executable, "-c", "import yaml"]) == 0) == on
            if not on:
                assert "yaml" not in sys.modules
                with pytest.raises(ModuleNotFoundError, match="No module named 'yaml'"):
                    import yaml.nodes
        def test_skips(): pytest.importorskip("yaml")
    """)
    project.cit().assert_outcomes(passed=3, skipped=1)
    project.run("--cit-product=not YAML").assert_outcomes(passed=1, skipped=1)


def test_current_works_in_a_process_that_a_test_starts(project):
    project.model(SWITCH)
    project.tests("""
        import subprocess, sys
        def test_it(product):
            code = "import pytest_cit; print(pytest_cit.current()['A'])"
            seen = subprocess.check_output([sys.executable, "-c", code], text=True)
            assert seen.strip() == str(product["A"])
    """)
    project.cit().assert_outcomes(passed=2)


@pytest.mark.parametrize("args", [["--cit-t=2"], []])
def test_a_module_that_is_on_but_not_installed_is_an_error(project, args):
    project.model(OPTIONAL)
    project.tests("def test_it(): pytest.importorskip('fastlib')")
    result = project.run(*args)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*cit.yaml:1: FAST needs the module 'fastlib'*not installed*"])


def test_a_module_to_hide_that_is_already_imported_is_an_error(project):
    project.model(OPTIONAL)
    project.write("fastlib.py", "")
    project.tests("def test_it(): pass")
    result = project.run("--cit-product=not FAST", "-p", "fastlib")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*hides the module 'fastlib', but it is already imported*"])


def test_a_conftest_that_overrides_a_model_variable_is_an_error(project):
    project.model(SWITCH)
    project.write("conftest.py", "import os; os.environ['APP_A'] = '1'")
    project.tests("def test_it(): pass")
    result = project.cit()
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*APP_A belongs to the model*"])


def test_arguments_apply_while_their_feature_is_on(project):
    project.model("features: {A: {args: [--mode=fast]}, B: {args: [-o, 'flavour=b']}}")
    project.write(
        "conftest.py",
        """
        def pytest_addoption(parser):
            parser.addoption("--mode")
            parser.addini("flavour", "")
        """,
    )
    project.tests("""
        def test_it(pytestconfig, product):
            assert (pytestconfig.getoption("mode") == "fast") == product["A"]
            assert (pytestconfig.getini("flavour") == "b") == product["B"]
    """)
    project.cit().assert_outcomes(passed=4)
    project.run("--cit-product=A").assert_outcomes(passed=1)
    project.run("--cit-product=B").assert_outcomes(passed=1)


def test_a_variable_that_the_interpreter_reads_takes_effect(project, monkeypatch):
    project.model("features: {DEV: {env: {PYTHONDEVMODE: '1', PYTHONPATH: extra}}}")
    project.write("extra/addon.py", "")
    project.tests("""
        import importlib.util, sys
        def test_it(product):
            assert sys.flags.dev_mode == bool(importlib.util.find_spec("addon")) == product["DEV"]
    """)
    project.run("--cit-product=DEV").assert_outcomes(passed=1)
    monkeypatch.setenv("PYTHONDEVMODE", "1")
    project.cit().assert_outcomes(passed=2)


def test_a_plugin_that_imports_the_project_sees_the_product(project):
    project.model(SWITCH)
    project.write("app.py", "import os; A = 'APP_A' in os.environ")
    project.tests("def test_it(pytestconfig): assert pytestconfig.pluginmanager.getplugin('app').A")
    code = "import pytest; pytest.main(['--cit-product=A'], plugins=['app'])"
    project.pytester.run(sys.executable, "-c", code).assert_outcomes(passed=1)


def test_a_plugin_object_that_cannot_reach_the_jobs_is_refused(project, capsys):
    class Plugin:
        def pytest_cit_setup_product(self): ...

    project.model(SWITCH)
    result = project.pytester.inline_run("--cit-t=2", plugins=[Plugin()])
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "pytest_cit_setup_product of a plugin" in capsys.readouterr().err


def test_a_sitecustomize_sees_the_product(project, monkeypatch):
    project.model(SWITCH)
    project.write("site/sitecustomize.py", "import os; A = 'APP_A' in os.environ")
    monkeypatch.setenv("PYTHONPATH", str(project.path / "site"))
    project.tests(
        "import sitecustomize\ndef test_it(product): assert sitecustomize.A == product['A']"
    )
    project.cit().assert_outcomes(passed=2)


def test_each_product_is_built_once_before_its_conftest_is_imported(project):
    project.model(f"{SWITCH}\nbuild: '\"{sys.executable}\" -B build.py'")
    project.write(
        "build.py",
        """
        import os
        open("built.txt", "w").write(os.environ.get("APP_A", "0"))
        print(os.environ["CIT_PRODUCT"], file=open("builds", "a"))
        """,
    )
    project.write("conftest.py", "import pathlib; pathlib.Path('built.txt').read_text()")
    project.tests("""
        import pathlib
        def test_it(product): assert pathlib.Path("built.txt").read_text() == str(int(product["A"]))
    """)
    result = project.cit()
    result.assert_outcomes(passed=2)
    assert project.lines("builds") == [product["id"] for product in result.report["products"]]
    project.run().assert_outcomes(passed=1)


def test_both_hooks_are_called(project):
    project.model(SWITCH)
    project.write(
        "conftest.py",
        """
        import os, pathlib
        def pytest_cit_setup_product(product): os.environ["SET_UP"] = product.id
        def pytest_cit_report(report):
            with open("reports", "a") as log: print(len(report.products), file=log)
        """,
    )
    project.tests("SEEN = os.environ['SET_UP']\ndef test_it(product): assert SEEN == product.id")
    project.cit().assert_outcomes(passed=2)
    project.run().assert_outcomes(passed=1)
    assert project.lines("reports") == ["2", "1"]


def test_features_that_nothing_applies_are_named(project):
    project.model("features: {A: {env: APP_A}, IDLE: {}}")
    project.tests("def test_it(): pass\ndef test_asks(product): pass")
    assert (
        project.cit("-k", "test_it and not asks", t=1)
        .report["notes"][0]
        .startswith("Varying IDLE ")
    )
    assert not project.cit("-p", "xdist", "-n1", t=1).report["notes"]


def test_what_a_test_leaves_in_the_models_variables_is_put_right(project):
    project.model("features: {A: {env: APP_A}}")
    project.tests("""
        def check(product): assert product["A"] == ("APP_A" in os.environ)
        def test_sets(): os.environ["APP_A"] = "1"
        def test_after_that(product): check(product)
        class TestLent:
            @pytest.fixture(scope="class", autouse=True)
            @classmethod
            def off(cls): os.environ.pop("APP_A", None)
            @pytest.mark.parametrize("n", [1, 2])
            def test_it(self, n): assert "APP_A" not in os.environ
        def test_after_the_class(product): check(product)
    """)
    result = project.cit()
    result.assert_outcomes(passed=10)
    assert result.report["coverage"] == {"valid": 2, "covered": 2}


def test_a_product_that_a_fixture_undoes_for_every_test_covers_nothing(project):
    project.model("features: {A: {env: APP_A}}")
    project.tests("""
        @pytest.fixture(autouse=True)
        def clean(monkeypatch): monkeypatch.delenv("APP_A", raising=False)
        def test_it(): pass
    """)
    report = project.cit().report
    assert report["coverage"] == {"valid": 2, "covered": 1}
    assert "Fixtures changed the model's APP_A" in report["notes"][0]


def test_a_second_call_of_main_does_not_use_the_modules_of_another_product(project):
    project.model("features: {A: {env: APP_A}}")
    project.tests(
        "A = 'APP_A' in os.environ\ndef test_it(product): assert A == product['A']",
        "tests/test_it.py",
    )
    code = "import pytest; exit(pytest.main(['--cit-product=A']) or pytest.main([]))"
    assert project.pytester.runpython_c(code).ret == 0


def test_the_users_arguments_cannot_undo_those_of_the_product(project):
    project.model("""
        features:
          DB: {values: {lite: {args: [--db=lite]}, pg: {args: [--db=pg]}}}
          FAST: {args: [--fast]}
    """)
    project.write(
        "conftest.py",
        """
        def pytest_addoption(parser):
            parser.addoption("--db", default="lite")
            parser.addoption("--fast", action="store_true")
        """,
    )
    project.tests(
        "def test_it(product, pytestconfig): assert product['DB'] == pytestconfig.option.db"
    )
    project.run("-oaddopts=--db=lite", "--cit-product=DB == pg and FAST", "-v").assert_outcomes(
        passed=1
    )
    result = project.cit("--db=lite", t=1)
    assert result.ret != 0
    assert "overrides the model's --db=pg" in result.stdout.str() + result.stderr.str()
    project.run("--fast").stderr.fnmatch_lines(["*--fast*belongs to the model's FAST*"])


@pytest.mark.parametrize(
    ("args", "given", "error"),
    [
        ("-v --tag=a -o flavour=x -W error", "-q --tag=b -o xfail_strict=1 -W once", ""),
        ("-o flavour=x", "-o flavour=y", "overrides the model's -o flavour=x"),
        ("-p extra", "-p no:extra", "overrides the model's -p extra"),
        ("--tag=a", "--tag=b --tag=a", "--tag=a belongs to the model's A"),
    ],
)
def test_repeatable_options_are_refused_only_if_they_undo_a_product(project, args, given, error):
    project.model(f"features: {{A: {{args: {args.split()}}}}}")
    project.write("extra.py", "")
    project.write(
        "conftest.py",
        """
        def pytest_addoption(parser):
            parser.addoption("--tag", action="append")
            parser.addini("flavour", "")
        """,
    )
    project.tests("def test_it(): pass")
    result = project.cit(*given.split(), t=1)
    assert bool(result.ret) == bool(error)
    assert error in result.stdout.str() + result.stderr.str()


def test_a_required_option_goes_beside_the_arguments_of_the_product(project):
    project.model("features: {A: {args: [--runxfail]}}")
    project.write(
        "conftest.py", "def pytest_addoption(parser): parser.addoption('--to', required=True)"
    )
    project.tests("def test_it(): pass")
    project.run("--to=x", "--cit-product=A").assert_outcomes(passed=1)
    assert project.cit("--to=x", t=1).ret == 0
    project.run("--to=x", "--runxfail").stderr.fnmatch_lines(["*belongs to the model's A*"])


def test_a_binding_falls_short_where_a_fixture_undoes_the_product(project):
    project.model("features: {A: , B: {env: APP_B}}")
    project.tests("""
        @pytest.fixture
        def without_b(monkeypatch):
            monkeypatch.delenv("APP_B", raising=False)

        @pytest.mark.requires_feature("A")
        def test_bound(without_b): pass
        def test_plain(): pass
    """)
    report = project.cit().report
    assert report["coverage"] == {"valid": 4, "covered": 4}
    assert report["shortfalls"] == {"A": {"valid": 3, "covered": 2}}
