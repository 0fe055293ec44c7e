import pytest

from pytest_cit import formats

FEATUREIDE = """<?xml version="1.0" encoding="UTF-8"?>
<featureModel>
  <properties><graphics key="legendautolayout" value="true"/></properties>
  <struct>
    <and abstract="true" name="R">
      <description>The root</description>
      <alt mandatory="true" name="DB">
        <feature mandatory="true" name="A"/><feature mandatory="true" name="B"/>
      </alt>
      <or name="X"><feature name="C"/><feature hidden="true" name="D"/></or>
    </and>
  </struct>
  <constraints><rule><description>Why</description>{}</rule></constraints>
  <featureOrder userDefined="true"><feature name="B"/></featureOrder>
</featureModel>
"""
A, B, C, D = (f"<var>{name}</var>" for name in "ABCD")
SXFM = """<!-- from SPLOT -->
<feature_model name="shop"><meta><data name="creator">x</data></meta>
<feature_tree>
:r Shop &amp; Co(_r)
\t:m Pay (pay)
\t\t:g (_g) [1,*]
\t\t\t: Card (card)
\t\t\t: Cash
\t:o Gift
\t\t:g [1,1]
\t\t\t: Card (gift_card)
\t\t\t: Wrap
</feature_tree>
<constraints>
<!-- a comment -->
c1:~gift_card or card
c2: ~Cash or ~Wrap
</constraints>
</feature_model>
"""


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (f"<imp>{A}{C}</imp>", "A and C, A and C and D, B, B and C, B and D, B and C and D"),
        (f"<conj>{A}<not>{D}</not></conj>", "A, A and C"),
        (f"<eq>{A}<disj>{C}{D}</disj></eq>", "A and C, A and D, A and C and D, B"),
        (f"<atmost1>{A}{B}{C}</atmost1>", "A, B, A and D, B and D"),
    ],
)
def test_featureide_groups_and_operators(load, products, rule, expected):
    model = load(FEATUREIDE.format(rule), "model.xml")
    assert model.concrete == ("DB", "A", "B", "X", "C", "D")
    assert model.constraints[0].place.line == 13
    rows = {tuple(name in row for name in "ABCD") for row in expected.split(",")}
    assert products(model, "ABCD") == rows


def test_a_long_disjunction_of_nested_pairs_is_one_clause(load):
    model = load(FEATUREIDE.format(f"<disj>{A}" * 3000 + C + "</disj>" * 3000), "model.xml")
    assert len(model.constraints[0].condition.parts) == 3001


def test_xml_is_read_in_the_encoding_that_it_declares(tmp_path):
    text = FEATUREIDE.format(A).replace("UTF-8", "ISO-8859-1").replace('"X"', '"Größe"')
    (tmp_path / "m.xml").write_bytes(text.encode("latin-1"))
    assert "Größe" in formats.load(tmp_path / "m.xml").features


def test_sxfm_constraints_use_ids_and_a_repeated_name_gets_a_number(load, selections):
    model = load(SXFM, "m.xml")
    assert {text.removeprefix("Shop & Co Pay ") for text in selections(model)} == {
        *("Card", "Cash", "Card Cash"),
        *("Card Gift Card_2", "Card Cash Gift Card_2", "Card Gift Wrap"),
    }
    assert [rule.place.line for rule in model.constraints] == [16, 17]


BOMB = '<!DOCTYPE m [<!ENTITY e0 "ha">' + "".join(
    f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOMB + "]><featureModel>&e12;</featureModel>", "1: the XML entity 'e0' is not supported"),
        ("<featureModel>" + "<and>" * 20_000, "1: elements are nested deeper than the limit"),
        (FEATUREIDE.format("<not>" * 99 + A + "</not>" * 99), "13: this is nested deeper"),
        (FEATUREIDE.format(A)[:-20], "this is not valid XML"),
        (FEATUREIDE.format(A).replace("UTF-8", "klingon"), "1: cannot read this encoding"),
        (FEATUREIDE.format("<var>db</var>"), "13: unknown feature 'db'; did you mean 'DB'?"),
        (FEATUREIDE.format(f"<xor>{A}{B}</xor>"), "13: <xor> is not supported in <rule>"),
        (FEATUREIDE.format(f"<imp>{A}</imp>"), "13: <imp> holds 1 formulas, and needs 2"),
        (FEATUREIDE.format(f"<disj>A{B}</disj>"), "13: <disj> holds only elements, found the text"),
        (FEATUREIDE.format(A + B), "13: <rule> holds 2 formulas, and needs 1"),
        (FEATUREIDE.format(A).replace("abstract", "Abstract"), "5: unknown attribute 'Abstract'"),
        (FEATUREIDE.format(A).replace('"X"', '"A"'), "10: the feature 'A' is given twice"),
        ("<System/>", "1: expected <featureModel> (FeatureIDE) or <feature_model> (SXFM)"),
        (SXFM.replace("or card", "or Card"), "16: 'Card' stands for 2 features"),
        (SXFM.replace("or card", "and card"), "16: expected the id of a feature"),
        (SXFM.replace(" [1,1]", ""), "10: a group needs limits"),
        (SXFM.replace(": Wrap", ":o Wrap"), "12: the members of a group"),
        (SXFM.replace("\t:o", ":o"), "9: the tree needs one root"),
    ],
    ids=lambda text: text[-30:],
)
def test_mistakes_are_named_with_their_line(refusal, text, message):
    assert message in refusal(text, "m.xml")
