"""Generated projects, and the time that commands take in them."""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

PYTEST = (sys.executable, "-m", "pytest", "-q")


class Seconds(NamedTuple):
    #: User and system time, with that of every child process.
    cpu: float
    wall: float


@contextmanager
def project(model: Mapping, tests: Mapping[str, str]) -> Iterator[Path]:
    """A temporary folder that holds the model and these test files."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in {"pytest.ini": "", "cit.yaml": json.dumps(model), **tests}.items():
            (folder / file).write_text(text)
        yield folder


def run(command: Sequence[str], folder: Path) -> Seconds:
    """Time one command, which must succeed: a run that broke off would look fast."""
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(f"{' '.join(command)} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return Seconds(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, wall)


def compare(commands: Sequence[Sequence[str]], folder: Path, repeats: int) -> list[Seconds]:
    """The median time of each command. They take turns, so that noise falls on all alike."""
    for command in commands:
        run(command, folder)  # Each leaves bytecode for its later runs.
    rounds = [[run(command, folder) for command in commands] for _ in range(repeats)]
    return [Seconds(*map(median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]


def report(options: Sequence[str], folder: Path) -> dict:
    """The JSON report of one run."""
    run([*PYTEST, *options, "--cit-report=cit.json"], folder)
    return json.loads((folder / "cit.json").read_text())
