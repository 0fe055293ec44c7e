import json
import re
import subprocess
import sys
from dataclasses import replace

import pytest
import yaml

from pytest_cit import formats
from pytest_cit.errors import CitError, Place
from pytest_cit.formats import yaml_file
from pytest_cit.formats.marks import module_marks

MAPPING = {
    "features": {
        "CACHE": {"default": True, "env": {"APP_CACHE": {"on": "1", "off": "0"}}},
        "ratio": {"values": [-0.5, 2, "3.10", "\N{GRINNING FACE}"], "env": "RATIO"},
    },
    "constraints": ["CACHE implies ratio != 2"],
}
TOML = """
    [{0}]
    constraints = ["CACHE implies ratio != 2"]
    [{0}.features]
    CACHE = {{default = true, env = {{APP_CACHE = {{on = "1", off = "0"}}}}}}
    ratio = {{values = [-0.5, 2, "3.10", "\N{GRINNING FACE}"], env = "RATIO"}}
"""
SOURCES = {
    "cit.yaml": yaml.safe_dump(MAPPING),
    "CIT.YML": "\ufeff---\r\n" + yaml.safe_dump(MAPPING).replace("\n", "\r\n") + "---\r\n",
    "cit.json": json.dumps(MAPPING, indent="\t"),
    "pyproject.toml": TOML.format("tool.pytest-cit"),
    "cit.toml": TOML.format("").replace("[]", "").replace("[.", "["),
    "conftest.py": f"import missing\npytestmark = pytest.mark.feature_model({MAPPING})",
}


def meaning(model):
    features = [replace(feature, place=None) for feature in model.features.values()]
    return features, [constraint.condition for constraint in model.constraints]


@pytest.mark.parametrize("name", SOURCES)
def test_every_source_holds_the_same_mapping(load, tmp_path, name):
    expected = formats.from_mapping(MAPPING, Place("sample()"), tmp_path)
    assert meaning(load(SOURCES[name], name)) == meaning(expected)


@pytest.mark.parametrize("name", ["cit.yaml", "cit.json"])
def test_yaml_is_read_without_libyaml_too(load, monkeypatch, name):
    expected = meaning(load(SOURCES[name], name))
    monkeypatch.setattr(yaml_file, "_LOADER", yaml.BaseLoader)
    assert meaning(load(SOURCES[name], name)) == expected


def test_a_marker_may_name_a_file_beside_it(load):
    load("features: [A]", "model.yaml")
    model = load("pytestmark = [mark.feature_model('model.yaml')]", "conftest.py")
    assert model.concrete == ("A",)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("pytestmark = mark.feature_model(MODEL)", "MODEL is not a literal"),
        ("pytestmark = mark.feature_model({**BASE})", "without importing this file"),
        ("pytestmark = mark.feature_model('gone.yaml')", "there is no file"),
        ("pytestmark = mark.feature_model('conftest.py')", "cannot name a Python file"),
        ("pytestmark = mark.feature_model(features=['A'])", "takes one argument"),
        ("pytestmark = mark.feature_model(['A'])", "expected a mapping"),
        ("pytestmark = mark.feature_model({'features': {'A', 'B'}})", "use a list"),
        ("pytestmark = mark.feature_model({'features': {\n'é': [3.10]}})", 'quote it: "3.10"'),
        ("pytestmark = mark.feature_model({'features': {'A': {},\n'A': {}}})", "given twice"),
        ("pytestmark = [mark.feature_model('a'),\nmark.feature_model('b')]", "a second"),
        ("if CI:\n    pytestmark = mark.feature_model('cit.yaml')", "has no effect"),
        ("pytest.mark.feature_model('cit.yaml')", "has no effect"),
    ],
)
def test_a_mistake_in_a_marker_is_named_with_its_line(refusal, text, words):
    message = refusal(text, "conftest.py")
    assert words in message
    assert message.startswith(f"conftest.py:{len(text.splitlines())}: ")


@pytest.mark.parametrize(
    ("last", "words"),
    [
        ("features.B.evn = 'X'", "did you mean 'env'?"),
        ("features.py = [3.9, 3.10]", 'quote it: "3.10"'),
        ("features.day = [2024-01-02]", "write it as text"),
        ("constraints = [\n'A',\n'A or C']", "unknown feature 'C'"),
        ("features.A.env = 'Y'", "not valid TOML"),
    ],
)
def test_a_mistake_in_toml_is_named_with_its_line(refusal, last, words):
    text = f"[project]\nname = 'B'\n[tool.pytest-cit]\nfeatures.A.env = 'X' # B, py\n{last}"
    message = refusal(text, "pyproject.toml")
    assert words in message
    assert message.startswith(f"pyproject.toml:{len(text.splitlines())}: ")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", "[project]\ndependencies = ['pytest-cit']"),
        ("pyproject.toml", "features = ['A']"),
        ("conftest.py", "# no feature_model here"),
        ("conftest.py", "def feature_model("),
    ],
)
def test_a_project_file_need_not_declare_a_model(refusal, tmp_path, name, text):
    assert formats.declared(tmp_path / name) is None
    assert "has no" in refusal(text, name)
    assert formats.declared(tmp_path / name) is None


@pytest.mark.parametrize("name", ["pyproject.toml", "conftest.py"])
def test_a_declared_model_is_found(load, tmp_path, name):
    expected = load(SOURCES[name], name)
    assert meaning(formats.declared(tmp_path / name)) == meaning(expected)


def test_a_misspelt_table_is_not_passed_over(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.pytest_cit]\nfeatures = ['A']")
    with pytest.raises(CitError, match="with a hyphen"):
        formats.declared(tmp_path / "pyproject.toml")


def test_an_unknown_ending_lists_the_known_ones(refusal):
    assert ".yaml, .yml" in refusal("features: [A]", "model.ini")


def test_an_impossible_model_is_refused_in_any_format(refusal):
    assert "no valid product" in refusal("p cnf 1 2\n1 0\n-1 0\n", "model.cnf")


@pytest.mark.parametrize(
    ("source", "arguments"),
    [
        ("pytestmark = pytest.mark.m(1)", [1]),
        ("pytestmark: list = [mark.m(1), mark.other(2), mark.slow]", [1]),
        ("pytestmark = (mark.m(1),)\npytestmark += (mark.m(2),)", [1, 2]),
        ("pytestmark = [mark.m(1)]\npytestmark.append(mark.m(2))", [1, 2]),
        ("pytestmark = [mark.m(1)]\npytestmark = [*pytestmark] + [mark.m(2)]", [1, 2]),
        ("pytestmark = mark.m(1)\npytestmark = mark.m(2)", [2]),
        ("pattern = '\\d'\npytestmark = mark.m(1)", [1]),
        ("if x:\n    pytestmark = mark.m(1)", []),
        ("class Test:\n    pytestmark = mark.m(1)", []),
        ("pytestmark = mark.m(1) if x else []", []),
        ("other = mark.m(1)", []),
        ("pytestmark = mark.m(1)\ndef broken(", []),
    ],
)
@pytest.mark.filterwarnings("error")
def test_module_marks_are_those_that_always_apply(tmp_path, source, arguments):
    (tmp_path / "test_x.py").write_text(source)
    assert [call.args[0].value for call in module_marks(tmp_path / "test_x.py", "m")] == arguments


def test_looking_for_a_model_imports_nothing_heavy(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[project]\ndependencies = ['pytest-cit']")
    code = (
        "import sys, pathlib, pytest_cit.formats as formats;"
        "formats.declared(pathlib.Path('pyproject.toml'));"
        "print({'yaml', 'pysat', 'pytest_cit.model'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).strip() == b"set()"


def test_the_manuals_models_load(load, request, write):
    write("model.txt", "OS: linux, bsd\nDB: sqlite, postgres")
    manual = (request.config.rootpath / "docs/model.md").read_text(encoding="utf-8")
    examples = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    firsts = [load(example).concrete[0] for example in examples]
    assert firsts == ["GIT", "GIT", "OS", "DB", "dark mode"]
