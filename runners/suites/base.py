"""What a suite is to the runner."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from runners.cases.case import Case, Verdict, Wanted, require_known

if TYPE_CHECKING:
    from runners.backends.base import Backend
    from runners.cases.reproduction import CallReproduction, LawReproduction, Reproduction
    from runners.sandbox.pool import SandboxPool

__all__ = ["Case", "Examiner", "Hunter", "Judge", "Suite", "Verdict", "Wanted", "require_known"]


class Suite(Protocol):
    """A source of cases with a check. It is also a `Judge`, or an `Examiner`, or both."""

    def cases(self, wanted: Wanted) -> Iterable[Case]:
        """Returns the wanted cases, and perhaps more. This runs in the parent process."""

    def exhibit(self, case: Case) -> "Reproduction | LawReproduction | CallReproduction":
        """Returns what `opmatrix reproduce` writes for the case."""


class Hunter(Protocol):
    """A suite that can go on for ever, and keep the failures that it finds."""

    corpus_suffix: str  # of its files in a corpus

    def hunt(self, wanted: Wanted, seed: int) -> Iterator[Case | None]:
        """Yields new cases for ever, the same for the same seed. None stands for a try that gave none."""

    def kept_bytes(self, case: Case) -> bytes:
        """Returns the corpus file for a case as it was tried."""

    def kept_case(self, path: Path) -> Case | None:
        """Reads a corpus file. Returns None if it is another suite's."""


class Judge(Protocol):
    """A suite that gives a case its verdict inside the child, with the backend at hand."""

    def judge(self, backend: "Backend", case: Case) -> Verdict:
        """Runs the case on the backend, and returns its verdict."""


@runtime_checkable
class Examiner(Protocol):
    """A suite that gives a case its verdict from the parent, by sending requests to children.

    It takes one case at a time, unless it has `is_parallel = True`.
    """

    def examine(self, pool: "SandboxPool", case: Case) -> Verdict:
        """Returns the case's verdict. It may ask several of the pool's children for work."""
