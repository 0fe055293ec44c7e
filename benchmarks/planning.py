"""The time from a model file to a plan: constrained features, half of them bound to tests.

Each plan is made in a fresh process with no cache. The time includes importing the planner
and its solver, reading the model and counting coverage; it leaves out the start of pytest.
"""

import argparse
import multiprocessing
import random
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import pytest
from projects import project

#: Seconds, for the default arguments.
TARGET = 0.5


def draw_model(size: int, seed: int) -> dict:
    """Switches, a fifth of them with a child; a tenth are options; a constraint for each five."""
    rng = random.Random(seed)
    switches = [f"S{n}" for n in range(size * 3 // 4)]
    children = {parent: [f"{parent}_child"] for parent in rng.sample(switches, len(switches) // 5)}
    options = [f"O{n}" for n in range(size - len(switches) - len(children))]
    features = {name: {"features": children[name]} if name in children else {} for name in switches}
    features |= {name: list("abcd"[: rng.randint(3, 4)]) for name in options}
    constraints = []
    for _ in range(size // 5):
        first, second = sorted(rng.sample(switches, 2))
        forms = [second, f"not {second}", f"{rng.choice(options)} != c"]
        constraints.append(f"{first} implies {rng.choice(forms)}")
    return {"features": features, "constraints": constraints}


def plan(folder: Path, t: int, seed: int) -> tuple[float, int, int]:
    """The CPU time, the number of products and the number of interactions."""
    config = pytest.Config.fromdictargs({}, ["-p", "no:cit", "-p", "no:cacheprovider", str(folder)])
    start = time.process_time()

    from pytest_cit.formats import load
    from pytest_cit.running.planning import Planner
    from pytest_cit.running.settings import Settings
    from pytest_cit.sampling import Goal, measure

    model = load(folder / "cit.yaml")
    rng = random.Random(seed)
    switches = [name for name, feature in model.features.items() if not feature.is_option]
    texts = rng.sample(switches, len(model.features) * 2 // 5)
    texts += [" and ".join(rng.sample(switches, 2)) for _ in range(len(model.features) // 10)]
    bindings = filter(model.space.possible, map(model.parse, texts))
    settings = Settings(
        t=t, product=None, model=None, per_test=False, seed=0, effort=1, timeout=None, reports=()
    )
    planner = Planner(config, model, settings)
    products = planner.plan(list(map(planner.goal, bindings))).products
    coverage = measure(model, Goal(t), products)
    seconds = time.process_time() - start
    assert coverage.covered == coverage.valid
    return seconds, len(products), coverage.valid


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", type=int, default=50, help="10 or more")
    parser.add_argument("-t", type=int, default=2)
    parser.add_argument("--models", type=int, default=7, help="how many random models")
    options = parser.parse_args()
    times = []
    context = multiprocessing.get_context("spawn")
    for seed in range(options.models):
        with (
            project(draw_model(options.features, seed), {}) as folder,
            ProcessPoolExecutor(1, context) as process,
        ):
            seconds, products, valid = process.submit(plan, folder, options.t, seed).result()
        print(f"model {seed}: {products} products, {valid:,} interactions, {seconds:.2f} s CPU")
        times.append(seconds)
    print(f"median {median(times):.2f} s, slowest {max(times):.2f} s")
    if (options.features, options.t) != (50, 2):
        return 0
    print(f"target {TARGET} s: {'met' if max(times) < TARGET else 'MISSED'}")
    return int(max(times) >= TARGET)


if __name__ == "__main__":
    sys.exit(main())
