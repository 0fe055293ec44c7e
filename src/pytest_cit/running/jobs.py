"""What the controller and a job's process tell each other. All of it is plain data."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_cit.model import Product


class Purpose(enum.Enum):
    BUILD = enum.auto()
    COLLECT = enum.auto()
    #: Results that count: they reach the terminal, reports and coverage data.
    TEST = enum.auto()
    #: Results for the controller alone.
    PROBE = enum.auto()


@dataclass(frozen=True)
class Job:
    """Run these tests on this product, in a fresh process."""

    product: Product
    purpose: Purpose = Purpose.TEST
    #: The ids of the tests, files or folders to keep of those selected; None keeps all.
    only: frozenset[str] | None = None
    skip: frozenset[str] = frozenset()
    first: frozenset[str] = frozenset()
    #: The paths and node ids to collect, in place of those on the command line.
    targets: tuple[str, ...] | None = None
    #: Values to put in ``config.option``.
    options: Mapping[str, Any] = field(default_factory=dict)
    #: The conftests that the controller has loaded too, and reports to.
    conftests: tuple[str, ...] = ()
    #: After collection, wait to be told whether to go on.
    gated: bool = False
    #: Wait for each event to be shown, because the tests write to the terminal too.
    lockstep: bool = False
    #: Where below the rootdir the model was found; None if the user named it.
    source: Path | None = None
    #: The job's scratch folder. None in a run of one product, which has no controller.
    folder: Path | None = None


@dataclass(frozen=True)
class Launch:
    """How to start the process of a job."""

    job: Job
    args: list[str]
    root: Path
    #: ``sys.path``, before pytest adds to it.
    path: list[str]
    build: bool
    #: Which of the descriptors 1 and 2 go to the job's log instead of the terminal.
    logged: tuple[int, ...]
    #: Settings for coverage.py, when the controller runs under ``coverage run``.
    coverage: Mapping[str, Any] | None


@dataclass
class Survey:
    """What collection found on one product."""

    #: The binding of each selected test that has one, whether or not it applies here.
    bindings: dict[str, str] = field(default_factory=dict)
    #: The whole binding of each test that has a part which sets no goal.
    given: dict[str, str] = field(default_factory=dict)
    #: The selected tests that do not apply here.
    waiting: list[str] = field(default_factory=list)
    #: The binding of each folder or file that was left unopened.
    closed: dict[str, str] = field(default_factory=dict)
    deselected: int = 0
    #: The bindings of deselected tests, each with one such test. The plan serves them too,
    #: so that ``-k`` runs a test on the products where it failed without.
    spare: dict[str, str] = field(default_factory=dict)
    #: Conditions that some product must meet, for the sake of the collected tests.
    goals: list[str] = field(default_factory=list)
    #: Lines for the report from the collected tests, by section title.
    sections: dict[str, list[str]] = field(default_factory=dict)
    #: The globs, and the node ids of the command line, that matched something.
    matched: list[str] = field(default_factory=list)


class Event(enum.StrEnum):
    """The first item of each event in a job's event file."""

    SELECTED = "selected"  # the ids of the tests to run
    SURVEY = "survey"  # a Survey; after the tests, if xdist runs them
    COLLECT = "collect"  # a CollectReport that failed or was skipped
    START = "start"  # node id, location
    REPORT = "report"  # a TestReport
    #: Short for a bare pass of the test that started last: when, the times, new keywords.
    #: Those who follow a run get it as a REPORT.
    PASS = "pass"
    FINISH = "finish"  # node id, location
    WARNING = "warning"
    MISTAKE = "mistake"  # a usage error
    FAILURE = "failure"  # message, details: the product failed outside any test
    DEBUG = "debug"  # a debugger has the terminal
    INTERRUPT = "interrupt"  # reason: the user wants the whole run to stop
    ASKED = "asked"  # a test or a hook looked at the product
    EXIT = "exit"  # exit status, whether --maxfail caused it


#: The files in a job's folder.
LAUNCH, EVENTS, ANSWERS, LOG = "launch", "events", "answers", "log"
#: What the controller appends to the answers.
GO_ON, STOP = b"+", b"-"
