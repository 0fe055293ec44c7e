"""``env``, ``modules`` and ``args``: what each value of a feature does to a product's process."""

from __future__ import annotations

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from pytest_cit.errors import CitError, Place, did_you_mean
from pytest_cit.formats.nodes import FLAGS, Node
from pytest_cit.model import Condition, Count, Effects, Feature, Model, any_of, label, quote

KEYS = ("env", "modules", "args")

_VARIABLE = re.compile(r"[^\W\d][\w.:-]*")


@dataclass
class Setting:
    """One value of a feature while it is being read."""

    #: What ``env: NAME`` puts in the variable. Here and in ``env``, None is "must be unset".
    text: str | None
    env: dict[str, tuple[str | None, Place]] = field(default_factory=dict)
    modules: list[str] = field(default_factory=list)
    args: list[str] = field(default_factory=list)

    def effects(self) -> Effects:
        env = {name: text for name, (text, _) in self.env.items() if text is not None}
        return Effects(env, tuple(dict.fromkeys(self.modules)), tuple(self.args))


#: The settings of a feature, by label.
Settings = Mapping[str, Setting]


def settings_of(feature: Feature) -> Settings:
    """The settings that give a feature the effects that it has."""
    settings = {}
    for text, value in zip(feature.labels, feature.domain, strict=True):
        passed = None if value is None else text
        setting = settings[text] = Setting(passed if feature.is_option else "1" if value else None)
        if done := feature.effects.get(text):
            place = feature.place or Place(feature.name)
            setting.env = {variable: (held, place) for variable, held in done.env.items()}
            setting.modules, setting.args = list(done.modules), list(done.args)
    return settings


def find_label(node: Node, name: str, settings: Settings) -> str:
    """The label of the feature's value that the node names."""
    text = node.spelling()
    for candidate in (text, label(FLAGS.get(text.lower(), text))):
        if candidate in settings:
            return candidate
    hint = did_you_mean(text, settings) or f"; it has {', '.join(list(settings)[:12])}"
    raise node.error(f"{name} has no value {text!r}{hint}")


def apply(fields: Mapping[str, Node], name: str, settings: Settings, on: Settings) -> None:
    """Add the fields to a feature's settings, of which ``on`` are those where it is on."""
    if "env" in fields:
        for key, text, value in _env(fields["env"], name, settings, on):
            settings[text].env[_variable(key)] = value, key.place
    modules = [_module(node) for node in fields["modules"].several()] if "modules" in fields else []
    args = _args(fields["args"]) if "args" in fields else []
    for setting in on.values():
        setting.modules += modules
        setting.args += args


def _env(
    env: Node, name: str, settings: Settings, on: Settings
) -> Iterator[tuple[Node, str, str | None]]:
    """Each variable, with a label and what the variable holds for that label."""
    if not env.is_mapping:
        for key in env.several():
            yield from ((key, text, setting.text) for text, setting in settings.items())
        return
    for key, node in env.pairs("variables"):
        variable = _variable(key)
        if not node.is_mapping:
            if node.data is None:
                raise node.error(f"{variable} needs a value; for an empty one, write ''")
            yield from ((key, text, node.text(f"a value for {variable}")) for text in on)
            continue
        sides: dict[str, str | None] = {}
        for side, value in node.pairs("values"):
            text = find_label(side, name, settings)
            if text in sides:
                raise side.repeats(f"the side {side.spelling()!r}", None)
            sides[text] = None if value.data is None else value.text(f"a value for {variable}")
        if len(settings) > 1 and len({sides.get(text) for text in settings}) == 1:
            raise key.error(f"{variable} is the same for every value of {name}; make them differ")
        yield from ((key, text, value) for text, value in sides.items() if value is not None)


def check_sides(env: Node, name: str, *, exclusive: bool) -> None:
    """Refuse, for a switch that is on by default, a variable that is merely unset while off.

    In a one_of, the member that is on instead may give the variable another value.
    """
    if not env.is_mapping:
        keys = env.several()
    else:
        keys = [key for key, node in env.pairs("variables") if not (node.is_mapping or exclusive)]
    if keys:
        variable = _variable(keys[0])
        raise keys[0].error(
            f"{name} is on by default, so the application would stay on with {variable} unset; "
            f'spell out both sides: env: {{{variable}: {{on: "1", off: "0"}}}}'
        )


def _variable(node: Node) -> str:
    wanted = "the name of an environment variable"
    text = node.text(wanted)
    if not _VARIABLE.fullmatch(text):
        name, equals, value = text.partition("=")
        raise node.unexpected(wanted, f"; write env: {{{name}: {value!r}}}" if equals else "")
    return text


def _module(node: Node) -> str:
    text = node.text("the name of a module")
    if not all(part.isidentifier() for part in text.split(".")) or text.endswith(".py"):
        hint = "; give the name that follows 'import', not that of a file or distribution"
        raise node.unexpected("the name of a module", hint)
    return text


def _args(node: Node) -> list[str]:
    if node.is_list or node.data is None:
        return [item.text("a pytest argument") for item in node.several()]
    try:
        return shlex.split(node.text("a list of pytest arguments"))
    except ValueError as error:
        raise node.error(f"cannot split the arguments: {error}; write them as a list") from None


def check_variables(model: Model, features: Mapping[str, Settings]) -> None:
    """Refuse two features that want different things of one variable in some valid product."""
    uses: dict[str, list[tuple[str, str, str | None, Place]]] = defaultdict(list)
    for name, settings in features.items():
        for text, setting in settings.items():
            for variable, (value, place) in setting.env.items():
                uses[variable].append((name, text, value, place))
    for variable, wishes in uses.items():
        if len({name for name, *_ in wishes}) == 1:
            continue
        by_value: dict[str | None, dict[Condition, Place]] = defaultdict(dict)
        for name, text, value, place in wishes:
            by_value[value][model.condition(model.choices[name][text])] = place
        wanted = tuple(map(any_of, by_value.values()))
        if (product := model.space.example(Count(2, len(wanted), wanted))) is not None:
            clashes = {
                "unset" if value is None else quote(value): (condition, place)
                for value, conditions in by_value.items()
                for condition, place in conditions.items()
                if product.holds(condition)
            }
            (one, (first, _)), (other, (second, place)), *_ = clashes.items()
            raise CitError(
                f"{variable} must be {one} for '{first}' but {other} for '{second}', and a product "
                "can have both; use two variables, one option, or a constraint that parts them",
                place,
            )
