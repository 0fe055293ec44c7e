"""``pytest-cit machine``: check a state machine, compare its paths across products, or draw it."""

from __future__ import annotations

import argparse
import contextlib
import runpy
import sys
import traceback
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Any

from pytest_cit import formats
from pytest_cit.commands import common
from pytest_cit.errors import CitError, Place, did_you_mean, plural
from pytest_cit.files import read_bytes
from pytest_cit.machines import Machine
from pytest_cit.machines.checking import Analysis
from pytest_cit.machines.comparing import compare, idle, trace
from pytest_cit.machines.deriving import derive
from pytest_cit.machines.drawing import mermaid
from pytest_cit.machines.machine import NO_FEATURES
from pytest_cit.machines.paths import COVERS
from pytest_cit.model import TRUE, Product

_PARTS = ("checks", "paths", "trace")
_LIKENESS = {
    "identical": "identical wherever they occur",
    "effects-differ": "the same but for their effects",
    "one-product": "of one product only",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, nargs="?", help="a model, if features are used")
    add("machine", metavar="MACHINE", help="use cases in YAML, or FILE.py, or FILE.py:NAME")
    add(
        "--product",
        metavar="CONDITION",
        action="append",
        help="the nearest such product, or a pinned one; repeatable (default: a t-wise array)",
    )
    common.add_strength(parser)
    add("--cover", choices=COVERS, default=COVERS[0])
    add("--show", choices=_PARTS, action="append", help="list this in full; repeatable")
    common.add_format(parser, "mermaid")


def run(arguments: argparse.Namespace) -> int:
    model = formats.load(arguments.model) if arguments.model else NO_FEATURES.model
    graph = _load(arguments.machine).graph(model)
    products = [common.product(model, text) for text in arguments.product or ()]
    if arguments.format == "mermaid":
        if len(products) > 1:
            raise CitError("a diagram shows one product", Place("--product"))
        print(mermaid(graph, products[0] if products else model.space.default))
        return 0
    analysis = Analysis(graph, arguments.cover)
    products = list(dict.fromkeys(products or _array(analysis, arguments.t)))
    data = _report(analysis, products, arguments)
    if arguments.format == "json":
        common.print_json(data)
    else:
        print("\n".join(_table(data, arguments.show or ())))
    return 1 if analysis.findings else 0


def _load(given: str) -> Machine:
    file, _, name = given.partition(".py:")
    path = Path(f"{file}.py" if name else given)
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        return derive(path)
    if path.suffix != ".py":
        raise CitError("a machine is in a .yaml file of use cases, or a .py file", Place(given))
    found = {key: value for key, value in _names_in(path).items() if isinstance(value, Machine)}
    if name in found or (not name and len(set(found.values())) == 1):
        return found[name or next(iter(found))]
    choices = f"; add one of {', '.join(f':{key}' for key in found)}" if found else ""
    problem = f"no machine named {name!r}" if name else plural(len(found), "machine")
    raise CitError(
        f"the file has {problem}{did_you_mean(name, found) or choices}", Place(str(path))
    )


def _names_in(path: Path) -> dict[str, Any]:
    """Run the user's file. As under pytest, it can import what lies beside it."""
    read_bytes(path)
    before = sys.path[:]
    sys.path[:0] = [str(path.parent.resolve()), str(Path.cwd())]
    try:
        with contextlib.redirect_stdout(sys.stderr):
            return runpy.run_path(str(path))
    except CitError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = Place(str(path), lines[-1] if lines else None)
        raise CitError(f"{type(error).__name__}: {error}", place) from None
    finally:
        sys.path[:] = before


def _array(analysis: Analysis, t: int) -> Sequence[Product]:
    from pytest_cit.sampling import Goal, cover, model_goals

    model = analysis.graph.model
    if not model.features:
        return [NO_FEATURES]
    goals = [*model_goals(model, t), *(Goal(0, condition=goal) for goal in analysis.goals)]
    pinned = [pin.condition for pin in model.pinned]
    return cover(model, goals, keep=[model.space.default], pinned=pinned).products


def _report(
    analysis: Analysis, products: Sequence[Product], arguments: argparse.Namespace
) -> dict[str, Any]:
    graph = analysis.graph
    shared = compare(graph, products, arguments.cover)
    counts = Counter(id for entry in shared for id in entry.products)
    steps = Counter[str]()
    for entry in shared:
        steps.update(dict.fromkeys(entry.products, len(entry.path)))
    walked = {step.rule for entry in shared for step in entry.path.steps}
    return {
        "format": 1,
        "machine": graph.machine.name,
        "cover": arguments.cover,
        "states": len(graph.machine.states),
        "transitions": len(graph.machine.transitions),
        "reachable": len(analysis.reachable),
        "covered": len(walked.intersection(analysis.reachable)),
        "goals": list(map(str, analysis.goals)),
        "findings": [
            asdict(finding) | {"place": str(finding.place), "text": str(finding)}
            for finding in analysis.findings
        ],
        "products": [
            {
                "id": product.id,
                "condition": product.selector,
                "features": dict(product),
                "paths": counts[product.id],
                "steps": steps[product.id],
                "unreachable": [str(r) for r in idle(graph, product) if r in analysis.reachable],
            }
            for product in products
        ],
        "paths": [
            {
                "id": entry.path.id,
                "events": [step.event for step in entry.path.steps],
                "requires": "" if entry.path.binding == TRUE else str(entry.path.binding),
                "likeness": entry.likeness,
                "products": list(entry.groups.values()),
            }
            for entry in shared
        ],
        "trace": [
            {
                "feature": link.feature,
                "use_case": link.use_case,
                "transition": str(link.rule),
                "place": str(link.rule.transition.place),
                "paths": link.paths,
            }
            for link in trace(graph, shared)
        ],
    }


def _table(data: dict[str, Any], shown: Sequence[str]) -> Iterator[str]:
    size = f"{plural(data['states'], 'state')}, {plural(data['transitions'], 'transition')}"
    yield f"{data['machine']}: {size}, {plural(len(data['findings']), 'finding')}"
    yield (
        f"{plural(len(data['paths']), 'path')} on {plural(len(data['products']), 'product')} take "
        f"{data['covered']:,} of the {data['reachable']:,} transitions that some product can"
    )
    yield from _checks(data, "checks" in shown)
    yield from _paths(data, "paths" in shown)
    yield from _trace(data, "trace" in shown)
    if not shown:
        yield "\nFor the full lists, add --show checks, --show paths or --show trace."


def _checks(data: dict[str, Any], in_full: bool) -> Iterator[str]:
    idlers: dict[str, str] = {}
    for product in data["products"]:
        for transition in product["unreachable"]:
            idlers.setdefault(transition, product["condition"])
    lines = [finding["text"] for finding in data["findings"]]
    lines += [
        f"note: {t} is out of reach in some products (product: {p})" for t, p in idlers.items()
    ]
    listed = lines if in_full else lines[:20]
    if lines:
        yield "\nChecks"
        yield from (f"  {line}" for line in listed)
    if len(listed) < len(lines):
        yield f"  and {len(lines) - len(listed):,} more"


def _paths(data: dict[str, Any], in_full: bool) -> Iterator[str]:
    yield "\nPaths"
    for likeness, title in _LIKENESS.items():
        paths = [path for path in data["paths"] if path["likeness"] == likeness]
        yield f"  {len(paths):5,} {title}"
        for path in paths if in_full else ():
            groups = path["products"]
            everywhere = len(groups[0]) == len(data["products"])
            where = "every product" if everywhere else " | ".join(map(" ".join, groups))
            yield f"        {path['id']}\n            in {where}"
    if in_full:
        yield "\nProducts"
        for product in data["products"]:
            size = f"{plural(product['paths'], 'path')}, {plural(product['steps'], 'step')}"
            yield f"  {product['id']:8} {size}: {product['condition']}"


def _trace(data: dict[str, Any], in_full: bool) -> Iterator[str]:
    yield "\nTrace"
    for feature, group in groupby(data["trace"], lambda link: link["feature"]):
        links = list(group)
        cases = dict.fromkeys(link["use_case"] for link in links)
        sizes = (
            plural(len(cases.keys() - {""}), "use case"),
            plural(len({link["transition"] for link in links}), "transition"),
            plural(len({id for link in links for id in link["paths"]}), "path"),
        )
        yield f"  {feature or '(no feature)'}: {', '.join(sizes)}"
        for case in cases if in_full else ():
            yield f"    {case or '(no use case)'}"
            for link in (link for link in links if link["use_case"] == case):
                yield f"      {link['transition']} ({link['place']})"
                yield from (f"        {id}" for id in link["paths"] or ["(no path)"])
