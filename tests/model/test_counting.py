from random import Random

import pytest

from pytest_cit.model import Constraint, Feature, Model, Not, On, Or
from pytest_cit.model.counting import count


def model_of(size, clauses):
    def condition(literal):
        return On(str(literal)) if literal > 0 else Not(On(str(-literal)))

    features = {str(n): Feature(str(n)) for n in range(1, size + 1)}
    return Model(features, (), tuple(Constraint(Or(tuple(map(condition, c)))) for c in clauses))


@pytest.mark.parametrize("widths", [[2], [2, 2, 3], [3, 4, 6]])
def test_random_clauses_are_counted_as_by_a_truth_table(widths):
    size, random = 12, Random(len(widths))
    everything = (1 << 2**size) - 1
    rows = {n: sum(1 << row for row in range(2**size) if row >> n - 1 & 1) for n in range(1, 13)}
    rows |= {-n: everything ^ true for n, true in rows.items()}
    for _ in range(300):
        length = random.randint(1, 8 * widths[-1])
        clauses = [random.choices(list(rows), k=random.choice(widths)) for _ in range(length)]
        clauses += [[-literal for literal in clause] for clause in clauses[: length % 5]]
        valid = everything
        for clause in clauses:
            met = 0
            for literal in clause:
                met |= rows[literal]
            valid &= met
        assert count(model_of(size, clauses)) == valid.bit_count()


def test_a_long_chain_is_counted_without_recursion():
    size, fewer, more = 1500, 1, 2
    for _ in range(size - 1):
        fewer, more = more, fewer + more
    assert count(model_of(size, [(n, n + 1) for n in range(1, size)])) == more


def test_there_is_no_count_past_the_budget():
    assert count(model_of(100, [(n, n + 1) for n in range(1, 100)]), budget=500) is None
