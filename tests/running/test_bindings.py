"""Which tests run on which products."""

from itertools import combinations, product

import pytest

from pytest_cit.running.globs import compile_glob

ABC = "features: [A, B, C]\n"


def features_seen(result, nodeid):
    products = {product["id"]: product["features"] for product in result.report["products"]}
    return [products[id] for id in result.report["tests"][nodeid]["results"]]


def test_markers_stack_from_folder_to_parameter(project):
    project.model("features: [A, B, C, D, E, F]")
    project.write(
        "deep/conftest.py", "import pytest\npytestmark = pytest.mark.requires_feature('A')"
    )
    project.tests(
        """
        pytestmark = pytest.mark.requires_feature("B")
        @pytest.mark.requires_feature("C")
        class TestIt:
            @pytest.mark.requires_feature("not D")
            @pytest.mark.parametrize(
                "n", [pytest.param(1, marks=pytest.mark.requires_feature("E"))]
            )
            def test_it(self, n): pass
        """,
        "deep/test_it.py",
    )
    result = project.cit()
    seen = features_seen(result, "deep/test_it.py::TestIt::test_it[1]")
    assert {tuple(features.values()) for features in seen} == {
        (True, True, True, False, True, f) for f in (False, True)
    }
    result.assert_outcomes(passed=len(seen))
    assert {product["origin"] for product in result.report["products"]} == {"plan"}


@pytest.mark.parametrize(("args", "strength"), [([], 1), (["--cit-per-test"], 2)])
def test_a_bound_test_sees_every_combination_of_the_other_features(project, args, strength):
    project.model("features: [A, B, C, D, E]")
    project.tests("@pytest.mark.requires_feature('A', 'B')\ndef test_it(): pass")
    seen = features_seen(project.cit(*args), "test_it.py::test_it")
    for names in combinations("CDE", strength):
        values = {tuple(features[name] for name in names) for features in seen}
        assert values == set(product((False, True), repeat=strength))


@pytest.mark.parametrize(
    "args", [[], ["tests"], ["tests/test_a/test_x.py::test_x", "tests/test_b.py"]]
)
def test_a_closed_folder_or_file_is_not_imported(project, args):
    project.model(ABC)
    guard = "import pytest, pytest_cit\nassert pytest_cit.current()['{0}']\n"
    guard += "pytestmark = pytest.mark.requires_feature('{0}')\n"
    project.write("tests/test_a/conftest.py", guard.format("A"))
    project.tests("def test_x(): pass", "tests/test_a/test_x.py")
    project.write("tests/test_b.py", guard.format("B") + "def test_b(): pass")
    result = project.cit(*args)
    assert result.ret == 0
    assert len(result.report["tests"]) == 2
    assert "skipped" not in result.parseoutcomes()
    project.run(*args).assert_outcomes(skipped=2)


def test_a_conftest_marker_need_not_be_a_literal(project):
    project.model(ABC)
    project.write(
        "a/conftest.py", "import pytest\npytestmark = pytest.mark.requires_feature(chr(65))"
    )
    project.tests("def test_it(product): assert product['A']", "a/test_it.py")
    result = project.cit()
    assert result.ret == 0
    assert result.report["tests"]["a/test_it.py::test_it"]["requires"] == "A"


def test_globs_bind_tests_that_are_not_edited(project):
    project.model("""
        features: [GIT, JSON, dark mode]
        tests:
          git/**: GIT
          "ext/test_{feature}.py": "{feature}"
          "*::test_both*": GIT and JSON
          gone/**: GIT
    """)
    for name in ("git/test_log.py", "ext/test_json.py", "ext/test_dark_mode.py", "ext/test_etc.py"):
        project.tests("def test_it(): pass", name)
    project.tests("def test_both_at_once(): pass")
    result = project.cit()
    assert {nodeid: test["requires"] for nodeid, test in result.report["tests"].items()} == {
        "git/test_log.py::test_it": "GIT",
        "ext/test_json.py::test_it": "JSON",
        "ext/test_dark_mode.py::test_it": '"dark mode"',
        "ext/test_etc.py::test_it": "",
        "test_it.py::test_both_at_once": "GIT and JSON",
    }
    note = "*cit.yaml:6: the pattern 'gone/?*' matches no test*"
    result.stdout.fnmatch_lines([note])
    project.run().stdout.fnmatch_lines([note])
    project.cit("ext").stdout.no_fnmatch_line("*matches no test*")


@pytest.mark.parametrize(
    ("glob", "nodeid", "matches"),
    [
        ("tests/git", "tests/git/test_a.py::test_a", True),
        ("tests/git", "tests/github/test_a.py", False),
        ("tests/*.py", "tests/deep/test_a.py", False),
        ("tests/**/test_a.py", "tests/test_a.py", True),
        ("test_async*", "tests/test_async_filters.py::test_a", True),
        ("test_async*", "tests/test_a.py::test_async", False),
        ("*::test_a", "tests/test_a.py::test_a[1/2]", True),
        ("*::test_a", "tests/test_a.py::test_ab", False),
        ("*::test_a[py-3.11]", "test_a.py::test_a[py-3.11]", True),
        ("*::test_a[*pg*]", "test_a.py::test_a[1-pg]", True),
        ("*::Test[0-9]_{feature}", "test_a.py::Test1_url_x::test_a", True),
    ],
)
def test_glob_rules(glob, nodeid, matches):
    assert bool(compile_glob(glob, ["url", "url_x"]).match(nodeid)) == matches


def test_a_binding_seen_only_on_a_later_product_gets_top_ups(project):
    project.model("features: [A, B, C, D, E, F]")
    project.tests("""
        def test_always(): pass
        if pytest_cit.current()["A"]:
            @pytest.mark.requires_feature("A", "B", "C", "D", "not E")
            def test_late(): pass
    """)
    result = project.cit()
    assert result.ret == 0
    assert {features["F"] for features in features_seen(result, "test_it.py::test_late")} == {
        False,
        True,
    }
    assert result.report["products"][-1]["origin"] == "top-up"


def test_a_test_that_is_collected_only_where_it_does_not_apply_fails_the_run(project):
    project.model(ABC)
    project.tests("""
        def test_always(): pass
        if not pytest_cit.current()["A"]:
            @pytest.mark.requires_feature("A")
            def test_never(): pass
    """)
    result = project.cit()
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    assert result.report["unrun"] == ["test_it.py::test_never"]


def test_a_binding_whose_tests_skip_themselves_is_named(project):
    project.model(ABC)
    project.tests("""
        @pytest.mark.requires_feature("A")
        def test_it(product):
            if product["B"]: pytest.skip()
    """)
    report = project.cit().report
    assert list(report["shortfalls"]) == ["A"]
    assert report["coverage"]["covered"] < report["coverage"]["valid"]


@pytest.mark.parametrize("args", [["--cit-t=2"], []])
@pytest.mark.parametrize(
    ("marker", "message"),
    [
        ("'A', 'B'", "*test_it.py::test_it: no product satisfies the binding 'A and B'*"),
        ("'CAHCE'", "*test_it.py:2: *unknown feature 'CAHCE'; did you mean 'CACHE'?"),
        ("", "*test_it.py:2: requires_feature takes conditions as text*"),
        ("A=True", "*test_it.py:2: requires_feature takes no keywords*"),
    ],
)
def test_a_mistaken_binding_is_a_usage_error(project, args, marker, message):
    project.model("features: [A, B, CACHE]\nconstraints: [A implies not B]")
    project.tests(f"@pytest.mark.requires_feature({marker})\ndef test_it(): pass")
    result = project.run(*args)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([message])
    assert "Traceback" not in result.stderr.str()


@pytest.mark.parametrize("name", ["dark mode", "async", "on"])
def test_awkward_names_work_in_bindings_and_on_the_command_line(project, name):
    project.model(f"features: [{name}, B]")
    project.tests(f"""
        @pytest.mark.requires_feature({name!r})
        def test_it(product): assert product[{name!r}]
    """)
    project.cit().assert_outcomes(passed=2)
    project.run(f"--cit-product={name}").assert_outcomes(passed=1)
