"""Whole runs of pytest --cit-t=2, beside a shell loop of plain pytest, as ratios in one run.

The loop runs with the plugin turned off where it can, and all start with an empty pytest cache.
"""

import argparse
import json
import shlex
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import yaml
from projects import PYTEST, compare, project, report, run

#: Five values beside a switch take 10 products to cover in pairs.
FEATURES = {
    "BACKEND": {"values": list("abcde"), "env": "APP_BACKEND"},
    **{f"S{n}": {"env": f"APP_S{n}"} for n in range(5)},
}
#: The number of files, and of tests in each. The tests do nothing, which is the worst case.
SUITES = {"tiny": (1, 5), "500": (10, 50), "2000": (20, 100)}
ARRAY = ["--cit-t=2", "--cache-clear", "--cit-probes=0", "--cit-ignore-accepted"]
#: The options of each way to run, and the most time that it may take as a share of the loop's.
RUNS = {"one job": ([], 1.05), "two jobs": (["--cit-jobs=2"], 0.6)}


def suite(files: int, tests: int) -> dict[str, str]:
    text = "".join(f"def test_{n}():\n    assert {n} + 1 > {n}\n" for n in range(tests))
    return {f"test_{n}.py": text for n in range(files)}


def shell_loop(products: Iterable[Mapping]) -> list[str]:
    steps = []
    for features in products:
        variables = [f"APP_{name}={value}" for name, value in features.items() if value]
        steps.append(shlex.join(["env", *variables, *PYTEST, "-p", "no:cit", "--cache-clear"]))
    return ["sh", "-c", " && ".join(steps)]


def race(title: str, loop: Sequence[str], runs: Mapping, folder: Path, repeats: int) -> bool:
    """Print the ratios, and say whether all meet their targets."""
    base, *times = compare([loop, *(command for command, _ in runs.values())], folder, repeats)
    print(f"{title}\n  {'shell loop':10} {base.wall:6.2f} s")
    for (name, (_, target)), seconds in zip(runs.items(), times, strict=True):
        ratio = seconds.wall / base.wall
        verdict = "met" if ratio <= target else "MISSED"
        print(f"  {name:10} {seconds.wall:6.2f} s  {ratio:.2f}x  target {target}x: {verdict}")
    return all(t.wall / base.wall <= r[1] for t, r in zip(times, runs.values(), strict=True))


def generated(name: str, repeats: int) -> bool:
    files, tests = SUITES[name]
    with project({"features": FEATURES}, suite(files, tests)) as folder:
        result = report(ARRAY, folder)
        products = [product["features"] for product in result["products"]]
        ran = sum(len(test["results"]) for test in result["tests"].values())
        if ran != files * tests * len(products):
            sys.exit(f"only {ran} tests ran, so the loop would be doing more work")
        runs = {key: ([*PYTEST, *ARRAY, *more], goal) for key, (more, goal) in RUNS.items()}
        title = f"{files * tests} tests x {len(products)} products"
        return race(title, shell_loop(products), runs, folder, repeats)


def adopted(folder: Path, python: str, repeats: int) -> bool:
    """A project that has a model. Only the plugin can apply its products, so the loop uses it."""
    pytest = [python, *PYTEST[1:], "--tb=no"]
    plan = subprocess.check_output(
        [*pytest, "--cit-list=json"], cwd=folder, stderr=subprocess.DEVNULL
    )
    conditions = [product["condition"] for product in json.loads(plan)["products"]]

    def line(*args: str) -> str:
        return f"{{ {shlex.join([*pytest, *args])} || test $? = 1; }}"  # failing tests are fine

    loop = ["sh", "-c", " && ".join(line(f"--cit-product={text}") for text in conditions)]
    runs = {key: (["sh", "-c", line(*ARRAY, *more)], goal) for key, (more, goal) in RUNS.items()}
    return race(f"{folder.name}, {len(conditions)} products", loop, runs, folder, repeats)


def beside_pict(path: Path, pict: Path, repeats: int) -> bool:
    """Two jobs on our array, against a loop over PICT's for the same model."""
    from peers import pict_model

    with project(yaml.safe_load(path.read_text()), suite(2, 50)) as folder:
        (folder / "model.txt").write_text(pict_model(path))
        table = subprocess.check_output(
            [pict, "model.txt"], cwd=folder, text=True, stderr=subprocess.DEVNULL
        )
        names, *rows = (line.split("\t") for line in table.splitlines())
        ours = len(report(ARRAY, folder)["products"])
        loop = shell_loop(dict(zip(names, row, strict=True)) for row in rows)
        runs = {"two jobs": ([*PYTEST, *ARRAY, "--cit-jobs=2"], 0.5)}
        return race(f"{path.stem}: {ours} products, PICT {len(rows)}", loop, runs, folder, repeats)


def scale() -> bool:
    """The controller's own CPU time and peak memory, which should grow linearly."""
    conftest = (
        "import resource, time\n"
        "def pytest_cit_report(report):\n"
        "    import atexit\n"
        "    def record():\n"
        "        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10\n"
        "        with open('usage', 'w') as file: print(time.process_time(), peak, file=file)\n"
        "    atexit.register(record)\n"
    )
    for count in (5, 50):
        model = {"features": {"N": list(range(count))}}
        with project(model, suite(100, 100) | {"conftest.py": conftest}) as folder:
            run([*PYTEST, *ARRAY, "--cit-jobs=2", "--cit-report=cit.json"], folder)
            seconds, peak = map(float, (folder / "usage").read_text().split())
        print(f"10,000 tests x {count} products: controller {seconds:.1f} s CPU, {peak:.0f} MB")
    return peak < 500


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", action="append", default=[], choices=SUITES, help="repeatable")
    parser.add_argument("--project", type=Path, help="the folder of a project that has a model")
    parser.add_argument("--python", default=sys.executable, help="the interpreter for --project")
    parser.add_argument("--pict", type=Path, help="the PICT program")
    parser.add_argument("--model", action="append", default=[], type=Path, help="for --pict")
    parser.add_argument("--scale", action="store_true", help="measure the controller instead")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    other = options.project or options.model or options.scale
    met = [generated(name, options.repeats) for name in options.suite or (() if other else SUITES)]
    met += [beside_pict(path, options.pict.resolve(), options.repeats) for path in options.model]
    if options.project:
        met.append(adopted(options.project, options.python, options.repeats))
    if options.scale:
        met.append(scale())
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
