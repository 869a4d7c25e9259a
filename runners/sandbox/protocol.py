"""The messages between a sandbox and its child: a Setup and its answer, then a reply to each request."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar

from msgspec import Struct

from runners.backends.devices import Device
from runners.cases.case import Case, Verdict

Reply = TypeVar("Reply")
_Reply_co = TypeVar("_Reply_co", covariant=True)

JudgeFunction = Callable[[Any, Case], Verdict]  # gets the started backend


class Setup(Struct, frozen=True):
    """The first message to a child: which backend to start, and how."""

    backend: str
    options: dict[str, str] = {}
    threads: int | None = None
    python_path: tuple[str, ...] = ()  # where else the child may import from
    preload: tuple[str, ...] = ()  # modules that are slow to import, which no case's deadline is for


class Ready(Struct, frozen=True):
    """The child's answer to a Setup: what the started backend says of itself."""

    version: str
    device: Device
    options: dict[str, str]
    libraries: dict[str, str]
    slug: str | None = None  # where the backend names its own column


class Request(Protocol[_Reply_co]):
    """Work for the child. It is pickled, so the child imports only the code that its requests need."""

    def execute(self, backend: Any) -> _Reply_co:
        """Does the work in the child, and returns the reply.

        Raises CaseEnded to give a verdict in place of the reply, and CannotDo to end the run.
        """


class JudgeRequest(NamedTuple):
    """Asks for a case's whole verdict."""

    judge: JudgeFunction
    case: Case

    def execute(self, backend: Any) -> Verdict:
        return self.judge(backend, self.case)
