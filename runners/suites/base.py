"""What passes between a suite and the sandbox. Free of NumPy and ONNX, which only the child needs."""

import difflib
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

from msgspec import Struct

from runners.documents import DEFAULT_DOMAIN, Determinism, FastMath, Outcome, Reason, Timing
from runners.errors import CannotDo

if TYPE_CHECKING:
    from runners.backends.base import Backend
    from runners.sandbox.pool import SandboxPool
    from runners.suites.exhibit import Exhibit


class Case(Struct, frozen=True, kw_only=True):
    name: str
    op: str | None
    about: str | None = None  # the op by which `--op` picks a case that counts toward none
    domain: str = DEFAULT_DOMAIN
    version: int | None = None
    opset: int | None = None
    dtype: str | None = None
    types: dict[str, str] = {}
    lowered: bool = False
    needs: list[str] = []  # the ops that a lowered case runs
    constants: list[str] = []  # the inputs that its model holds
    features: list[str] = []
    payload: bytes = b""  # whatever the suite's `judge` needs


class Verdict(Struct, frozen=True):
    outcome: Outcome
    message: str = ""
    reason: Reason | None = None
    computed_as: str | None = None
    ulps: float | None = None
    inputs_changed: bool | None = None
    as_tried: Case | None = None  # where the backend decided its version, opset or size
    determinism: Determinism | None = None
    fast_math: FastMath | None = None
    timing: Timing | None = None
    evidence: bytes = b""  # from the child, for the suite's `examine`


class Wanted(NamedTuple):
    ops: Sequence[str] = ()
    cases: Sequence[str] = ()
    on_gpu: bool = False

    @property
    def is_everything(self) -> bool:
        return not (self.ops or self.cases)


class Suite(Protocol):
    def cases(self, wanted: Wanted) -> Iterable[Case]:
        """Runs in the parent process. It may give more than is wanted."""

    def judge(self, backend: "Backend", case: Case) -> Verdict:
        """Runs in a child process."""

    def exhibit(self, case: Case) -> "Exhibit":
        """What `opmatrix reproduce` writes."""


@runtime_checkable
class Examiner(Protocol):
    """A suite that takes each case to several children, with the machine to itself."""

    def examine(self, bench: "SandboxPool", case: Case) -> Verdict: ...


def require_known(suite: str, relation: str, asked: Sequence[str], known: Collection[str]) -> None:
    for name in asked:
        if name not in known:
            by_lower_case = {each.lower(): each for each in known}
            close = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.8)
            hint = f" Did you mean {by_lower_case[close[0]]}?" if close else ""
            raise CannotDo(f"The {suite} suite has no case {relation} {name!r}.{hint}")
