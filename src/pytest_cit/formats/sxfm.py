"""SXFM, the format of the SPLOT repository: an indented tree and clauses, wrapped in XML."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from pytest_cit.errors import CitError, Place, did_you_mean
from pytest_cit.formats.drafts import Draft, check_depth
from pytest_cit.formats.xml_file import Element
from pytest_cit.model import Condition, Constraint, Feature, Model, Not, On, any_of

_NODE = re.compile(r":(?P<kind>[rmog]?)(?:\s+|$)(?P<rest>.*)")
_GROUP = re.compile(r"[^\[]*\[\s*(\d{1,9})\s*,\s*(\d{1,9}|\*|-1)\s*\](?:\s*\(.*\))?")
_ID = re.compile(r"(.*)\(([^()]*)\)")


@dataclass
class _Node:
    kind: str
    text: str
    indent: int
    place: Place
    children: list[_Node] = field(default_factory=list)


def build(root: Element) -> Model:
    sections: dict[str, list[tuple[str, Place]]] = defaultdict(list)
    for element in root.children:
        if element.tag in ("feature_tree", "constraints"):
            sections[element.tag] += _lines(element)
        elif element.tag != "meta":
            raise element.error(f"<{element.tag}> is not supported in SXFM")
    reader = _Reader(Draft(root.place.source))
    for node in _tree(sections["feature_tree"]):
        reader.add(node, None)
    for line, place in sections["constraints"]:
        clause = line.split(":", 1)[-1].strip()
        words = re.split(r"\s(?:or|OR)\s", " ".join(clause.split()))
        condition = any_of(reader.literal(word, place) for word in words)
        reader.draft.constraints.append(Constraint(condition, line.strip(), place))
    return reader.draft.model()


def _lines(element: Element) -> Iterator[tuple[str, Place]]:
    for child in element.children:
        raise child.error(f"<{child.tag}> is not supported in <{element.tag}>")
    lines: dict[int, str] = defaultdict(str)
    for number, piece in element.pieces:
        lines[number] += piece
    for number, line in lines.items():
        if line.strip():
            yield line.rstrip(), Place(element.place.source, number)


def _tree(lines: list[tuple[str, Place]]) -> list[_Node]:
    """The root, if there is one."""
    stack: list[_Node] = []
    for line, place in lines:
        found = _NODE.fullmatch(line.lstrip())
        if found is None:
            raise CitError("expected a line that starts with :r, :m, :o, :g or ': '", place)
        line = line.expandtabs()
        node = _Node(found["kind"], found["rest"], len(line) - len(line.lstrip()), place)
        while len(stack) > 1 and stack[-1].indent >= node.indent:
            stack.pop()
        if (node.kind == "r") == bool(stack) or (stack and stack[0].indent >= node.indent):
            raise CitError("the tree needs one root, ':r', with all else indented below it", place)
        if stack:
            if (node.kind == "") != (stack[-1].kind == "g"):
                raise CitError("the members of a group, and only they, start with ': '", place)
            if stack[-1].children and stack[-1].children[0].indent != node.indent:
                raise CitError("this line is indented unlike the lines above it", place)
            stack[-1].children.append(node)
        stack.append(node)
        check_depth(len(stack) // 2, place)
    return stack[:1]


class _Reader:
    """Features go by their names. SXFM lets names repeat, so a repeat gets a number."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self._seen: Counter[str] = Counter()
        self._by_id: dict[str, list[str]] = defaultdict(list)
        self._by_name: dict[str, list[str]] = defaultdict(list)

    def add(self, node: _Node, parent: str | None) -> str:
        found = _ID.fullmatch(node.text)
        name, id = (found[1], found[2].strip()) if found else (node.text, "")
        name = title = " ".join(name.split()) or id
        while name in self.draft.features:
            self._seen[title] += 1
            name = f"{title}_{self._seen[title] + 1}"
        self._by_id[id].append(name)
        self._by_name[title].append(name)
        self.draft.add(Feature(name, parent, mandatory=node.kind in ("r", "m"), place=node.place))
        for child in node.children:
            if child.kind != "g":
                self.add(child, name)
            elif limits := _GROUP.fullmatch(child.text):
                members = [self.add(member, name) for member in child.children]
                most = int(limits[2]) if limits[2].isdecimal() else None
                self.draft.group(name, members, int(limits[1]), most, child.place)
            else:
                raise CitError("a group needs limits, such as [1,1] or [1,*]", child.place)
        return name

    def literal(self, word: str, place: Place) -> Condition:
        id = word.removeprefix("~").strip()
        names = (self._by_id.get(id) or self._by_name.get(id)) if id else None
        if not names:
            hint = did_you_mean(id, [*self._by_id, *self._by_name])
            raise CitError(f"expected the id of a feature, found {id!r}{hint}", place)
        if len(names) > 1:
            raise CitError(f"{id!r} stands for {len(names)} features; give each its own id", place)
        return Not(On(names[0])) if word.startswith("~") else On(names[0])
