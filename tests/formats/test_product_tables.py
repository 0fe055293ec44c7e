import json
import random
from pathlib import Path

import openpyxl
import pytest

from pytest_cit.errors import CitError, Place
from pytest_cit.formats import from_mapping, tables

MODEL = from_mapping(
    {
        "features": {
            "GIT": {"features": {"LFS": None, "depth": [1, 2.5]}},
            "CACHE": {"default": True},
            "DB": ["sqlite", "memory", "=cloud"],
        },
        "constraints": ["LFS implies DB != memory"],
    },
    Place("cit.yaml"),
    Path(),
)
CLEAN = [
    ("a", {"GIT": True, "CACHE": False, "DB": "sqlite", "depth": 1}),
    ("b", {"GIT": False, "CACHE": True, "DB": "=cloud", "depth": None}),
]


@pytest.fixture
def read(tmp_path):
    def read(text, model=MODEL, name="products.csv", **options):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return tables.read(tmp_path / name, model, **options)

    return read


def given(rows):
    return [(row.name, row.values) for row in rows]


@pytest.mark.parametrize("text", ["id,GIT\ntotal,yes\nSum,1\n", "Feature,total,Sum\nGIT,x,1\n"])
def test_a_product_may_be_called_total(read, text):
    assert given(read(text)) == [("total", {"GIT": True})]


def test_a_remark_above_the_table_may_lie_past_its_end(read):
    assert given(read(",,,draft\nid,GIT,#end\na,on\n")) == [("a", {"GIT": True})]


SAVED = {
    "plain": "id,GIT,CACHE,DB,depth\na,true,false,sqlite,1\nb,false,true,'=cloud,-\n",
    "excel": "\ufeffsep=;\r\nID;git;cache;db;Depth\r\na;TRUE;FALSE;SQLite;1,0\r\nb;0;1;=cloud;-",
    "titled": "Our products, 2026\n\n,GIT,CACHE,DB,depth,Notes,\n\na,on,off,sqlite,1.0,x y,\n"
    ",,,,,,\nb,no,yes,=cloud,n/a,,\n",
    "tabs": "product\tGIT\tCACHE\tDB\tdepth\na\t1\t0\tsqlite\t1\nb\t0\t1\t=cloud\tnull\n",
    "columns": "Feature\\Product;a;b\nGIT;X;-\nCACHE;-;X\nDB;sqlite;=cloud\ndepth;1;-\nLFS;?;?",
    "ticks": "Title\n,,a,b\n,GIT,x,\n,CACHE,,x\n,Storage\n,DB,sqlite,=cloud\n,depth,1,-\n",
    "summed": "id,GIT,CACHE,DB,depth,Remarks\na,1,0,sqlite,1\nb,0,1,=cloud,-\nTotal,1\nAs of May",
    "grouped": "a,,Feature,b,Total\nX,Git,GIT,-,1\n-,,CACHE,X,1\nsqlite,,DB,=cloud\n1,,depth,-\n",
    "ended": "Feature,a,b,#end,sum\nGIT,X,-,,1\nCACHE,-,X,,1\nDB,sqlite,=cloud\ndepth,1,-\n"
    "#end\ntotal,2,2\n",
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_table_means_the_same_however_it_was_saved(read, text):
    assert given(read(text)) == CLEAN


@pytest.mark.parametrize("form", ["plain", "columns", "tabs"])
def test_a_table_is_read_without_a_model(read, form):
    assert given(read(SAVED[form], None)) == CLEAN


def test_json_of_sample_and_of_a_run_is_read(read):
    document = {"format": 1, "products": [{"id": id, "features": f} for id, f in CLEAN]}
    assert given(read(json.dumps(document), name="p.json")) == CLEAN
    assert given(read(json.dumps(document), None, name="p.json")) == CLEAN


def test_weights_and_open_cells(read):
    first, second = read("Feature\\Product;a;b\n#Weight;100;0,5\nGIT;X;?\nCACHE;-;\n")
    assert (first.weight, second.weight) == (100, 0.5)
    assert (first.values, second.values) == ({"GIT": True, "CACHE": False}, {})


def test_weights_may_have_their_digits_grouped_and_products_may_be_numbered(read):
    rows = read("Feature;#1;#2;#3;#4\n#Weight (users);1.200,5;1,200,000;1 200;25%\nGIT;X;X;X;X")
    assert [row.weight for row in rows] == [1200.5, 1_200_000, 1200, 0.25]


def test_a_value_with_grouped_digits_is_not_taken_for_a_smaller_one(read):
    model = from_mapping({"features": {"a": [1, 1000], "b": [8, 1024]}}, Place("m"), Path())
    assert read('a,b\n1 000,"1,024" \n', model)[0].values == {"a": 1000, "b": 1024}
    with pytest.raises(CitError, match="'1,000' could be 1 or 1000"):
        read('a,b\n"1,000",8\n', model)


@pytest.mark.parametrize("footnote", ["", "Source: sales,,", ",,\nAs of May,,\nBy the web team,,"])
def test_a_footnote_is_no_product_with_nothing_ticked(read, footnote):
    rows = read("id,GIT,CACHE\nteam,X,\nFree tier,,\n" + footnote)
    assert [row.name for row in rows] == ["team", "Free tier"]


def test_a_workbook_tells_a_number_from_ambiguous_text(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["GIT", "weight"])
    book.active.append([True, 1.234])
    book.save(path := tmp_path / "p.xlsx")
    assert tables.read(path, MODEL)[0].weight == 1.234
    book.active["B2"] = "1.234"
    book.save(path)
    with pytest.raises(CitError, match="is ambiguous"):
        tables.read(path, MODEL)


def test_lenient_reading_keeps_what_the_model_no_longer_has(read):
    old = {"GIT": True, "OLD": False, "DB": "oracle"}
    assert read("GIT,OLD,DB\nX,-,oracle\n", lenient=True)[0].values == old
    assert read(json.dumps([old]), name="p.json", lenient=True)[0].values == old


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("GTI,CACHE,DB\n1,0,sqlite\n", "csv:1: unknown feature 'GTI'; did you mean 'GIT'"),
        ("GTI,X,-\nCACHE,X,-\nLFS,-,-\n", "csv:1: unknown feature 'GTI'"),
        ("GIT,DB\n1,sqlite\n\n0,sqlit\n", "csv:4: 'DB' has no value 'sqlit'; did you mean"),
        ("Feature,a\nDB,sqlite\nGIT,maybe\n", "csv:3: 'GIT' is a switch"),
        ("GIT,git\n1,0\n", "has 'GIT' twice"),
        ("GIT,DB\n0,memory\n1,sqlite,1\n", "csv:3: some cells have no feature's name"),
        ('GIT,notes\n1,"5 inch\n0,\n1,"ok"\n', "csv:2: this is not CSV.*check the quotes"),
        ('id,GIT\na,1\n"b,0\n', "csv:3: this is not CSV"),
        ("GIT,DB\n1,sqlite\n\nGIT,DB,LFS\n1,sqlite,0\n", "csv:4: a second table starts here"),
        ('GIT,#Weight\n1,"1,200"\n', "csv:2: the weight 1,200 is ambiguous"),
        ("GIT;#Weight\n1;1.200\n", "the weight 1.200 is ambiguous; write 1200 or 1.2000"),
        ("GIT,#Weight\n1,-3\n", "0 or more"),
        ("GIT,DB\n", "no products"),
        ("\n\n", "empty"),
    ],
)
def test_a_bad_table_is_refused_with_line_and_cause(read, text, error):
    with pytest.raises(CitError, match=error):
        read(text)


def test_a_workbook_is_read_from_the_sheet_that_has_the_features(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["How to fill this in"])
    sheet = book.create_sheet("Products")
    for row in [
        ["Feature\\Product", "a", "b", "#end", "sum"],
        ["GIT", True, False],
        ["CACHE", 0, 1.0],
        [],
        ["DB", "sqlite", "'=cloud"],
        ["depth", 1.0, "-"],
        ["#end"],
    ]:
        sheet.append(row)
    book.save(path := tmp_path / "p.xlsx")
    assert given(tables.read(path, MODEL)) == CLEAN

    sheet["B2"] = "=1+0"
    book.save(path)
    with pytest.raises(CitError, match="xlsx:2: a formula has no stored result"):
        tables.read(path, MODEL)

    sheet["B2"] = True
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(CitError, match="'Products', 'Products Copy' may each hold products"):
        tables.read(path, MODEL)


def test_a_file_that_is_no_workbook_is_refused(read):
    with pytest.raises(CitError, match="not an XLSX workbook"):
        read("GIT\n1\n", name="p.xlsx")


def test_completing_gives_the_nearest_product_or_names_the_broken_rules():
    rng = random.Random(0)
    for _ in range(200):
        names = rng.sample(list(MODEL.features), rng.randint(0, 5))
        row = tables.Row("r", {name: rng.choice(MODEL.features[name].domain) for name in names})
        nearest = MODEL.space.nearest(tables.condition(MODEL, row))
        if nearest is None:
            with pytest.raises(CitError, match="product r is not valid, because of:\n  "):
                tables.complete(MODEL, row)
        else:
            assert tables.complete(MODEL, row) == nearest
            assert row.values.items() <= dict(nearest).items()
    with pytest.raises(CitError, match="LFS implies DB != memory"):
        tables.complete(MODEL, tables.Row("r", {"LFS": True, "DB": "memory"}))


def test_the_eclipse_products_are_read(data):
    rows = tables.read(data / "formats/guidsl/eclipse-red.m.actual.csv", None)
    assert [row.name for row in rows] == [str(n) for n in range(1, 13)]
    assert [row.values["EGit"] for row in rows] == [False] * 2 + [True] * 4 + [False] * 6
