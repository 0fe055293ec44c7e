import pytest

MODEL = """
features: {GIT: {features: [LFS]}, CACHE: , DB: [sqlite, pg]}
constraints: [GIT implies CACHE]
"""
TABLE = "Feature\\Product;Big shop;2\n#Weight;100;10\nGIT;X;?\nDB;pg;?\n"


def segments(model):
    return [(segment.name, segment.values, segment.weight) for segment in model.usage]


def test_a_table_pins_products_and_what_it_leaves_out_takes_the_nearest_value(load, write):
    write("t.csv", TABLE)
    model = load(MODEL + "products: [t.csv, {lean: not CACHE}]")
    assert {pin.name: str(pin.condition) for pin in model.pinned} == {
        "Big-shop": "GIT and DB == pg and not LFS and CACHE",
        "2": "not CACHE",
        "lean": "not CACHE",
    }


def test_usage_is_written_inline(load):
    model = load(MODEL + "usage: {most: {weight: 2.5, features: {GIT: off, DB: pg}}}")
    assert segments(model) == [("most", {"GIT": False, "DB": "pg"}, 2.5)]


def test_usage_comes_from_a_table_whose_open_cells_stay_open(load, write):
    write("t.csv", TABLE + "CACHE;X;?\n")
    assert segments(load(MODEL + "usage: t.csv")) == [
        ("Big shop", {"GIT": True, "DB": "pg", "CACHE": True, "LFS": False}, 100),
        ("2", {}, 10),
    ]


@pytest.mark.parametrize(
    ("text", "table", "message"),
    [
        ("products: t.csv", TABLE + "CACHE;-;-\nLFS;-;-", "GIT implies CACHE (cit.yaml:2)"),
        ("products: t.csv", TABLE.replace(";2", ";Big/shop"), "another product is called"),
        ("products: u.csv", "", "cit.yaml:3: there is no file u.csv"),
        ("products: GIT", "", "cit.yaml:3: expected a mapping from names to conditions, or the"),
        ("usage: t.csv", TABLE.replace(";10\n", ";\n"), "'2' has no weight, but others do"),
        ("usage: {a: {weight: 0, features: {}}}", "", "3: expected a weight above 0"),
        ("usage: {a: {weight: 1}}", "", "3: the segment a needs both keys"),
        ("usage: {a: {weight: 1, features: {LFS: on, GIT: off}}}", "", "LFS is a child of GIT"),
    ],
)
def test_mistakes_are_named_with_their_line(refusal, write, text, table, message):
    write("t.csv", table)
    assert message in refusal(MODEL + text)
