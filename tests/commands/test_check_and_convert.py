import json
import textwrap
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_cit import cli, formats

MODEL = """\
features:
  BASE: {mandatory: true}
  GIT:
    features: [LFS, HOOKS]
  OLD:
    one_of: [V1, V2]
  DB: [sqlite, memory, pg]
constraints:
  - GIT implies HOOKS
  - BASE implies not OLD
  - LFS implies DB == pg
  - DB != memory
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def run(name, *options, model=MODEL, file="m.yaml"):
        Path(file).write_text(textwrap.dedent(model), encoding="utf-8")
        return cli.main([name, file, *options]), *capsys.readouterr()

    return run


def test_check_leads_with_the_count_then_explains_and_draws_the_tree(command):
    expected = """\
        8 features, 4 constraints, 5 products
        core: BASE
        dead: OLD, V1, V2, DB == memory
        false-optional: HOOKS

        OLD is dead, because of:
          BASE is mandatory (m.yaml:2)
          BASE implies not OLD (m.yaml:10)

        DB == memory is dead, because of:
          DB != memory (m.yaml:12)

        HOOKS is false-optional, because of:
          GIT implies HOOKS (m.yaml:9)

        BASE (mandatory)
        GIT
          LFS
          HOOKS (false-optional)
        OLD (dead)
          exactly 1 of:
            V1 (dead)
            V2 (dead)
        DB: sqlite, memory, pg
    """
    assert command("check") == (0, textwrap.dedent(expected).rstrip(" "), "")
    assert command("check", "--strict")[0] == 1


def test_check_prints_json(command):
    data = json.loads(command("check", "--format=json")[1])
    assert data.pop("explanations")[1] == {
        "subject": "DB == memory",
        "possible": False,
        "because": [{"rule": "DB != memory", "file": "m.yaml", "line": 12}],
    }
    assert data == {
        "features": 8,
        "products": 5,
        "core": ["BASE"],
        "dead": ["OLD", "V1", "V2"],
        "false_optional": ["HOOKS"],
        "dead_values": {"DB": ["memory"]},
        "warnings": [],
    }


def test_a_count_past_the_budget_is_not_guessed(command):
    assert json.loads(command("check", "--budget=1", "--format=json")[1])["products"] is None
    assert "products not counted in 2 steps" in command("check", "--budget=2")[1]


def test_a_count_of_thousands_of_digits_is_printed(command):
    status, out, _ = command("check", "--format=json", model="p cnf 15000 0", file="m.cnf")
    assert (status, json.loads(out)["products"]) == (0, 2**15000)


def test_an_impossible_model_is_explained(command):
    model = MODEL + "  - V1\n"
    assert command("check", model=model)[:2] == (
        1,
        "the model has no valid product, because of:\n"
        "  BASE is mandatory (m.yaml:2)\n"
        "  V1 is a child of OLD (m.yaml:6)\n"
        "  BASE implies not OLD (m.yaml:10)\n"
        "  V1 (m.yaml:13)\n",
    )
    data = json.loads(command("check", "--format=json", model=model)[1])
    assert data["products"] == 0
    assert [rule["line"] for rule in data["explanations"][0]["because"]] == [2, 6, 10, 13]


def test_a_condition_or_a_table_of_products_is_explained(command):
    assert command("check", "--explain", "GIT")[:2] == (0, "GIT is possible\n")
    Path("t.csv").write_text("id,LFS,DB\ngood,X,pg\nbad,X,sqlite\n")
    assert command("check", "--products=t.csv", "--explain=GIT and not GIT")[:2] == (
        1,
        "GIT and not GIT is not possible: it contradicts itself\n"
        "product good is possible\n"
        "product bad is not possible, because of:\n"
        "  LFS implies DB == pg (m.yaml:11)\n",
    )


def test_a_question_does_not_turn_strict_off(command):
    status, out, _ = command("check", "--strict", "--explain", "GIT")
    assert status == 1
    assert out.startswith("GIT is possible\n") and "OLD is dead" in out


def test_convert_says_what_it_cannot_carry(command):
    model = 'OS: on, Win | Windows\nPy: 3.9, 3.10\nIF [os] = "win" THEN [Py] < 3.5;'
    lost = "m.txt:1: each value of OS goes by its first name, without aliases"
    assert command("convert", model=model, file="m.txt") == (
        0,
        f"# Not carried over: {lost}\n"
        "features:\n  OS: ['on', Win]\n  Py: [3.9, '3.10']\n"
        "constraints:\n- OS == Win implies Py == 3.10\n",
        f"not carried over: {lost}\n",
    )


def test_convert_refuses_what_would_read_back_as_something_else(command):
    status, out, err = command("convert", model="R : [A] [true] :: _R ;", file="m.m")
    assert (status, out) == (4, "")
    assert "cannot carry this model: the name 'true' reads as a condition" in err


def test_convert_replaces_a_file_only_when_told_to(command):
    Path("cit.yaml").write_text("mine")
    assert command("convert", "-o", "cit.yaml")[0] == 4
    assert Path("cit.yaml").read_text() == "mine"
    assert command("convert", "-o", "cit.yaml", "--force")[0] == 0
    assert len(formats.load(Path("cit.yaml")).constraints) == 4


def test_convert_carries_numbers_with_exponents(command):
    out = command("convert", model="tol: 1e-07, 2.5e-07, 0.5", file="m.txt")[1]
    assert out == "features:\n  tol: [1e-07, 2.5e-07, 0.5]\n"


def test_convert_writes_what_the_ending_says(command):
    assert command("convert", "-o", "cit.json")[0] == 0
    assert len(json.loads(Path("cit.json").read_text())["constraints"]) == 4
    assert "must end in .yaml" in command("convert", "-o", "pyproject.toml", "--force")[2]
    assert not Path("pyproject.toml").exists()


@pytest.mark.parametrize("ending", ["yaml", "json"])
def test_convert_keeps_every_key_of_our_own_format(command, ending):
    model = """
        features:
          GIT: {env: G, default: false, modules: [git], args: -x}
          CACHE: {default: true, env: {C: {on: "1", off: "0"}}}
          DB: {values: {a: , b: {env: B}}, env: DB, default: b, interchangeable: {trusted: a}}
        tests: {"**/t_{feature}.py": "{feature}"}
        products: {big: GIT and DB == a}
        usage: {most: {weight: 3, features: {GIT: false}}}
        strength: [{t: 3, features: [GIT, CACHE, DB]}, {where: GIT}]
        build: make
        guards: ["settings.{feature}"]
        variants: {tests/git: GIT, tests/base: default}
    """

    def meaning(path):
        loaded = formats.load(Path(path))
        parts = [*loaded.features.values(), *loaded.tests, *loaded.pinned, *loaded.usage]
        parts += [*loaded.strength, *loaded.variants]
        kept = [replace(part, place=None) for part in parts]
        return kept, loaded.build, loaded.guards, loaded.alternatives

    assert command("convert", f"--format={ending}", "-o", f"out.{ending}", model=model)[0] == 0
    assert meaning(f"out.{ending}") == meaning("m.yaml")
