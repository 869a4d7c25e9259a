"""What a suite is to the runner."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from runners.cases.case import Case, Verdict, Wanted, require_known

if TYPE_CHECKING:
    from runners.backends.base import Backend
    from runners.cases.reproduction import LawReproduction, Reproduction
    from runners.sandbox.pool import SandboxPool

__all__ = ["Case", "Examiner", "Judge", "Suite", "Verdict", "Wanted", "require_known"]


class Suite(Protocol):
    """It is also a `Judge`, or an `Examiner`, or both."""

    def cases(self, wanted: Wanted) -> Iterable[Case]:
        """Runs in the parent process. It may give more than is wanted."""

    def exhibit(self, case: Case) -> "Reproduction | LawReproduction":
        """What `opmatrix reproduce` writes."""


class Judge(Protocol):
    def judge(self, backend: "Backend", case: Case) -> Verdict:
        """Runs in a child process."""


@runtime_checkable
class Examiner(Protocol):
    """It takes one case at a time, unless it has `is_parallel = True`."""

    def examine(self, pool: "SandboxPool", case: Case) -> Verdict:
        """Runs in the parent, and may ask several children for work."""
