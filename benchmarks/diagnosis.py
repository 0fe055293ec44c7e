"""Planted faults in seeded random constrained models: how often diagnosis is right, at what cost.

Each fault is drawn until the model's pairwise array triggers it. The baseline is plain delta
debugging (ddmin) of the first failing product: it keeps some values and changes the rest, as
far as the constraints allow. Its answers are cached too; it repeats and confirms nothing.
"""

import argparse
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import mean, median

from planning import draw_model

from pytest_cit.diagnosis import PASS, Diagnosis, Finding
from pytest_cit.diagnosis.values import Universe
from pytest_cit.errors import Place
from pytest_cit.formats.building import build
from pytest_cit.formats.nodes import from_data
from pytest_cit.model import Condition, Iff, Model, Not, Product, all_of, any_of
from pytest_cit.sampling import Goal, cover

#: The most probes for a lone cause, as a median, by the number of features.
TARGETS = {20: 10, 100: 16}
Test = Callable[[Product], bool]


class Bench:
    """One model with its array."""

    def __init__(self, size: int, seed: int) -> None:
        self.model: Model = build(from_data(draw_model(size, seed), Place("model")), Path())
        self.space = self.model.space
        self.products = cover(self.model, [Goal(2)], keep=[self.space.default], effort=0.1).products
        self.rng = random.Random(seed)

    def conjunction(self, literals: Sequence[int]) -> Condition:
        return all_of(map(self.model.condition, literals))

    def draw(self, size: int, shape: Callable[[list[int]], list[list[int]]]) -> list[list[int]]:
        """Causes over so many features, each minimal and needed, that fail some of the array."""
        while True:
            names = self.rng.sample(self.model.concrete, size)
            causes = shape([self.rng.choice(self.model.literals(name)) for name in names])
            fault = self.fault(causes)
            if any(product.holds(fault) for product in self.products) and all(
                self.space.possible(self.conjunction(cause))
                and self.space.possible(self.conjunction([*cause[:n], *cause[n + 1 :]]), Not(fault))
                for cause in causes
                for n in range(len(cause))
            ):
                return causes

    def fault(self, causes: Sequence[Sequence[int]]) -> Condition:
        return any_of(map(self.conjunction, causes))

    def failing(self, causes: Sequence[Sequence[int]]) -> Test:
        fault = self.fault(causes)
        return lambda product: product.holds(fault)

    def diagnose(self, tests: dict[str, Test]) -> tuple[list[Finding], int]:
        probes = []

        def answer(name: str, product: Product) -> str:
            return "failure" if tests[name](product) else PASS

        def oracle(asked):
            probes.extend(asked)
            return [{name: answer(name, p.product) for name in p.subjects} for p in asked]

        diagnosis = Diagnosis(self.model)
        diagnosis.observe({name: {p: answer(name, p) for p in self.products} for name in tests})
        diagnosis.run(oracle, lambda: int(len(probes) < 300))
        return list(diagnosis.findings()), len(probes)

    def same(self, found: Sequence[int], planted: Sequence[int]) -> bool:
        return not self.space.possible(Not(Iff(self.conjunction(found), self.conjunction(planted))))

    def is_wrong(self, found: Sequence[int], causes: Sequence[Sequence[int]]) -> bool:
        """Does some product with the found values pass?"""
        return self.space.possible(self.conjunction(found), Not(self.fault(causes)))

    def delta_debug(self, fails: Test) -> tuple[list[int], int]:
        """The values of the first failing product that ddmin keeps, and its probes."""
        bad = next(filter(fails, self.products))
        universe = Universe(self.model)
        probed = set()

        def reproduces(kept: list[str]) -> bool:
            changes = [-bad.literal(name) for name in self.model.concrete if name not in kept]
            product = universe.product(universe.grant(tuple(map(bad.literal, kept)), changes))
            probed.add(product)
            return fails(product)

        changes, parts = list(self.model.concrete), 2
        while len(changes) > 1:
            size = len(changes)
            chunks = [changes[n * size // parts : (n + 1) * size // parts] for n in range(parts)]
            rests = [[name for name in changes if name not in chunk] for chunk in chunks]
            if smaller := next(filter(reproduces, chunks), None):
                changes, parts = smaller, 2
            elif smaller := next(filter(reproduces, rests), None):
                changes, parts = smaller, max(parts - 1, 2)
            elif parts < size:
                parts = min(2 * parts, size)
            else:
                break
        return [bad.literal(name) for name in changes], len(probed - set(self.products))


def lone(bench: Bench, size: int) -> tuple[bool, int, bool, int]:
    """Was it named exactly, and with how many probes; then the same for delta debugging."""
    (cause,) = causes = bench.draw(size, lambda literals: [literals])
    findings, probes = bench.diagnose({"test": bench.failing(causes)})
    exact = [f.confirmed and bench.same(f.cause, cause) for f in findings] == [True]
    kept, delta_probes = bench.delta_debug(bench.failing(causes))
    return exact, probes, bench.same(kept, cause), delta_probes


def overlapping(bench: Bench, shared: int) -> tuple[bool, int]:
    """``A and (B or C)`` with so many values in A: was a wrong cause confirmed, and the probes."""
    causes = bench.draw(shared + 2, lambda some: [[*some[2:], some[0]], [*some[2:], some[1]]])
    findings, probes = bench.diagnose({"test": bench.failing(causes)})
    return any(f.confirmed and bench.is_wrong(f.cause, causes) for f in findings), probes


def flaky(bench: Bench, rate: float) -> bool:
    """Was a feature blamed for a test that fails at random?"""
    findings, _ = bench.diagnose({"test": lambda product: bench.rng.random() < rate})
    return any(finding.confirmed and finding.cause for finding in findings)


def sharing(bench: Bench) -> Iterator[int]:
    """The probes for 5 tests with a cause each, for 200, and for 200 of which 10 have two."""
    causes = [bench.draw(1 + n % 3, lambda literals: [literals])[0] for n in range(5)]
    for count, double in ((5, 0), (200, 0), (200, 10)):
        mixes = [[causes[n % 5]] for n in range(count)]
        for mix in mixes[:double]:
            mix.append(bench.rng.choice(causes))
        yield bench.diagnose({f"t{n}": bench.failing(mix) for n, mix in enumerate(mixes)})[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", type=int, nargs="+", default=[10, 20, 50, 100])
    parser.add_argument("--models", type=int, default=10, help="random models of each size")
    parser.add_argument("--faults", type=int, default=8, help="of each shape, in each model")
    parser.add_argument("--seed", type=int, default=0, help="of the first model")
    options = parser.parse_args()
    met = True
    for size in options.features:
        benches = [Bench(size, options.seed + n) for n in range(options.models)]
        trials = benches * options.faults
        by_size = [[lone(bench, values) for bench in trials] for values in (1, 2, 3)]
        exact, probes, delta_exact, delta_probes = zip(*sum(by_size, []), strict=True)  # noqa: RUF017
        by_shape = [[overlapping(bench, shared) for bench in trials] for shared in (1, 2)]
        wrong = [mean(wrong for wrong, _ in shape) for shape in by_shape]
        blamed = mean(flaky(bench, (0.2, 0.5, 0.8)[n % 3]) for n, bench in enumerate(trials))
        few, many, mixed = map(median, zip(*map(sharing, benches), strict=True))
        each = ", ".join(f"{median(trial[1] for trial in trials):g}" for trials in by_size)
        print(
            f"{size} features, {mean(len(bench.products) for bench in benches):.0f} products\n"
            f"  {len(exact)} lone causes: {mean(exact):.1%} exact, median {median(probes):g} "
            f"probes ({each} for 1, 2, 3 values)\n"
            f"  delta debugging: {mean(delta_exact):.1%} exact, median {median(delta_probes):g}\n"
            f"  {2 * len(trials)} overlapping: {mean(wrong):.1%} confirmed wrongly ({wrong[0]:.1%} "
            f"of A and (B or C), {wrong[1]:.1%} of A and D and (B or C))\n"
            f"  {len(trials)} flaky tests: {blamed:.1%} blamed on a feature\n"
            f"  5 causes: median {few:g} probes for 5 tests, {many:g} for 200, "
            f"{mixed:g} if 10 of these have two",
            flush=True,
        )
        met &= mean(exact) >= 0.99 and mean(wrong) < 0.02
        met &= median(probes) <= TARGETS.get(size, median(probes))
    print(f"targets: {'met' if met else 'MISSED'}")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
