"""The speed of the source scan, and the products that its goals add to a pairwise array.

python benchmarks/guards.py               # seeded, generated programs
python benchmarks/guards.py PROJECT...    # real projects, with the models that `init` drafts
"""

import gc
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random
from statistics import mean
from tempfile import TemporaryDirectory

from pytest_cit import formats
from pytest_cit.errors import Place
from pytest_cit.guards import CRITERIA, Findings, Scan, scan
from pytest_cit.guards.drafting import draft
from pytest_cit.model import Model
from pytest_cit.sampling import Goal, cover

PROGRAMS = 20


def generate(seed: int) -> tuple[dict, str]:
    """10 to 60 features, and twice as many guarded blocks, nested up to four deep."""
    random = Random(seed)
    names = [f"F{n}" for n in range(random.randint(10, 60))]
    options = {name for name in names if random.random() < 0.1}
    switches = [name for name in names if name not in options]
    features = {
        name: {"env": name} | ({"values": ["a", "b", "c"]} if name in options else {})
        for name in names
    }
    rules = [" implies ".join(random.sample(switches, 2)) for _ in range(len(names) // 10)]

    def operand() -> str:
        name = random.choice(names)
        test = f"{name} == {random.choice('abc')!r}" if name in options else name
        return f"not {test}" if random.random() < 0.3 else test

    def test() -> str:
        [more] = random.choices(range(4), (70, 20, 7, 3))
        return operand() + "".join(
            random.choice((" and ", " or ")) + operand() for _ in range(more)
        )

    def block(depth: int) -> Iterator[str]:
        headers = [f"if {test()}:", *[f"elif {test()}:"] * (random.random() < 0.1)]
        for header in headers + ["else:"] * (random.random() < 0.3):
            yield "    " * depth + header
            yield "    " * (depth + 1) + "work()"
            if depth < 4 and random.random() < 0.2:
                yield from block(depth + 1)

    lines = ["import os", *(f"{name} = os.getenv({name!r})" for name in names)]
    for number in range(2 * len(names)):
        lines += [f"def function_{number}():", *block(1)]
    return {"features": features, "constraints": rules}, "\n".join(lines)


def sizes(model: Model, scanned: Scan) -> list[int]:
    """The products of the plain array, and of one for each criterion."""
    keep = [model.space.default]
    counts = [len(cover(model, [Goal(2)], keep=keep).products)]
    for criterion in CRITERIA:
        findings = Findings(scanned, criterion)
        products = cover(model, [Goal(2), *findings.goals()], keep=keep).products
        assert not findings.measure(products)[0].missed
        counts.append(len(products))
    return counts


def row(name: str, mapping: dict, folder: Path) -> list[int]:
    model = formats.from_mapping(mapping, Place(name), folder)
    gc.collect()  # what the last row left
    start = time.process_time()
    scanned = scan(model, [folder], folder)
    seconds = time.process_time() - start
    counts = sizes(model, scanned)
    cells = [name, len(model.concrete), f"{scanned.lines:,}", f"{seconds:.2f}"]
    print("|", " | ".join(map(str, [*cells, len(scanned.decisions), *counts])), "|", flush=True)
    return counts


def rows(projects: list[str]) -> Iterator[list[int]]:
    for folder in (Path(project).resolve() for project in projects):
        # As if every optional module were installed.
        drafted = draft(folder)
        yield row(folder.name, {"features": drafted.features}, folder)
    for seed in range(0 if projects else PROGRAMS):
        mapping, text = generate(seed)
        with TemporaryDirectory() as name:
            Path(name, "program.py").write_text(text)
            yield row(f"seed {seed}", mapping, Path(name))


def main() -> None:
    print(
        "| Source | Features | Lines | Scan, CPU s | Decisions | Plain |", " | ".join(CRITERIA), "|"
    )
    print("|---" * (6 + len(CRITERIA)) + "|")
    table = list(rows(sys.argv[1:]))
    for column, criterion in enumerate(CRITERIA, 1):
        print(
            f"{criterion}: {mean(counts[column] / counts[0] - 1 for counts in table):+.1%} products"
        )


if __name__ == "__main__":
    main()
