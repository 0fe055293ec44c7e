"""Extraction and composition, on the published examples and on random families."""

import ast
import itertools
import random
import textwrap
from types import SimpleNamespace

import pytest

from pytest_cit import formats
from pytest_cit.compose import Family
from pytest_cit.errors import CitError, Place


@pytest.fixture
def family(tmp_path):
    def make(variants, features=("a", "b", "c")):
        paths = {}
        for number, (condition, text) in enumerate(variants.items()):
            path = tmp_path / f"v{number}" / "test_it.py"
            path.parent.mkdir(exist_ok=True)
            path.write_text(textwrap.dedent(text).lstrip("\n"))
            paths[path.parent.name] = condition
        mapping = {"features": list(features), "variants": paths}
        return Family(formats.from_mapping(mapping, Place("model"), tmp_path))

    return make


def compose(family, condition):
    suite = family.compose(family.model.space.nearest(family.model.parse(condition)))
    text = suite.files["test_it.py"].decode()
    compile(text, "composed", "exec")
    return text, [hint.kind for hint in suite.hints]


def function(*lines):
    return "def test_it():\n" + "".join(f"    {line}\n" for line in lines)


def test_example_a_interleaves_two_variants(family):
    new, push, pop = "s = Stack()", "s.push(0)", "assert s.pop() == 0"
    none, one = "assert s.size() == 0", "assert s.size() == 1"
    empty, full = "assert s.is_empty()", "assert not s.is_empty()"
    stack = family(
        {
            "size": function(new, none, push, one, pop, none),
            "is_empty": function(new, empty, push, full, pop, empty),
        },
        ["size", "is_empty"],
    )
    text, hints = compose(stack, "size and is_empty")
    assert text == function(new, none, empty, push, one, full, pop, none, empty)
    assert hints == ["missing", "order", "order", "order"]
    assert compose(stack, "true")[0] == function(new, push, pop)


def test_example_b_removes_and_adds(family):
    form, priority, text, submit = "b = form()", "b.priority(1)", 'b.text("x")', "b.submit()"
    bugs = family(
        {
            "default": function(form, priority, submit),
            "a": function(form, submit),
            "b": function(form, priority, text, submit),
        }
    )
    assert compose(bugs, "a and b") == (function(form, text, submit), ["missing"])


def test_example_c_finds_the_conflict_and_learns_the_repair(family):
    variants = {
        "default": function("return Bug()"),
        "a": function("return Bug(a=1)"),
        "b": function("return Bug(b=1)"),
    }
    text, hints = compose(family(variants), "a and b")
    assert hints.count("conflict") == 1
    assert text.endswith("    return Bug(a=1)\n    return Bug(b=1)\n")
    with pytest.raises(pytest.fail.Exception, match="error of composition"):
        exec(text + "test_it()", {})
    assert not family(variants).merged().files
    repaired = family(variants | {"a and b": function("return Bug(a=1, b=1)")})
    assert compose(repaired, "a and b") == (function("return Bug(a=1, b=1)"), [])
    assert compose(repaired, "a and b and c")[0] == function("return Bug(a=1, b=1)")
    assert compose(repaired, "a")[0] == variants["a"]


@pytest.mark.parametrize(
    ("default", "a", "b"),
    [
        (function("f()"), function("x = 1", "f()"), function("x = 2", "f()")),
        (function("f(0)"), function("f(1)"), function("f(2)")),
        (function("f()"), function("f()", "return"), function("f()", "assert g()")),
        (function("x = 1", "f()"), function("f()"), function("x = 1", "f()", "g(x)")),
        ("import m\n" + function("f()"), function("f()"), "import m\n" + function("f()", "m.g()")),
        ("def f(x=0): pass", "def f(x=1): pass", "def f(x=2): pass"),
        ("class C(X): pass", "class C(Y): pass", "class C(Z): pass"),
        (
            "def db(): pass\ndef test_a(): pass",
            "def test_a(): pass",
            "def db(): pass\ndef test_a(db): pass",
        ),
    ],
)
def test_conflicts_that_python_would_compile(family, default, a, b):
    variants = family({"default": default, "a": a, "b": b})
    assert "conflict" in compose(variants, "a and b")[1]
    assert all("conflict" not in compose(variants, text)[1] for text in ("true", "a", "b"))


def test_tied_readings_that_disagree_are_ambiguous(family):
    tied = family({"default": function("f()"), "a and b": function("f()", "g()")})
    assert "ambiguous" in compose(tied, "a")[1]
    assert "ambiguous" not in compose(tied, "a and b")[1]


AWKWARD = '''
    """Doc."""
    from __future__ import annotations
    import os, sys  # both
    from m import (
        x,  # why
        y,
    )


    # above
    @(
        first
    )
    # between
    @second(1)
    async def test_é(a, /, b=1, *c, d, e=2, **f) -> int:  # trailing
      text = """
    kept
      as is"""
      try:
        pass
      except E as error:
        raise
      else:
        pass
      finally:
        del a
      match a:
        # first
        case [1] if b:
          pass
        case _:
          pass
      if a:
        pass
      elif b:
        pass
      else:
        if c:
          pass
    # the end
'''


def test_comments_and_formatting_survive(family):
    variants = family({"default": AWKWARD, "a": AWKWARD.replace("del a", "del b")})
    assert compose(variants, "true")[0] == textwrap.dedent(AWKWARD).lstrip("\n")


def test_parameters_decorators_and_imports_combine(family):
    variants = family(
        {
            "default": "from m import x, y\ndef test_it(p, q=1): u(); v()",
            "a": "from m import x\n@slow\ndef test_it(p, db, q=1): u(); v()",
            "b": "from m import x, y, z\ndef test_it(p, q=1, *, r): v()",
        }
    )
    expected = "from m import x\nfrom m import z\n@slow\ndef test_it(p, db, q=1, *, r):\n    v()\n"
    assert compose(variants, "a and b")[0] == expected


def test_two_variants_of_one_product_must_agree(family):
    with pytest.raises(CitError, match="are for one product, but differ"):
        family({"default": "x = 1", "not a": "x = 2"})


def random_source(seed, on):
    """A program that logs what it runs, whose parts depend on the features that are on."""
    rng, numbers = random.Random(seed), itertools.count()

    def wanted():
        names = rng.sample("abc", rng.choice([0, 0, 1, 2]))
        return all([(name in on) == (rng.random() < 0.6) for name in names])  # noqa: C419

    def block(depth):
        lines = [f"log({next(numbers)})"]
        for _ in range(rng.randint(1, 4)):
            number, kind = (
                next(numbers),
                rng.choice(["log", "text", "if", "def"][: 2 + 2 * (depth < 2)]),
            )
            part = [f"log({number})  # note"] if kind == "log" else [f'log("""{number}\n text""")']
            if kind == "if":
                part = [f"if {number} % 2:", *indented(depth)]
                otherwise = ["else:", *indented(depth)]
                part += otherwise * wanted()
            elif kind == "def":
                header = f"def f{number}({'x=1' * wanted()}):"
                part = [*["@keep"] * wanted(), header, *indented(depth), f"f{number}()"]
            lines += part * wanted()
        return lines

    def indented(depth):
        return [f"    {line}" for line in block(depth + 1)]

    return "\n".join(block(0)) + "\n"


def logged(text, product, monkeypatch):
    monkeypatch.setattr("pytest_cit.current", lambda: product, raising=False)
    log = []
    exec(text, vars(SimpleNamespace(log=log.append, keep=lambda f: log.append("kept") or f)))
    return log


@pytest.mark.parametrize("seed", range(60))
def test_a_variant_comes_back_and_the_merged_suite_does_as_the_composed(family, seed, monkeypatch):
    rng = random.Random(seed)
    sets = rng.sample(["", "a", "b", "c", "ab", "bc", "ac", "abc"], rng.randint(2, 6))
    sources = {" and ".join(on) or "true": random_source(seed, on) for on in sets}
    variants = family({condition: "#\n" + text for condition, text in sources.items()})
    for condition, source in sources.items():
        text, hints = compose(variants, condition)
        assert ast.dump(ast.parse(text)) == ast.dump(ast.parse(source))
        assert "conflict" not in hints
    merged, conflicts = variants.merged(), 0
    for on in itertools.product((1, -1), repeat=3):
        product = variants.model.space.product(sign * n for n, sign in enumerate(on, 1))
        suite = variants.compose(product)
        conflicts += len(suite.conflicts)
        if merged.files:
            runs = [logged(s.files["test_it.py"], product, monkeypatch) for s in (merged, suite)]
            assert runs[0] == runs[1]
    assert bool(conflicts) == (not merged.files)


@pytest.mark.parametrize(
    ("old", "new"),
    [("def test_old():", "def test_new():"), ("with old():", "with new():")],
)
def test_an_edit_inside_a_block_that_another_variant_replaces_is_a_conflict(family, old, new):
    body, more = "\n    one()\n    two()\n", "    assert three()\n"
    variants = {"default": old + body, "a": new + body, "b": old + body + more}
    assert "conflict" in compose(family(variants), "a and b")[1]
    assert compose(family(variants), "a") == (new + body, [])
    for repair in (new + body + more, new + body):
        assert compose(family(variants | {"a and b": repair}), "a and b") == (repair, [])


def test_clauses_that_do_not_compile_together_are_a_conflict(family):
    start = "if x:\n    one()\n"
    variants = {"default": start, "a": start + "else:\n    two()", "b": start + "elif y:\n    f()"}
    assert "conflict" in compose(family(variants), "a and b")[1]


def test_two_parametrizations_of_one_name_are_a_conflict_that_can_be_collected(family):
    test = "@pytest.mark.parametrize('x', [{}])\ndef test_it(x): pass\n".format
    variants = {"default": "def test_it(x): pass\n", "a": test(1), "b": test(2)}
    text, hints = compose(family(variants), "a and b")
    assert "conflict" in hints
    assert text.count("@pytest.mark.parametrize") == 1


def test_a_moved_import_is_moved_in_every_product_with_that_feature(family):
    setup, rest = "x()\ny()\n", "import app\n"
    variants = {"default": rest + setup, "a": setup + rest, "b": rest + setup + "z()\n"}
    assert compose(family(variants), "a and b")[0] == setup + rest + "z()\n"
    assert compose(family(variants), "b")[0] == variants["b"]


def test_each_variant_may_have_its_own_docstring(family):
    variants = {name: f'"""For {name}."""\n' for name in ("default", "a", "b")}
    assert compose(family(variants), "a and b") == (variants["a"], ["missing"])


def test_like_tests_that_two_variants_add_do_not_replace_each_other(family):
    one, two = "def test_one():\n    f()\n", "def test_two():\n    f()\n"
    variants = {"default": "", "a": one, "b": two, "c": "", "a and c": one + "    g()\n"}
    assert compose(family(variants), "b and c") == (two, ["missing"])
