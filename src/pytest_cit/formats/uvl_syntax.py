"""The text of one UVL file as a tree. Constraints stay tokens until all features are known."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from pytest_cit.errors import CitError, Place
from pytest_cit.formats.arithmetic import Number, number
from pytest_cit.formats.drafts import check_depth
from pytest_cit.formats.expressions import Cursor, Token, check_nesting, scan

_TOKENS = re.compile(
    r"""//.*|/\*(?s:.*?)\*/|(?P<newline>\n[ \t]*)"""
    r"""|(?P<name>[^\W\d][\w\#§%?\\';]*|"[^"\n]+")|(?P<text>'[^'\n]*')"""
    r"|(?P<number>[0-9]*\.[0-9]+|[0-9]+)|(?P<sign><=>|=>|[=!<>]=|\.\.|/\*(?s:.*)|\S)"
)
_BRACKETS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_TYPES = ("Boolean", "Integer", "Real", "String")
_GROUPS = {"mandatory": (0, None), "optional": (0, None), "or": (1, None), "alternative": (1, 1)}
_SECTIONS = ("namespace", "include", "imports", "features", "constraints")

Attribute = Number | str | bool | None


@dataclass
class Line:
    """Tokens up to a line break outside brackets, and the lines that are indented below."""

    tokens: list[Token]
    indent: int
    children: list[Line] = field(default_factory=list)


@dataclass
class Declaration:
    """A line of the tree that names a feature."""

    name: str
    place: Place
    #: None stands for a list, or for attributes within the attribute.
    attributes: dict[str, Attribute] = field(default_factory=dict)
    groups: list[Branch] = field(default_factory=list)


@dataclass
class Branch:
    """A line of the tree that groups features."""

    mandatory: bool
    least: int
    most: int | None
    place: Place
    members: list[Declaration]


class Words(Cursor):
    """A cursor over a line."""

    def __init__(self, text: str, tokens: list[Token], source: str) -> None:
        last = tokens[-1]
        end = Token("end", "", last.line, last.end, last.end)
        super().__init__(text, iter([*tokens, end]), source)

    def name(self, wanted: str) -> str:
        """A name, whose parts may be joined by dots and quoted."""
        first = self.token
        name = self.read("name", wanted, self.quoting(first)).strip('"')
        while self.take("."):
            name += "." + self.read("name", wanted).strip('"')
        return name

    def quoting(self, first: Token) -> str:
        """A hint for a name such as c-ext or 64bit, which needs quotes."""
        word = re.compile(r"[^\s{}()\[\],&|=<>!'\"]+").match(self.text, first.start)
        if word is None or word.end() <= first.end:
            return ""
        return f'; if {word[0][:60]} is one name, put it in quotes: "{word[0][:60]}"'

    def finish(self, hint: str = "") -> None:
        if self.token.kind != "end":
            raise self.unexpected("the end of the line", hint)


class Document:
    def __init__(self, text: str, source: str) -> None:
        self.text = "\n" + text
        self.source = source
        #: By alias, the parts of the path of each imported file.
        self.imports: dict[str, tuple[list[str], Place]] = {}
        self.root: Declaration | None = None
        self.constraints: list[list[Token]] = []
        for line in self._outline():
            self._section(line)

    def _lines(self) -> Iterator[Line]:
        line, depth = Line([], 0), 0
        for token in scan(_TOKENS, self.text, 0):
            if token.kind == "end" or (token.kind == "newline" and depth <= 0):
                if depth > 0:
                    raise CitError("a bracket is never closed", self._place(line))
                if line.tokens:
                    yield line
                line, depth = Line([], len(token.text[1:].expandtabs())), 0
            elif token.kind != "newline":
                line.tokens.append(token)
                depth += _BRACKETS.get(token.text, 0)

    def _outline(self) -> list[Line]:
        stack = [Line([], -1)]
        for line in self._lines():
            while stack[-1].indent >= line.indent:
                stack.pop()
            siblings = stack[-1].children
            if siblings and siblings[0].indent != line.indent:
                raise CitError("this line is indented unlike the lines above it", self._place(line))
            siblings.append(line)
            stack.append(line)
            if len(stack) > 200:
                check_depth(len(stack) // 2, self._place(line))
        return stack[0].children

    def _place(self, line: Line) -> Place:
        return Place(self.source, line.tokens[0].line)

    def _words(self, line: Line) -> Words:
        return Words(self.text, line.tokens, self.source)

    def _leaves(self, line: Line) -> list[Line]:
        for child in line.children:
            if child.children:
                raise CitError("this line is indented too far", self._place(child.children[0]))
        return line.children

    def _section(self, line: Line) -> None:
        words = self._words(line)
        if words.token.text not in _SECTIONS:
            raise words.unexpected(f"one of {', '.join(_SECTIONS)}", "; check the indentation")
        section = words.advance().text
        if section == "namespace":
            words.name("the name of the namespace")
            if line.children:
                raise CitError("this line is indented too far", self._place(line.children[0]))
        words.finish()
        if section == "imports":
            for child in self._leaves(line):
                self._import(self._words(child))
        elif section == "constraints":
            self.constraints += (child.tokens for child in self._leaves(line))
        elif section == "features":
            for child in line.children:
                if self.root:
                    problem = "a UVL model has one root feature, and this is a second"
                    raise CitError(problem, self._place(child))
                self.root = self._feature(child)
        elif section == "include":
            for level in map(self._words, self._leaves(line)):
                if level.token.text not in ("Boolean", "Arithmetic", "Type"):
                    raise level.unexpected("a language level: Boolean, Arithmetic or Type")

    def _import(self, words: Words) -> None:
        place, first = words.place, words.token
        path = words.name("the name of a model")
        alias = words.name("a name for the model") if words.take("as") else path
        words.finish(words.quoting(first))
        if alias in self.imports:
            raise CitError(f"two imports are called {alias!r}; rename one with 'as'", place)
        self.imports[alias] = path.split("."), place

    def _feature(self, line: Line) -> Declaration:
        words = self._words(line)
        typed = words.token.text in _TYPES and line.tokens[1:] and line.tokens[1].kind == "name"
        kind = words.advance().text if typed else "Boolean"
        first = words.token
        if first.text in _GROUPS or first.text == "[":
            raise words.unexpected("a feature", "; a group stands below a feature, not a group")
        feature = Declaration(words.name("the name of a feature"), self._place(line))
        if kind != "Boolean":
            raise words.error(
                f"the {kind} feature {feature.name!r} is not supported: it has no end of values; "
                "list the ones to test in an 'alternative' group"
            )
        if words.take("cardinality") and self._cardinality(words) != (1, 1):
            raise words.error(
                f"the feature cardinality of {feature.name!r} is not supported: a product has "
                "a feature once or not at all; write each copy as a feature of its own"
            )
        if words.token.text == "{":
            feature.attributes = self._attributes(words, 0)
        words.finish(words.quoting(first))
        feature.groups = [self._group(child) for child in line.children]
        return feature

    def _group(self, line: Line) -> Branch:
        words = self._words(line)
        kind = words.token.text
        if kind != "[" and kind not in _GROUPS:
            raise words.unexpected(
                "mandatory, optional, alternative, or, or a range such as [1..2]"
            )
        least, most = self._cardinality(words) if kind == "[" else _GROUPS[words.advance().text]
        words.finish()
        members = [self._feature(child) for child in line.children]
        return Branch(kind == "mandatory", least, most, self._place(line), members)

    def _cardinality(self, words: Words) -> tuple[int, int | None]:
        def whole() -> int:
            if not re.fullmatch(r"[0-9]{1,9}", words.token.text):
                raise words.unexpected("a whole number")
            return int(words.advance().text)

        words.expect("[")
        least = whole()
        most = (None if words.take("*") else whole()) if words.take("..") else least
        words.expect("]")
        return least, most

    def _attributes(self, words: Words, depth: int) -> dict[str, Attribute]:
        attributes: dict[str, Attribute] = {}

        def attribute() -> None:
            if words.take("constraint"):
                self._constraint(words)
            elif words.take("constraints"):
                words.enclosed("[", "]", lambda: self._constraint(words))
            else:
                key = words.name("the name of an attribute")
                bare = words.token.text in (",", "}")
                attributes[key] = True if bare else self._value(words, depth + 1)

        words.enclosed("{", "}", attribute)
        return attributes

    def _value(self, words: Words, depth: int) -> Attribute:
        check_nesting(depth, words.place)
        kind, text, *_ = words.token
        if text == "{":
            self._attributes(words, depth)
        elif text == "[":
            words.enclosed("[", "]", lambda: self._value(words, depth + 1))
        elif text.lower() in ("true", "false"):
            return words.advance().text.lower() == "true"
        elif kind == "text" or (text.startswith('"') and kind == "name"):
            return words.advance().text[1:-1]
        else:
            sign = -1 if words.take("-") else 1
            wanted = "a number, true, false, or text in quotes"
            return sign * number(words.read("number", wanted), words.error)
        return None

    def _constraint(self, words: Words) -> None:
        """Set aside the tokens of a constraint that stands among attributes."""
        tokens, depth = [], 0
        while words.token.kind != "end" and (depth or words.token.text not in (",", "]", "}")):
            depth += _BRACKETS.get(words.token.text, 0)
            tokens.append(words.advance())
        if not tokens:
            raise words.unexpected("a constraint")
        self.constraints.append(tokens)
