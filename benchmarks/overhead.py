"""A run of pytest --cit-t=2, beside a shell loop of plain pytest over the same products.

The loop runs with the plugin turned off, and both start with an empty pytest cache.
"""

import argparse
import shlex
import sys

from projects import PYTEST, compare, project, report

#: Five values beside a switch take 10 products to cover in pairs.
FEATURES = {
    "BACKEND": {"values": list("abcde"), "env": "APP_BACKEND"},
    **{f"S{n}": {"env": f"APP_S{n}"} for n in range(5)},
}

#: The number of files, and of tests in each. The tests do nothing, which is the worst case.
SUITES = {"tiny": (1, 5), "500": (10, 50), "2000": (20, 100)}

#: The options of each way to run, and the most time that it may take as a share of the loop's.
RUNS = {"one job": ([], 1.25)}


def suite(files: int, tests: int) -> dict[str, str]:
    text = "".join(f"def test_{n}():\n    assert {n} + 1 > {n}\n" for n in range(tests))
    return {f"test_{n}.py": text for n in range(files)}


def shell_loop(products: list[dict]) -> list[str]:
    steps = []
    for product in products:
        variables = [
            f"{FEATURES[name]['env']}={1 if value is True else value}"
            for name, value in product["features"].items()
            if value is not False
        ]
        steps.append(shlex.join(["env", *variables, *PYTEST, "-p", "no:cit", "--cache-clear"]))
    return ["sh", "-c", " && ".join(steps)]


def measure(name: str, repeats: int) -> bool:
    """Print one suite's ratios, and say whether all meet their targets."""
    files, tests = SUITES[name]
    options = ["--cit-t=2", "--cache-clear"]
    with project({"features": FEATURES}, suite(files, tests)) as folder:
        result = report(options, folder)
        products = result["products"]
        ran = sum(len(test["results"]) for test in result["tests"].values())
        if ran != files * tests * len(products):
            sys.exit(f"only {ran} tests ran, so the loop would be doing more work")
        commands = [[*PYTEST, *options, *more] for more, _ in RUNS.values()]
        loop, *times = compare([shell_loop(products), *commands], folder, repeats)
    print(f"{files * tests} tests x {len(products)} products")
    print(f"  {'shell loop':10} {loop.wall:6.2f} s wall         {loop.cpu:6.2f} s CPU")
    met = True
    for (run, (_, target)), (cpu, wall) in zip(RUNS.items(), times, strict=True):
        ratio = wall / loop.wall
        met &= ratio <= target
        print(
            f"  {run:10} {wall:6.2f} s wall ({ratio:.2f}x) {cpu:6.2f} s CPU ({cpu / loop.cpu:.2f}x)"
            f"  target {target}x: {'met' if ratio <= target else 'MISSED'}"
        )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", action="append", choices=SUITES, help="repeatable; default 500")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    met = [measure(name, options.repeats) for name in options.suite or ["500"]]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
