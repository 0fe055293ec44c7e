"""XML files, with the line of every element. The root element tells the format."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from xml.parsers import expat

from pytest_cit.errors import CitError, Place
from pytest_cit.files import read_bytes
from pytest_cit.memory import without_collections
from pytest_cit.model import Model

#: FeatureIDE writes a long disjunction as pairs within pairs, so this is far above other limits.
MAX_DEPTH = 10_000
MAX_ELEMENTS = 2_000_000


@dataclass(slots=True)
class Element:
    tag: str
    attributes: dict[str, str]
    place: Place
    children: list[Element] = field(default_factory=list)
    #: Pieces of text, each with its line.
    pieces: list[tuple[int, str]] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(piece for _, piece in self.pieces)

    def error(self, message: str) -> CitError:
        return CitError(message, self.place)


def read(path: Path) -> Model:
    from pytest_cit.formats import featureide, sxfm

    root = _document(path)
    if root.tag in ("featureModel", "extendedFeatureModel"):
        return featureide.build(root)
    if root.tag == "feature_model":
        return sxfm.build(root)
    hint = "; save an ACTS system as text" if root.tag == "System" else ""
    raise root.error(
        f"expected <featureModel> (FeatureIDE) or <feature_model> (SXFM), found <{root.tag}>{hint}"
    )


def _document(path: Path) -> Element:
    source = str(path)
    parser = expat.ParserCreate()
    stack = [Element("", {}, Place(source))]
    elements = count(1)

    def here() -> Place:
        return Place(source, parser.CurrentLineNumber)

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag.rpartition(":")[2], attributes, here())
        if len(stack) > MAX_DEPTH:
            raise element.error(f"elements are nested deeper than the limit of {MAX_DEPTH:,}")
        if next(elements) > MAX_ELEMENTS:
            raise element.error(f"the file is over the limit of {MAX_ELEMENTS:,} elements")
        stack[-1].children.append(element)
        stack.append(element)

    def refuse_entity(name: str, *_: object) -> None:
        raise CitError(f"the XML entity {name!r} is not supported; write out its text", here())

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: stack.pop()
    parser.CharacterDataHandler = lambda text: stack[-1].pieces.append(
        (parser.CurrentLineNumber, text)
    )
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        with without_collections():
            parser.Parse(read_bytes(path), True)
    except expat.ExpatError as error:
        problem = f"this is not valid XML: {expat.ErrorString(error.code)}"
        raise CitError(problem, Place(source, error.lineno)) from None
    except (LookupError, ValueError) as error:
        raise CitError(f"cannot read this encoding ({error}); save as UTF-8", here()) from None
    return stack[0].children[0]
