"""cit-accepted.yaml: the failures that a project has decided to expect."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, get_args

from pytest_cit.diagnosis import PRODUCT
from pytest_cit.errors import CitError, Place
from pytest_cit.files import write_text
from pytest_cit.formats.nodes import Node
from pytest_cit.model import TRUE, Condition, Model, Product
from pytest_cit.reports.results import Kind
from pytest_cit.running.explaining import kind_of
from pytest_cit.running.fixtures import ACCEPTED
from pytest_cit.running.redacting import restore_id

NAME = ACCEPTED
FORMAT = 1
#: The ways to fail that an entry expects only if it says so.
TEARDOWN, CRASHED, TIMEOUT = WAYS = ("teardown", "crashed", "timeout")

_HEADER = """\
# Failures that pytest-cit expects. `pytest --cit-accept` rewrites this file: it keeps each
# reason, but no comment. Delete an entry, and its tests fail again.
"""


class Fault(NamedTuple):
    """One failure in a run."""

    subject: str
    product: Product
    #: One of ``WAYS``; empty for an ordinary failure.
    how: str


@dataclass(frozen=True)
class Entry:
    """A cause with its subjects, or one unstable test."""

    when: str
    #: None if the model cannot read ``when``.
    condition: Condition | None
    kind: Kind
    subjects: frozenset[str]
    reason: str = ""
    how: str = ""
    place: Place | None = field(default=None, compare=False)

    def holds(self, product: Product) -> bool:
        return self.condition is not None and product.holds(self.condition)

    def expects(self, fault: Fault) -> bool:
        return (
            fault.subject in self.subjects and fault.how == self.how and self.holds(fault.product)
        )

    @property
    def key(self) -> tuple[str, ...]:
        """What orders the entries. Those with the same key are one."""
        if self.kind == "unstable":
            return ("unstable", *self.subjects, self.how)
        return ("cause", self.when if self.condition is None else str(self.condition), self.how)


@dataclass(frozen=True)
class Accepted:
    entries: tuple[Entry, ...] = ()
    #: How the file spells each test, which differs where an id holds a value of the environment.
    spellings: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def _by_subject(self) -> dict[str, list[Entry]]:
        index = defaultdict(list)
        for entry in self.entries:
            for subject in entry.subjects:
                index[subject].append(entry)
        return index

    def of(self, subject: str) -> list[Entry]:
        return self._by_subject.get(subject, [])

    def excuse(self, fault: Fault) -> Entry | None:
        return next((entry for entry in self.of(fault.subject) if entry.expects(fault)), None)

    def outgrown_by(self, fault: Fault) -> list[Entry]:
        """The entries that would excuse the failure, if it had come in another way."""
        entries = [entry for entry in self.of(fault.subject) if entry.holds(fault.product)]
        return [] if self.excuse(fault) else entries

    def without(self, is_stale: Callable[[Entry, str], bool]) -> Accepted:
        entries = (
            replace(entry, subjects=frozenset(s for s in entry.subjects if not is_stale(entry, s)))
            for entry in self.entries
        )
        return Accepted(tuple(entry for entry in entries if entry.subjects))

    def adding(self, new: Iterable[Entry], before: Accepted) -> Accepted:
        """With more entries. A cause that has changed keeps the reasons that it had ``before``."""
        groups: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
        for entry in (*self.entries, *new):
            groups[entry.key].append(entry)
        # An entry that the model cannot read stays in the file, but its feature may be renamed.
        bygone = [old for old in before.entries if old.key not in groups or old.condition is None]
        entries = []
        for key, group in sorted(groups.items()):
            subjects = frozenset().union(*(entry.subjects for entry in group))
            same = [old for old in before.entries if old.key == key]
            gained = subjects.difference(*(old.subjects for old in same))
            heirlooms = [old for old in bygone if old.subjects & gained]
            reasons = (entry.reason for entry in (*same, *group, *heirlooms))
            reason = "\n".join(dict.fromkeys(filter(None, reasons)))
            entries.append(replace(group[0], subjects=subjects, reason=reason))
        return Accepted(tuple(entries))


def read(path: Path, model: Model) -> Accepted:
    if not path.exists():
        return Accepted()
    from pytest_cit.formats.yaml_file import document

    root = document(path)
    for key, node in root.pairs("a mapping with 'format' and 'causes'"):
        if key.spelling() == "format" and node.text("a version number") != str(FORMAT):
            problem = f"this version reads format {FORMAT}, and the file has {node.text('')!r}"
            raise node.error(f"{problem}; upgrade pytest-cit")
    fields = root.fields(NAME, ("format", "causes", "unstable"))
    causes, unstable = (fields[k].several() if k in fields else [] for k in ("causes", "unstable"))
    entries = (*(_cause(node, model) for node in causes), *map(_unstable, unstable))
    return Accepted(
        tuple(replace(e, subjects=frozenset(map(restore_id, e.subjects))) for e in entries),
        {restore_id(subject): subject for entry in entries for subject in entry.subjects},
    )


def _cause(node: Node, model: Model) -> Entry:
    fields = node.fields("a cause", ("when", "kind", "how", "reason", "breaks-product", "tests"))
    subjects = {
        test.text("a test id") for test in fields.get("tests", Node([], node.place)).several()
    }
    if "breaks-product" in fields and fields["breaks-product"].flag("breaks-product"):
        subjects.add(PRODUCT)
    if "when" not in fields:
        raise node.error("a cause needs 'when', the condition under which its tests fail")
    when, condition = fields["when"].text("a condition"), None
    # A feature may be gone from the model, or belong to another: the run says so, and goes on.
    with contextlib.suppress(CitError):
        condition = model.parse(when)
    said = fields["kind"].text("a kind of cause") if "kind" in fields else ""
    kind: Any = said
    if said not in get_args(Kind) or said == "unstable":
        kind = kind_of(condition or TRUE, starts=PRODUCT not in subjects)
    return Entry(
        when, condition, kind, frozenset(subjects), _reason(fields), _how(fields), node.place
    )


def _unstable(node: Node) -> Entry:
    keys = ("test", "how", "reason")
    fields = node.fields("an unstable test", keys) if node.is_mapping else {"test": node}
    if "test" not in fields:
        raise node.error("an unstable test needs 'test', its id")
    subjects = frozenset([fields["test"].text("a test id")])
    return Entry("", TRUE, "unstable", subjects, _reason(fields), _how(fields), node.place)


def _reason(fields: dict[str, Node]) -> str:
    node = fields.get("reason")
    return "" if node is None or node.data is None else node.text("a reason").strip()


def _how(fields: dict[str, Node]) -> str:
    if "how" not in fields:
        return ""
    if (how := fields["how"].text("a way to fail")) not in WAYS:
        raise fields["how"].error(f"'how' must be one of {', '.join(WAYS)}, or be left out")
    return how


def write(path: Path, accepted: Accepted) -> None:
    import yaml

    class Dumper(yaml.SafeDumper):
        def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
            super().increase_indent(flow)  # as people indent a list

    def text(entry: Entry) -> str:
        tests = sorted(accepted.spellings.get(test, test) for test in entry.subjects - {PRODUCT})
        fields: dict[str, object] = {"test": tests[0]} if entry.kind == "unstable" else {}
        fields = fields or {"when": entry.when, "kind": entry.kind}
        if entry.how:
            fields["how"] = entry.how
        fields["reason"] = entry.reason
        if PRODUCT in entry.subjects:
            fields["breaks-product"] = True
        if tests and entry.kind != "unstable":
            fields["tests"] = tests
        dumped = yaml.dump(
            [fields], Dumper=Dumper, sort_keys=False, allow_unicode=True, width=2**30
        )
        return "".join(f"  {line}\n" for line in dumped.split("\n")[:-1])

    parts = [f"{_HEADER}format: {FORMAT}\n"]
    for title, is_unstable in (("causes", False), ("unstable", True)):
        if texts := [text(e) for e in accepted.entries if (e.kind == "unstable") == is_unstable]:
            parts.append(f"{title}:\n" + "\n".join(texts))
    write_text(path, "\n".join(parts))
