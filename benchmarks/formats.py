"""The CPU time to load each public model, and for all of ``pytest-cit check`` on it.

Where they are installed, two peers run beside it: UVL's own parser (``uvlparser``), which only
builds a syntax tree, and the model counter Ganak (``pyganak``), which is given our clauses.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

from pytest_cit import formats
from pytest_cit.model.counting import count

#: Seconds.
LOAD_TARGET, CHECK_TARGET = 2, 10
PATTERNS = ("featureide/*", "uvl/*.uvl", "sxfm/*", "guidsl/*.m", "pict/sample-models/*")


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def check(path: Path) -> tuple[float, int | None]:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "pytest_cit", "check", path, "--format=json"]
    products = json.loads(subprocess.check_output(command))["products"]
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, products


def uvl_parser(path: Path) -> None:
    from antlr4 import CommonTokenStream, FileStream
    from uvl.UVLCustomLexer import UVLCustomLexer
    from uvl.UVLPythonParser import UVLPythonParser

    lexer = UVLCustomLexer(FileStream(path, "utf-8"))
    parser = UVLPythonParser(CommonTokenStream(lexer))
    # It complains of some of these models, which are older than its grammar.
    lexer.removeErrorListeners()
    parser.removeErrorListeners()
    parser.featureModel()


def ganak(model) -> int:
    from pyganak import Counter

    cnf, counter = model.cnf(), Counter()
    counter.new_vars(cnf.variables)
    counter.add_clauses([list(clause) for clause in cnf.clauses])
    return counter.count()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public models")
    folder = parser.parse_args().data / "formats"
    print(f"{'model':28}features clauses    load  uvlparser   check   count   Ganak")
    missed = False
    for path in (path for pattern in PATTERNS for path in sorted(folder.glob(pattern))):
        load_time, model = timed(formats.load, path)
        check_time, products = check(path)
        parse_time = ganak_time = "-"
        if path.suffix == ".uvl" and find_spec("uvl"):
            parse_time = f"{timed(uvl_parser, path)[0]:.2f}"
        if products is not None and find_spec("pyganak"):
            seconds, theirs = timed(ganak, model)
            assert theirs == products, f"Ganak counts {theirs} products of {path}"
            ganak_time = f"{seconds:.2f}"
        print(
            f"{path.name:28}{len(model.features):8}{len(model.cnf().clauses):8}{load_time:8.2f}"
            f"{parse_time:>11}{check_time:8.2f}{timed(count, model)[0]:8.2f}{ganak_time:>8}",
            flush=True,
        )
        missed |= load_time > LOAD_TARGET or check_time > CHECK_TARGET or products is None
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
