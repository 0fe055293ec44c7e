import json

import pytest

from pytest_cit import cli
from pytest_cit.errors import CitError
from pytest_cit.formats import lock_file
from pytest_cit.formats.lock_file import Lock, StoredGoal

MODEL = "features: {A: , B: , DB: [sqlite, memory, 3]}\nconstraints: [A implies DB != memory]\n"
LOCK = Lock(
    t=2,
    seed=0,
    lower_bound=2,
    model="0",
    goals=[StoredGoal(1, "A", None), StoredGoal(2, "true", ("A", "DB"))],
    abstract=("GROUP",),
    aliases={"plain": "default"},
    products={
        "default": {"A": False, "B": False, "DB": "sqlite", "GROUP": False},
        "k7f2q": {"A": True, "B": False, "DB": "3", "GROUP": True},
    },
)


@pytest.fixture
def tool(tmp_path, monkeypatch, capsys):
    """Run a command line in a folder with a model, once the given files are written."""
    monkeypatch.chdir(tmp_path)

    def run(line, files=()):
        for name, text in ({"cit.yaml": MODEL} | dict(files)).items():
            (tmp_path / name).write_text(text, encoding="utf-8")
        return cli.main(line.split()), *capsys.readouterr()

    return run


def test_sample_from_keeps_ids_and_says_what_changed(tool):
    _, old, _ = tool("sample cit.yaml --format json")
    _, same, said = tool("sample cit.yaml --from old.json --format json", {"old.json": old})
    assert json.loads(same)["products"] == json.loads(old)["products"]
    assert said == "Evolved: 6 kept, 0 edited, 0 added, 0 dropped\n"

    grown = {"new.yaml": MODEL.replace("B: ,", "B: , C: ,")}
    _, new, said = tool("sample new.yaml --from old.json --format json", grown)
    assert said == "Evolved: 6 kept, 0 edited, 0 added, 0 dropped\n"
    assert json.loads(new)["coverage"]["covered"] == json.loads(new)["coverage"]["valid"]
    _, out, _ = tool("compare old.json new.json --format json", {"new.json": new})
    with_c = sum(product["features"]["C"] for product in json.loads(new)["products"])
    assert json.loads(out)["fimdc"] == pytest.approx(1 - with_c / 24)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('[{"X": true}]', "no feature of the model"),
        ('[{"id": "a", "features": {}}, {"id": "a", "features": {}}]', "two products are called"),
    ],
)
def test_sample_from_refuses_what_is_no_earlier_array(tool, text, problem):
    status, _, err = tool("sample cit.yaml --from old.json", {"old.json": text})
    assert status == cli.USAGE_ERROR
    assert problem in err


def test_compare_reads_a_lock_beside_a_table(tool, tmp_path):
    lock_file.write(tmp_path / "cit.lock", LOCK)
    table = "id,A,B,DB\nx,false,false,sqlite\ny,true,true,3\n"
    _, out, _ = tool("compare cit.lock new.csv", {"new.csv": table})
    assert [line.split()[:2] for line in out.splitlines()[:3]] == [
        ["FIMDC", "0.833"],
        ["MSoC", "0.833"],
        ["RoIC", "0.333"],
    ]


def test_compare_takes_validity_and_core_features_from_the_models(tool):
    files = {
        "new.yaml": MODEL.replace("B: ,", "B: , Z: {mandatory: true},"),
        "old.csv": "A,B,DB\nfalse,true,sqlite\ntrue,true,memory\n",
        "new.csv": "A,B,DB,Z\nfalse,true,sqlite,true\n",
    }
    _, out, err = tool("compare old.csv new.csv --models cit.yaml new.yaml --format json", files)
    assert [json.loads(out)[key] for key in ("roic", "msoc", "fimdc")] == [1, 0.75, 1]
    assert "product 2 is not valid" in err


def test_suggest_names_the_product_the_changes_and_the_gain(tool):
    files = {"have.csv": "id,A,B,DB\nx,false,false,memory\ny,false,false,memory\n"}
    _, out, _ = tool("suggest cit.yaml have.csv --limit 1 --format json", files)
    assert json.loads(out)["coverage"] == {"valid": 15, "covered": 3}
    assert [(len(s["changes"]), s["gain"]) for s in json.loads(out)["suggestions"]] == [
        (2, 3),
        (1, 2),
    ]
    files["cit.yaml"] = MODEL + "usage: {all: {weight: 1, features: {A: true, B: true, DB: 3}}}"
    _, out, _ = tool("suggest cit.yaml have.csv", files)
    assert "  +3, weight 100.0%: in product x, set A=on, B=on, DB=3" in out.splitlines()


def test_suggest_refuses_an_invalid_product(tool):
    status, _, err = tool("suggest cit.yaml have.csv", {"have.csv": "A,DB\ntrue,memory\n"})
    assert status == cli.USAGE_ERROR
    assert "A implies DB != memory" in err


def test_a_lock_reads_back_and_lists_only_what_differs_from_the_default(tmp_path):
    path = tmp_path / "cit.lock"
    lock_file.write(path, LOCK)
    assert lock_file.read(path) == LOCK
    assert json.loads(path.read_text())["products"]["k7f2q"].keys() == {"A", "DB", "GROUP"}


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('  "seed"', '<<<<<<< HEAD\n  "seed"', "cit.lock:5: .*merge conflict"),
        ('"format": 1', '"format": "1"', "'format' is not a whole number"),
        ('"format": 1', '"format": 0', "format 0"),
        ('"seed": 0', '"seed": 0, "seed": 1', "'seed' is there twice"),
        ('"t": 2,\n  "seed"', '"t": 9,\n  "seed"', "t=9"),
        ('"condition": "A"', '"when": "A"', "the condition of a goal is missing"),
        ('"default": {', '"other": {', "the default product is missing"),
        ('"k7f2q"', '"a]b"', "is not an id"),
        ('"A": true', '"Z": true', "has 'Z', which the default product lacks"),
        ('"DB": "3"', '"DB": [3]', "must give 'DB' text"),
        ('"plain": "default"', '"plain": "gone"', "names no product"),
    ],
)
def test_a_damaged_lock_names_the_damage(tmp_path, old, new, problem):
    path = tmp_path / "cit.lock"
    lock_file.write(path, LOCK)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(CitError, match=problem):
        lock_file.read(path)
