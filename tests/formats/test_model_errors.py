import pytest

from pytest_cit import formats
from pytest_cit.errors import CitError, Place

AB = "features: [A, B]\n"

#: Each model has its mistake on its last line.
MISTAKES = [
    (AB + "constraint: [A]", "unknown key 'constraint' in the model; did you mean 'constraints'?"),
    (AB + "features: [C]", "the key 'features' is given twice, first on line 1"),
    (AB + "one_of: [C, A]", "the feature 'A' is given twice, first on line 1"),
    ("features:\n  A:\n    defualt: true", "did you mean 'default'?"),
    ("features: A, B", "expected a list such as [A, B]"),
    ("features:\n  A: true", "did you mean A: {default: true}?"),
    ("features:\n  A: x, y", "did you mean A: [x, y]?"),
    ("features:\n  A:\n  env: X", "check the indentation"),
    ("features:\n  A:\n  constraints: [not A]", "check its indentation"),
    ("features:\n  - A\n  -", "expected the name of a feature, found nothing"),
    ("features: [A, not A]", "'not A' reads as a condition"),
    ("features: [true]", "'true' reads as a condition"),
    ("features:\n  - A, B", "'A, B' is read as one item"),
    ("features:\n  DB:\n    - a - b", "is read as one item"),
    (AB + "build:\xa0make", "replace the no-break space"),
    ("features: ['A ']", "remove outer spaces"),
    ("features:\n  py: [3.9, 3.10]", 'quote it: "3.10"'),
    ("features:\n  agent: [007]", 'quote it: "007"'),
    ("features:\n  n: [1e3]", 'quote it: "1e3"'),
    ("features:\n  n: [0x10]", 'quote it: "0x10"'),
    ("features:\n  n: [1, '1']", "the value '1' of n is given twice"),
    ("features:\n  n: []", "n has no values"),
    ("features:\n  n: [[1, 2]]", "found a list"),
    ("features:\n  DB: {values: [sqlite, pg], default: sqlit}", "did you mean 'sqlite'?"),
    ("features:\n  A: {default: maybe}", "expected true or false for 'default'"),
    ("features:\n  A: {mandatory: true, default: false}", "cannot be off by default"),
    ("features:\n  A: {abstract: true, env: X}", "would not be tested"),
    ("features:\n  A: {abstract: true, values: [1, 2]}", "would not be tested"),
    ("one_of: [A, {B: {mandatory: true}}]", "no other member"),
    ("one_of: {A: {default: true}, B: {default: true}}", "cannot both be"),
    (AB + "any_of: []", "any_of has no members"),
    ("features:\n  A: {default: true, env: X}", 'env: {X: {on: "1", off: "0"}}'),
    ("features:\n  A: {default: true, env: {X: 1}}", "A is on by default"),
    ("features:\n  A: {modules: [a], env: X}", "A is on by default"),
    ("features:\n  A: {env: X=1}", "write env: {X: '1'}"),
    ("features:\n  A: {env: $X}", "expected the name of an environment variable"),
    ("features:\n  A: {env: {X: }}", "X needs a value"),
    ('features:\n  A: {env: {X: "\\0"}}', "NUL"),
    ("features:\n  A: {env: {X: {on: 1, of: 0}}}", "A has no value 'of'"),
    ("features:\n  A: {env: {X: {on: 1, true: 0}}}", "given twice"),
    ("features:\n  A: {env: {X: {on: 1, off: 1}}}", "X is the same for every value of A"),
    ("features:\n  A: {env: {X: a}}\n  B: {env: {X: b}}", "X must be a for 'A' but b for 'B'"),
    ("features:\n  A: {env: X}\n  B: {env: X}", "X must be unset for 'not "),
    ("features:\n  A: {modules: [python-dateutil]}", "the name that follows 'import'"),
    ("features:\n  A: {args: '-k \"x'}", "cannot split the arguments"),
    ("features:\n  A: {interchangeable: true}", "needs 'values' or 'one_of'"),
    ("features:\n  A: {one_of: [BB, C], interchangeable: {trusted: B}}", "did you mean 'BB'?"),
    (AB + "constraints:\n  - A implies b", "unknown feature 'b'; did you mean 'B'?"),
    (AB + "constraints:\n  - ! A", "write 'not'"),
    (AB + 'constraints:\n  - "A" implies B', """in quotes: '"A" implies B'"""),
    (AB + "constraints: [exactly 1 of [A, B]]", "a condition that has brackets in quotes"),
    (AB + "tests:\n  **/git/*.py: A", "in quotes: '**/git/*.py'"),
    (AB + "tests:\n  *_git.py: A", "in quotes"),
    (AB + "tests:\n  t_{feature}.py: {feature}", "put it in quotes"),
    (AB + "tests:\n  t_{feature}.py: {feature} and A", "in quotes: '{feature} and A'"),
    (AB + "tests:\n  t.py:", "a condition is missing"),
    (AB + "tests:\n  t.py: C", "unknown feature 'C'"),
    (AB + "tests:\n  t.py: A and not A", "no valid product meets 'A and not A'"),
    (AB + "tests:\n  t.py: '{feature}'", "so the glob 't.py' must too"),
    (AB + "tests:\n  t_{feature}.py: '{feature} and C'", "unknown feature 'C'"),
    (AB + "products:\n  default: A", "the id of the default product"),
    (AB + "products:\n  big one: A", "it goes into test ids"),
    (AB + "constraints: [not A]\nproducts:\n  p: A", "because of:\n  not A (cit.yaml:2)"),
    (AB + "strength: [{t: 7, features: [A]}]", "from 1 to 6"),
    (AB + "strength: [{t: 2}]", "needs both keys"),
    (AB + "strength: [{t: 2, features: [A, C]}]", "unknown feature 'C'"),
    ("features: {A: , X: [on, off]}\nconstraints: X implies A", "write 'X == true'"),
    ("features: {X: ['No', 'Yes']}\nproducts: {p: X}", "holds for No too; write 'X == Yes'"),
    ("features: {py: [3.9, 3.11]}\nconstraints: py >= 3.11", "in the order of versions"),
    ("features: {n: [1, 2, '-3']}\nconstraints: n < 2", "the value '-3' of n is not one"),
    (AB + "tests:\n  constraints: [A implies B]", "'constraints' stands inside 'tests'"),
    (AB + "products:\n  constraints: [not A]", "'constraints' stands inside 'products'"),
    (AB + "build: [make, all]", "expected one shell command"),
    (AB + "guards: [settings.X]", "with {feature} in it"),
    (AB + "---\nconstraints: [A]", "a second YAML document"),
    ("features:\n\t- A", "indent with spaces"),
    (AB + "build: \x07", "does not allow the character"),
]


@pytest.mark.parametrize(("text", "words"), MISTAKES, ids=[words for _, words in MISTAKES])
def test_a_mistake_is_named_with_its_line(refusal, text, words):
    message = refusal(text)
    assert words in message
    assert message.startswith(f"cit.yaml:{len(text.splitlines())}: ")


@pytest.mark.parametrize("text", ["", "# nothing\n", "features:", "features: {A: {abstract: on}}"])
def test_a_model_needs_a_concrete_feature(refusal, text):
    assert refusal(text).startswith("cit.yaml: the model has ")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("features: {X: [on, off], Y: [on, off]}\nconstraints: X != Y", 2),
        ("one_of: {X: [on, off], Y: }\nconstraints: X", 2),
        ("features: {x: [0.5, 0.25, 0.125]}\nconstraints: x > 0.2", 2),
        ("features: {x: [2, 1.5, 1.25]}\nconstraints: x < 1.4", 1),
    ],
)
def test_what_only_resembles_a_mistake_is_read(load, products, text, expected):
    assert len(products(load(text))) == expected


def test_an_impossible_model_names_the_rules_to_blame(refusal):
    message = refusal("""
        features:
          A: {mandatory: true}
          B:
        constraints:
          - B implies A
          - not A
    """)
    assert message.splitlines() == [
        "cit.yaml: the model has no valid product, because of:",
        "  A is mandatory (cit.yaml:2)",
        "  not A (cit.yaml:6)",
    ]


def test_aliases_count_towards_the_size_limit(refusal):
    lines = [f"- &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    assert "over the limit of 500,000" in refusal("\n".join(["- &a0 x", *lines]))


def test_aliases_of_long_text_count_towards_the_size_limit(refusal):
    assert "over the limit" in refusal(f"constraints: [&a {'A or ' * 9999}A{', *a' * 999}]")


def test_aliases_count_towards_the_depth_limit(refusal):
    lines = [f"- &a{n} [{{F{n}: {{features: *a{n - 1}}}}}]" for n in range(1, 120)]
    text = "\n".join(["guards:", "- &a0 [F0]", *lines, "features: *a119"])
    assert "limit of 100 levels" in refusal(text)


@pytest.mark.parametrize("depth", [120, 5000])
@pytest.mark.parametrize(("name", "start"), [("m.yaml", "features: "), ("m.toml", "features = ")])
def test_deep_nesting_is_refused(refusal, name, start, depth):
    assert "nest" in refusal(start + "[" * depth + "]" * depth, name)


def test_an_option_has_a_limit_on_its_values(refusal):
    assert "over the limit of 1,000" in refusal(f"features: {{n: {list(range(1001))}}}")


@pytest.mark.parametrize("limit", ["MAX_FEATURES", "MAX_ALL_VALUES"])
def test_a_mapping_has_the_size_limits_of_other_formats(limit, monkeypatch, tmp_path):
    monkeypatch.setattr(f"pytest_cit.formats.tree.{limit}", 2)
    with pytest.raises(CitError, match="over the limit of 2"):
        formats.from_mapping({"features": {n: [1, 2] for n in "ABC"}}, Place("model"), tmp_path)
