import json
import textwrap

import pytest

from pytest_cit.cli import main

FLAWED = """
    from pytest_cit import Machine

    print("imported")
    pump = Machine("Off", name="pump", variables={"hot": [False, True]}, final="Gone")
    pump.transition("Off", "start", "On", use_case="start up").vary("A", effects="hum")
    pump.transition("On", "stop", "Off", when="not B", use_case="shut down")
    pump.transition("On", "stop", "Gone", when="C and not B", use_case="retire")
    pump.transition("On", "cool", guard="hot")
    pump.transition("Lost", "find", "Off")
    pump.transition("Off", "check")
    pump.transition("Gone", "sell", when="A")
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cit.yaml").write_text("features: [A, B, C]")

    def command(source, *words, machine="pump.py"):
        (tmp_path / "pump.py").write_text(textwrap.dedent(source).lstrip())
        status = main(["machine", "cit.yaml", machine, *words])
        out, err = capsys.readouterr()
        return status, json.loads(out) if "json" in words else out or err

    return command


def test_each_finding_comes_with_a_product_that_shows_it(command):
    status, data = command(FLAWED, "--format", "json")
    assert status == 1
    assert [(f["kind"], f["place"], f["product"], f["path"]) for f in data["findings"]] == [
        ("unreachable-state", "pump.py:9", "default", ""),
        ("unreachable-transition", "pump.py:8", "default", ""),
        ("unreachable-transition", "pump.py:9", "default", ""),
        ("dead-end", "pump.py:5", "B", "start"),
        ("conflict", "pump.py:7", "C", "start"),
    ]
    assert (data["transitions"], data["reachable"], data["covered"]) == (7, 5, 5)


def test_paths_are_compared_and_features_traced_to_them(command):
    products = ["--product=default", "--product=A", "--product=C"]
    _, data = command(FLAWED, "--format", "json", *products)
    assert {path["id"]: (path["likeness"], len(path["products"])) for path in data["paths"]} == {
        "check": ("identical", 1),
        "start.stop:Off": ("effects-differ", 2),
        "start.stop:Gone": ("one-product", 1),
    }
    assert [(t["use_case"], t["paths"]) for t in data["trace"] if t["feature"] == "C"] == [
        ("retire", ["start.stop:Gone"])
    ]
    assert data["covered"] == 4
    assert data["products"][1]["unreachable"] == ["Gone --sell--> Gone"]
    _, text = command(FLAWED, "--show=trace", "--show=paths", *products)
    assert "take 4 of the 5 transitions" in text
    assert "  C: 1 use case, 1 transition, 1 path\n    retire\n      On --stop--> Gone" in text
    assert "check\n            in every product" in text


def test_a_diagram_has_what_its_product_reaches_and_keeps_text_as_text(command):
    source = """
        from pytest_cit import Machine
        m = Machine('say "hi"', final="state", variables={"n": [0, 1]})
        go = m.transition('say "hi"', "go", "state", guard="n < 1", update={"n": 1})
        go.vary("A", effects="<b>a; b: %%\\n").vary("B", effects="unseen")
        m.transition("state", "more", "Elsewhere", when="B")
    """
    assert command(source, "--format=mermaid", "--product=A")[1].splitlines() == [
        "stateDiagram-v2",
        '    state "say #34;hi#34;" as s0',
        '    state "state" as s1',
        "    [*] --> s0",
        "    s0 --> s1: go [n #60; 1] / n = 1, #60;b#62;a#59; b#58; #37;#37;#10;",
        "    s1 --> [*]",
    ]


TWO = "from pytest_cit import Machine\na, b = Machine('S'), Machine('T')\n"


@pytest.mark.parametrize(
    ("source", "machine", "message"),
    [
        (TWO, "pump.py", "has 2 machines; add one of :a, :b"),
        (TWO, "pump.py:c", "no machine named 'c'"),
        (TWO + "a.transition('S', 'x', when='D')", "pump.py:a", "pump.py:3: in the condition 'D'"),
        ("1 / 0", "pump.py", "pump.py:1: ZeroDivisionError"),
        ("", "absent.py", "cannot read the file"),
        ("", "pump.txt", "a machine is in a .yaml file"),
        ("", "cit.yaml", "unknown key 'features' in a file of use cases"),
    ],
)
def test_a_mistake_is_a_usage_error(command, source, machine, message):
    status, text = command(source, machine=machine)
    assert status == 4
    assert message in text


def test_the_example_has_no_finding_and_a_machine_needs_no_model(microwave, tmp_path, capsys):
    files = [str(microwave / name) for name in ("cit.yaml", "use_cases.yaml")]
    assert main(["machine", *files, "--cover=decisions"]) == 0
    assert "take 33 of the 33 transitions" in capsys.readouterr().out
    (tmp_path / "m.yaml").write_text("initial: a\nfinal: b\nuse_cases: {go: {pre: a, post: b}}")
    assert main(["machine", str(tmp_path / "m.yaml")]) == 0
    assert "1 path on 1 product take" in capsys.readouterr().out
