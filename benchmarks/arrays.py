"""Sizes, bounds and times of `pytest-cit sample` on the models of arrays/targets.csv.

Each row is one whole process, timed in CPU seconds, and its array is checked by independent
code. At the default effort a row must meet its target; at any effort it must be right.
"""

import argparse
import csv
import json
import multiprocessing
import os
import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from arrays_check import faults

COLUMNS = ["Model", "t", "Products", "Bound", "CPU s", "MB", "Best published", "Target", "Result"]


def sample(model: Path, t: str, effort: float, seed: int) -> tuple[dict, float, float]:
    """The printed array, the CPU seconds, and the peak megabytes."""
    options = ["-t", t, "--effort", str(effort), "--seed", str(seed), "--format", "json"]
    command = [sys.executable, "-m", "pytest_cit", "sample", str(model), *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"sampling {model.name} failed")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return json.loads(output), usage.ru_utime + usage.ru_stime, megabytes


def run(folder: Path, target: dict, effort: float, seed: int) -> tuple[list, list[str]]:
    """The cells of one row of the table, and what is wrong with it."""
    model = folder / target["model"]
    array, seconds, megabytes = sample(model, target["t"], effort, seed)
    products = [product["features"] for product in array["products"]]
    first_fault = next(faults(model, int(target["t"]), products), None)
    problems = [first_fault] if first_fault else []
    if array["lower_bound"] > min(len(products), int(target["best_published"])):
        problems.append("the bound is above a known size")
    if effort == 1 and len(products) > int(target["max_rows"]):
        problems.append("too large")
    if effort == 1 and seconds > float(target["max_s"]):
        problems.append("too slow")
    figures = [len(products), array["lower_bound"], f"{seconds:.2f}", round(megabytes)]
    goal = f"{target['max_rows']} in {target['max_s']} s"
    return [model.stem, target["t"], *figures, target["best_published"], goal], problems


def show(cells: list) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of targets.csv, or its parent")
    parser.add_argument("--effort", type=float, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", metavar="REGEX", help="rows, named as in gcc.yaml:3")
    parser.add_argument(
        "--peers",
        nargs=argparse.REMAINDER,
        help="then run peers.py on the same folder, with all further arguments",
    )
    arguments = parser.parse_args()
    folder = arguments.data
    folder = folder if (folder / "targets.csv").exists() else folder / "arrays"
    with (folder / "targets.csv").open(newline="") as file:
        targets = [
            row
            for row in csv.DictReader(file)
            if re.search(arguments.only, f"{row['model']}:{row['t']}")
        ]
    if not targets:
        parser.error(f"no row matches {arguments.only!r}")
    show(COLUMNS)
    show(["---"] * len(COLUMNS))
    failed = matched = 0
    # A child's peak memory starts at its parent's, so each row gets a fresh parent.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for target in targets:
            job = pool.submit(run, folder, target, arguments.effort, arguments.seed)
            cells, problems = job.result()
            show([*cells, "; ".join(problems) or "ok"])
            failed += bool(problems)
            matched += cells[COLUMNS.index("Products")] <= int(target["best_published"])
    print(f"\n{matched} of {len(targets)} match or beat the best published size; {failed} failed")
    if arguments.peers is not None:
        script = Path(__file__).with_name("peers.py")
        failed += subprocess.call([sys.executable, script, folder, *arguments.peers])
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
