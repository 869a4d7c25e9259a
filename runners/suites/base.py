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
    """It is also a `Judge`, or an `Examiner`, or both."""

    def cases(self, wanted: Wanted) -> Iterable[Case]:
        """Runs in the parent process. It may give more than is wanted."""

    def exhibit(self, case: Case) -> "Reproduction | LawReproduction | CallReproduction":
        """What `opmatrix reproduce` writes."""


class Hunter(Protocol):
    """A suite that can go on for ever, and keep the failures that it finds."""

    corpus_suffix: str  # of its files in a corpus

    def hunt(self, wanted: Wanted, seed: int) -> Iterator[Case | None]:
        """Endless, and the same for the same seed. None stands for a try that gave no case."""

    def kept_bytes(self, case: Case) -> bytes:
        """The file for a case as it was tried."""

    def kept_case(self, path: Path) -> Case | None:
        """None if the file is another suite's."""


class Judge(Protocol):
    def judge(self, backend: "Backend", case: Case) -> Verdict:
        """Runs in a child process."""


@runtime_checkable
class Examiner(Protocol):
    """It takes one case at a time, unless it has `is_parallel = True`."""

    def examine(self, pool: "SandboxPool", case: Case) -> Verdict:
        """Runs in the parent, and may ask several children for work."""
