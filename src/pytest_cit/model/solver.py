"""The SAT solver. This is the only module that imports python-sat."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pysolvers
from pysat.solvers import Minisat22


def _interruptible(call: Callable[..., Any], *args: Any) -> Any:
    """Make Ctrl-C inside the solver an ordinary KeyboardInterrupt."""
    try:
        return call(*args)
    except pysolvers.error:
        # The solver leaves its signal handler by a long jump: SIGINT is still blocked,
        # and the handler is still the solver's.
        if hasattr(signal, "pthread_sigmask"):
            signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
        signal.signal(signal.SIGINT, signal.default_int_handler)
        raise KeyboardInterrupt from None


class Solver:
    """MiniSat 2.2, which obeys phases and gives the same answers in every process."""

    def __init__(self, variables: int, clauses: Iterable[Sequence[int]]) -> None:
        self._solver = Minisat22()
        self.extend(variables, clauses)

    def extend(self, variables: int, clauses: Iterable[Sequence[int]]) -> None:
        """Add clauses, over this many variables in all."""
        if variables:
            # An assignment stops at the highest variable that the solver has seen.
            self._solver.add_clause((variables, -variables))
        for clause in clauses:
            self._solver.add_clause(clause)

    def add(self, clause: Sequence[int]) -> None:
        self._solver.add_clause(clause)

    def solve(self, assumptions: Sequence[int] = (), phases: Sequence[int] = ()) -> bool:
        """Can the assumptions hold together? ``phases`` are literals to try first."""
        if phases:
            self._solver.set_phases(phases)
        return bool(_interruptible(self._solver.solve, assumptions))

    def assignment(self) -> list[int]:
        """After a success: the true literal of each variable, in order."""
        return self._solver.get_model() or []

    def core(self) -> list[int]:
        """After a failure: assumptions that conflict; none if the clauses alone do."""
        return self._solver.get_core() or []

    def propagate(self, assumptions: Sequence[int]) -> list[int]:
        """What unit propagation adds to possible assumptions. It omits what always holds."""
        literals: list[int] = _interruptible(self._solver.propagate, assumptions)[1]
        return literals

    def solve_within(self, propagations: int) -> bool | None:
        """Like ``solve``, but None after this much work. A later call goes on from there."""
        self._solver.prop_budget(propagations)
        answer: bool | None = _interruptible(self._solver.solve_limited)
        return answer

    def propagations(self) -> int:
        """The work done so far, which is the same on every machine."""
        return int(self._solver.accum_stats()["propagations"])


def most_of(
    clauses: Iterable[Sequence[int]], wishes: Iterable[Sequence[int]]
) -> Sequence[int] | None:
    """The true literals of an assignment that meets the clauses and the most wishes (MaxSAT)."""
    from pysat.examples.rc2 import RC2
    from pysat.formula import WCNF

    formula = WCNF()
    for clause in clauses:
        formula.append(list(clause))
    for wish in wishes:
        formula.append(list(wish), weight=1)
    with RC2(formula, solver="minisat22") as optimizer:
        literals: list[int] | None = _interruptible(optimizer.compute)
    return literals
