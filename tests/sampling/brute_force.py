"""Small random models, and the truth about them by enumeration."""

from itertools import combinations, product

from pytest_cit.model import (
    TRUE,
    And,
    Constraint,
    Feature,
    Group,
    Iff,
    Implies,
    Model,
    Not,
    Or,
    Product,
)
from pytest_cit.sampling import Goal


def make_model(domains, *constraints):
    """A flat model: a switch for each domain of None, else an option of that many values."""
    features = {
        name: Feature(name, values=tuple(range(size or 0))) for name, size in domains.items()
    }
    parse = Model(features).parse
    return Model(features, constraints=tuple(Constraint(parse(text)) for text in constraints))


def uniform(values, count):
    return make_model({f"p{number}": values for number in range(count)})


def random_condition(random, model, depth=2):
    if not depth or random.random() < 0.25:
        feature = random.choice(list(model.features.values()))
        setting = model.setting(feature.name, random.choice(feature.domain))
        return Not(setting) if random.random() < 0.3 else setting
    parts = [random_condition(random, model, depth - 1) for _ in range(2)]
    kind = random.choice([And, Or, Or, Implies, Implies, Iff])
    return kind(tuple(parts)) if kind in (And, Or) else kind(*parts)


def random_model(random, most=7):
    """A possible model with options, nesting, groups, abstract features and constraints."""
    while True:
        features, switches = {}, []
        for number in range(random.randint(1, most)):
            name = f"f{number}"
            parent = random.choice(switches) if switches and random.random() < 0.35 else None
            values = tuple(range(random.choice([0, 0, 0, 0, 1, 2, 3, 3])))
            abstract = not values and random.random() < 0.1
            mandatory = random.random() < 0.1
            features[name] = Feature(name, parent, values, abstract=abstract, mandatory=mandatory)
            switches += [] if values else [name]
        top = tuple(name for name in switches if features[name].parent is None)[:3]
        groups = (
            (Group(None, top, 1, random.randint(1, 3)),) if top and random.random() < 0.2 else ()
        )
        rules = [random_condition(random, Model(features)) for _ in range(random.randint(0, 3))]
        model = Model(features, groups, tuple(map(Constraint, rules)))
        if all_products(model):
            return model


def random_goal(random, model):
    names = list(model.features)
    features = random.choice([None, tuple(random.sample(names, random.randint(0, len(names))))])
    condition = random.choice([TRUE, random_condition(random, model)])
    return Goal(random.randint(0, 4), features, condition)


def all_products(model):
    choices = [
        [(), *((variable, value) for value in model.literals(name))]
        if model.features[name].is_option
        else [(), (variable,)]
        for name, variable in model.variables.items()
    ]
    rules = [rule.condition for rule in model.rules()]
    found = []
    for choice in product(*choices):
        true = set().union(*choice)
        candidate = Product(model, bytes(v in true for v in range(model.size + 1)))
        if all(map(candidate.holds, rules)):
            found.append(candidate)
    return found


def interactions(model, goal, products, t=None):
    """The goal's interactions that these products have."""
    names = model.concrete if goal.features is None else goal.features
    literals = [literal for name in names for literal in model.literals(name)]
    t = min(goal.t, len(names)) if t is None else t
    return {
        frozenset(interaction)
        for candidate in products
        if candidate.holds(goal.condition)
        for interaction in combinations(filter(candidate.has, literals), t)
    }


def coverable(sets, wanted, count):
    """Can so many of these sets cover all that is wanted?"""
    if not wanted or count <= 0:
        return not wanted and count >= 0
    if count * max(len(wanted & one) for one in sets) < len(wanted):
        return False
    options = min(([one for one in sets if item in one] for item in wanted), key=len)
    return any(coverable(sets, wanted - one, count - 1) for one in options)
