import pytest

from pytest_cit.model import TRUE, Alternatives, Effects, Not, On


def env(model, condition):
    product = model.space.nearest(model.parse(condition))
    return {name: text for _, effects in product.effects() for name, text in effects.env.items()}


def test_nested_features_groups_and_short_forms(load):
    model = load("""
        features:
          GIT:
            features: [LFS, {hooks: {default: true}}]
          workers: [1, 4]
          EXPORT: {mandatory: true, abstract: true, any_of: [JSON, CSV]}
        one_of:
          sync:
          async: {default: true}
    """)
    assert dict(model.space.default) == {
        **dict.fromkeys(["GIT", "LFS", "hooks", "CSV", "sync"], False),
        "workers": 1,
        "JSON": True,
        "async": True,
    }
    assert model.space.nearest(On("GIT"))["hooks"]
    assert model.space.possible(On("JSON"), On("CSV"))
    for impossible in ("LFS and not GIT", "not JSON and not CSV", "sync iff async"):
        assert not model.space.possible(model.parse(impossible))


@pytest.mark.parametrize("name", ["dark mode", "async", "on", "no", "3.10", "c-ext", "in"])
def test_names_are_text(load, name):
    model = load(f"""
        features:
          - {name}
          - B
        constraints:
          - 'B implies "{name}"'
        tests:
          tests/**: {name}
    """)
    assert model.parse(model.tests[0].condition) == On(name)
    assert dict(model.space.nearest(On("B"))) == {name: True, "B": True}


@pytest.mark.parametrize(
    ("written", "values"),
    [
        ("1, 2.5, -3, true, null, auto", (1, 2.5, -3, True, None, "auto")),
        ("'3.10', \"007\", !!str 1", ("3.10", "007", "1")),
        ("no, se, on", ("no", "se", "on")),
        ("on, off", (True, False)),
        ("No, Yes", (False, True)),
        ("'on', 'off'", ("on", "off")),
        ("1, 1.0, true", (1, 1.0, True)),
        ("2024-01-02, '12:30', 1.2.3", ("2024-01-02", "12:30", "1.2.3")),
    ],
)
def test_values_are_typed_one_by_one(load, written, values):
    assert repr(load(f"features: {{X: [{written}]}}").features["X"].values) == repr(values)


@pytest.mark.parametrize(
    ("written", "on", "off"),
    [
        ("V", {"V": "1"}, {}),
        ("[V, W]", {"V": "1", "W": "1"}, {}),
        ("{V: 3.10, W: True, X: ''}", {"V": "3.10", "W": "True", "X": ""}, {}),
        ("{V: {on: yes, off: 0}}", {"V": "yes"}, {"V": "0"}),
        ("{V: {false: 1}}", {}, {"V": "1"}),
        ("{V: {on: null, off: 1}}", {}, {"V": "1"}),
    ],
)
def test_env_of_a_switch(load, written, on, off):
    model = load(f"features: {{A: {{env: {written}}}}}")
    assert (env(model, "A"), env(model, "not A")) == (on, off)


def test_an_options_variable_gets_the_value_as_written(load):
    model = load("""
        features:
          color: {values: [on, off], env: COLOR, default: off}
          level: {values: [null, 2], env: LEVEL}
    """)
    assert env(model, "true") == {"COLOR": "off"}
    assert env(model, "color == on and level == 2") == {"COLOR": "on", "LEVEL": "2"}


def test_each_value_adds_its_own_effects(load):
    model = load("""
        features:
          DB:
            env: {URL: {sqlite: "file:", memory: ":memory:"}, HAS_DB: 1}
            args: -m "not slow"
            values:
              sqlite:
              memory: {env: {URL: "mem:"}}
              postgres: {env: USE_PG, modules: psycopg, args: [--pg]}
    """)
    args = ("-m", "not slow")
    assert model.features["DB"].effects == {
        "sqlite": Effects({"URL": "file:", "HAS_DB": "1"}, (), args),
        "memory": Effects({"URL": "mem:", "HAS_DB": "1"}, (), args),
        "postgres": Effects({"USE_PG": "1", "HAS_DB": "1"}, ("psycopg",), (*args, "--pg")),
    }


def test_a_switch_with_modules_is_on_unless_the_user_says_otherwise(load):
    model = load("""
        features:
          A: {modules: [a]}
          B: {modules: [b], default: false}
          C: {modules: [c.fast]}
          PURE: {default: true}
        one_of: {D: {modules: [d]}, E: {modules: [e]}}
        constraints: [PURE implies not C]
    """)
    assert [name for name, on in model.space.default.items() if on] == ["A", "PURE", "D"]


def test_an_option_with_a_default_is_the_default_member_of_its_group(load):
    model = load("any_of: {A: , B: {values: [x, y], default: y}}")
    assert dict(model.space.default) == {"A": False, "B": "y"}


def test_features_that_never_meet_may_share_a_variable(load):
    model = load("one_of: {A: {env: {V: a}}, B: {env: {V: b}, default: true}}")
    assert (env(model, "A"), env(model, "true")) == ({"V": "a"}, {"V": "b"})


def test_the_keys_beside_the_features(load, tmp_path):
    model = load("""
        features:
          dark mode:
          DB: {values: [a, b], interchangeable: {trusted: b}}
          SORT: {one_of: [QUICK, MERGE], interchangeable: true}
        tests:
          tests/ui/**: [dark mode, DB == a or SORT]
          "test_{feature}.py": "{feature} == b"
        products:
          night: dark mode
          v1.0-lts: {DB: b, SORT: off}
        strength:
          - {t: 3, features: [DB, QUICK, dark mode]}
        build: make plugins
        guards: ["settings.{feature}"]
        variants: {base: default, b/tests: DB == b}
    """)
    assert [(pattern.condition, pattern.place.line) for pattern in model.tests] == [
        ('"dark mode" and (DB == a or SORT)', 6),
        ("{feature} == b", 7),
    ]
    assert {pinned.name: pinned.condition for pinned in model.pinned} == {
        "night": On("dark mode"),
        "v1.0-lts": model.parse("DB == b and not SORT"),
    }
    assert [(s.t, s.features) for s in model.strength] == [(3, ("DB", "QUICK", "dark mode"))]
    assert (model.build, model.guards) == ("make plugins", ("settings.{feature}",))
    assert model.alternatives == (Alternatives("DB", "b"), Alternatives("SORT"))
    assert {variant.path: variant.condition for variant in model.variants} == {
        tmp_path / "base": TRUE,
        tmp_path / "b/tests": model.parse("DB == b"),
    }


@pytest.mark.parametrize("condition", ["{feature}_fast", "DB == {feature}", "{feature} != pg"])
def test_a_template_need_only_suit_some_feature(load, condition):
    model = load(f"""
        features: [A, pg, pg_fast, DB: [sqlite, pg]]
        tests: {{"test_{{feature}}.py": "{condition}"}}
    """)
    assert model.tests[0].condition == condition


def test_anchors_and_merges_are_followed(load):
    model = load("""
        features:
          A: &shared {values: [1, 2], default: 2}
          B: *shared
          C: {<<: *shared, default: 1}
    """)
    assert dict(model.space.default) == {"A": 2, "B": 2, "C": 1}


def test_exactly_one_of_three_has_three_products(load):
    space = load("one_of: [A, B, C]").space
    products = [space.nearest(On(name)) for name in "ABC"]
    assert [sum(product.values()) for product in products] == [1, 1, 1]
    assert len({product.id for product in products}) == 3
    assert not space.possible(*(Not(On(name)) for name in "ABC"))
