from dataclasses import replace
from random import Random

import pytest
from brute_force import (
    all_products,
    interactions,
    make_model,
    random_condition,
    random_goal,
    random_model,
)

from pytest_cit.formats import load
from pytest_cit.model import Constraint, Feature, Pinned, label
from pytest_cit.sampling import Goal, cover, measure
from pytest_cit.sampling.evolving import evolve
from pytest_cit.sampling.repairing import Repairer
from pytest_cit.sampling.stability import Version, compare

PAIRS = [Goal(2)]
OLD = ["D iff not U", "C implies D"]
SMALLEST = {row: {name: name in row for name in "DUNC"} for row in ["D", "DC", "DCN", "U", "UN"]}


def values(products):
    return {product.id: dict(product) for product in products}


def switches(count, *constraints):
    return make_model(dict.fromkeys(f"s{n}" for n in range(count)), *constraints)


def is_complete(model, products):
    coverage = measure(model, Goal(2), products)
    return coverage.covered == coverage.valid


@pytest.mark.parametrize(
    ("group", "pairs", "least"), [("not (W and UW)", 55, 13 / 15), ("W iff not UW", 54, 5 / 6)]
)
def test_a_new_group_fits_into_the_products_that_there_are(group, pairs, least):
    assert measure(make_model(dict.fromkeys("DUNC"), *OLD), Goal(2), []).valid == 20
    model = make_model(dict.fromkeys([*"DUNCW", "UW"]), *OLD, group)
    evolved = evolve(model, PAIRS, SMALLEST)
    assert measure(model, Goal(2), evolved.products).covered == pairs
    assert evolved.changes.kept == [product.id for product in evolved.products] == list(SMALLEST)
    change = compare(Version([*SMALLEST.values()]), Version(list(map(dict, evolved.products))))
    assert float(change.msoc) >= least


def test_a_new_switch_takes_up_room_that_is_free():
    earlier = values(cover(switches(8), PAIRS).products)
    evolved = evolve(switches(9), PAIRS, earlier)
    assert evolved.changes.describe() == "6 kept, 0 edited, 0 added, 0 dropped"
    assert is_complete(switches(9), evolved.products)


def test_products_are_repaired_and_dropped_under_their_ids():
    earlier = {
        "a": {"s0": False, "s1": False, "gone": True},
        "b": {"s0": False, "s1": False, "gone": False},
        "c": {"s0": True, "s1": True, "gone": False},
    }
    evolved = evolve(switches(2, "s0"), PAIRS, earlier)
    assert evolved.changes.describe() == "1 kept, 1 edited (a: s0), 0 added, 1 dropped (b)"


def test_a_new_product_never_takes_an_earlier_id():
    model = switches(1)
    on = model.space.nearest(model.parse("s0"))
    evolved = evolve(model, PAIRS, {on.id: {"s0": False}})
    assert values(evolved.products) == {on.id: {"s0": False}, on.id + "0": {"s0": True}}


def test_repair_gives_a_nearest_product():
    random = Random(1)
    for _ in range(60):
        model = random_model(random)
        repairer, valid = Repairer(model), all_products(model)
        for _ in range(4):
            given = {
                name: random.choice([*feature.domain, *([None] if feature.is_option else [])])
                for name, feature in model.features.items()
                if random.random() < 0.9
            }
            distance = {
                product: sum(label(product[name]) != label(given[name]) for name in given)
                for product in valid
            }
            repaired = repairer.repair(given)
            assert distance[repaired] == min(distance.values())
            assert len(repairer.changed(given, repaired)) == distance[repaired]


def edited(random, model):
    """The model after one random edit, or None if that leaves no product."""
    features, constraints = dict(model.features), list(model.constraints)
    name = random.choice(list(features))
    match random.randrange(6):
        case 0:
            new = f"n{random.randrange(10**6)}"
            features[new] = Feature(new, values=tuple(range(random.choice([0, 0, 3]))))
        case 1:
            constraints.append(Constraint(random_condition(random, model)))
        case 2:
            constraints = constraints[1:]
        case 3:
            features[name] = replace(features[name], mandatory=not features[name].mandatory)
        case 4 if not any(feature.parent == name for feature in features.values()):
            domain = tuple(random.sample(range(4), random.choice([0, 2, 3])))
            features[name], constraints = Feature(name, values=domain), []
            model = replace(model, groups=())
        case _:
            return random_model(random, most=5)  # removes features, and changes the others
    model = replace(model, features=features, constraints=tuple(constraints), pinned=())
    return model if len(features) < 8 and model.space.possible() else None


@pytest.mark.parametrize("seed", range(4))
def test_an_evolved_array_is_valid_and_complete_after_random_edits(seed):
    random = Random(seed)
    for _ in range(15):
        model, earlier = random_model(random, most=5), {"default": {}} if seed % 2 else {}
        for _ in range(5):
            model = edited(random, model) or model
            if model.space.possible(pin := random_condition(random, model)) and seed > 1:
                model = replace(model, pinned=(Pinned("pin", pin),))
            goals = [Goal(random.randint(1, 3)), random_goal(random, model)]
            evolved = evolve(model, goals, earlier, effort=random.choice([0, 0.1]))
            products, valid = evolved.products, all_products(model)
            assert len(set(products)) == len(products) >= max(1, evolved.lower_bound)
            assert set(products) <= set(valid)
            for goal in goals:
                assert interactions(model, goal, products) == interactions(model, goal, valid)
            named = {product.id: product for product in products} | evolved.aliases
            assert named.get("default", model.space.default) == model.space.default
            assert all(named[pin.name].holds(pin.condition) for pin in model.pinned)
            changes = evolved.changes
            assert sorted([*changes.kept, *changes.edited, *changes.dropped]) == sorted(earlier)

            earlier = {p.id: {name: p[name] for name in model.features} for p in products}
            again = evolve(model, goals, earlier)
            assert (again.products, again.changes.kept) == (products, list(earlier))


def test_a_real_history_stays_stable(data):
    first, *later = map(load, sorted((data / "histories/soletta").iterdir())[:4])
    earlier = values(cover(first, PAIRS, effort=0.1).products)
    for model in later:
        products = evolve(model, PAIRS, earlier).products
        assert is_complete(model, products)
        change = compare(Version([*earlier.values()]), Version(list(map(dict, products))))
        assert change.fimdc > 0.95
        earlier = values(products)
