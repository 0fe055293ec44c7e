"""From the findings of diagnosis and the accepted entries to the causes of a report."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pytest_cit.diagnosis import PRODUCT, Finding, Probe
from pytest_cit.model import (
    TRUE,
    And,
    Condition,
    Implies,
    Is,
    Model,
    Not,
    On,
    Product,
    Value,
    all_of,
    any_of,
    names,
    negate,
)
from pytest_cit.reports.results import Cause, Failure, Kind
from pytest_cit.running import reproducing
from pytest_cit.running.probing import failure_of
from pytest_cit.running.results import Results

if TYPE_CHECKING:
    from pytest_cit.running.controller import Controller

_ORDER: tuple[Kind, ...] = (
    "core-feature",
    "hidden-dependency",
    "disruption",
    "interaction",
    "always",
    "unstable",
)


@dataclass
class Explanation:
    """A cause and all its subjects, before it is put into words."""

    condition: Condition
    kind: Kind
    confirmed: bool
    subjects: set[str] = field(default_factory=set)
    examples: list[Probe] = field(default_factory=list)
    accepted: bool = False
    reason: str = ""

    def failures(self, everything: Iterable[Results]) -> list[tuple[Results, str]]:
        """The failures of the run that it explains."""
        return [
            (results, subject)
            for results in everything
            if results.product.holds(self.condition)
            for subject in sorted(self.subjects)
            if failure_of(results, subject)
        ]


def gather(
    model: Model, findings: Iterable[Finding], everything: Collection[Results]
) -> list[Explanation]:
    """One explanation for each cause, whatever its subjects and their bindings."""
    found: dict[tuple[object, ...], Explanation] = {}
    for finding in findings:
        core = [model.condition(literal) for literal in finding.cause or ()]
        parts = [*core, *map(model.condition, finding.tied)]
        condition = all_of(sorted(parts, key=lambda part: model.variables[names(part)[0]]))
        met = [results for results in everything if results.product.holds(condition)]
        is_product = PRODUCT in finding.subjects
        starts = not is_product and (not met or any(r.status != "build-failed" for r in met))
        kind = "unstable" if finding.cause is None else kind_of(all_of(core), starts)
        key = (condition, kind, finding.confirmed, is_product)
        explanation = found.setdefault(key, Explanation(condition, kind, finding.confirmed))
        explanation.subjects.update(finding.subjects)
        explanation.examples += [finding.example] if finding.example else []
    # That a probe failed once, and not again, is no news about the run.
    return [each for each in found.values() if each.confirmed or each.failures(everything)]


def kind_of(condition: Condition, starts: bool) -> Kind:
    """The kind of a cause, under which products do or do not build and start."""
    parts = _parts(condition)
    if len(parts) != 1:
        return "interaction" if parts else "always"
    if not isinstance(parts[0], Not):
        return "disruption"
    return "hidden-dependency" if starts else "core-feature"


def cause(
    controller: Controller,
    explanation: Explanation,
    probed: Mapping[tuple[str, Product], Failure],
    voters: Collection[str],
) -> Cause:
    config, model = controller.config, controller.base.model
    failures = explanation.failures(controller.results)
    if explanation.examples:
        product, (subject,), _ = min(explanation.examples, key=lambda p: _length(p.product))
        failure, alone = probed.get((subject, product)), True
    elif failures:
        # Only the run itself was seen to fail, so the command selects as that did.
        results, subject = min(failures, key=lambda f: (not f[0].whole, _length(f[0].product)))
        product, failure = results.product, failure_of(results, subject)
        alone = explanation.confirmed and not results.whole
    else:
        (subject, product), failure = next(
            (key, failure)
            for key, failure in probed.items()
            if key[0] in explanation.subjects and key[1].holds(explanation.condition)
        )
        alone = False
    if subject in voters and failure and failure.message.startswith("vote:"):
        command = reproducing.same_run(config, product)
    else:
        hung = any(results.outcomes.get(test) == "timeout" for results, test in failures)
        timeout = controller.settings.timeout if hung else None
        command = reproducing.command(config, product, subject if alone else "", timeout)
    tests = sorted(explanation.subjects - {PRODUCT})
    bindings = {controller.census.tests.get(test, "") for test in tests}
    return Cause(
        when=_values(model, explanation.condition),
        kind=explanation.kind,
        confirmed=explanation.confirmed,
        tests=tests,
        reproduce=command,
        condition="" if explanation.condition == TRUE else str(explanation.condition),
        products=list(dict.fromkeys(results.product.id for results, _ in failures)),
        failure=failure,
        advice=_advice(explanation, [controller.census.condition(b) for b in sorted(bindings)]),
        accepted=explanation.accepted,
        reason=explanation.reason,
    )


def rank(cause: Cause) -> tuple[object, ...]:
    """Most telling first: what is new, what is sure, what breaks products, what breaks most."""
    is_vague = cause.kind in ("always", "unstable")
    return (
        (cause.accepted, cause.kind == "unstable", not cause.confirmed, is_vague),
        (bool(cause.tests), -len(cause.tests), _ORDER.index(cause.kind), cause.condition),
    )


def _length(product: Product) -> tuple[int, str]:
    text = product.selector
    return 0 if text == "default" else len(text), text


def _parts(condition: Condition) -> tuple[Condition, ...]:
    return condition.parts if isinstance(condition, And) else (condition,)


def _values(model: Model, condition: Condition) -> dict[str, Value]:
    values: dict[str, Value] = {}
    for part in _parts(condition):
        match part:
            case On(name):
                values[name] = True
            case Not(On(name)):
                values[name] = None if model.features[name].is_option else False
            case Is(name, (text,), False):
                values[name] = model.meaning(model.choices[name][text])[1]
    return values


def _advice(explanation: Explanation, bindings: list[Condition]) -> str:
    """What the model does not say, if the failure is by design."""
    parts = _parts(explanation.condition)
    needed = any_of(negate(part) for part in parts if isinstance(part, Not))
    given = all_of(part for part in parts if not isinstance(part, Not))
    if not explanation.confirmed or explanation.kind == "always":
        return ""
    if explanation.kind == "core-feature":
        return f"make {needed} mandatory, or add the constraint: {needed}"
    if PRODUCT in explanation.subjects:
        if given == explanation.condition:
            return f"add the constraint: {negate(given)}"
        return f"add the constraint: {needed if given == TRUE else Implies(given, needed)}"
    if explanation.kind != "hidden-dependency":
        return ""
    if TRUE in bindings:
        return f"bind the tests with requires_feature({str(needed)!r}), or make {needed} mandatory"
    return f"add the constraint: {Implies(any_of(bindings), needed)}"
