import pytest

from pytest_cit.model import Effects

UVL = "features\n\tR {abstract}\n\t\toptional\n\t\t\tGIT\n\t\t\tLFS\nconstraints\n\tLFS => GIT"


def test_features_add_effects_to_an_imported_model(load, write, selections):
    write("models/m.uvl", UVL)
    model = load(
        """
        import: models/m.uvl
        features:
          GIT: {env: APP_GIT}
          LFS: {default: true, modules: [lfs]}
        constraints: [GIT]
        tests: {tests/git/**: GIT}
        """
    )
    assert selections(model) == {"R GIT", "R GIT LFS"}
    assert dict(model.space.default.effects()) == {
        "GIT": Effects({"APP_GIT": "1"}),
        "LFS": Effects(modules=("lfs",)),
    }
    assert [rule.place.line for rule in model.constraints] == [7, 5]


def test_the_values_of_an_imported_option_take_effects(load, write):
    write("m.txt", "DB: sqlite, pg")
    model = load("import: m.txt\nfeatures:\n  DB: {env: DB, default: pg, values: {pg: {args: -x}}}")
    assert dict(model.space.default.effects()) == {"DB": Effects({"DB": "pg"}, args=("-x",))}


def test_an_imported_model_of_our_own_keeps_all_that_it_says(load, write):
    write("base.yaml", "features: {A: {env: A}, B: }\ntests: {a.py: A}\nproducts: {p: B}")
    model = load("import: base.yaml\nfeatures: {A: {args: -x}}\nproducts: {q: A}")
    assert model.features["A"].effects == {"true": Effects({"A": "1"}, args=("-x",))}
    assert [pin.name for pin in model.pinned] == ["p", "q"]
    assert model.tests[0].glob == "a.py"


def test_a_run_applies_an_imported_model(project):
    project.write("m.uvl", UVL)
    project.model("import: m.uvl\nfeatures: {GIT: {env: APP_GIT}}")
    project.tests("def test_it(product): assert product['GIT'] == ('APP_GIT' in os.environ)")
    project.cit().assert_outcomes(passed=3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("import: cit.yaml", "1: these imports form a cycle: cit.yaml -> cit.yaml"),
        ("import: other.uvl", "1: there is no file other.uvl"),
        ("import: m.uvl\nfeatures: [Git]", "2: the imported model has no feature 'Git'; did you"),
        ("import: m.uvl\nfeatures: {GIT: {mandatory: true}}", "2: unknown key 'mandatory'"),
        ("import: m.uvl\nfeatures: {GIT: {default: true, env: G}}", "spell out both sides"),
        ("import: m.uvl\none_of: [GIT, LFS]", "2: the imported file has the groups"),
        ("import: m.uvl\nconstraints: [LFS and not GIT]", "LFS => GIT (m.uvl:7)"),
    ],
)
def test_mistakes_are_named_with_their_line(refusal, write, text, message):
    write("m.uvl", UVL)
    assert message in refusal(text)
