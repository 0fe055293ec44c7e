import json

import pytest

from pytest_cit import reports
from pytest_cit.errors import CitError
from pytest_cit.reports import terminal
from pytest_cit.reports.json_report import from_json, plan_to_json, to_json

FORMAT_1 = """
{"format": 1, "t": 2, "lower_bound": 6,
 "products": [{"id": "k7f2", "features": {"GIT": true, "DB": "sqlite"},
               "origin": "plan", "status": "failed"}],
 "coverage": {"valid": 212, "covered": 212},
 "tests": {"test_git.py::test_commit": {"requires": "GIT", "results": {"k7f2": "failed"}}},
 "matrix": [{"binding": "GIT", "feature": "GIT", "value": true, "ran": 1, "failed": 1},
            {"binding": "GIT", "feature": "DB", "value": "sqlite", "ran": 1, "failed": 1}],
 "causes": [], "probes": 0}
"""


def holds(whole, part):
    if isinstance(part, dict):
        return all(holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return all(holds(*pair) for pair in zip(whole, part, strict=True))
    return whole == part


def test_the_documented_keys_are_read_and_written():
    written, documented = json.loads(to_json(from_json(FORMAT_1))), json.loads(FORMAT_1)
    assert holds(written, documented)
    assert list(written)[: len(documented)] == list(documented)


def test_nothing_is_lost_on_the_way_back(full_report):
    report = full_report('caf\xe9 "\x1b\n\udcff')
    assert all(value or key == "seed" for key, value in vars(report).items())
    report.seed = 3
    # By repr, since True == 1.
    assert repr(from_json(to_json(report))) == repr(report)


def test_a_repeated_failure_is_stored_once(random_report):
    assert to_json(random_report(0, tests=100)).count('"message": "crashed"') == 1


def test_a_plan_has_the_first_five_keys_and_can_be_read(random_report):
    report = random_report(0)
    text = plan_to_json(report)
    assert list(json.loads(text)) == ["format", "t", "lower_bound", "products", "coverage"]
    assert [p.features for p in from_json(text).products] == [p.features for p in report.products]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "x.json:1: this is not JSON"),
        (FORMAT_1[:60], "x.json:3: this is not JSON"),
        ("[" * 100_000, "too deep"),
        ("[]", "not a pytest-cit report"),
        ('{"format": 2}', "format 2.*upgrade pytest-cit"),
        ('{"format": 1}', "the report has no 'products'"),
        (FORMAT_1.replace('{"k7f2": "failed"}', '{"k7f2": "fine"}'), "a wrong 'results'"),
        (FORMAT_1.replace('"covered": ', '"covered": ' + "9" * 400), "a wrong 'covered'"),
        (FORMAT_1.replace('{"k7f2": "failed"}', '{"other": "failed"}'), "a wrong 'results'"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_bad_file_is_an_error_that_names_the_cause(text, message):
    with pytest.raises(CitError, match=message):
        from_json(text, "x.json")


def test_damage_anywhere_gives_an_error_or_a_report_that_renders(random_report):
    document = json.loads(to_json(random_report(1, products=3, tests=2, bindings=1)))
    del document["matrix"]

    def slots(node):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from slots(node[key])

    refused = 0
    for node, key in slots(document):
        good = node[key]
        for node[key] in (None, -1, 99, "x", [[]], {"x": {}}):
            try:
                assert terminal.summary(from_json(json.dumps(document)), 80, False)
            except CitError:
                refused += 1
        node[key] = good
    assert refused > 200


def test_a_report_is_written_by_its_ending_into_a_new_folder(random_report, tmp_path):
    report, path = random_report(0), tmp_path / "out" / "cit.JSON"
    reports.write(report, path)
    assert from_json(path.read_text()) == report
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cit.txt", r"end the file's name with \.json"),
        ("folder.json", "this is a folder"),
        ("file/new/cit.json", "file is not a folder"),
    ],
)
def test_a_path_that_cannot_take_a_report_is_refused_up_front(tmp_path, name, message):
    (tmp_path / "folder.json").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(CitError, match=message):
        reports.check_path(tmp_path / name)
