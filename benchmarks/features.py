"""CPU time of each feature through each interface, on a usual input and on ten times that.

    python benchmarks/features.py [WORD...]    # only the rows that hold one of these words

Each figure is one whole process with its children, on a project that is generated from a seed.
`merge` reads the report of the row before it: the word run.json picks both.
"""

import json
import shlex
import sys
from pathlib import Path
from random import Random

from projects import PYTEST, project, run

SCALES = (1, 10)
COMMAND = (sys.executable, "-m", "pytest_cit")
PYTHON = (sys.executable, "-c")
#: With no cache, each run makes its own plan.
PROGRAMS = {"pytest": (*PYTEST, "-p", "no:cacheprovider"), "pytest-cit": COMMAND}
#: What the rows below read.
PREPARATIONS = [
    "pytest-cit sample cit.yaml --effort=0 --format=json > old.json",
    "pytest-cit sample cit.yaml --effort=0 -t1 --format=csv > few.csv",
]
ROWS = [
    "pytest-cit sample cit.yaml",
    "pytest-cit sample new.yaml --from old.json",
    "pytest-cit measure cit.yaml old.json",
    "pytest-cit measure cit.yaml old.json -t3",
    "pytest-cit suggest cit.yaml few.csv",
    "pytest-cit compare old.json few.csv",
    "pytest-cit check cit.yaml",
    "pytest-cit convert cit.yaml",
    "pytest-cit guards cit.yaml app",
    "pytest-cit init app -o draft.yaml",
    "pytest-cit machine cit.yaml test_machine.py",
    "pytest-cit compose family.yaml --product 'F0 and F1'",
    "pytest-cit compose family.yaml --merged",
    "pytest tests",
    "pytest tests --cit-product='F0 and F1'",
    "pytest tests --cit-t=2 --cit-list=json",
    "pytest tests --cit-t=2 --cit-report=run.json",
    "pytest-cit merge run.json -o r.html -o r.md -o r.xml -o r.csv -o r.json",
    "pytest tests --cit-t=2 --cit-shard=1/4",
    "pytest tests --cit-t=2 --cit-max-products=4",
    "pytest tests --cit-t=2 --cit-list=json --cit-per-test",
    "pytest tests --cit-t=2 --cit-list=json --cit-source=app",
    "pytest test_machine.py --cit-t=1",
    "pytest variants --cit-model=family.yaml --cit-t=2",
    "pytest test_arguments.py",
    "pytest test_fault.py --cit-t=2 --cit-lock",
    "pytest test_fault.py --cit-t=2 --cit-accept -o faulty=1",
    "pytest_cit.sample('cit.yaml')",
    "pytest_cit.parametrize(**arguments.LISTS)",
    "test_machine.machine.paths(pytest_cit.sample('cit.yaml', t=1, effort=0)[0])",
]
CONFTEST = "def pytest_addoption(parser):\n    parser.addini('faulty', 'plant a fault')\n"
FAULT = """
def test_fault(product, pytestconfig):
    assert not (pytestconfig.getini("faulty") and product["F1"] and not product["F2"])
"""
MACHINE = """
import random, pytest, pytest_cit
rng, states = random.Random(0), {states}
machine = pytest_cit.Machine("s0")
for n in range(states):
    machine.transition(f"s{{n}}", "back", f"s{{n // 2}}")
    machine.transition(f"s{{n // 2}}", f"down{{n % 2}}", f"s{{n}}", when=f"F{{n % 16}}")
    for event in ("a", "b", "c"):
        when = f"F{{rng.randrange(16)}}"
        machine.transition(f"s{{n}}", event, f"s{{rng.randrange(states)}}", when=when)
machine.transition("s0", "start", "s1")

@pytest.mark.cit_paths(machine)
def test_path(path):
    list(path)
"""
ARGUMENTS = """
import pytest_cit
from arguments import LISTS

@pytest_cit.parametrize(**LISTS)
def test_arguments({names}): pass
"""


def model(switches, options, constraints):
    rng = Random(1)
    features = {f"F{n}": {"env": f"APP_F{n}"} for n in range(switches)}
    features |= {f"O{n}": list("abcd"[: 3 + n % 2]) for n in range(options)}
    pairs = (sorted(rng.sample(range(16, switches), 2)) for _ in range(constraints))
    rules = [f"F{a} implies {rng.choice(('F{}', 'not F{}')).format(b)}" for a, b in pairs]
    return {"features": features, "constraints": rules}


def source(rng, switches):
    """A module of 200 lines, with two guarded blocks."""
    lines = ["import os"]
    for n in range(50):
        a, b = rng.randrange(16), rng.randrange(switches)
        test = f"os.environ.get('APP_F{a}') and not os.environ.get('APP_F{b}')"
        lines += [f"def f{n}(x):", f"    if {test if n < 2 else 'x'}:", "        x += 1"]
        lines += ["    return x"]
    return "\n".join(lines)


def variant(feature, file):
    """Ten tests of ten statements. A feature adds one statement in twenty."""
    rng, lines = Random(f"{feature}{file}"), []
    for test in range(10):
        lines.append(f"def test_{test}():")
        for step in range(10):
            lines.append(f"    assert {step} < {10 + test}")
            lines += [f"    assert {feature!r}"] * (feature != "default" and rng.random() < 0.05)
    return "\n".join(lines)


def files(scale):
    rng, switches = Random(2), 24 * scale
    lists = {f"a{n}": range(2 + n % 3) for n in range(6 * scale)}
    family = ["default", "F0", "F1", "F2", "F3"]
    variants = {f"variants/{name}": name for name in family}
    found = {
        "new.yaml": json.dumps(model(switches, 3 * scale + 1, 2 * scale)),
        "family.yaml": json.dumps({"features": family[1:], "variants": variants}),
        "conftest.py": CONFTEST,
        "test_fault.py": FAULT,
        "test_machine.py": MACHINE.format(states=30 * scale),
        "test_arguments.py": ARGUMENTS.format(names=", ".join(lists)),
        "arguments.py": f"LISTS = {lists}",
    }
    for n in range(5 * scale):
        tests = "".join(f"def test_{k}(): pass\n" for k in range(20))
        mark = f"pytestmark = pytest.mark.requires_feature('F{n % 16}')\n" * (n % 2)
        found[f"tests/test_{n}.py"] = f"import pytest\n{mark}{tests}"
    found |= {f"app/m{n}.py": source(rng, switches) for n in range(20 * scale)}
    for name in family:
        found |= {f"variants/{name}/test_{n}.py": variant(name, n) for n in range(3 * scale)}
    return found


def seconds(row, folder):
    text, _, output = row.partition(" > ")
    program, *words = shlex.split(text)
    if program not in PROGRAMS:
        modules = [name for name in ("test_machine", "arguments") if name in row]
        return run([*PYTHON, f"import {', '.join(['pytest_cit', *modules])}; {row}"], folder).cpu
    command = [*PROGRAMS[program], *words]
    if output:
        command = ["sh", "-c", f"{shlex.join(command)} > {output}"]
    return run(command, folder).cpu


def main():
    rows = [row for row in ROWS if not sys.argv[1:] or any(word in row for word in sys.argv[1:])]
    times = {row: [] for row in rows}
    for scale in SCALES:
        with project(model(24 * scale, 3 * scale, 2 * scale), {}) as folder:
            for name, text in files(scale).items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_text(text)
            for row in PREPARATIONS:
                seconds(row, folder)
            for row in rows:
                times[row].append(seconds(row, folder))
                print(f"{times[row][-1]:6.2f}  {row}", file=sys.stderr)
    print("| | Usual | Ten times |\n|---|--:|--:|")
    for row, (usual, large) in times.items():
        print(f"| `{row}` | {usual:.2f} | {large:.2f} |")


if __name__ == "__main__":
    main()
