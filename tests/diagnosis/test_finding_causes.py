"""The engine on planted faults, checked against every valid product."""

import random
from itertools import combinations
from itertools import product as cross
from pathlib import Path

import pytest

from pytest_cit.diagnosis import NOT_RUN, PASS, PRODUCT, Diagnosis
from pytest_cit.errors import Place
from pytest_cit.formats.building import build
from pytest_cit.formats.nodes import from_data
from pytest_cit.model import all_of
from pytest_cit.sampling import Goal, cover


def model_of(features, *constraints):
    data = {"features": features, "constraints": list(constraints)}
    return build(from_data(data, Place("model")), Path())


def fails_when(text):
    return lambda product: "error" if product.holds(product.model.parse(text)) else PASS


class Inquiry:
    """Diagnosis of tests, given as functions, after a pairwise array that holds ``seen``."""

    def __init__(self, model, tests, seen=(), bindings=(), budget=300, width=1):
        self.model, self.tests, self.probes = model, tests, []
        self.bindings = {name: model.parse(text) for name, text in dict(bindings).items()}
        keep = [model.space.default, *(model.space.nearest(model.parse(text)) for text in seen)]
        self.products = cover(model, [Goal(2)], keep=keep, effort=0).products
        diagnosis = Diagnosis(model)
        results = {
            name: {p: test(p) for p in self.products if self.applies(name, p)}
            for name, test in tests.items()
        }
        diagnosis.observe(results, self.bindings)
        diagnosis.run(self.oracle, lambda: min(width, budget - len(self.probes)))
        self.findings = list(diagnosis.findings())

    def applies(self, name, product):
        return name not in self.bindings or product.holds(self.bindings[name])

    def oracle(self, probes):
        for product, subjects, _ in probes:
            assert all(product.holds(rule.condition) for rule in self.model.rules())
            assert subjects and all(self.applies(name, product) for name in subjects)
        self.probes += probes
        return [{name: self.tests[name](p.product) for name in p.subjects} for p in probes]

    def text(self, literals):
        return str(all_of(map(self.model.condition, literals)))

    def confirmed(self, name="test"):
        return {self.text(f.cause) for f in self.findings if f.confirmed and name in f.subjects}


@pytest.fixture(scope="module")
def switches():
    return model_of([*"ABCDEFGHIJK", {"DB": ["x", "y", "z"]}])


@pytest.mark.parametrize(
    "fault",
    [
        "true",
        "A",
        "not B",
        "DB == y",
        "A and not C",
        "B and D and DB == z",
        "A and B and not C and D and E and not F and G",
    ],
)
def test_a_cause_of_any_size_is_named_exactly(switches, fault):
    assert Inquiry(switches, {"test": fails_when(fault)}, [fault]).confirmed() == {fault}


@pytest.mark.parametrize(
    "causes", [["A", "not B"], ["A and B", "A and C"], ["DB == y", "DB == z", "A and not K"]]
)
def test_each_of_several_causes_is_found(switches, causes):
    alone = [" and ".join([c, *(f"not ({o})" for o in causes if o != c)]) for c in causes]
    inquiry = Inquiry(switches, {"test": fails_when(" or ".join(causes))}, alone)
    assert inquiry.confirmed() == set(causes)


@pytest.mark.parametrize("seed", range(10))
def test_a_confirmed_cause_is_sufficient_and_minimal_on_every_valid_product(seed):
    rng = random.Random(seed)
    rules = [f"{a} implies {rng.choice(['', 'not '])}{b}" for a, b in rng.sample(PAIRS, 3)]
    features = [*"BCDE", {"A": {"features": ["F", {"O": [1, 2, 3]}]}}, {"G": {"one_of": [*"XYZ"]}}]
    model = model_of(features, *rules)
    choices = cross(
        *map(model.literals, "ABCDEFGXYZ"), [*model.literals("O"), -model.variables["O"]]
    )
    every = [model.space.example(*map(model.condition, literals)) for literals in choices]
    every = [product for product in every if product is not None]
    trigger = rng.choice(every)
    fault = [trigger.literal(name) for name in rng.sample(model.concrete, rng.randint(1, 3))]

    def having(literals):
        return {product for product in every if all(map(product.has, literals))}

    text = str(all_of(map(model.condition, fault)))
    (finding,) = Inquiry(model, {"test": fails_when(text)}, [text]).findings
    assert finding.confirmed and having(finding.cause) == having(fault)
    for fewer in combinations(finding.cause, len(finding.cause) - 1) if finding.cause else ():
        assert having(fewer) > having(fault)


PAIRS = list(combinations("ABCDEF", 2))


def test_features_that_no_product_separates_are_named_together():
    inquiry = Inquiry(model_of([*"ABCDE"], "B iff D"), {"test": fails_when("D")})
    (finding,) = inquiry.findings
    assert inquiry.text(sorted([*finding.cause, *finding.tied])) == "B and D"


def test_a_parent_is_blamed_and_not_the_child_that_came_with_it():
    model = model_of([{"P": {"features": ["C"]}}, *"QRSTU"])
    inquiry = Inquiry(model, {"test": fails_when("P and Q and R")}, ["C and Q and R"])
    assert inquiry.confirmed() == {"P and Q and R"}


def test_the_binding_is_no_part_of_the_cause(switches):
    tests = {"test": fails_when("A and not B")}
    assert Inquiry(switches, tests, bindings={"test": "A"}).confirmed() == {"not B"}


def test_a_skip_is_not_a_pass(switches):
    def test(product):
        return NOT_RUN if product["C"] else fails_when("A")(product)

    assert Inquiry(switches, {"test": test}).confirmed() == {"A"}


def test_another_failure_has_a_cause_of_its_own(switches):
    def test(product):
        return "early" if product["A"] else fails_when("B and C")(product)

    inquiry = Inquiry(switches, {"test": test}, ["B and C and not A"])
    assert inquiry.confirmed() == {"A", "B and C"}


def test_probes_keep_away_from_products_that_do_not_build(switches):
    def test(product):
        return NOT_RUN if product["K"] else fails_when("A")(product)

    inquiry = Inquiry(switches, {PRODUCT: fails_when("K"), "test": test})
    assert (inquiry.confirmed(PRODUCT), inquiry.confirmed()) == ({"K"}, {"A"})
    assert not any(p.product["K"] for p in inquiry.probes if "test" in p.subjects)


@pytest.mark.parametrize("rate", [0.2, 0.5, 0.8])
def test_no_feature_is_blamed_for_a_test_that_fails_at_random(switches, rate):
    for rng in map(random.Random, range(6)):
        tests = {"test": lambda product, rng=rng: "error" if rng.random() < rate else PASS}
        assert Inquiry(switches, tests).confirmed() <= {"true"}


def test_a_coin_is_hardly_ever_blamed_on_the_only_feature():
    model, rng = model_of(["A"]), random.Random(0)
    tests = {"test": lambda product: "error" if rng.random() < 0.5 else PASS}
    assert sum(bool(Inquiry(model, tests).confirmed() - {"true"}) for _ in range(300)) < 3


def test_a_stray_failure_does_not_hide_the_true_cause_of_the_same_test(switches):
    strays = ["stray"]

    def test(product):
        return strays.pop() if strays and not product["A"] else fails_when("A")(product)

    inquiry = Inquiry(switches, {"test": test})
    assert inquiry.confirmed() == {"A"}
    assert [finding.cause for finding in inquiry.findings if not finding.confirmed] == [None]


def test_many_tests_with_the_same_causes_cost_no_more_probes(switches):
    causes = ["A", "not B", "DB == z", "C and D", "E and not F"]
    few, many = (
        Inquiry(switches, {f"t{n:03}": fails_when(causes[n % 5]) for n in range(count)})
        for count in (5, 200)
    )
    assert all(many.confirmed(f"t{n:03}") == {causes[n % 5]} for n in range(200))
    assert len(many.probes) <= len(few.probes) + len(causes)


def test_probes_side_by_side_find_the_same_causes(switches):
    causes = ["A", "not B", "C and D"]
    inquiry = Inquiry(switches, {text: fails_when(text) for text in causes}, width=4)
    assert [inquiry.confirmed(text) for text in causes] == [{text} for text in causes]


def test_each_cause_is_seen_to_fail_one_test_alone_near_the_default(switches):
    inquiry = Inquiry(switches, {"a": fails_when("A and C"), "b": fails_when("A and C")})
    (example,) = [finding.example for finding in inquiry.findings if finding.example]
    assert example in inquiry.probes and example.subjects == ("a",)
    assert str(switches.space.describe(example.product)) == "A and C"


@pytest.mark.parametrize("budget", [0, 1, 3])
def test_a_budget_that_runs_out_leaves_suspects_and_confirms_none(switches, budget):
    inquiry = Inquiry(switches, {"test": fails_when("A and B")}, budget=budget)
    assert len(inquiry.probes) == budget
    assert inquiry.findings and not inquiry.confirmed()
