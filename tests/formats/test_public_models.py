"""Published models and the formats' own test suites. Counts are from Johansen's thesis (2013)."""

import re
from dataclasses import replace

import pytest

from pytest_cit import formats
from pytest_cit.errors import CitError
from pytest_cit.formats import pict, tables, writing, yaml_file
from pytest_cit.formats.building import build
from pytest_cit.model import Not, all_of
from pytest_cit.model.analysis import analyse
from pytest_cit.model.counting import count
from pytest_cit.sampling import Goal, cover, measure

#: Features, products, valid pairs, and the size of the thesis's pairwise array.
KNOWN = {
    "sxfm/car_fm.xml": (9, 13, 102, 7),
    "sxfm/aircraft_fm.xml": (13, 315, 240, 10),
    "sxfm/movies_app_fm.xml": (13, 24, 211, 6),
    "sxfm/REAL-FM-12.xml": (14, 126, 275, 13),
    "sxfm/stack_fm.xml": (17, 432, 465, 12),
    "sxfm/connector_fm.xml": (20, 18, 537, 15),
    "sxfm/Graph-product-line-fm.xml": (20, 30, 499, 15),
    "sxfm/fame_dbms_fm.xml": (21, 320, 616, 9),
    "sxfm/smart_home_fm.xml": (35, 1_048_576, 1_465, 11),
    "sxfm/arcade_game_pl_fm.xml": (61, 3.30e9, 5_209, 17),
    "sxfm/Eshop-fm.xml": (287, None, 147_534, 21),
    "guidsl/Gg4.m": (38, 960, None, 22),
    "guidsl/Berkeley.m": (78, 4.03e9, None, 23),
    "guidsl/Violet.m": (101, None, None, 28),
    "guidsl/Eclipse-red.m": (25, 356_352, 1_089, 9),
}


@pytest.mark.parametrize("name", KNOWN)
def test_known_values_are_reproduced(data, name):
    features, products, pairs, size = KNOWN[name]
    model = formats.load(data / "formats" / name)
    array = cover(model, [Goal(2)]).products
    coverage = measure(model, Goal(2), array)
    assert len(model.features) == features
    assert products in (None, count(model), float(f"{count(model):.2e}"))
    assert coverage.covered == coverage.valid == (pairs or coverage.valid)
    assert len(array) <= size


def test_the_published_count_of_violet_is_that_of_its_tree_without_the_constraints(data):
    model = formats.load(data / "formats/guidsl/Violet.m")
    assert f"{count(replace(model, constraints=())):.2e}" == "1.55e+26"
    assert f"{count(model):.2e}" == "5.94e+18"


@pytest.mark.parametrize(("t", "covered", "valid"), [(1, 44, 48), (2, 777, 1089), (3, 7935, 15562)])
def test_the_official_eclipse_products_cover_what_is_known(data, t, covered, valid):
    model = formats.load(data / "formats/guidsl/Eclipse-red.m")
    rows = tables.read(data / "formats/guidsl/eclipse-red.m.actual.csv", model)
    coverage = measure(model, Goal(t), [tables.complete(model, row) for row in rows])
    assert (len(rows), coverage.covered, coverage.valid) == (12, covered, valid)


@pytest.mark.parametrize(
    ("xml", "other"),
    [
        ("Automotive01.xml", "uvl/automotive01.uvl"),
        ("BattleofTanks.xml", "uvl/tankwar.uvl"),
        ("E-Shop.xml", "sxfm/Eshop-fm.xml"),
        ("Violet.xml", "guidsl/Violet.m"),
        ("berkeleyDB1.xml", "guidsl/Berkeley.m"),
        ("gpl.xml", "guidsl/Gg4.m"),
    ],
)
def test_one_system_in_two_formats_has_one_count(data, xml, other):
    models = [formats.load(data / "formats" / name) for name in (f"featureide/{xml}", other)]
    first, second = (count(model, analyse(model).fixed) for model in models)
    assert first == second > 0


def test_picts_own_tests_have_the_outcomes_that_they_list(data):
    outcomes, expected = {}, {}
    for listing in data.glob("formats/pict/*/EXPECTED.txt"):
        for name, flag, outcome in re.findall(r"(?m)^(\S+)(.*)-> (\w+)", listing.read_text()):
            expected[name, flag] = outcome == "SUCCESS"
            try:
                options = pict.Options(case_sensitive="c" in flag.lower())
                pict.read(listing.with_name(name), options).space.check()
                outcomes[name, flag] = True
            except CitError as error:
                assert f"{name}:" in str(error)
                outcomes[name, flag] = False
    assert len(expected) > 120
    assert outcomes == expected


def test_each_uvl_conformance_file_is_read_or_refused_for_a_named_construct(data):
    refused = set()
    paths = sorted(data.glob("formats/uvl/conformance/**/*.uvl"))
    for path in paths:
        try:
            formats.read(path)
        except CitError as error:
            named = r"the ((Integer|Real|String) feature|feature cardinality of) '.+' is not supp"
            assert re.match(named, error.message) and error.place.line, error
            refused.add(path)
    assert len(paths) > 70
    assert not {"boolean_level", "composition"} & {part for path in refused for part in path.parts}


@pytest.mark.parametrize("folder", ["featureide", "guidsl", "pict", "sxfm", "uvl"])
def test_converting_keeps_exactly_the_products(data, folder):
    converted = 0
    for path in sorted((data / "formats" / folder).rglob("*.*")):
        try:
            model = formats.load(path)
        except CitError:
            continue
        text = writing.to_yaml(writing.to_mapping(model, data))
        other = build(yaml_file.parse(text, "converted"), data)
        assert {n: f.domain for n, f in other.features.items()} == {
            n: f.domain for n, f in model.features.items()
        }
        assert set(other.concrete) == set(model.concrete)
        for one, two in ((model, other), (other, model)):
            shared = {rule.condition for rule in one.rules()}
            rest = all_of(rule.condition for rule in two.rules() if rule.condition not in shared)
            assert not one.space.possible(Not(rest)), path
        converted += 1
    assert converted >= 4
