"""Small programs with awkward Python in them, each really run in every product."""

import contextlib
import sys
import types

import pytest

from pytest_cit.running.applying import environment

MODEL = """
features:
  A: {env: APP_A}
  B: {env: APP_B}
  DB: {values: [sqlite, memory], env: APP_DB}
  FAST: {modules: [fastlib]}
"""
#: Dead code, unless something has changed A.
CHANGED = "if A and not os.getenv('APP_A'): here()"
#: The same, for a change of the variable.
RESET = "if os.getenv('APP_A') == '2': here()"
CONF = "import os\nA = os.getenv('APP_A')\n"
PY312 = pytest.mark.skipif(sys.version_info < (3, 12), reason="needs Python 3.12")
PY315 = pytest.mark.skipif(sys.version_info < (3, 15), reason="needs Python 3.15")


@pytest.fixture
def run(source, monkeypatch):
    """Scans a program and runs it, to see where here() runs. one.py and two.py follow ---."""

    def ran_in(product):
        calls = []
        with monkeypatch.context() as patch:
            for name, text in environment(product).items():
                patch.setenv(name, text or "")
                if text is None:
                    patch.delenv(name)
            fastlib = types.ModuleType("fastlib") if product["FAST"] else None
            patch.setitem(sys.modules, "fastlib", fastlib)
            patch.setattr("builtins.here", lambda: calls.append(True), raising=False)
            patch.setattr("builtins.quiet", contextlib.suppress(Exception), raising=False)
            try:
                __import__("app")
            finally:
                for name in ("app", "one", "two"):
                    sys.modules.pop(name, None)
        return bool(calls)

    def run(program):
        text, *others = program.split("\n---\n")
        for name, other in zip(("one.py", "two.py"), others, strict=False):
            source.write(name, other)
        source.use(MODEL)
        findings = source.scan(text)
        monkeypatch.syspath_prepend(source.folder)
        [line] = [n for n, each in enumerate(text.splitlines(), 2) if "here()" in each]
        branches = [
            branch
            for branch in findings.branches
            if branch.decision.path == "app.py"
            and (
                line in branch.decision.blocks.get(branch.outcome, ())
                or (line in branch.decision.lines and branch.outcome)
            )
        ]
        products = list(filter(ran_in, source.products()))
        assert products
        return findings, line, branches, products

    return run


@pytest.mark.parametrize(
    "program",
    [
        f"globals()['A'] = True\n{CHANGED}",
        f"vars()['A'] = True\n{CHANGED}",
        f"locals()['A'] = True\n{CHANGED}",
        f"f'{{1:{{(A := 1)}}}}'\n{CHANGED}",
        f"exec('A = True')\n{CHANGED}",
        f"import one\n{CHANGED}\n---\nimport app\napp.A = True",
        f"import sys\nfor n in 'A': setattr(sys.modules[__name__], n, 1)\n"
        f"def f():\n {CHANGED}\nf()",
        "import one as c\nfor n in 'A': setattr(c, n, 1)\n"
        f"from one import A\n{CHANGED}\n---\n{CONF}",
        "import one\nfor m in [one]: setattr(m, chr(65), 1)\n"
        f"from one import A\n{CHANGED}\n---\n{CONF}",
        "import one, sys\nsetattr(sys.modules['one'], chr(65), 1)\n"
        f"from one import A\n{CHANGED}\n---\n{CONF}",
        "import one as c\nsetattr(c, chr(65), 'memory')\n"
        "if os.getenv('APP_DB') == c.A: here()\n---\nA = 'x'",
        f"import one\nvars(one)['A'] = 1\nfrom one import A\n{CHANGED}\n---\n{CONF}",
        f"import one as c\nc.__dict__['A'] = 1\nfrom one import A\n{CHANGED}\n---\n{CONF}",
        "from unittest.mock import patch\n@patch('one.A', 1)\ndef f():\n from one import A\n"
        f" {CHANGED}\nf()\n---\n{CONF}",
        "class C: on = A\ndef put(o, n): setattr(o, n, 1)\nput(C, 'on')\nif C.on and not A: here()",
        f"from one import *\n{CHANGED}\n---\nA = True",
        "I = B\nfrom one import *\nif I and not B: here()\n---\nfrom re import *",
        "def f():\n if on and not A: here()\nif __name__ == 'app':\n on = True\n f()\n"
        "else:\n on = A",
        "def f():\n if on and not A: here()\ntry:\n if len('x'):\n  on = True\n  f()\n"
        "  raise KeyError\n on = A\nexcept KeyError: on = A",
        f"from os import environ\nenviron |= {{'APP_A': '2'}}\n{RESET}",
        f"def f(env=os.environ): env['APP_A'] = '2'\nf()\n{RESET}",
        f"def f(env): (env or os.environ)['APP_A'] = '2'\nf(None)\n{RESET}",
        f"for env in [os.environ]: env['APP_A'] = '2'\n{RESET}",
        f"env = {{}}\nif len('x'): env = os.environ\nenv['APP_A'] = '2'\n{RESET}",
        f"os.environ.__setitem__('APP_A', '2')\n{RESET}",
        f"from unittest.mock import patch\nwith patch('os.getenv', lambda _: '2'):\n {RESET}",
        f"from unittest.mock import patch\nwith patch.dict('os.environ', APP_A='2'):\n {RESET}",
        f"os.environb[b'APP_A'] = b'2'\n{RESET}",
        "import sys\nsys.modules['fastlib'] = sys\ntry: import fastlib\nexcept ImportError: pass\n"
        "else:\n if os.getenv('APP_A'): here()",
        "with quiet:\n on = True\n 1 / 0\n on = A\nif on and not A: here()",
        "import contextlib\ndef f():\n with quiet, contextlib.suppress(KeyError):\n"
        "  if A: raise OSError\n if A: here()\nf()",
        "on = A\ntry: raise ExceptionGroup('', [OSError(), KeyError()])\n"
        "except* OSError: on = True\nexcept* KeyError:\n if on and not A: here()",
        "import enum\nclass K(enum.Enum):\n S = 'sqlite'\n M = 'memory'\n"
        "match os.environ['APP_DB']:\n case K.S | K.M: pass\n case _:\n  here()",
        "def f(known=['x']):\n known.append('memory')\n return os.getenv('APP_DB') in known\n"
        "if f(): here()",
        "if os.environ['APP_DB'].split() not in [('memory',), ('sqlite',)]: here()",
        "def cache(f): return lambda: True\n@cache\ndef on(): return A\nif on() and not A: here()",
        "(known := ['x']).append('memory')\nif os.getenv('APP_DB') in known: here()",
        "class C:\n A = B\n x = [here() for _ in 'x' if A]",
        "fs = [lambda: A and here() for A in [1]]\nfs[0]()",
        "on = A\n[(on and not A and here(), on := True) for _ in 'xy']",
        "on = A\nlazy = (here() for _ in 'x' if on and not A)\non = True\nlist(lazy)",
        pytest.param(f"type A = int\n{CHANGED}", marks=PY312),
        pytest.param(f"def f[A]():\n {CHANGED}\nf()", marks=PY312),
        pytest.param(f"class C[A]:\n def f(self):\n  {CHANGED}\nC().f()", marks=PY312),
        pytest.param("lazy import fastlib\nif A: here()", marks=PY315),
        pytest.param("__lazy_modules__ = ['fastlib']\nimport fastlib\nif A: here()", marks=PY315),
        pytest.param("{**d for d in [{}]}\nif A: here()", marks=PY315),
    ],
)
def test_what_is_proven_holds_wherever_the_branch_runs(run, program):
    findings, _, branches, products = run(program)
    for branch in branches:
        if findings.scan.proves(branch.decision):
            assert all(product.holds(branch.condition) for product in products)


@pytest.mark.parametrize(
    "program",
    [
        "def f():\n [A for A in 'x']\n if A: here()\nf()",
        "def both(): return A, B\nx, y = both()\nif y: here()",
        "match os.environ['APP_DB']:\n case db if db == 'memory':\n  here()",
        "match os.environ['APP_DB']:\n case 'sqlite' | 'memory' as db:\n  if db > 'n': here()",
        "on = False\nfrom one import *\nif on: here()\n---\nimport os\non = os.getenv('APP_B')",
        "import contextlib\nok = False\nwith contextlib.suppress(ImportError), quiet:\n"
        " import fastlib\n ok = True\nif ok: here()",
        "try: import one\nexcept ImportError:\n here()\n---\nimport two\n---\nimport fastlib",
        "def f():\n with quiet: return 1 / 0\n if A: here()\nf()",
        "def f():\n def g():\n  if on: here()\n on = A\n g()\nf()",
        "if os.environ.setdefault('APP_A', '0') == '1': here()",
        "if os.environ.pop('APP_A', None): here()",
        "if os.getenv('APP_A', '').lower() in ('1', 'true'): here()",
        "if int(os.getenv('APP_B', '0')) > 0: here()",
        "def f():\n for _ in 'x':\n  if A: break\n else:\n  return\n if B: here()\nf()",
        "def f():\n try:\n  if A: return\n finally:\n  if B: here()\nf()",
        "class C:\n if A:\n  if B: here()",
        "with quiet: raise KeyError from (A and here() or None)",
        "with quiet: assert 0, A and here()",
        pytest.param(
            "def f[T](x: T):\n if f'{os.getenv('APP_A')}' == '1': here()\nf(1)", marks=PY312
        ),
    ],
)
def test_predicts_exactly_where_the_branch_runs(source, run, program):
    _, _, branches, products = run(program)
    assert branches
    everywhere = source.products()
    assert [p for p in everywhere if all(p.holds(b.condition) for b in branches)] == products


@pytest.mark.parametrize(
    "program",
    [
        "on = False\ndef f():\n global on\n on = A\nf()\nif on: here()",
        "def f():\n on = False\n def g():\n  nonlocal on\n  on = A\n g()\n if on: here()\nf()",
        "on = False\nfor _ in 'xy':\n if on: here()\n on = A",
        "while True:\n on = A\n break\nif on: here()",
        "for on in (A, B):\n if on: here()",
        "on = False\ntry: on = A\nfinally:\n if on: here()",
        "try: pass\nfinally: on = A\nif on: here()",
        "first, *rest = A, B\nif first: here()",
        "if any(x for x in (A, B)): here()",
        "if [1 for _ in 'x' if A] == [1]: here()",
        "if max(*(A, B)): here()",
        "flags = [A]\nflags.append(False)\nif any(flags): here()",
        "backends = []\nif A: backends.append('git')\nif backends: here()",
        "try: import fastlib\nexcept ImportError: fastlib = None\n"
        "def f(lib):\n if lib is None: here()\nf(fastlib)",
        "def load(): import fastlib\ntry: load(); here()\nexcept ImportError: pass",
        "FLAGS = {'git': A}\nif FLAGS['git']: here()",
        "FLAGS = {}\nFLAGS['git'] = A\nif FLAGS.get('git'): here()",
        "import one\none.on = A\nif one.on: here()\n---\non = False",
        "def f(on):\n if on: here()\nf(A)",
        "def f(on=A):\n if on: here()\nf()",
        "class C:\n def __init__(self, on): self._on = on\n def f(self):\n  if self._on: here()\n"
        "C(A).f()",
        "import dataclasses\n@dataclasses.dataclass\nclass C: on: bool = False\n"
        "if C(on=A).on: here()",
        "from dataclasses import *\n@dataclass\nclass C:\n"
        " on: bool = field(default_factory=lambda: A)\nif C().on: here()",
        "class C:\n def on(self): return A\ndef f(c):\n if c.on(): here()\nf(C())",
        "def same(f): return f\n@same\ndef on(): return A\nx = on()\nif x: here()",
        "import asyncio\nasync def on(): return A\nasync def f():\n if await on(): here()\n"
        "asyncio.run(f())",
        "def f(env):\n if env.get('APP_A'): here()\nf(os.environ)",
        "env = dict(os.environ)\non = env['APP_DB'] == 'memory'\nif on: here()",
        "if 'APP_A' in os.environ.copy(): here()",
        "from os import *\nif getenv('APP_A'): here()",
        "import sys\nif sys.modules.get('fastlib'): here()",
        "if ascii(os.getenv('APP_A', __name__)) == \"'1'\": here()",
        "for name in ['fastlib']:\n try: __import__(name); here()\n except ImportError: pass",
    ],
)
def test_a_test_of_a_feature_that_is_not_followed_is_named(source, run, program):
    findings, line, _, products = run(program)
    assert len(products) < len(source.products())
    assert ("app.py", line) in [note.place for note in findings.notes]
