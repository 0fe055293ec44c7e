from itertools import combinations, product

import pytest

from pytest_cit.sampling import cover, model_goals

PARAMETERS = "Size: 1, 2.5, 10\nLimit: <size>, 20\nFile system, FAT, fat32, NTFS\n"
ROWS = list(product([1, 2.5, 10], [1, 2.5, 10, 20], ["FAT", "fat32", "NTFS"]))


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ('if [FILE SYSTEM] = "fat" then [size] < 3;', lambda s, m, f: f != "FAT" or s < 3),
        (
            "IF [Size]>2\n# why\nTHEN [Limit]=20 ELSE [Limit]=1.0;",
            lambda s, m, f: m == (1, 20)[s > 2],
        ),
        ("[Size] >= [Limit];", lambda s, m, f: s >= m),
        ('[File system] LIKE "f?t*";', lambda s, m, f: f != "NTFS"),
        ('[File system] NOT IN {"ntfs", "other"};', lambda s, m, f: f != "NTFS"),
        ('[File system] > "fat";', lambda s, m, f: f != "FAT"),
        (
            "NOT [Size] IN {1, 10} OR [Limit] = 1 AND [Size] <> 1;",
            lambda s, m, f: s == 2.5 or (s, m) == (10, 1),
        ),
    ],
)
def test_constraints_mean_what_they_do_in_pict(load, products, text, holds):
    assert products(load(PARAMETERS + text, "m.txt")) == {row for row in ROWS if holds(*row)}


def test_values_are_numbers_only_if_they_print_back_the_same(load, products):
    model = load("V: 3.9, 3.10, 007, 4\n[V] < 3.5 OR [V] = 7;", "m.pict")
    assert model.features["V"].values == (3.9, "3.10", "007", 4)
    assert products(model) == {("3.10",), ("007",)}


def test_hexadecimal_values_compare_as_numbers(load, products):
    model = load("A: 0x2, 0x1E\nB: 0x10, 0x9\n[A] < [B] AND [B] <> 0x09;", "m.txt")
    assert products(model) == {("0x2", "0x10")}


def test_a_value_goes_by_its_first_name_and_the_heaviest_is_the_default(load):
    model = load('SKU: Home, Server | Datacenter (5), ~Bad|Worse\n[SKU] <> "Datacenter";', "m.txt")
    feature = model.features["SKU"]
    assert feature.values == ("Home", "Server", "Bad")
    assert feature.aliases == {"Datacenter": "Server", "~Bad": "Bad", "~Worse": "Bad"}
    assert model.space.default["SKU"] == "Server"


def test_a_negative_value_masks_no_pair(load):
    model = load("".join(f"{name}: ~-1, 0, 1\n" for name in "ABCD"), "m.txt")
    rows = [tuple(row.values()) for row in cover(model, model_goals(model, 2)).products]
    assert all(row.count(-1) <= 1 for row in rows)
    for i, j in combinations(range(4), 2):
        assert len({(row[i], row[j]) for row in rows}) == 8
        assert len({(row[i], row[j]) for row in rows if -1 not in row}) == 4


@pytest.mark.parametrize(
    ("first", "last", "triples"),
    [("A", "{ a, b, c } @ 3", ["ABC"]), ("A @ 3", "", ["ABC", "ABD", "ACD"])],
)
def test_orders_raise_the_strength(load, first, last, triples):
    model = load(f"{first}: 0, 1\nB: 0, 1\nC: 0, 1\nD: 0, 1\n{last}", "m.txt")
    array = cover(model, model_goals(model, 1)).products
    for names in triples:
        assert len({tuple(row[name] for name in names) for row in array}) == 8


def test_picts_options_can_be_given_on_import(load, write, products):
    write("m.txt", 'os: a,b; A,B; !x/y\nOS: 1; 2\n[os] <> "a,b";')
    model = load("import: {path: m.txt, pict: '/c /d:; /a:/ /n:!'}")
    assert products(model) == set(product(["A,B", "x"], [1, 2]))


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("[Sise] = 1;", "4: this constraint is skipped, as in PICT: 'Sise' is not a parameter"),
        ('[File system] <> "NTSF";', '4: File system never has the value "NTSF"; did you mean'),
        ("[Size] IN {1,\n 3};", "5: Size never has the value 3"),
        ('[File system] NOT LIKE "ext*";', '4: File system has no value like "ext*"'),
        ("{ Size, Limt } @ 2", "4: this sub-model is skipped"),
        ("More: <Sise>", "4: <Sise> names no earlier parameter"),
    ],
)
def test_what_pict_warns_of_is_announced(load, caplog, text, warning):
    load(PARAMETERS + text, "m.txt")
    assert warning in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("size: 3", "4: the parameter 'size' is given twice, first at m.txt:1, and PICT ignores"),
        ("Bad: ~a", "4: Bad has only negative values"),
        ("Bad: a, ~b\nIF [Size] > 0 THEN IsNegative(Bad);", "4: every product has a negative"),
        ('[Size] = "1";', "4: a number is compared with text"),
        ("IFF [Size] = 1 THEN [Limit] IN {1, 10};", "4: expected a parameter in square brackets"),
        ("[Size] != 1;", "write '<>'"),
        ("[Size] = 1;\n\n[Size] = 1", "6: expected ';' at the end"),
        ("[Size] = 1\n\n[Size] = 1;", "4: expected ';' at the end"),
        ("[Size] = 1; # why", "a comment needs a line of its own"),
        ("IF Size IN {1, 10} THEN Limit = 1;", "4: expected a parameter in square brackets"),
        ("[Size] = 1e999999999;", "4: the number 1e999999999... is too large"),
        ("{ Size, Limit } @ 3", "4: the order 3 is more than"),
        ("Many: " + ",".join(map(str, range(2000))), "4: Many has 1,001 values, over the limit"),
    ],
    ids=lambda text: text[-30:],
)
def test_mistakes_are_named_with_their_line(refusal, text, message):
    assert message in refusal(PARAMETERS + text, "m.txt")
