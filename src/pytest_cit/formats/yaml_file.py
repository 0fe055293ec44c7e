"""YAML, and JSON as a part of it.

The tree is built from the parser's events. That leaves typing to us (YAML 1.1 would make
``no`` false and ``3.10`` 3.1), keeps repeated keys, and stops at a limit without recursing.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from pytest_cit.errors import CitError, Place
from pytest_cit.files import read_text
from pytest_cit.formats.building import build
from pytest_cit.formats.nodes import Node, Pairs, check_size
from pytest_cit.model import Model, Value

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_STANDARD_TAGS = {None, *(f"tag:yaml.org,2002:{kind}" for kind in ("str", "seq", "map"))}
_WORDS: dict[str, Value] = {"true": True, "false": False, "null": None, "~": None, "": None}
_NUMBER = re.compile(
    r"[-+]?(?:(?P<decimal>[0-9]{1,99}(?:_[0-9]{3})*)|(?P<based>0x[0-9a-fA-F]{1,99}|0o[0-7]{1,99})"
    r"|(?:[0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))(?:[eE][-+]?[0-9]+)?)"
)
_SURROGATES = re.compile(r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w", re.IGNORECASE)
#: A key or value that YAML takes for its own syntax, or that goes on after a closing quote.
_NEEDS_QUOTES = re.compile(
    r"""(?:^\s*(?:- +)?|: +)"""
    r"""(?P<text>(?:[*!&@%]|\{feature\}|(?:"[^"]*"|'[^']*') *[^\s:,\]}#]).*?)"""
    r"(?:: .*|:| #.*)?$"
)


def read(path: Path) -> Model:
    return build(document(path), path.parent)


def document(path: Path) -> Node:
    source, text = str(path), read_text(path)
    if path.suffix.lower() == ".json":
        # The two things that JSON allows and YAML does not.
        text = _SURROGATES.sub(_joined, text.replace("\t", " "))
    return parse(text, source)


def parse(text: str, source: str) -> Node:
    try:
        return _tree(yaml.parse(text, _LOADER), source)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text.split("\n"), source) from None
    except yaml.reader.ReaderError as error:
        character = chr(error.character)
        place = Place(source, text.count("\n", 0, text.find(character)) + 1)
        raise CitError(f"YAML does not allow the character {character!r}", place) from None


def _joined(escape: re.Match[str]) -> str:
    return json.dumps(json.loads(f'"{escape[0]}"'), ensure_ascii=False)[1:-1]


def _tree(events: Iterable[Any], source: str) -> Node:
    items: list[Node] = []
    #: For each open collection: its first event, the items around it, and the size before it.
    stack: list[tuple[Any, list[Node], int]] = []
    anchors: dict[str, tuple[Node, int]] = {}
    size = 0
    for event in events:
        place = Place(source, event.start_mark.line + 1)
        if getattr(event, "tag", None) not in _STANDARD_TAGS:
            problem = "YAML reads a leading '!' as a tag; write 'not', or put the text in quotes"
            raise CitError(problem, place)
        before, end = size, event.end_mark.index
        if isinstance(event, yaml.ScalarEvent):
            node = _scalar(event, place)
            size += 1
        elif isinstance(event, yaml.CollectionStartEvent):
            stack.append((event, items, size))
            items = []
            size += 1
            check_size(size, len(stack), place)
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            event, around, before = stack.pop()
            place = Place(source, event.start_mark.line + 1)
            node = Node(
                _pairs(items) if isinstance(event, yaml.MappingStartEvent) else items, place
            )
            items = around
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                problem = f"YAML reads *{event.anchor} as an alias, and there is no such anchor"
                raise CitError(f"{problem}; if it is text, put it in quotes", place)
            node, weight = anchors[str(event.anchor)]
            size += weight
        else:
            continue
        check_size(size, len(stack), place)
        if event.anchor:
            # Long text counts too, or its aliases could multiply the work without limit.
            anchors[event.anchor] = node, size - before + (end - event.start_mark.index) // 8
        items.append(node)
    documents = [node for node in items if node.data is not None]
    if len(documents) > 1:
        raise documents[1].error("a second YAML document starts here; remove the '---' above it")
    return Node(documents[0].data if documents else None, Place(source))


def _scalar(event: Any, place: Place) -> Node:
    text: str = event.value
    if event.style or event.tag:
        return Node(text, place)
    if number := _NUMBER.fullmatch(text):
        whole = number["decimal"] or number["based"]
        return Node(int(text, 0 if number["based"] else 10) if whole else float(text), place, text)
    return Node(_WORDS.get(text.lower(), text), place, text)


def _pairs(items: list[Node]) -> Pairs:
    """The entries of a mapping, with those of ``<<: *anchor`` that it does not override."""
    pairs = list(zip(items[::2], items[1::2], strict=True))
    if all(key.written != "<<" for key, _ in pairs):
        return tuple(pairs)
    taken = {key.spelling() for key, _ in pairs}
    merged = []
    for key, node in pairs:
        if key.written != "<<":
            merged.append((key, node))
            continue
        for mapping in node.several():
            new = [pair for pair in mapping.pairs("a mapping") if pair[0].spelling() not in taken]
            taken.update(name.spelling() for name, _ in new)
            merged += new
    return tuple(merged)


def _syntax_error(error: yaml.MarkedYAMLError, lines: list[str], source: str) -> CitError:
    marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
    numbers = [min(mark.line + 1, len(lines)) for mark in marks]
    message = f"this is not valid YAML: {error.problem}"
    for number in numbers:
        if hint := _hint(lines[number - 1][:500]):
            return CitError(f"{message}; {hint}", Place(source, number))
    for number, line in enumerate(lines, 1):
        if re.search(r"(?:^ *-?|:)\xa0", line):
            return CitError(f"{message}; replace the no-break space", Place(source, number))
    if error.context and len(set(numbers)) > 1:
        message += f" ({error.context} from line {numbers[1]})"
    return CitError(message, Place(source, numbers[0] if numbers else None))


def _hint(line: str) -> str:
    if "\t" in line[: len(line) - len(line.lstrip())]:
        return "indent with spaces, not tabs"
    if found := _NEEDS_QUOTES.search(line):
        quoted = found["text"].strip().replace("'", "''")
        return f"put all of the text in quotes: '{quoted}'"
    if re.search(r"[\[{].*(?: in| of) \[", line):
        return "inside [...] or {...}, put a condition that has brackets in quotes"
    return ""
