import pytest

from pytest_cit.model.counting import count


def test_the_grammar_is_the_tree(load, selections):
    text = """
        // a comment
        R : Base [Log] Pay+ :: _R ;
        Pay : Card | [Coin] :: Cash ;  /* another */
        Base : Old | New ;
        %%
        Old implies Log implies Cash;
        choose1(Old, Card, Coin);
        ##
        Log { hidden }
    """
    assert {text.removeprefix("R Base ") for text in selections(load(text, "m.m"))} == {
        *("Old Pay Cash", "Old Log Pay Cash", "New Pay Cash Coin", "New Log Pay Cash Coin"),
        *("New Pay Card", "New Log Pay Card", "New Pay Card Cash", "New Log Pay Card Cash"),
    }


@pytest.mark.parametrize(("term", "products"), [("G", 2), ("[G]", 3), ("G+", 3), ("G *", 4)])
def test_a_term_says_how_many_alternatives_it_takes(load, term, products):
    assert count(load(f"R : {term} :: Main ; G : A | B ;", "m.m")) == products


def test_featureides_wrapper_around_a_root_group_is_no_feature(load, selections):
    model = load("R_ : R+ :: _R ; R : A | B ;", "m.m")
    assert selections(model) == {"R A", "R B", "R A B"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("R : A B ;", "1: expected '::', found ';'"),
        ("R : Alpha ;\nalpha : B | C ;", "2: no other rule uses 'alpha'; did you mean 'Alpha'?"),
        ("R : A ;\nA : R | B ;", "2: the feature 'R' is given twice"),
        ("R : A ;\nR : B ;", "2: 'R' already has a rule"),
        ("R : A ;\n%%\nA implies B;", "3: unknown feature 'B'"),
        ("R : A ;\n%%\nA implies R", "3: expected ';' at the end"),
        ("R : A ;\n%%\nlet x iff A;", "3: 'let' is not supported"),
        ("".join(f"F{n} : F{n + 1} ;" for n in range(5000)), "nested deeper than the limit"),
    ],
    ids=lambda text: text[-30:],
)
def test_mistakes_are_named_with_their_line(refusal, text, message):
    assert message in refusal(text, "m.m")
