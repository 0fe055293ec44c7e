from itertools import compress, product

import pytest

from pytest_cit.model.counting import count

TREE = "features\n\tR\n\t\toptional\n\t\t\tA\n\t\t\tB\n\t\t\tC\n"


def test_groups_of_every_kind_can_share_a_parent(load):
    model = load(
        """
        namespace shop
        include
            Boolean.group-cardinality
        features
            Shop {abstract, note 'a // b', more {list [1, -2.5, true]}}
                mandatory
                    Boolean "card payment" cardinality [1..1]
                alternative
                    A
                    B
                or
                    C
                    D
                [2..*]
                    E
                    F
                    G {abstract false}
                [0..1]
                    H
                    I
        """,
        "m.uvl",
    )
    assert count(model) == 2 * 3 * 4 * 3
    assert model.concrete[0] == "card payment"
    assert "G" in model.concrete


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("!A & B | C", lambda a, b, c: (not a and b) or c),
        ("A | B => C", lambda a, b, c: not (a or b) or c),
        ("A => B => C", lambda a, b, c: (a and not b) or c),
        ("A <=> B => C", lambda a, b, c: a == (not b or c)),
        ('!("A"\n & B)', lambda a, b, c: not (a and b)),
    ],
)
def test_operators_bind_as_in_the_grammar(load, products, text, holds):
    model = load(f"{TREE}constraints\n\t{text}", "m.uvl")
    assert products(model, "ABC") == {row for row in product([0, 1], repeat=3) if holds(*row)}


def test_a_comment_between_constraints_and_a_lone_tab_on_the_last_line_are_read(load, selections):
    text = TREE + "constraints\n\tA => B\n// why\n\t/* and\n why */\n\tB => C\n\t"
    model = load(text, "m.uvl")
    assert selections(model) == {"R", "R C", "R B C", "R A B C"}
    assert [rule.place.line for rule in model.constraints] == [8, 12]


def test_constraints_among_attributes_count(load, selections):
    text = TREE.replace("A", "A {constraint A => B, constraints [(B => C), C => A]}")
    assert selections(load(text, "m.uvl")) == {"R", "R A B C"}


@pytest.mark.parametrize("total", ["sum(Price)", "sum(R, Price)", "sum(Price, R)"])
def test_attributes_count_while_their_feature_is_on(load, products, total):
    prices = [0.1, 0.2, 0.3, 1, 1.5, 2, 0.5, 0.5, 3, 0.7]
    tree = "".join(f"\t\t\tF{n} {{Price {price}}}\n" for n, price in enumerate(prices))
    model = load(f"features\n\tR\n\t\toptional\n{tree}constraints\n\t{total} <= 2.3", "m.uvl")
    rows = product([False, True], repeat=len(prices))
    assert products(model) == {(1, *r) for r in rows if round(sum(compress(prices, r)), 6) <= 2.3}


def test_averages_and_rounding(load, selections):
    tree = TREE.replace("A", "A {w 1}").replace("B", "B {w 4}").replace("C", "C {w 8}")
    text = tree + "constraints\n\tfloor(avg(w)) == 4\n\tA.w / B.w < 1"
    assert selections(load(text, "m.uvl")) == {"R B", "R A B C"}


def test_imported_trees_keep_their_rules_under_their_alias(load, write, selections):
    write("parts/disk.uvl", "features\n\tDisk\n\t\tor\n\t\t\tSSD\n\t\t\tHDD\nconstraints\n\t!HDD")
    write("parts/bay.uvl", "imports\n\tdisk\nfeatures\n\tBay\n\t\tmandatory\n\t\t\tdisk.Disk")
    text = """
        imports
            parts.bay as one
            parts.disk
        features
            PC
                optional
                    one.Bay
                    parts.disk.Disk
        constraints
            one.disk.SSD <=> !parts.disk.SSD
    """
    assert selections(load(text, "m.uvl")) == {
        "PC one.Bay one.disk.Disk one.disk.SSD",
        "PC parts.disk.Disk parts.disk.SSD",
    }


def test_an_import_that_is_not_in_the_tree_is_announced(load, write, caplog):
    write("other.uvl", TREE)
    load("imports\n\tother\n" + TREE, "m.uvl")
    assert "m.uvl:2: other is imported, but its root is not in the tree" in caplog.text


def test_an_import_cycle_is_refused(refusal, write):
    write("b.uvl", "imports\n\ta\n" + TREE)
    message = refusal("imports\n\tb\n" + TREE, "a.uvl")
    assert message == "b.uvl:2: these imports form a cycle: a.uvl -> b.uvl -> a.uvl"


def test_imports_that_double_at_each_level_are_refused(refusal, write):
    text = "imports\n\tm{0} as a\n\tm{0} as b\nfeatures\n\tR\n\t\tor\n\t\t\ta.R\n\t\t\tb.R"
    for level in range(1, 19):
        write(f"m{level}.uvl", text.format(level + 1))
    write("m19.uvl", TREE)
    assert "over the limit of 1,000 imported trees" in refusal(text.format(1), "m0.uvl")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TREE.replace("A", "c-ext"), "4: expected the end of the line, found '-'; if c-ext is one"),
        (TREE.replace("A", "64bit"), 'put it in quotes: "64bit"'),
        (TREE.replace("A", '"c-ext"') + "constraints\n\tc-ext", 'put it in quotes: "c-ext"'),
        (TREE.replace("A", "Integer A"), "4: the Integer feature 'A' is not supported"),
        (TREE.replace("A", "A cardinality [1..3]"), "4: the feature cardinality of 'A' is not"),
        (TREE.replace("A", "B"), "5: the feature 'B' is given twice, first at m.uvl:4"),
        (TREE.replace("A", "A {x 1"), "4: a bracket is never closed"),
        (TREE.replace("optional", "[3..2]"), "3: the group asks for at least 3 but at most 2"),
        (TREE.replace("optional", "Optional"), "3: expected mandatory, optional"),
        (TREE.replace("\t\t\tB", "\t\t B"), "5: this line is indented unlike"),
        (TREE + "\tS", "7: a UVL model has one root"),
        (TREE + "\t\t\t/* D", "7: this /* is never closed"),
        (TREE + "constraints\nA => B", "8: expected one of namespace"),
        (TREE + "constraints\n\tA\n\t\tB", "9: this line is indented too far"),
        (TREE + "constraints\n\tA => b", "8: unknown feature 'b'; did you mean 'B'?"),
        (TREE + "constraints\n\tA =>", "8: expected the name of a feature at the end"),
        (TREE + "constraints\n\tlen(A) > 1", "8: the function len() is not supported"),
        (TREE + "constraints\n\tA == 'x'", "8: string constraints are not supported"),
        (TREE + "constraints\n\tA.w > 1", "8: A has no attribute 'w'"),
        (TREE + "constraints\n\t" + "!" * 5000 + "A", "8: this is nested deeper than the limit"),
        (TREE + "constraints\n\t" + "A == " * 5000 + "A", "8: this is nested deeper"),
        ("imports\n\tmissing\n" + TREE, "2: there is no file missing.uvl"),
        (
            "features\n" + "".join(f"{' ' * 2 * n} F{n}\n{' ' * 2 * n}  or\n" for n in range(500)),
            "nested deeper",
        ),
        ("", "m.uvl: the model has no features"),
    ],
    ids=lambda text: text[-30:],
)
def test_mistakes_are_named_with_their_line(refusal, text, message):
    assert message in refusal(text, "m.uvl")
