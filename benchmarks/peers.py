"""Other generators beside pytest-cit sample, on rows of targets.csv, as a Markdown table.

Every tool runs as a process with its default settings, and every array is checked. The Python
peers are installed into an environment of their own; PICT and CAmpactor are given by path.
"""

import argparse
import csv
import json
import resource
import subprocess
import sys
import venv
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from arrays import sample
from arrays_check import faults

from pytest_cit import formats
from pytest_cit.model import Is, Not, On, Or, label

PACKAGES = ["covertable==3.2.0", "coverwise==1.6.1", "flamapy-sat==2.6.0"]
#: The efforts that are tried, in turn, to reach a peer's size.
EFFORTS = (0, 0.03, 0.1, 0.3, 1, 3, 10)

# Each reads {"domains", "forbidden", "t"} from stdin, and prints a list of rows.
COVERTABLE = """
import json, sys, covertable
p = json.load(sys.stdin)
rules = [
    {"operator": "or", "conditions": [{"operator": "ne", "left": n, "value": v} for n, v in rule]}
    for rule in p["forbidden"]
]
print(json.dumps(covertable.make(p["domains"], strength=p["t"], constraints=rules)))
"""
COVERWISE = """
import json, sys, coverwise
p = json.load(sys.stdin)
rules = [" OR ".join(f"{n} != {v}" for n, v in rule) for rule in p["forbidden"]]
result = coverwise.generate(parameters=p["domains"], constraints=rules, strength=p["t"])
print(json.dumps(result["tests"]))
"""
FLAMAPY = """
import json, sys
from flamapy.metamodels.pysat_metamodel.models import PySATModel
from flamapy.metamodels.pysat_metamodel.operations.pysat_twise_sampling import PySATTWiseSampling
p, model = json.load(sys.stdin), PySATModel()
model.features = dict(enumerate(p["domains"], 1))
model.variables = {name: variable for variable, name in model.features.items()}
for rule in p["forbidden"]:
    model.add_clause([model.variables[n] * (1 if v == "v0" else -1) for n, v in rule])
found = PySATTWiseSampling(p["t"]).execute(model).get_result()
print(json.dumps([{n: "v1" if n in c.elements else "v0" for n in p["domains"]} for c in found]))
"""

Row = dict[str, str]


class Flat:
    """A flat model as every peer can take it: features p0, p1, ... with values v0, v1, ..."""

    def __init__(self, path: Path) -> None:
        model = formats.load(path)
        if model.groups or any(feature.parent for feature in model.features.values()):
            sys.exit(f"{path}: the peers take no feature tree")
        self._features = {f"p{n}": feature for n, feature in enumerate(model.features.values())}
        self._codes = {
            (feature.name, text): (name, f"v{n}")
            for name, feature in self._features.items()
            for n, text in enumerate(feature.labels)
        }
        self.domains = {
            name: [f"v{n}" for n in range(len(feature.domain))]
            for name, feature in self._features.items()
        }
        self.binary = all(len(values) == 2 for values in self.domains.values())
        #: Choices of values that no product may have together.
        self.forbidden = [self._negated(rule.condition) for rule in model.constraints]

    def _negated(self, condition) -> list[tuple[str, str]]:
        match condition:
            case Or(parts):
                return [choice for part in parts for choice in self._negated(part)]
            case On(name):
                return [self._codes[name, label(False)]]
            case Not(On(name)):
                return [self._codes[name, label(True)]]
            case Is(name, (text,), True):
                return [self._codes[name, text]]
        sys.exit(f"the peers take only clauses such as 'A or not B or C != x', not '{condition}'")

    def product(self, row: Row) -> dict:
        """The row in the model's own names."""
        return {f.name: f.domain[int(row[name][1:])] for name, f in self._features.items()}

    def pict(self) -> str:
        lines = [f"{name}: {', '.join(values)}" for name, values in self.domains.items()]
        lines += [" OR ".join(f'[{n}] <> "{v}"' for n, v in rule) + ";" for rule in self.forbidden]
        return "\n".join(lines) + "\n"

    def dimacs(self) -> str:
        lines = [f"p cnf {len(self.domains)} {len(self.forbidden)}"]
        for rule in self.forbidden:
            literals = [(int(n[1:]) + 1) * (1 if v == "v0" else -1) for n, v in rule]
            lines.append(" ".join(map(str, [*literals, 0])))
        return "\n".join(lines) + "\n"


def pict_model(path: Path) -> str:
    """The text of the model for PICT."""
    return Flat(path).pict()


class NoArray(Exception):
    """Why a tool gave no array."""


class Trial:
    """A folder and a budget of CPU time, for the processes of one tool on one model."""

    def __init__(self, folder: Path, limit: float) -> None:
        self.folder, self.limit, self.seconds = folder, limit, 0.0

    def run(self, *command: object, input: str = "") -> str:
        left = max(1, round(self.limit - self.seconds))
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(
            list(map(str, command)),
            input=input,
            cwd=self.folder,
            capture_output=True,
            text=True,
            # The kernel stops the process, or any child of it, that uses more.
            preexec_fn=partial(resource.setrlimit, resource.RLIMIT_CPU, (left, left)),
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        self.seconds += after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        # The kernel counts the limit in clock ticks, so a stopped process may show a little less.
        if done.returncode and self.seconds > 0.8 * self.limit:
            raise NoArray(f"over {self.limit:g} s")
        if done.returncode:
            print(done.stderr.strip().rpartition("\n")[2], file=sys.stderr)
            raise NoArray("gave up")
        return done.stdout


def pict(program: Path, flat: Flat, t: int, trial: Trial) -> list[Row]:
    (trial.folder / "model.txt").write_text(flat.pict())
    table = trial.run(program, "model.txt", f"/o:{t}")
    return list(csv.DictReader(table.splitlines(), delimiter="\t"))


def campactor(program: Path, flat: Flat, t: int, trial: Trial) -> list[Row]:
    """SamplingCA builds an array and CAmpactor shrinks it, both without their preprocessor."""
    if t != 2 or not flat.binary:
        raise NoArray("-")
    (trial.folder / "model.cnf").write_text(flat.dimacs())
    builder = program.parent / "SamplingCA" / "SamplingCA"
    options = "-input_cnf_path model.cnf -output_testcase_path first -use_formula_simplification 0"
    trial.run(builder, *options.split())
    trial.run(program, "-i", "model.cnf", "--init_PCA_path", "first", "-o", "last", "--nosimplcnf")
    return [
        {name: f"v{bit}" for name, bit in zip(flat.domains, line.split(), strict=True)}
        for line in (trial.folder / "last").read_text().splitlines()
    ]


def library(python: Path, script: str, flat: Flat, t: int, trial: Trial) -> list[Row]:
    if script is FLAMAPY and not flat.binary:
        raise NoArray("-")
    problem = json.dumps({"domains": flat.domains, "forbidden": flat.forbidden, "t": t})
    return json.loads(trial.run(python, "-c", script, input=problem))


def environment(folder: Path) -> Path:
    """The interpreter of an environment that holds the Python peers."""
    python = folder.absolute() / "bin" / "python"
    if not python.exists():
        venv.create(folder, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-q", *PACKAGES], check=True, stdout=sys.stderr)
    return python


def fault(path: Path, t: int, products: list[dict]) -> str:
    """The first thing that the independent check finds wrong, short of a wasted product."""
    distinct = {tuple(product.values()): product for product in products}
    return next(faults(path, t, list(distinct.values())), "")


def compare(path: Path, t: int, peers: Sequence[Callable], limit: float) -> list[str]:
    """The cells of one row of the table."""
    flat = Flat(path)

    @cache
    def ours(effort: float) -> tuple[int, float]:
        array, seconds, _ = sample(path, str(t), effort, seed=0)
        if wrong := fault(path, t, [product["features"] for product in array["products"]]):
            sys.exit(f"{path.name}, t={t}, effort {effort}: in our array, {wrong}")
        return len(array["products"]), seconds

    def cell(peer: Callable) -> str:
        with TemporaryDirectory() as folder:
            trial = Trial(Path(folder), limit)
            try:
                rows = peer(flat, t, trial)
            except NoArray as reason:
                return str(reason)
        result = f"{len(rows)} in {trial.seconds:.2f} s"
        if wrong := fault(path, t, list(map(flat.product, rows))):
            return f"{result}, but {wrong}"
        times = (f"{seconds:.2f} s" for size, seconds in map(ours, EFFORTS) if size <= len(rows))
        return f"{result} ({next(times, 'not reached')})"

    return [path.stem, str(t), "{} in {:.2f} s".format(*ours(1)), *map(cell, peers)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of targets.csv and its models")
    parser.add_argument("rows", nargs="*", metavar="MODEL:T", help="such as gcc:2 (default: all)")
    parser.add_argument("--env", type=Path, help="for the Python peers; made if it is absent")
    parser.add_argument("--pict", type=Path, help="the PICT program")
    parser.add_argument("--campactor", type=Path, help="the CAmpactor program, in its source tree")
    parser.add_argument("--limit", type=float, default=20, help="CPU seconds for each peer")
    options = parser.parse_intermixed_args()

    with (options.data / "targets.csv").open() as file:
        targets = [(options.data / row["model"], int(row["t"])) for row in csv.DictReader(file)]
    known = {f"{path.stem}:{t}": (path.resolve(), t) for path, t in targets}
    if unknown := [row for row in options.rows if row not in known]:
        parser.error(f"no row {unknown[0]}; there are {', '.join(known)}")
    peers = {}
    if options.pict:
        peers["PICT"] = partial(pict, options.pict.resolve())
    if options.campactor:
        peers["CAmpactor"] = partial(campactor, options.campactor.resolve())
    if options.env:
        python = environment(options.env)
        scripts = {"coverwise": COVERWISE, "covertable": COVERTABLE, "flamapy-sat": FLAMAPY}
        peers |= {name: partial(library, python, script) for name, script in scripts.items()}

    print(f"| Model | t | pytest-cit | {' | '.join(peers)} |\n|{'---|' * (3 + len(peers))}")
    for row in options.rows or known:
        cells = compare(*known[row], list(peers.values()), options.limit)
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
