"""The result of a run. Plain data: every report format renders this and nothing else."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from pytest_cit.model import Value

Outcome: TypeAlias = Literal[
    "passed", "failed", "error", "skipped", "xfailed", "xpassed", "crashed", "timeout"
]
Status: TypeAlias = Literal["passed", "failed", "build-failed", "not-run"]
Origin: TypeAlias = Literal["plan", "top-up"]

Kind: TypeAlias = Literal[
    "always", "disruption", "hidden-dependency", "core-feature", "interaction", "unstable"
]

FAILURES: frozenset[Outcome] = frozenset({"failed", "error", "crashed", "timeout"})


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a test, or a whole product, failed."""

    #: One line, such as ``AssertionError: assert 1 == 2``.
    message: str
    #: The traceback, or the output of the build.
    details: str = ""
    #: The ``file:line`` where it was raised, if that is known.
    where: str = ""
    #: No fault of the product, such as a conflict of composition: no feature is blamed for it.
    excused: bool = False


@dataclass
class ProductResult:
    id: str
    #: Every concrete feature.
    features: dict[str, Value]
    #: What ``--cit-product`` takes to give this product on any machine.
    condition: str = ""
    origin: Origin = "plan"
    status: Status = "not-run"
    seconds: float = 0.0
    #: A failure that belongs to no test: of the build, a conftest or the process.
    failure: Failure | None = None
    #: It built, finished and ran a test, so its interactions count as covered.
    covers: bool = False


@dataclass(slots=True)
class TestResult:
    """One test, by its id without a product; or a file that could not be collected."""

    __test__ = False

    #: The binding, or "" for none.
    requires: str = ""
    #: By product id. There is no entry where the test did not apply or was not collected.
    results: dict[str, Outcome] = field(default_factory=dict)
    failures: dict[str, Failure] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        """Did it fail on some product?"""
        return not FAILURES.isdisjoint(self.results.values())

    @property
    def evidence(self) -> dict[str, Outcome]:
        """The results that say something about their products."""
        excused = {id for id, failure in self.failures.items() if failure.excused}
        results = self.results
        return {id: results[id] for id in results if id not in excused} if excused else results


@dataclass(frozen=True)
class Tally:
    """How many interactions are valid, and how many of them were covered."""

    valid: int
    covered: int


@dataclass
class Cause:
    """A minimal choice of values, beyond their bindings, that makes these tests fail."""

    when: dict[str, Value]
    kind: Kind
    #: Shown by probes. Otherwise it is a suspect.
    confirmed: bool
    #: None of them, for a cause of products that do not build.
    tests: list[str]
    #: A command that was seen to fail.
    reproduce: str = ""
    #: ``when`` as a condition.
    condition: str = ""
    #: The ids of the run's products that failed for it.
    products: list[str] = field(default_factory=list)
    #: One of its failures.
    failure: Failure | None = None
    #: What to add to the model, where the model is what is wrong.
    advice: str = ""
    accepted: bool = False
    #: The user's reason for accepting it.
    reason: str = ""


@dataclass
class Shard:
    """Which part of a plan a report holds, and what ``merge`` needs to check the whole."""

    number: int
    count: int
    #: A digest of the model, the plan and the selection of tests; the same in every shard.
    plan: str
    #: The ids of all the plan's products, in order, and what they cover together.
    products: list[str]
    coverage: Tally
    #: Every test that this shard collected, on any product, with its binding or "".
    collected: dict[str, str]
    #: The strength of a binding's goal.
    bound_t: int = 0
    #: By binding, the ids of this shard's products on which a test of it ran.
    exercised: dict[str, list[str]] = field(default_factory=dict)
    #: How many interactions the goal has, for each binding that missed one of its products here.
    missed: dict[str, int] = field(default_factory=dict)


@dataclass
class Section:
    """Findings of a further part, such as the branches that were missed, as plain text."""

    title: str
    lines: list[str]


@dataclass
class Report:
    t: int
    products: list[ProductResult]
    #: What was really tested: a product that did not build, or ran no test, covers nothing.
    coverage: Tally
    tests: dict[str, TestResult] = field(default_factory=dict)
    lower_bound: int = 1
    seed: int = 0
    #: The bindings that fell short of their goal.
    shortfalls: dict[str, Tally] = field(default_factory=dict)
    #: Collected tests that ran on no product.
    unrun: list[str] = field(default_factory=list)
    #: Anything else that the reader must know, a sentence each.
    notes: list[str] = field(default_factory=list)
    #: Why the run stopped early, if it did.
    stopped: str = ""
    #: Most telling first.
    causes: list[Cause] = field(default_factory=list)
    probes: int = 0
    #: The interactions covered by the first product, the first two, and so on.
    curve: list[int] = field(default_factory=list)
    #: The share of the usage weight that was covered, if the model has ``usage``.
    weight_coverage: float | None = None
    #: Under coverage.py: for each file, the lines that only some products reach, in groups
    #: such as ``{"12-14, 20": ["default", "k7f2qa"]}``.
    lines: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    sections: list[Section] = field(default_factory=list)
    shard: Shard | None = None
    #: pytest's exit status.
    exit_status: int = 0
