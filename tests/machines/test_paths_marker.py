"""Real runs of tests with cit_paths."""

import shutil

import pytest

LAX = """
    def walk(path):
        for step in path:
            with open("walked", "a") as log:
                print(step.event, file=log)
"""


def test_the_microwave_family_runs_and_a_fault_of_one_pair_is_named(project, microwave):
    for name in ("cit.yaml", "use_cases.yaml", "test_oven.py", "oven.py"):
        shutil.copy(microwave / name, project.path)
    oven = project.path / "oven.py"
    right = 'if self.features["beeper"]:'
    assert right in oven.read_text()
    oven.write_text(
        oven.read_text().replace(right, right[:-1] + ' and not self.features["light"]:')
    )
    result = project.cit("--cit-probes=50")
    report, failing = result.report, "init.open.insert.close.press_time.set_time.start.finish"
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    assert report["coverage"]["covered"] == report["coverage"]["valid"]
    (cause,) = report["causes"]
    assert (cause["when"], cause["confirmed"]) == ({"beeper": True, "light": True}, True)
    assert cause["tests"] == [f"test_oven.py::test_oven[{failing}]"]
    result.stdout.fnmatch_lines(
        [
            "E*after finish in Cooking: the effects are *",
            "E*at step 8 of 8: Cooking --finish--> ShutFood",
            "E*features: varied by *beeper*",
            "E*use case: finish cooking, basic flow (with stop heating, go dark, reset)",
            "E*1. Start --init--> ShutEmpty",
            "E*8. Cooking --finish--> ShutFood",
        ]
    )
    result.stdout.no_fnmatch_line("*walking.py*")


def test_a_transition_that_needs_many_features_is_run_and_one_that_cannot_be_is_listed(project):
    project.model("features: [A, B, C, D]")
    project.tests(
        LAX
        + """
    m = pytest_cit.Machine("S", name="deep", final=["S1", "S2", "S3", "S4"])
    for number, (source, when) in enumerate(zip(["S", "S1", "S2", "S3"], ["A", "B", "not C", "D"])):
        m.transition(source, f"e{number + 1}", f"S{number + 1}", when=when)
    m.transition("S4", "never", when="not A")

    @pytest.mark.cit_paths(m)
    def test_m(path):
        walk(path)
    """
    )
    result = project.cit(t=1)
    assert result.ret == pytest.ExitCode.OK
    assert set(project.lines("walked")) == {"e1", "e2", "e3", "e4"}
    tests = result.report["tests"]
    assert tests["test_it.py::test_m[e1.e2.e3.e4]"]["requires"] == "A and B and not C and D"
    assert {outcome for test in tests.values() for outcome in test["results"].values()} == {
        "passed"
    }
    assert {product["origin"] for product in result.report["products"]} == {"plan"}
    listed = "*no product can take S4 --never--> S4, so it is not tested*"
    result.stdout.fnmatch_lines(["*Checks of the machine deep*", listed])

    plain = project.run("-rs")
    plain.assert_outcomes(skipped=1)
    plain.stdout.fnmatch_lines([listed, "*product default has no transition from S"])


@pytest.mark.parametrize("bound_by", ["marker", "hook"])
def test_goals_are_met_within_the_binding_of_the_test(project, bound_by):
    project.model("features: [A, B, C]")
    marker = "pytest.mark.requires_feature('C')"
    if bound_by == "hook":
        hook = "def pytest_collection_modifyitems(items):\n for item in items: item.add_marker({})"
        project.write("conftest.py", "import pytest\n" + hook.format(marker))
    project.tests(
        LAX
        + f"""
    m = pytest_cit.Machine("S")
    m.transition("S", "always", effects="x")
    m.transition("S", "rare", when="A and not B")
    m.transition("S", "other", when="not C")
    pytestmark = [{marker if bound_by == "marker" else ""}]

    @pytest.mark.cit_paths(machine=m)
    def test_m(path):
        walk(path)
    """
    )
    result = project.cit(t=1)
    assert result.ret == pytest.ExitCode.OK
    assert set(project.lines("walked")) == {"always", "rare"}
    assert result.report["tests"]["test_it.py::test_m[rare]"]["requires"] == "C and A and not B"
    result.stdout.no_fnmatch_line("*Checks of*")


def test_a_path_can_be_run_by_name_on_a_product_that_chose_others(project):
    project.model("features: [A]")
    project.tests(
        LAX
        + """
    m = pytest_cit.Machine("S", final="U")
    m.transition("S", "öffnen", "T")
    m.transition("T", "more", "U", when="A")

    @pytest.mark.parametrize("size", [1])
    @pytest.mark.cit_paths(m)
    def test_m(path, size):
        walk(path)
    """
    )
    project.run("--cit-product=A", r"test_it.py::test_m[\xf6ffnen-1]").assert_outcomes(passed=1)
    assert len(project.lines("walked")) == 1


def test_without_a_model_a_loop_is_checked_for_its_end_and_its_failure_placed(project):
    project.tests("""
        m = pytest_cit.Machine("S", final="U")
        m.transition("S", "one", "T")
        m.transition("T", "two", "U", use_case="go on")
        pytestmark = pytest.mark.cit_paths(m)

        @pytest.mark.parametrize("walks", [True, False])
        def test_whole_then_forgotten(path, walks):
            assert not walks or [step.target for step in path] == ["T", "U"]

        def test_wrong(path):
            for step in path:
                assert step.target == "T"
    """)
    result = project.run()
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(
        [
            "the test finished only 0 of the path's 2 steps*",
            "E*at step 2 of 2: T --two--> U",
            "E*use case: go on",
            "E*declared: test_it.py:5",
        ]
    )


@pytest.mark.parametrize(
    ("line", "marker", "argument", "message", "status"),
    [
        ("m.transition('S', 'x', when='AA')", "m", "path", "test_it.py:3: *did you mean 'A'*", 4),
        ("m.transition('S', 'x')", "m, cover='all'", "path", "*::test_m: cover is *", 4),
        ("m.transition('S', 'x')", "m, covers='all'", "path", "*takes a Machine*", 4),
        ("m.transition('S', 'x')", "m", "", "*needs an argument named 'path'", 4),
        ("m.transition('T', 'x')", "m", "path", "*no product has a transition from S", 4),
        ("m.transition('S', 'x', guard='n')", "m", "path", "test_it.py:3: *unknown variable*", 2),
    ],
)
def test_a_mistake_stops_the_run_without_a_traceback_of_ours(
    project, line, marker, argument, message, status
):
    project.model("features: [A]")
    test = f"@pytest.mark.cit_paths({marker})\ndef test_m({argument}): pass"
    project.tests(f"m = pytest_cit.Machine('S')\n{line}\n{test}")
    result = project.run()
    assert result.ret == status
    output = pytest.LineMatcher(result.outlines + result.errlines)
    output.fnmatch_lines([f"*{message}"])
    output.no_fnmatch_line("*pytest_cit?machines*")


def test_the_features_that_chose_a_path_are_not_blamed_for_its_failure(project):
    project.model("features: [A, B, C]\nproducts: {short: A and B and not C}")
    project.tests("""
        m = pytest_cit.Machine("S", final=["T", "U"])
        m.transition("S", "go", "T")
        m.transition("T", "more", "U", when="C")

        @pytest.mark.cit_paths(m)
        def test_m(path, product):
            for step in path:
                assert not (product["A"] and product["B"])
    """)
    causes = project.cit("--cit-probes=50").report["causes"]
    assert [(cause["when"], cause["confirmed"]) for cause in causes] == [
        ({"A": True, "B": True}, True)
    ]
    assert "test_it.py::test_m[go]" in causes[0]["tests"]


def test_goals_are_met_within_the_binding_of_each_parameter(project):
    project.model("features: [A, B, C, D]")
    project.tests(
        LAX
        + """
    m = pytest_cit.Machine("S")
    m.transition("S", "always", effects="x")
    m.transition("S", "rare", when="A and not B and not C and D")
    sides = [pytest.param(c, marks=pytest.mark.requires_feature(c)) for c in ("C", "not C")]

    @pytest.mark.parametrize("side", sides)
    @pytest.mark.cit_paths(m)
    def test_m(path, side):
        walk(path)
    """
    )
    assert project.cit(t=1).ret == pytest.ExitCode.OK
    assert set(project.lines("walked")) == {"always", "rare"}


def test_a_second_marker_is_not_passed_over(project):
    marker = "@pytest.mark.cit_paths(m)\n"
    machine = "m = pytest_cit.Machine('S')\nm.transition('S', 'x')\n"
    project.tests(f"{machine}{marker * 2}def test_m(path): list(path)")
    project.run().stderr.fnmatch_lines(["*test_m: a test walks one machine*"])


def test_without_a_model_findings_are_listed_under_xdist(project):
    project.tests("""
        m = pytest_cit.Machine("S")
        m.transition("S", "one", effects="x")
        m.transition("T", "lost")

        @pytest.mark.cit_paths(m)
        def test_m(path): list(path)
    """)
    result = project.run("-p", "xdist", "-n1")
    assert result.ret == pytest.ExitCode.OK
    result.stdout.fnmatch_lines(["*no product can take T --lost--> T*"])
