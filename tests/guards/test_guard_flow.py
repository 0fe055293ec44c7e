"""Control flow, and what counts as proof that a branch is dead."""

import pytest


@pytest.mark.parametrize(
    ("body", "condition"),
    [
        ("if A: pass\nelif B:\n here()", "not A and B"),
        ("if A: pass\nelif B: pass\nelse:\n here()", "not A and not B"),
        ("if not A: return\nif B:\n here()", "A and B"),
        ("if A: raise Error\nif B:\n here()", "not A and B"),
        ("import sys\nif A: sys.exit(1)\nif B:\n here()", "not A and B"),
        ("if A:\n with lock: return\nif B:\n here()", "not A and B"),
        ("if A:\n if x: return\nif B:\n here()", "B"),
        ("for x in y:\n if A: continue\n if B:\n  here()", "not A and B"),
        ("for x in y:\n if A: return\nif B:\n here()", "B"),
        ("while A and x:\n if B:\n  here()", "A and B"),
        ("while A: pass\nif B:\n here()", "not A and B"),
        ("while A:\n break\nif B:\n here()", "B"),
        ("import fastlib\nif B:\n here()", "FAST and B"),
        ("mode = 'x' if A else 'y'\nif B: mode = 'z'\nif mode == 'y':\n here()", "not B and not A"),
        ("if A:\n def inner():\n  if B:\n   here()", "A and B"),
        ("on = B\ndef inner():\n if on:\n  here()", "B"),
        ("def inner(A):\n if A:\n  here()", None),
        ("[A for A in x]\nif A:\n here()", "A"),
        ("match os.environ['APP_DB']:\n case 'sqlite' | 'memory': pass\n case _:\n  here()",
         "DB == postgres"),
        ("match A, B:\n case True, _: pass\n case _, True if x:\n  here()", "not A and B"),
    ],
)  # fmt: skip
def test_follows_control_flow(source, body, condition):
    indented = "".join(f" {line}\n" for line in body.splitlines())
    assert source.reach(f"def f():\n{indented}") == condition


def test_finds_decisions_inside_expressions(source):
    findings = source.scan("x = (1 if B else 2) if A else 3\nA and B and go()\n[x for x in y if B]")
    taken = [str(branch.condition) for branch in findings.branches if branch.outcome]
    assert taken == ["A", "A and B", "A and B", "B"]


def test_a_goal_does_not_count_on_an_unknown_test(source):
    goals = source.scan("if unknown() or (A and B): pass").goals()
    assert [str(goal.condition) for goal in goals] == ["A and B", "not A or not B"]


@pytest.mark.parametrize(
    ("text", "criterion"),
    [
        ("if unknown() or A:\n if B: pass", "decision"),
        ("if unknown() and (other() or (A and B)): pass", "decision"),
        ("def f():\n if unknown() and not A: return\n if B: pass", "decision"),
        ("assert A\nif B: pass", "decision"),
        ("if (unknown() or A) and B: pass", "condition"),
    ],
)
def test_nor_on_an_unknown_test_on_the_way(source, text, criterion):
    assert "A and B" in [str(goal.condition) for goal in source.scan(text, criterion).goals()]


def test_a_case_is_named_with_its_guard(source):
    [decision] = source.scan("match x:\n case _ if A: pass").scan.decisions
    assert decision.text == "_ if A"


def test_many_joins_keep_conditions_short(source):
    step = "if A:\n  x = not x\n  if B and u: return\n"
    text = "def f():\n x = B\n" + "".join(f" {line}\n" for line in (step * 200).splitlines())
    assert source.reach(text + " if x:\n  here()") == "B"


MEMORY = "os.getenv('APP_DB') == 'memory'"


@pytest.mark.parametrize(
    "text",
    [
        f"if A and {MEMORY}:\n  if B: pass",
        "if os.getenv('APP_A') == 'true': pass",
        "if os.getenv('APP_C'): pass\nelse: pass",
        "def f():\n  if A: return\n  if A: pass",
        "try: import fastlib\nexcept ImportError: fastlib = None\n"
        "if fastlib:\n  if not fastlib: pass",
        "if settings.A and settings.DB == 'memory': pass",
    ],
)
def test_proves_a_branch_dead_and_lists_only_the_outermost(source, text):
    assert len(source.scan(text).dead) == 1


@pytest.mark.parametrize(
    "text",
    [
        f"def g():\n  global A\n  A = True\ndef f():\n  if A and {MEMORY}: pass",
        f"def f():\n  if A and {MEMORY}: pass\nA = True\nf()\nA = os.getenv('APP_A')",
        f"import app\napp.A = True\ndef f():\n  if A and {MEMORY}: pass",
        f"globals().update(x)\ndef f():\n  if A and {MEMORY}: pass",
        f"from local import *\nif A and {MEMORY}: pass",
        f"os.environ['APP_DB'] = 'memory'\nif A and {MEMORY}: pass",
        f"env = os.environ\nenv.update(x)\nif A and {MEMORY}: pass",
        f"os.environ.update(**x)\nif A and {MEMORY}: pass",
        f"os.environ |= x\nif A and {MEMORY}: pass",
        f"def fill(env): env['APP_DB'] = x\nfill(os.environ)\nif A and {MEMORY}: pass",
        f"from dotenv import load_dotenv\nload_dotenv()\nif A and {MEMORY}: pass",
        f"for _ in x:\n  if A and {MEMORY}: pass\n  A = True",
        f"try:\n  A = True\n  go()\n  A = False\nexcept E: pass\nif A and {MEMORY}: pass",
        f"(A := True) if x else 0\nif A and {MEMORY}: pass",
        "def f():\n  with cm:\n    if A: raise E\n  if A: pass",
        "def f():\n  try:\n    if A: return\n  finally:\n    if A: pass",
        "def f():\n  x = A\n  def g():\n    if x and not A: pass\n  x = True\n  g()",
        "import fastlib\ntry: from fastlib import new\nexcept ImportError: pass",
        "import fastlib\ntry:\n  import fastlib\n  go()\nexcept ImportError: pass",
        "KNOWN = ['x']\nregister(KNOWN)\nif os.getenv('APP_DB') in KNOWN: pass",
        "if settings.workers == '4': pass",
        "settings.A = True\nif settings.A and settings.DB == 'memory': pass",
        "def price(product):\n  if product['DB'] == 'oracle': pass",
        "class S:\n  on = A\n  def f(self):\n    if self.on and not A: pass",
    ],
)
def test_calls_nothing_dead_that_other_code_may_reach(source, text):
    assert source.scan(text).dead == []


def test_says_when_a_decision_only_seems_out_of_reach(source):
    text = f"os.environ['APP_DB'] = x\ndef f():\n if not A or not {MEMORY}: return\n if B: pass"
    [note] = source.scan(text).notes
    assert str(note) == "app.py:5: no product seems to get to `B`, but that is not proven"


def test_says_when_a_branch_only_seems_dead(source):
    [note] = source.scan(f"os.environ['APP_DB'] = x\nif A and {MEMORY}: pass").notes
    assert str(note).startswith("app.py:3: no product seems to get where `A and ")
