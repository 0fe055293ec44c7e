import itertools
import json

import pytest

import pytest_cit

MODEL = {
    "features": {"A": None, "B": None, "DB": ["x", "y", "z"]},
    "constraints": ["A implies DB != x"],
}


def test_a_mapping_a_path_and_a_model_give_the_same_products(tmp_path):
    path = tmp_path / "model.json"
    path.write_text(json.dumps(MODEL))
    array = pytest_cit.sample(MODEL)
    assert (len(array), array.lower_bound, array.minimal) == (6, 6, True)
    assert not any(product["A"] and product["DB"] == "x" for product in array)
    for model in (path, str(path), array[0].model):
        assert pytest_cit.sample(model) == array


def test_pinned_products_have_their_names_and_strength_is_honoured():
    array = pytest_cit.sample(
        {
            "features": list("ABCDE"),
            "products": {"full": "A and B and C and D and E"},
            "strength": [{"t": 3, "features": list("ABC")}],
        },
        t=1,
    )
    assert [all(p.values()) for p in array if p.id == "full"] == [True]
    triples = sorted((p["A"], p["B"], p["C"]) for p in array)
    assert triples == list(itertools.product([False, True], repeat=3))


def test_the_default_product_is_not_pinned():
    model = {"features": list("ABC"), "products": {"first": "A and not B and not C"}}
    assert len(pytest_cit.sample(model)) == 4


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (["A"], {}, "a path or a mapping"),
        ("absent.yaml", {}, "cannot read"),
        ({"features": ["A"], "constraints": ["A", "not A"]}, {}, "no valid product"),
        (MODEL, {"t": 0}, "from 1 to 6"),
        (MODEL, {"t": "2"}, "from 1 to 6"),
        (MODEL, {"seed": None}, "seed"),
        (MODEL, {"effort": float("nan")}, "effort"),
    ],
)
def test_a_wrong_argument_is_named(model, options, message):
    with pytest.raises(pytest_cit.CitError, match=message):
        pytest_cit.sample(model, **options)
