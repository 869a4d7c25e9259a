"""What passes between a suite and the sandbox. Free of NumPy and ONNX, which only the child needs."""

from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from runners.documents import Outcome, Reason

if TYPE_CHECKING:
    from runners.backends.base import Backend


class Case(Struct, frozen=True):
    name: str
    domain: str
    op: str
    version: int
    opset: int
    dtype: str
    types: dict[str, str]
    lowered: bool
    payload: bytes  # whatever the suite's `judge` needs
    needs: list[str] = []  # the ops that a lowered case runs


class Verdict(Struct, frozen=True):
    outcome: Outcome
    message: str = ""
    reason: Reason | None = None
    computed_as: str | None = None


class Suite(Protocol):
    def cases(self) -> list[Case]:
        """Runs in the parent process."""

    def judge(self, backend: "Backend", case: Case) -> Verdict:
        """Runs in a child process."""
