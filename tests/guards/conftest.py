import itertools
import textwrap

import pytest

from pytest_cit import formats
from pytest_cit.guards import Findings, scan
from pytest_cit.model import all_of

MODEL = """
features:
  A: {env: APP_A}
  B: {env: APP_B}
  C: {default: true, env: {APP_C: {on: "yes", off: "no"}}}
  DB: {values: [sqlite, postgres, memory], env: APP_DB}
  workers: {values: [1, 4], env: APP_WORKERS}
  FAST: {modules: [fastlib]}
constraints:
  - A implies DB != memory
guards:
  - settings.{feature}
  - flags.enabled("{feature}", ...)
"""
PRELUDE = "import os; A = os.getenv('APP_A') == '1'; B = bool(os.environ.get('APP_B'))\n"


class Source:
    """A model and some source files in a temporary folder."""

    def __init__(self, folder):
        self.folder = folder
        self.use(MODEL)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def use(self, text):
        self.model = formats.load(self.write("cit.yaml", text))

    def scan(self, text=None, criterion="decision", t=1):
        """The text becomes app.py, below a line that gives it os, A and B."""
        if text is not None:
            self.write("app.py", PRELUDE + textwrap.dedent(text).strip("\n") + "\n")
        return Findings(scan(self.model, [self.folder], self.folder), criterion, t)

    def reach(self, text):
        """The condition under which the scan expects the innermost block with here() to run."""
        findings = self.scan(text)
        lines = (self.folder / "app.py").read_text().splitlines()
        [line] = [number for number, text in enumerate(lines, 1) if "here()" in text]
        around = [
            (len(block), str(branch.condition))
            for branch in findings.branches
            if branch.decision.path == "app.py"
            and line in (block := branch.decision.blocks.get(branch.outcome, ()))
        ]
        return min(around)[1] if around else None

    def products(self):
        model = self.model
        choices = [[model.setting(n, v) for v in f.domain] for n, f in model.features.items()]
        found = (model.space.example(all_of(each)) for each in itertools.product(*choices))
        return [product for product in found if product is not None]


@pytest.fixture
def source(tmp_path):
    return Source(tmp_path)
