"""Keeping the environment, and secrets among the options, out of reports, which get published.

A traceback can show all of ``os.environ``, and a message any one value. So can a test's id,
where the value is one of its parameters.
"""

from __future__ import annotations

import functools
import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import pytest

from pytest_cit.model import Product
from pytest_cit.reports.results import Failure, Report
from pytest_cit.running import applying
from pytest_cit.running.overriding import parsed

_WHOLE = re.compile(r"environ\(\{.*")
#: How pytest shows a long text.
_SHORTENED = re.compile(r"'([^'\n]{0,200}?)\.\.\.([^'\n]{0,200})'")
_IN_ID = re.compile(r"\$\{env:([^{}]+)\}")
_SECRET = re.compile(r"TOKEN|SECRET|PASS|KEY|CREDENTIAL|AUTH|PRIVATE", re.IGNORECASE)
_SECRET_WORD = r"(?:TOKEN|SECRET|PASS(?:WORD|WD|PHRASE)?|KEY|CREDENTIAL|AUTH(?:ORIZATION)?)S?"
SECRET_OPTION = re.compile(rf"{_SECRET_WORD}(_|$)")
#: Within a value: the password of a URL, or what follows ``password=`` and the like.
_CREDENTIAL = re.compile(
    rf"://[^/:@\s]*:(.+)@|(?<![^\s;&?_-]){_SECRET_WORD}(?:=|: )\s*(.+)", re.IGNORECASE
)
#: Options that say which tests to run, and so hold no secret.
_SELECTING = re.compile(r"cit_.*|file_or_dir|keyword|markexpr|deselect")
#: Shorter values, such as ``true`` or ``main``, would be found in any text.
_SHORTEST, _SHORTEST_SECRET = 8, 4


def failure(product: Product, message: str, details: str = "", where: str = "") -> Failure:
    """A failure in whose texts each value of the environment is ``${ITS_NAME}``."""
    redact = _redactor(_foreign(product))
    return Failure(redact(message), redact(details), where)


def published(report: Report, product: Product, config: pytest.Config) -> Report:
    """The report as files and hooks get it. Its failures have lost the environment already."""
    secrets = tuple(_secret_options(config))
    report = ids(report, product, secrets)
    if not secrets:
        return report
    redact = _redactor(secrets)
    # A command has variables for whole values already, and a short one may be part of a path.
    in_command = _redactor(tuple(item for item in secrets if item[0].endswith("_PART")))

    @functools.cache
    def clean(old: Failure) -> Failure:
        return replace(old, message=redact(old.message), details=redact(old.details))

    return replace(
        report,
        products=[replace(p, failure=p.failure and clean(p.failure)) for p in report.products],
        causes=[
            replace(c, failure=c.failure and clean(c.failure), reproduce=in_command(c.reproduce))
            for c in report.causes
        ],
        tests={
            nodeid: replace(test, failures={id: clean(f) for id, f in test.failures.items()})
            for nodeid, test in report.tests.items()
        },
    )


def _secret_options(config: pytest.Config) -> Iterator[tuple[str, str]]:
    """What looks secret among the values that were given to options, as if in variables."""
    defaults = parsed(config)
    for option, values in vars(config.option).items():
        if values == defaults.get(option, values) or _SELECTING.fullmatch(option):
            continue
        name = option.upper()
        for value in values if isinstance(values, list) else [values]:
            if SECRET_OPTION.search(name) and value and value is not True:
                yield name, str(value)
            elif match := _CREDENTIAL.search(str(value)):
                yield f"{name}_SECRET_PART", match[1] or match[2]


def ids(report: Report, product: Product, secrets: Iterable[tuple[str, str]] = ()) -> Report:
    """The report with ``${env:ITS_NAME}`` for each such value among a test's parameters."""
    names = _spellings((*secrets, *_foreign(product)))
    values = re.compile(_any_of(names))
    collected = report.shard.collected if report.shard else {}
    changes = {}
    for nodeid in (*report.tests, *report.unrun, *collected):
        parameters = "".join(nodeid.partition("::")[2].partition("[")[1:])
        if values.search(parameters):
            changes[parameters] = values.sub(lambda m: f"${{env:{names[m[0]]}}}", parameters)
    if not changes:
        return report
    # As they stand in a command, too.
    changes |= {shlex.quote(old)[1:-1]: shlex.quote(new)[1:-1] for old, new in changes.items()}
    hide = functools.partial(re.compile(_any_of(changes)).sub, lambda match: changes[match[0]])
    return replace(
        report,
        tests={hide(nodeid): test for nodeid, test in report.tests.items()},
        unrun=list(map(hide, report.unrun)),
        notes=list(map(hide, report.notes)),
        causes=[
            replace(cause, tests=list(map(hide, cause.tests)), reproduce=hide(cause.reproduce))
            for cause in report.causes
        ],
        sections=[replace(each, lines=list(map(hide, each.lines))) for each in report.sections],
        shard=report.shard
        and replace(report.shard, collected={hide(key): text for key, text in collected.items()}),
    )


def restore_id(nodeid: str) -> str:
    """The id that pytest knows, for one that was pasted from a report."""
    return _IN_ID.sub(lambda match: _as_in_id(os.environ.get(match[1], match[0])), nodeid)


def _as_in_id(value: str) -> str:
    return value.encode("unicode_escape").decode()


def _foreign(product: Product) -> tuple[tuple[str, str], ...]:
    """The variables that are not the model's, with their values."""
    own = {*applying.variables(product.model), applying.ID_VARIABLE}
    return tuple(item for item in os.environ.items() if item[0] not in own)


def _spellings(variables: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The name of the variable, for each way in which its value may be shown."""
    return {
        spelling: name
        for name, value in variables
        if not name.startswith("PYTEST_")
        # A diff shows a value of several lines, such as a private key, line by line.
        for spelling in (value, repr(value)[1:-1], _as_in_id(value), *value.splitlines())
        if len(spelling.strip()) >= (_SHORTEST_SECRET if _SECRET.search(name) else _SHORTEST)
    }


@functools.lru_cache(maxsize=1)
def _redactor(variables: tuple[tuple[str, str], ...]) -> Callable[[str], str]:
    names = _spellings(variables)
    values = re.compile(_any_of(names))
    entries = re.compile(rf"""'({_any_of(dict(variables))})': (?:'[^'\n]*'?|"[^"\n]*"?)""")

    def shortened(match: re.Match[str]) -> str:
        head, tail = match.groups()
        found = (
            name for text, name in names.items() if text.startswith(head) and text.endswith(tail)
        )
        return next((f"'${{{name}}}'" for name in found if len(head + tail) >= _SHORTEST), match[0])

    def redact(text: str) -> str:
        text = entries.sub(r"'\1': '${\1}'", _WHOLE.sub("environ({...})", text))
        return values.sub(lambda match: f"${{{names[match[0]]}}}", _SHORTENED.sub(shortened, text))

    return redact


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"
