"""Composed suites under pytest, and the compose command."""

import json
import shutil
from pathlib import Path

import pytest

from pytest_cit import formats
from pytest_cit.cli import main
from pytest_cit.compose import Family

EXAMPLE = Path(__file__).parents[2] / "examples" / "tracker"
MODEL = "features: [a, b]\nvariants: {v/base: default, v/a: a, v/b: b}"
shares_conftests = pytest.mark.skipif(pytest.version_tuple < (8, 1), reason="it is refused there")


@pytest.fixture
def tracker(project):
    shutil.copytree(EXAMPLE, project.path, dirs_exist_ok=True)
    return project


def by_name(report):
    return {nodeid.partition("::")[2]: test["results"] for nodeid, test in report["tests"].items()}


def test_the_merged_suite_and_the_composed_ones_agree_on_every_product(tracker):
    composed = tracker.cit("--cit-jobs=2", t=5)
    assert composed.ret == 0
    assert len(composed.report["products"]) == 32
    assert main(["compose", "cit.yaml", "--merged", "-o", "merged"]) == 0
    tracker.model((EXAMPLE / "cit.yaml").read_text().partition("variants:")[0])
    shutil.rmtree("variants")
    assert by_name(tracker.cit("--cit-jobs=2", "merged", t=5).report) == by_name(composed.report)


def test_compare_measures_both_kinds_of_reuse(tracker, capsys):
    product = "NEED_TEXT and CONFIRM"
    assert main(["compose", "cit.yaml", "--compare", "--product", product, "--format=json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)["products"]
    assert (row["composed"]["passed"], row["composed"]["tests"]) == (3, 3)
    assert [score["passed"] for score in row["direct"]] == [1, 0]
    assert row["composed"]["coverage"] > row["direct"][1]["coverage"]


def test_compose_overwrites_nothing_unasked(tracker, capsys):
    mine = tracker.write("out/test_bugs.py", "mine")
    command = ["compose", "cit.yaml", "--product=CONFIRM", "-o", "out"]
    assert main(command) == 4
    assert [path.read_text() for path in mine.parent.iterdir()] == ["mine"]
    assert main([*command, "--force"]) == 0
    assert mine.read_text() == Path("variants/confirm/test_bugs.py").read_text()


@shares_conftests
@pytest.mark.parametrize("mode", ["prepend", "importlib"])
def test_a_failure_leads_to_the_line_in_its_variant(project, mode):
    project.model(MODEL)
    for name, extra in {"base": "", "a": "    n += 1\n", "b": "    assert n == 0\n"}.items():
        project.write(f"v/{name}/test_it.py", f"def test_it(zero):\n    n = zero\n{extra}")
        project.write(
            f"v/{name}/conftest.py", "import pytest\n@pytest.fixture\ndef zero(): return 0"
        )
    project.write("v/b/test_more.py", "def test_more(zero): pass")
    result = project.cit(f"--import-mode={mode}")
    result.assert_outcomes(passed=5, failed=1)
    result.stdout.fnmatch_lines(
        ["E*assert 1 == 0", "*v/b/test_it.py:3: AssertionError", "*hints of composition*", "order*"]
    )
    assert result.report["tests"]["v/b/test_more.py::test_more"]["requires"] == "b"


def test_a_conflict_is_an_error_and_no_fault_of_the_product(project):
    project.model(MODEL)
    test = """
        import pytest, helper
        @pytest.mark.xfail
        def test_it(): helper.make()
        def test_ok(): pass
    """
    for name in ("base", "a", "b"):
        project.write(f"v/{name}/helper.py", f"def make():\n    return {name!r}\n")
        project.write(f"v/{name}/test_it.py", test)
    result = project.cit("--cit-probes=20")
    result.assert_outcomes(passed=4, xpassed=3, errors=1)
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    assert result.report["causes"] == result.report["matrix"] == []
    result.stdout.fnmatch_lines(["error of composition: conflict in make*v/a/helper.py:2*"])
    result.stdout.no_fnmatch_line("*uspect*")
    project.cit("--lf").assert_outcomes(errors=1)
    for n in "12":
        project.run("--cit-t=2", f"--cit-shard={n}/2", f"--cit-report={n}.json")
    assert main(["merge", "1.json", "2.json", "-o", "all.json", "-o", "all.xml"]) == 1
    merged = json.loads(Path("all.json").read_bytes())
    assert sorted(by_name(merged)["test_it"].values()) == ["error", *["xpassed"] * 3]
    assert merged["causes"] == merged["matrix"] == []
    assert 'message="error of composition: ' in Path("all.xml").read_text()


@pytest.mark.parametrize("options", [[], ["--import-mode=importlib"], ["-p", "xdist", "-n2"]])
def test_a_composed_package_keeps_its_conftests_data_and_surroundings(project, options):
    project.model(MODEL)
    project.write("cases/one.txt", "")
    test = """
        from pathlib import Path
        def pytest_generate_tests(metafunc):
            here = Path(__file__).parent
            found = [*here.glob("*.txt"), *(here.parents[2] / "cases").glob("*.txt")]
            metafunc.parametrize("case", sorted(path.name for path in found))
        class TestIt:
            def test_it(self, case, request, product):
                from . import helper
                assert ("extra" in request.fixturenames) == product["a"]
                assert Path(helper.__file__).with_name(".hidden").exists() == product["b"]
    """
    for name in ("base", "a", "b"):
        project.write(f"v/{name}/sub/test_it.py", test)
        for file in ("__init__.py", "sub/__init__.py", "sub/helper.py"):
            project.write(f"v/{name}/{file}", f"'''Of {name}.'''")
    project.write(
        "v/a/conftest.py", "import pytest\n@pytest.fixture(autouse=True)\ndef extra(): ..."
    )
    project.write("v/b/sub/two.txt", "")
    project.write("v/b/sub/.hidden", "")
    if options:
        project.run("--cit-product=a and b", *options).assert_outcomes(passed=2)
    else:
        project.cit("v/b/sub").assert_outcomes(passed=6)


def test_a_test_that_would_miss_its_conftest_is_refused(project):
    project.model(MODEL)
    for name in ("base/helper.py", "a/conftest.py", "b/test_it.py"):
        project.write(f"v/{name}", "def test_it(): pass")
    result = project.run("--cit-product=a and b")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*test_it.py needs the conftest.py that only other variants*"])


def test_variants_in_single_files_find_the_data_beside_them(project):
    project.model("features: [a, b]\nvariants: {test_0.py: default, test_a.py: a, test_b.py: b}")
    project.write("data.txt", "")
    for name in "0ab":
        test = f"def test_{name}(): assert Path(__file__).with_name('data.txt').exists()"
        project.write(f"test_{name}.py", f"from pathlib import Path\n{test}")
    project.run("--cit-product=a and b").assert_outcomes(passed=2)


def scatter(project, files):
    """These files in each variant, and a test file that only b has. MARK is the variant's name."""
    project.model(MODEL)
    for variant in ("base", "a", "b"):
        for name, text in files.items():
            project.write(f"v/{variant}/{name.replace('MARK', variant)}", text)
    project.write("v/b/sub/test_more.py", files["sub/test_it.py"])


@shares_conftests
@pytest.mark.parametrize(
    ("packages", "args"),
    [
        (False, ["v/b", "v/a", "v/base", "--cit-t=1"]),
        (False, ["v/b/sub/test_more.py", "v/a/sub/test_it.py", "--import-mode=importlib"]),
        (True, ["v/b", "v/a", "--import-mode=importlib"]),
        (True, ["v/b"]),
    ],
)
def test_each_conftest_and_helper_is_loaded_once(project, packages, args):
    conftest = """
        import pytest
        calls = []
        def pytest_addoption(parser): parser.addoption("--{0}", default=1)
        def pytest_runtest_setup(item): calls.append(item.nodeid)
        @pytest.fixture(scope="session", autouse=True)
        def {0}(request):
            assert not hasattr(request.config, "{0}")
            request.config.{0} = calls
            {1}
    """
    helper = "from {} import helper" if packages else "import helper"
    test = f"""
        {helper.format("..")}
        def test_it(request, outer):
            assert outer is helper
            assert request.config.outer.count(request.node.nodeid) == 1
            assert request.config.inner.count(request.node.nodeid) == 1
    """
    project.pytester.makeini(f"[pytest]\npythonpath = {'.' if packages else 'v/a'}")
    files = {
        "conftest.py": conftest.format("outer", f"{helper.format('.')}; return helper"),
        "sub/conftest.py": conftest.format("inner", ""),
        "helper.py": "",
        "sub/test_it.py": test,
    }
    scatter(project, files | dict.fromkeys(["__init__.py", "sub/__init__.py"] * packages, ""))
    is_array = "--cit-t=1" in args
    result = project.run(*args, "--outer=2", *["--cit-product=b"] * (not is_array))
    result.assert_outcomes(passed=2 + is_array)


@shares_conftests
def test_every_way_to_a_tests_folder_leads_to_the_composed_data(project):
    conftest = """
        from pathlib import Path
        def names(path): return sorted(file.stem for file in Path(path).parent.glob("*.txt"))
        def pytest_collect_file(): assert names(__file__) == ["a", "b"]
        def pytest_generate_tests(metafunc):
            metafunc.parametrize("case", names(metafunc.definition.path))
    """
    test = """
        from conftest import names
        class TestIt:
            def test_it(self, case, request):
                for path in (request.path, request.node.parent.parent.path, __file__):
                    assert names(path) == ["a", "b"]
    """
    scatter(project, {"sub/conftest.py": conftest, "sub/test_it.py": test, "sub/MARK.txt": ""})
    project.run("--cit-product=a and b").assert_outcomes(passed=4)


@shares_conftests
def test_a_conftests_computed_binding_holds_for_the_files_of_every_variant(project):
    conftest = "import pytest\npytestmark = pytest.mark.requires_feature('A'.lower())"
    scatter(project, {"conftest.py": conftest, "sub/test_it.py": "def test_it(): pass"})
    assert project.run("--cit-product=b").parseoutcomes().keys() == {"skipped"}


@pytest.mark.skipif(pytest.version_tuple >= (8, 1), reason="it works there")
def test_pytest_8_0_cannot_share_a_conftest_and_says_so(project):
    scatter(project, {"conftest.py": "", "sub/test_it.py": "def test_it(): pass"})
    project.run("--cit-product=b").stderr.fnmatch_lines(["*test_more.py needs pytest 8.1*"])


def test_variants_below_different_conftests_are_refused(project):
    project.model("features: [a]\nvariants: {v/base: default, w/a: a}")
    for name in ("v/base", "w/a", "w"):
        project.write(f"{name}/conftest.py", "")
    project.run().stderr.fnmatch_lines(["*conftest.py applies to only some variants*"])


def test_an_extraction_is_shared_while_the_variants_are_the_same(tracker, tmp_path, monkeypatch):
    model = formats.load(Path("cit.yaml"))
    product = model.space.nearest(model.parse("NEED_TEXT and CONFIRM"))
    suite = Family(model, tmp_path).compose(product)
    with monkeypatch.context() as patch:
        patch.delattr("pytest_cit.compose.reading.read")
        assert Family(model, tmp_path).compose(product) == suite
    tracker.write("variants/confirm/steps.py", "edited = True")
    assert b"edited" in Family(model, tmp_path).compose(product).files["steps.py"]


@pytest.mark.parametrize(
    ("conftest", "test"),
    [
        ("NAME = 'MARK'", "from conftest import NAME"),
        ("import helper", ""),
        ("def pytest_report_header():\n return 'MARK'\ndef pytest_configure():\n x = 'MARK'", ""),
    ],
)
def test_a_conflict_in_a_conftest_is_no_failure_of_the_product(project, conftest, test):
    project.model(MODEL)
    files = {"conftest.py": conftest, "helper.py": "NAME = 'MARK'", "test_it.py": test}
    for variant in ("base", "a", "b"):
        for name, text in files.items():
            project.write(f"v/{variant}/{name}", text.replace("MARK", variant) + "\ndef test(): 0")
    result = project.cit("v/base")
    result.assert_outcomes(passed=3, errors=1)
    result.stdout.fnmatch_lines(["error of composition: conflict*"])
    assert not any(product["failure"] for product in result.report["products"])
    assert result.report["matrix"] == []


def test_a_binding_that_a_variant_drops_does_not_close_its_file_unnoticed(project):
    project.model(MODEL)
    for name in ("base", "a", "b"):
        mark = "pytestmark = pytest.mark.requires_feature('b')\n" * (name != "a")
        project.tests(f"{mark}def test_it(): pass", f"v/{name}/test_it.py")
    result = project.run("--cit-product=a")
    result.stderr.fnmatch_lines(["*test_it.py:2: *variants differ in this binding*"])
