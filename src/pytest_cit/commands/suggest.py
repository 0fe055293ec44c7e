"""``pytest-cit suggest``: small changes to given products that raise their coverage most."""

from __future__ import annotations

import argparse
from typing import Any

from pytest_cit import formats
from pytest_cit.commands import common
from pytest_cit.commands.tables import print_wrapped
from pytest_cit.errors import CitError, Place, plural
from pytest_cit.formats import tables
from pytest_cit.model import Value, label
from pytest_cit.sampling import Goal, curve, measure
from pytest_cit.sampling.suggesting import MAX_CHANGES, MAX_COMBINED, Suggestion, suggest
from pytest_cit.sampling.weights import Scale


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_model(parser)
    common.add_products(parser)
    common.add_strength(parser)
    parser.add_argument(
        "--changes",
        metavar="N",
        type=common.whole_number(1, MAX_CHANGES),
        default=MAX_CHANGES,
        help=f"change up to this many features of a product (default: {MAX_CHANGES})",
    )
    parser.add_argument(
        "--limit",
        metavar="N",
        type=common.whole_number(1, 1000),
        default=3,
        help="list this many suggestions for each number of changes (default: 3)",
    )
    common.add_format(parser)


def run(arguments: argparse.Namespace) -> int:
    model, goal = formats.load(arguments.model), Goal(arguments.t)
    rows = tables.read(arguments.products, model)
    if not rows:
        raise CitError("there is no product to change", Place(str(arguments.products)))
    products = [tables.complete(model, row) for row in rows]
    coverage, scale = measure(model, goal, products), Scale(model, goal.t)
    total = scale.total(products) if model.usage else 0
    now: dict[str, Any] = {"valid": coverage.valid, "covered": coverage.covered}
    now |= {"weight": scale.worth(products) / total} if total else {}

    found, exhaustive = list[Suggestion](), True
    if coverage.covered < coverage.valid:
        found, exhaustive = suggest(model, goal.t, products, arguments.changes, arguments.limit)
    entries: list[dict[str, Any]] = []
    for each in found:
        edited = [*products[: each.index], each.product, *products[each.index + 1 :]]
        covered = curve(model, goal, edited)[-1]
        entry = {
            "product": rows[each.index].name,
            "changes": {name: each.product[name] for name in each.features},
            "gain": covered - coverage.covered,
            "covered": covered,
        }
        entries.append(entry | ({"weight": scale.worth(edited) / total} if total else {}))
    document = {"t": goal.t, "coverage": now, "suggestions": entries, "exhaustive": exhaustive}
    if arguments.format == "json":
        common.print_json({"format": 1} | document)
    else:
        _print_text(document, len(products), arguments.changes)
    return 0


def _print_text(document: dict[str, Any], products: int, changes: int) -> None:
    now = document["coverage"]
    weight = f", and {now['weight']:.1%} of the usage weight" if "weight" in now else ""
    print_wrapped(
        f"{plural(products, 'product')}, t={document['t']}: {now['covered']:,} of "
        f"{plural(now['valid'], 'interaction')} covered{weight}"
    )
    if document["suggestions"]:
        print("\nEach of these is one change to the products as they are now:")
    elif now["covered"] < now["valid"]:
        print(f"No change of up to {plural(changes, 'feature')} was found that raises that.")
    for entry in document["suggestions"]:
        gain = f"{entry['gain']:+,}" + (f", weight {entry['weight']:.1%}" if weight else "")
        edits = ", ".join(f"{name}={_text(value)}" for name, value in entry["changes"].items())
        print_wrapped(f"{gain}: in product {entry['product']}, set {edits}", indent=2)
    if not document["exhaustive"]:
        print_wrapped(f"Only the {MAX_COMBINED} best single changes of a product were combined.")


def _text(value: Value) -> str:
    return ("on" if value else "off") if isinstance(value, bool) else label(value)
