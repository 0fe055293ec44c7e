"""Generated programs are run in every product, to check what the scan predicts."""

import contextlib
import os
import sys
import types
from random import Random

import pytest

from pytest_cit.running.applying import environment

HEAD = """\
import os
try:
    import fastlib
except ImportError:
    fastlib = None
def flag(name):
    return os.environ.get(name, "").lower() in ("1", "yes")
A, DB = flag("APP_A"), os.getenv("APP_DB")
def main():
    x, y = A, flag("APP_C")
""".splitlines()
TESTS = [
    *("A", "x", "y", "flag('APP_B')", "'APP_B' in os.environ", "os.getenv('APP_C') != 'no'"),
    *("DB == 'memory'", "DB in ('sqlite', 'memory')", "int(os.environ['APP_WORKERS']) > 2"),
    "fastlib is None",
]
REBINDINGS = [
    *("x, y = y, {}", "x, y = (y, x) if {} else (x, y)", "coin() and (x := {})"),
    *("[(y := not x) for _ in 'ab' if {}]", "[x for x in 'ab' if {}]", "x |= bool({})"),
]


class Writer:
    """With ``vague``, a program also has tests, loops and exceptions that no scan can foresee."""

    def __init__(self, seed, vague):
        self.random, self.vague, self.lines = Random(seed), vague, list(HEAD)
        self.block(1, in_loop=False, length=5)

    def test(self, depth=2):
        pick = self.random.choice
        if not depth or self.random.random() < 0.4:
            return pick(TESTS + ["coin()"] * 2 * self.vague)
        one, two, three = (self.test(depth - 1) for _ in range(3))
        forms = [f"not {one}", f"({one} and {two})", f"({one} or {two})"]
        return pick([*forms, *forms, f"({one} if {two} else {three})"])

    def block(self, depth, in_loop, length=2):
        self.lines.append("    " * depth + f"seen.add({len(self.lines) + 1})")
        for _ in range(self.random.randint(length // 2, length)):
            self.statement(depth, in_loop)
        if depth > 1 and self.random.random() < 0.2:
            leaves = ["return", *["continue", "break"] * in_loop, *["raise KeyError"] * self.vague]
            self.lines.append("    " * depth + self.random.choice(leaves))

    def statement(self, depth, in_loop):
        def clause(header, loop=in_loop, deeper=0):
            self.lines.append("    " * (depth + deeper) + header)
            self.block(depth + deeper + 1, loop)

        kinds = ["if", "if", "if", "assign", "match", "import"]
        kinds += ["for", "while", "try", "with", "rebind"] * self.vague
        kind = self.random.choice(kinds) if depth < 4 else "assign"
        if kind == "assign":
            self.lines.append("    " * depth + f"{self.random.choice('xy')} = {self.test()}")
        elif kind == "rebind":
            self.lines.append("    " * depth + self.random.choice(REBINDINGS).format(self.test()))
        elif kind == "if":
            clause(f"if {self.test()}:")
            for header in [f"elif {self.test()}:", "else:"][self.random.randrange(3) :]:
                clause(header)
        elif kind == "match":
            self.lines.append("    " * depth + "match DB:")
            for pattern in ("'sqlite'", f"'memory' | 'postgres' if {self.test()}", "_"):
                clause(f"case {pattern}:", deeper=1)
        elif kind == "import":
            self.lines.append("    " * depth + "try: import fastlib as lib")
            clause("except ImportError:")
            clause("else:")
        elif kind in ("for", "while"):
            clause(
                "for _ in range(2):" if kind == "for" else f"while coin() and {self.test()}:", True
            )
            clause("else:")
        elif kind == "try":
            for header in ("try:", "except KeyError:", "finally:")[: self.random.randint(2, 3)]:
                clause(header)
        else:
            clause(self.random.choice(["with quiet:", "with suppress(KeyError):"]))


def run(code, product, random, patch):
    """The lines that begin the blocks that ran."""
    for name, text in environment(product).items():
        patch.delenv(name, raising=False) if text is None else patch.setenv(name, text)
    patch.setitem(sys.modules, "fastlib", types.ModuleType("fastlib") if product["FAST"] else None)
    names = {"seen": set(), "coin": lambda: random.random() < 0.5, "os": os}
    names |= {"quiet": contextlib.suppress(KeyError), "suppress": contextlib.suppress}
    exec(code, names)
    for _ in range(3):
        with contextlib.suppress(KeyError):
            names["main"]()
    return names["seen"]


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("vague", [False, True])
def test_a_block_runs_only_where_predicted_and_always_if_nothing_is_unknown(
    source, monkeypatch, vague
):
    products, checked = source.products(), 0
    for seed in range(int(os.environ.get("GUARD_PROGRAMS", 20))):
        text = "\n".join(Writer(seed, vague).lines)
        code = compile(text, source.write("app.py", text), "exec")
        findings = source.scan()
        blocks = [
            (branch, lines.start)
            for branch in findings.branches
            if (lines := branch.decision.blocks.get(branch.outcome))
            and "seen.add" in text.splitlines()[lines.start - 1]
            and findings.scan.proves(branch.decision)
        ]
        for product in products:
            seen = run(code, product, Random(seed), monkeypatch)
            for branch, line in blocks:
                predicted = product.holds(branch.condition)
                assert predicted >= (line in seen), (seed, line, product)
                assert vague or predicted == (line in seen), (seed, line, product)
        checked += len(blocks)
    assert checked > 300
