"""Evolving an array along the history of a model, beside sampling each version afresh.

A history is a folder with a model for each version, in the order of their names. Both ways
start from the same array. Times are CPU seconds, without reading the models and comparing.
"""

import argparse
import sys
import time
from pathlib import Path
from statistics import mean

from pytest_cit.formats import load
from pytest_cit.sampling import Goal, cover, measure
from pytest_cit.sampling.evolving import evolve
from pytest_cit.sampling.stability import Version, compare

GOALS = [Goal(2)]
#: The least mean FIMDC, by the name of the history's folder.
TARGETS = {"busybox": 0.95, "soletta": 0.95, "financialservices": 0.85}
MOST_GROWTH = 1.15


def afresh(model, _earlier):
    return cover(model, GOALS).products


def evolved(model, earlier):
    return evolve(model, GOALS, earlier).products


def follow(paths, first, way, check):
    """The mean FIMDC, the last size and the time of one way to get each later array."""
    earlier, scores, seconds = first, [], 0.0
    for path in paths:
        model = load(path)
        start = time.process_time()
        products = way(model, earlier)
        spent = time.process_time() - start
        if check:
            coverage = measure(model, GOALS[0], products)
            assert coverage.covered == coverage.valid
        later = {product.id: dict(product) for product in products}
        change = compare(Version([*earlier.values()]), Version([*later.values()]))
        print(
            f"  {way.__name__:8}{path.stem[:10]} {len(later):5} products {spent:6.2f} s  "
            f"FIMDC {float(change.fimdc):.3f}  RoIC {float(change.roic):.2f}",
            flush=True,
        )
        earlier, seconds = later, seconds + spent
        scores.append(float(change.fimdc))
    return mean(scores), len(earlier), seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("histories", metavar="FOLDER", type=Path, nargs="+")
    parser.add_argument("--check", action="store_true", help="measure each evolved array")
    options = parser.parse_args()
    missed = False
    for folder in options.histories:
        print(folder.name)
        oldest, *paths = sorted(folder.iterdir())
        first = {product.id: dict(product) for product in afresh(load(oldest), {})}
        fimdc, size, seconds = follow(paths, first, evolved, options.check)
        fresh_fimdc, fresh_size, fresh_seconds = follow(paths, first, afresh, False)
        met = (
            fimdc >= TARGETS.get(folder.name, 0)
            and size <= MOST_GROWTH * fresh_size
            and seconds < fresh_seconds
        )
        summary = "{:8} mean FIMDC {:.3f}, last {} products, {:.1f} s"
        print(summary.format("evolved:", fimdc, size, seconds))
        print(summary.format("afresh:", fresh_fimdc, fresh_size, fresh_seconds))
        print(f"targets: {'met' if met else 'MISSED'}")
        missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
