"""CPU time for the paths of a product, and for the checks and goals of the whole family.

    python benchmarks/machines.py [--states 200] [--transitions 1000] [--seed 0]

The machines are random: a ring through all states, and other transitions to any state. The
baseline is a bare transition tree over a dictionary, with no guards, checks or ids.
"""

import argparse
import time
from pathlib import Path
from random import Random

from pytest_cit import Machine, formats
from pytest_cit.errors import Place
from pytest_cit.machines.checking import Analysis
from pytest_cit.sampling import Goal, cover

FEATURES = [f"F{number}" for number in range(30)]
#: The share of transitions with a condition, the share with a guard, and the counter's values.
KINDS = {
    "plain": (0, 0, 1),
    "30% conditions": (0.3, 0, 1),
    "90% conditions": (0.9, 0, 1),
    "30% conditions, 30% guards": (0.3, 0.3, 10),
}


def build(states, transitions, seed, conditions, guards, values):
    random = Random(seed)
    machine = Machine("s0", variables={"n": range(values)})
    for number in range(transitions):
        target = (number + 1) % states if number < states else random.randrange(states)
        when = guard = update = None
        if random.random() < conditions:
            when = random.choice(("", "not ")) + random.choice(FEATURES)
        if random.random() < guards:
            guard, update = f"n < {random.randrange(1, values)}", {"n": "n + 1"}
        elif random.random() < guards / 3:
            update = {"n": 0}
        source, event = f"s{number % states}", f"e{number // states}"
        declared = machine.transition(
            source, event, f"s{target}", when=when, guard=guard, update=update, effects=event
        )
        if random.random() < conditions:
            declared.vary(random.choice(FEATURES), effects="more")
    return machine


def bare_tree(machine):
    exits = {}
    for transition in machine.transitions:
        exits.setdefault(transition.source, []).append((transition.event, transition.target))
    seen, stack, paths = {machine.initial}, [(machine.initial, ())], []
    while stack:
        state, path = stack.pop()
        for event, target in exits[state]:
            if target in seen:
                paths.append((*path, event))
            else:
                seen.add(target)
                stack.append((target, (*path, event)))
    return paths


def timed(function, *args):
    start = time.process_time()
    return function(*args), time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in (("states", 200), ("transitions", 1000), ("seed", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    model = formats.from_mapping({"features": FEATURES}, Place("benchmark"), Path())
    products = cover(model, [Goal(2)], effort=0).products
    print("| Machine | Paths | Steps | First product | Slowest later one | Checks and goals |")
    print("|---|---|---|---|---|---|")
    for name, kind in KINDS.items():
        machine, declaring = timed(build, given.states, given.transitions, given.seed, *kind)
        runs = [timed(machine.paths, product, "decisions") for product in products]
        _, checking = timed(Analysis, machine.graph(model), "decisions")
        paths = max((paths for paths, _ in runs), key=len)
        times = (declaring + runs[0][1], max(seconds for _, seconds in runs[1:]), checking)
        cells = (name, f"{len(paths):,}", f"{sum(map(len, paths)):,}")
        print("|", " | ".join((*cells, *(f"{seconds:.2f} s" for seconds in times))), "|")
    paths, seconds = timed(bare_tree, machine)
    print(f"Baseline: {len(paths):,} paths, {sum(map(len, paths)):,} steps, {seconds:.3f} s")


if __name__ == "__main__":
    main()
