"""``pytest-cit check``: what a model allows, and which of its rules forbid the rest."""

from __future__ import annotations

import argparse
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from pytest_cit import formats
from pytest_cit.commands.common import add_format, add_model, print_json, whole_number
from pytest_cit.errors import Place, plural
from pytest_cit.model import TRUE, Condition, Constraint, Group, Is, Model, Not, On, all_of, quote
from pytest_cit.model.analysis import Analysis, analyse
from pytest_cit.model.counting import BUDGET, count
from pytest_cit.model.space import ImpossibleModel
from pytest_cit.reports.layout import escape, wrap

#: Without ``--all``, the most names that a list shows, and the most findings that are explained.
FEW_NAMES, FEW_REASONS = 40, 10
#: Without ``--all``, the most lines of the tree.
FEW_LINES = 200


class Verdict(NamedTuple):
    """Whether some product meets a condition and, if none does, the rules to blame."""

    subject: str
    possible: bool
    rules: list[Constraint]

    def data(self) -> dict[str, Any]:
        rules = [
            {
                "rule": rule.text or str(rule.condition),
                "file": rule.place and rule.place.source,
                "line": rule.place and rule.place.line,
            }
            for rule in self.rules
        ]
        return {"subject": self.subject, "possible": self.possible, "because": rules}


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "--explain",
        metavar="CONDITION",
        action="append",
        default=[],
        help="say whether a product can meet this condition, and if not, why; repeatable",
    )
    parser.add_argument(
        "--products", metavar="TABLE", type=Path, help="say the same of each product in this file"
    )
    parser.add_argument("--all", action="store_true", help="shorten no list, and explain all")
    parser.add_argument(
        "--strict", action="store_true", help="also fail on dead and false-optional features"
    )
    parser.add_argument(
        "--budget",
        metavar="STEPS",
        type=whole_number(0),
        default=BUDGET,
        help=f"the most work to spend on counting products (default: {BUDGET})",
    )
    add_format(parser)


def run(arguments: argparse.Namespace) -> int:
    sys.set_int_max_str_digits(0)  # a count can be longer than Python prints by default
    as_json = arguments.format == "json"
    try:
        model = formats.load(arguments.model)
    except ImpossibleModel as error:
        assert error.model
        verdict = _verdict(error.model, "the model", TRUE)
        if as_json:
            print_json(_summary(error.model, 0, Analysis((), (), (), {}, frozenset()), [verdict]))
        else:
            _print(_reasons(verdict, "has no valid product"))
        return 1

    asked = list(_asked(model, arguments))
    if asked and not as_json:
        for verdict in asked:
            _print(_reasons(verdict, "is possible" if verdict.possible else "is not possible"))
        if not arguments.strict:
            return int(not all(verdict.possible for verdict in asked))
        print()

    analysis = analyse(model)
    products = count(model, analysis.fixed, arguments.budget)
    findings = _findings(model, analysis)
    shown = findings if arguments.all else findings[:FEW_REASONS]
    verdicts = [_verdict(model, subject, condition) for subject, _, condition in shown]
    if as_json:
        print_json(_summary(model, products, analysis, asked + verdicts))
    else:
        _print(_headline(model, products, analysis, arguments))
        for verdict, (_, finding, _) in zip(verdicts, shown, strict=True):
            _print(["", *_reasons(verdict, finding)])
        if len(findings) > len(shown):
            _print(["", f"--all explains {len(findings) - len(shown):,} more"])
        lines = list(_tree(model, analysis))
        if len(lines) > FEW_LINES and not arguments.all:
            lines[FEW_LINES:] = [f"... --all shows {plural(len(lines) - FEW_LINES, 'more line')}"]
        _print(["", *lines])
    return int(not all(v.possible for v in asked) or bool(arguments.strict and findings))


def _print(lines: Iterator[str] | Sequence[str]) -> None:
    print("\n".join(map(escape, lines)))


def _verdict(model: Model, subject: str, condition: Condition) -> Verdict:
    possible = model.space.possible(condition)
    return Verdict(subject, possible, [] if possible else model.space.explain(condition))


def _asked(model: Model, arguments: argparse.Namespace) -> Iterator[Verdict]:
    for text in arguments.explain:
        yield _verdict(model, text, model.parse(text, Place("--explain")))
    if arguments.products:
        from pytest_cit.formats import tables

        for row in tables.read(arguments.products, model):
            yield _verdict(model, f"product {row.name}", tables.condition(model, row))


def _findings(model: Model, analysis: Analysis) -> list[tuple[str, str, Condition]]:
    """Each subject, what is wrong with it, and the condition that no product meets."""
    dead = set(analysis.dead)
    findings: list[tuple[str, str, Condition]] = [
        (name, "is dead", On(name))
        for name in analysis.dead
        if model.features[name].parent not in dead
    ]
    findings += ((str(value), "is dead", value) for value in _dead_values(analysis))
    for name in analysis.false_optional:
        parent = model.features[name].parent
        without = all_of((On(parent) if parent else TRUE, Not(On(name))))
        findings.append((name, "is false-optional", without))
    return findings


def _dead_values(analysis: Analysis) -> list[Is]:
    return [Is(name, (text,)) for name, labels in analysis.dead_values.items() for text in labels]


def _summary(
    model: Model, products: int | None, analysis: Analysis, verdicts: Sequence[Verdict]
) -> dict[str, Any]:
    return {
        "features": len(model.features),
        "products": products,
        "core": analysis.core,
        "dead": analysis.dead,
        "false_optional": analysis.false_optional,
        "dead_values": {
            name: [model.meaning(model.choices[name][text])[1] for text in labels]
            for name, labels in analysis.dead_values.items()
        },
        "explanations": [verdict.data() for verdict in verdicts],
        "warnings": [str(remark) for remark in model.remarks if remark.urgent],
    }


def _reasons(verdict: Verdict, finding: str) -> Iterator[str]:
    reason = ", because of:" if verdict.rules else ": it contradicts itself"
    yield f"{verdict.subject} {finding}{'' if verdict.possible else reason}"
    yield from (f"  {rule}" for rule in verdict.rules)


def _headline(
    model: Model, products: int | None, analysis: Analysis, arguments: argparse.Namespace
) -> Iterator[str]:
    abstract = len(model.features) - len(model.concrete)
    features = plural(len(model.features), "feature") + f" ({abstract:,} abstract)" * bool(abstract)
    if products is None:
        counted = f"products not counted in {arguments.budget:,} steps; raise --budget"
    elif products < 10**24 or arguments.all:
        counted = plural(products, "product")
    else:
        counted = f"{Decimal(products):.3e} products".replace("+", "")
    yield f"{features}, {plural(len(model.constraints), 'constraint')}, {counted}"
    lists = {
        "core": [*map(quote, analysis.core)],
        "dead": [*map(quote, analysis.dead), *map(str, _dead_values(analysis))],
        "false-optional": [*map(quote, analysis.false_optional)],
    }
    for title, names in lists.items():
        if len(names) > FEW_NAMES and not arguments.all:
            names[FEW_NAMES:] = [f"and {len(names) - FEW_NAMES:,} more"]
        text = f"{title}: {', '.join(names) or 'none'}"
        yield from (line.text for line in wrap(text, shutil.get_terminal_size().columns))


def _tree(model: Model, analysis: Analysis) -> Iterator[str]:
    children: dict[str | None, list[str]] = defaultdict(list)
    marks: dict[str, list[str]] = defaultdict(list)
    for name, feature in model.features.items():
        children[feature.parent].append(name)
        marks[name] += ["mandatory"] * feature.mandatory + ["abstract"] * feature.abstract
    for mark, names in (("dead", analysis.dead), ("false-optional", analysis.false_optional)):
        for name in names:
            marks[name].append(mark)
    groups: Mapping[str, Group] = {name: group for group in model.groups for name in group.members}

    def lines(name: str, indent: str) -> Iterator[str]:
        feature = model.features[name]
        values = f": {', '.join(map(quote, feature.labels))}" if feature.is_option else ""
        yield indent + quote(name) + values + f" ({', '.join(marks[name])})" * bool(marks[name])
        yield from below(name, indent + "  ")

    def below(parent: str | None, indent: str) -> Iterator[str]:
        for name in children[parent]:
            if (group := groups.get(name)) is None:
                yield from lines(name, indent)
            elif name == group.members[0]:
                yield f"{indent}{_limits(group)} of:"
                for member in group.members:
                    yield from lines(member, indent + "  ")

    return below(None, "")


def _limits(group: Group) -> str:
    if group.least == group.most:
        return f"exactly {group.least}"
    if group.most >= len(group.members):
        return f"at least {group.least}"
    return f"{group.least} to {group.most}" if group.least else f"at most {group.most}"
