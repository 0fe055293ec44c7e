"""What a budget of products covers, and how long ``pytest-cit suggest`` takes.

A budget is set beside the first products of the complete array, as built and in the best order.
``suggest`` gets 12 random products, and is timed as a whole process, in CPU seconds.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from pytest_cit.formats import load
from pytest_cit.sampling import Goal, cover
from pytest_cit.sampling.budgeting import trim
from pytest_cit.sampling.ordering import order
from pytest_cit.sampling.weights import Scale


def time_suggest(path: Path, model) -> float:
    random, variables = Random(0), range(1, model.size + 1)
    phases = ([random.choice([-v, -v, v]) for v in variables] for _ in range(12))
    products = [dict(model.space.example(phases=each)) for each in phases]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "products.json")
        file.write_text(json.dumps(products), encoding="utf-8")
        before = os.times()
        command = [sys.executable, "-m", "pytest_cit", "suggest", path, file]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    return (
        after.children_user + after.children_system - before.children_user - before.children_system
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", metavar="MODEL", type=Path, nargs="+")
    parser.add_argument("--products", type=int, default=4, help="the budget")
    options = parser.parse_args()
    for path in options.models:
        model, most = load(path), options.products
        complete, scale = cover(model, [Goal(2)]).products, Scale(model, 2)
        start = time.process_time()
        best = trim(model, 2, complete, most=most, required={})
        seconds = time.process_time() - start
        built, ordered, trimmed = (
            scale.worth(products[:most]) / scale.worth(complete)
            for products in (complete, order(model, 2, complete), best)
        )
        print(
            f"{path.name}: {len(model.concrete)} features, {most} of {len(complete)} products: "
            f"as built {built:.1%}, ordered {ordered:.1%}, budget {trimmed:.1%} in {seconds:.2f} s;"
            f" suggest {time_suggest(path, model):.2f} s"
        )


if __name__ == "__main__":
    main()
