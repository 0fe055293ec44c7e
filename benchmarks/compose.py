"""The CPU time to extract 16 variants of 5,000 statements, and to compose from them."""

import random
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from pytest_cit import formats
from pytest_cit.compose import Family
from pytest_cit.errors import Place

FEATURES = [f"F{n}" for n in range(15)]


def source(file: int, feature: str | None) -> str:
    """Fifty tests of ten statements. A feature edits one statement in fifty."""
    rng, lines = random.Random(f"{file}{feature}"), []
    for test in range(50):
        lines.append(f"def test_{test}(app):")
        for step in range(10):
            edit = rng.choice(["add", "drop"]) if feature and rng.random() < 0.02 else None
            lines += [f"    assert app.get({file}, {test}, {step}) == {step}"] * (edit != "drop")
            lines += [f"    app.check({feature!r}, {step})"] * (edit == "add")
    return "\n".join(lines) + "\n"


def main() -> int:
    with TemporaryDirectory() as name:
        folder = Path(name)
        variants = {"base": "default"} | {feature: feature for feature in FEATURES}
        for variant in variants:
            (folder / variant).mkdir()
            for file in range(10):
                text = source(file, variant if variant in FEATURES else None)
                (folder / variant / f"test_{file}.py").write_text(text)
        mapping = {"features": FEATURES, "variants": variants}
        model = formats.from_mapping(mapping, Place("model"), folder)
        start = time.process_time()
        Family(model, folder)
        extraction, start = time.process_time() - start, time.process_time()
        family = Family(model, folder)
        again, slowest = time.process_time() - start, 0.0
        for size in (2, 3, 8, 15):
            product = model.space.nearest(model.parse(" and ".join(FEATURES[:size])))
            start = time.process_time()
            family.compose(product)
            slowest = max(slowest, time.process_time() - start)
    print(f"extraction {extraction:.2f} s (target 10), composition {slowest:.2f} s (target 0.5)")
    print(f"a later product of the run reads the extraction in {again:.2f} s")
    return 0 if extraction < 10 and slowest < 0.5 else 1


if __name__ == "__main__":
    sys.exit(main())
