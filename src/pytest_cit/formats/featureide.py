"""FeatureIDE's XML: a tree under ``<struct>``, and formulas under ``<constraints>``."""

from __future__ import annotations

from pytest_cit.errors import CitError, did_you_mean
from pytest_cit.formats.drafts import Draft
from pytest_cit.formats.expressions import check_nesting
from pytest_cit.formats.xml_file import Element
from pytest_cit.model import (
    And,
    Condition,
    Constraint,
    Count,
    Feature,
    Iff,
    Implies,
    Model,
    Not,
    Or,
)

_KINDS = ("and", "or", "alt", "feature")
#: For each operator, its number of operands; None is any.
_OPERATORS = {"not": 1, "imp": 2, "eq": 2, "conj": None, "disj": None, "atmost1": None}
#: Elements that say nothing about which products are valid.
_DECORATIONS = {"description", "graphics", "property", "attribute", "tags"}
_SECTIONS = ("struct", "constraints", "properties", "calculations", "comments", "featureOrder")
_ATTRIBUTES = ("name", "mandatory", "abstract", "hidden")


def build(root: Element) -> Model:
    draft = Draft(root.place.source)
    sections = _parts(root, *_SECTIONS)
    for struct in (section for section in sections if section.tag == "struct"):
        for element in _parts(struct, *_KINDS):
            if draft.features:
                raise element.error("a FeatureIDE model has one root feature, and this is a second")
            _add(draft, element, None, mandatory=True)
    for constraints in (section for section in sections if section.tag == "constraints"):
        for rule in _parts(constraints, "rule"):
            (formula,) = _operands(rule, 1)
            draft.constraints.append(Constraint(_condition(draft, formula, 0), place=rule.place))
    return draft.model()


def _parts(element: Element, *known: str) -> list[Element]:
    """The children that matter. An unknown one, or text, might hold a rule, so it is refused."""
    for line, piece in element.pieces:
        if text := piece.strip():
            problem = f"<{element.tag}> holds only elements, found the text {text[:60]!r}"
            raise CitError(problem, element.place._replace(line=line))
    parts = [child for child in element.children if child.tag not in _DECORATIONS]
    for part in parts:
        if part.tag not in known:
            hint = did_you_mean(part.tag, known)
            raise part.error(f"<{part.tag}> is not supported in <{element.tag}>{hint}")
    return parts


def _flag(element: Element, key: str) -> bool:
    text = element.attributes.get(key, "false").strip().lower()
    if text not in ("true", "false"):
        raise element.error(f"expected true or false for {key!r}, found {text!r}")
    return text == "true"


def _add(draft: Draft, element: Element, parent: str | None, *, mandatory: bool) -> str:
    for key in element.attributes:
        if key not in _ATTRIBUTES and (hint := did_you_mean(key, _ATTRIBUTES)):
            raise element.error(f"unknown attribute {key!r}{hint}")
    name = element.attributes.get("name", "").strip()
    abstract = _flag(element, "abstract")
    draft.add(Feature(name, parent, abstract=abstract, mandatory=mandatory, place=element.place))
    # FeatureIDE writes mandatory="true" on the members of groups too, where it means nothing.
    grouped = element.tag in ("or", "alt")
    members = [
        _add(draft, child, name, mandatory=not grouped and _flag(child, "mandatory"))
        for child in _parts(element, *_KINDS)
    ]
    if grouped and members:
        draft.group(name, members, 1, 1 if element.tag == "alt" else None, element.place)
    return name


def _operands(element: Element, wanted: int | None) -> list[Element]:
    operands = _parts(element, "var", *_OPERATORS)
    if not operands or wanted not in (None, len(operands)):
        raise element.error(
            f"<{element.tag}> holds {len(operands)} formulas, and needs {wanted or 'at least 1'}"
        )
    return operands


def _condition(draft: Draft, element: Element, depth: int) -> Condition:
    tag = element.tag
    if tag == "var":
        return draft.on(element.text.strip(), element.place)
    check_nesting(depth, element.place)
    parts = []
    pending = _operands(element, _OPERATORS[tag])[::-1]
    while pending:
        operand = pending.pop()
        if operand.tag == tag and tag in ("conj", "disj"):
            pending += _operands(operand, None)[::-1]
        else:
            parts.append(_condition(draft, operand, depth + 1))
    match tag:
        case "not":
            return Not(*parts)
        case "imp":
            return Implies(*parts)
        case "eq":
            return Iff(*parts)
        case "atmost1":
            return Count(0, 1, tuple(parts))
    return parts[0] if len(parts) == 1 else (And if tag == "conj" else Or)(tuple(parts))
