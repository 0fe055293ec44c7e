"""The constraints of a PICT model."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from typing import ClassVar, NamedTuple

from pytest_cit.errors import Place, did_you_mean
from pytest_cit.formats.arithmetic import Term, among, compare, constant, number, variable
from pytest_cit.formats.drafts import Draft
from pytest_cit.formats.expressions import Parser, scan
from pytest_cit.model import TRUE, And, Condition, Feature, Implies, Or, Remark, any_of, negate

_NUMBER = r"[-+]?(?:0[xX][0-9a-fA-F]+|[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TOKENS = re.compile(
    r"""(?P<parameter>\[(?:[^\]\\\n]|\\.)*\])|(?P<text>"(?:[^"\\\n]|\\.)*")"""
    r"|(?P<function>(?i:is(?:negative|positive))\s*\([^)]*\))"
    rf"|(?P<number>{_NUMBER})|(?P<word>[^\W\d]+)|(?P<sign><>|[<>!=]=|\S)"
)
_RELATIONS = {"=": "==", "<>": "!=", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
_HINTS = {
    "!=": "; write '<>'",
    "==": "; write '='",
    "&": "; write AND",
    "|": "; write OR",
    "#": "; a comment needs a line of its own",
}


class Parameter(NamedTuple):
    feature: Feature
    #: For each label, the text that constraints see.
    texts: Mapping[str, str]
    #: The labels of the values that are out of range.
    negative: tuple[str, ...]


class Constraints(Parser):
    operators: ClassVar = {word: word for word in ("not", "and", "or")}
    ignores_case = True

    def __init__(
        self,
        text: str,
        draft: Draft,
        parameters: Mapping[str, Parameter],
        fold: Callable[[str], str],
    ) -> None:
        super().__init__(text, scan(_TOKENS, text), draft.source)
        self.draft = draft
        self.parameters = parameters
        self.fold = fold
        self._terms: dict[str, Term] = {}
        #: Names in the current constraint that no parameter has.
        self._unknown: list[str] = []

    def read_all(self) -> None:
        while self.token.kind != "end":
            constraint = self.quoted(self.token, self._statement())
            self.expect(";")
            if self._unknown:
                name = self._unknown[0]
                problem = f"this constraint is skipped, as in PICT: {name!r} is not a parameter"
                hint = did_you_mean(name, self.draft.features)
                self.draft.remarks.append(Remark(problem + hint, constraint.place, urgent=True))
                self._unknown.clear()
            else:
                self.draft.constraints.append(constraint)

    def _statement(self) -> Condition:
        if not self.take("if"):
            return self.condition()
        test = self.condition()
        self.expect("then")
        then = Implies(test, self.condition())
        return And((then, Or((test, self.condition())))) if self.take("else") else then

    def atom(self, depth: int) -> Condition:
        if self.token.kind == "function":
            return self._function()
        parameter = self._parameter()
        negated = self.take("not")
        if self.take("in"):
            self.expect("{")
            values = self.separated(",", lambda: self._member(parameter))
            self.expect("}")
            condition = self._among(parameter, values)
        elif self.take("like"):
            condition = self._like(parameter, self._quoted_text("a pattern in double quotes"))
        elif not negated and self.token.text in _RELATIONS:
            return self._relation(parameter, _RELATIONS[self.advance().text])
        else:
            wanted = "IN or LIKE" if negated else "=, <>, <, <=, >, >=, IN or LIKE"
            raise self.unexpected(wanted, _HINTS.get(self.token.text, ""))
        return negate(condition) if negated else condition

    def _function(self) -> Condition:
        function, _, rest = self.advance().text.partition("(")
        name = rest[:-1].strip()
        tested = [self._find(self._unescaped(name))] if name else self.parameters.values()
        spoiled = any_of(among(p.feature, p.negative) for p in tested if p)
        return spoiled if function.strip().lower() == "isnegative" else negate(spoiled)

    def _relation(self, parameter: Parameter | None, sign: str) -> Condition:
        if self.token.kind != "parameter":
            other = self._member(parameter) if sign in ("==", "!=") else self._value()
        elif (second := self._parameter()) is None:
            return TRUE
        elif second is parameter:
            raise self.error(f"{second.feature.name} is compared with itself")
        else:
            other = self._term(second)
        return compare(sign, self._term(parameter), other, self.error) if parameter else TRUE

    def _among(self, parameter: Parameter | None, values: list[Term]) -> Condition:
        if parameter is None:
            return TRUE
        feature, term = parameter.feature, self._term(parameter)
        if any(value.numeric != term.numeric for value in values):
            kind = "numbers, without quotes" if term.numeric else "text, in double quotes"
            raise self.error(f"the values of {feature.name} are {kind}")
        wanted = {value.value({}) for value in values}
        return among(
            feature, (t for t in feature.labels if term.value({feature.name: t}) in wanted)
        )

    def _like(self, parameter: Parameter | None, pattern: str) -> Condition:
        if parameter is None:
            return TRUE
        if self._term(parameter).numeric:
            raise self.error(f"LIKE is for text, and {parameter.feature.name} has numbers")
        glob, texts = pattern.replace("[", "[[]"), parameter.texts
        matches = [text for text in texts if fnmatchcase(self.fold(texts[text]), glob)]
        if not matches:
            self._warn(f"{parameter.feature.name} has no value like {self.previous.text}")
        return among(parameter.feature, matches)

    def _parameter(self) -> Parameter | None:
        hint = _HINTS.get(self.token.text, "")
        text = self.read("parameter", "a parameter in square brackets", hint)
        return self._find(self._unescaped(text[1:-1]))

    def _find(self, name: str) -> Parameter | None:
        parameter = self.parameters.get(self.fold(name.strip()))
        if parameter is None:
            self._unknown.append(name)
        return parameter

    def _term(self, parameter: Parameter) -> Term:
        """A parameter is numeric if all of its values are numbers."""
        feature, texts = parameter.feature, parameter.texts
        if feature.name not in self._terms:
            if all(re.fullmatch(_NUMBER, text) for text in texts.values()):
                term = variable(feature, {t: number(texts[t], self.error) for t in texts})
            else:
                term = variable(feature, {t: self.fold(texts[t]) for t in texts})
            self._terms[feature.name] = term
        return self._terms[feature.name]

    def _member(self, parameter: Parameter | None) -> Term:
        """A value that the parameter should have. PICT too goes on if it does not, and warns."""
        value = self._value()
        if parameter:
            name, term, text = parameter.feature.name, self._term(parameter), self.previous.text
            if all(term.value({name: t}) != value.value({}) for t in parameter.texts):
                alias = parameter.feature.aliases.get(text.strip('"'))
                hint = did_you_mean(alias or text.strip('"'), parameter.texts.values())
                self._warn(f"{name} never has the value {text}{hint}")
        return value

    def _warn(self, text: str) -> None:
        self.draft.remarks.append(Remark(text, Place(self.source, self.previous.line), urgent=True))

    def _value(self) -> Term:
        if self.token.kind == "number":
            return constant(number(self.advance().text, self.error))
        return constant(self._quoted_text("a number, or text in double quotes"))

    def _quoted_text(self, wanted: str) -> str:
        return self.fold(self._unescaped(self.read("text", wanted)[1:-1]))

    def _unescaped(self, text: str) -> str:
        def unescape(match: re.Match[str]) -> str:
            if match[1] not in '\\"]':
                raise self.error('only \\, " and ] may follow a backslash; write \\\\ for one')
            return match[1]

        return re.sub(r"\\(.)", unescape, text)
