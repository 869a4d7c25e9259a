"""A case and its verdict. Free of NumPy, which the parent of a cached run never loads."""

import difflib
from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec import Struct

from runners.documents import DEFAULT_DOMAIN, Determinism, FastMath, Outcome, Reason, Timing
from runners.errors import CannotDo


class Case(Struct, frozen=True, kw_only=True):
    """One thing to try, with the facts that its result reports."""

    name: str
    op: str | None
    about: str | None = None  # the op by which `--op` picks a case that counts toward none
    domain: str = DEFAULT_DOMAIN
    version: int | None = None
    opset: int | None = None
    dtype: str | None = None
    types: dict[str, str] = {}
    lowered: bool = False
    needs: list[str] = []  # the ops that a lowered case, or a graph, runs
    constants: list[str] = []  # the inputs that its model holds
    features: list[str] = []
    accompanies_any_op: bool = False  # `--op` keeps it, since the others are held against it
    payload: bytes = b""  # what its source needs to make its trial, or the trial itself

    @property
    def family(self) -> str:
        """Its op, or else the first word of its name."""
        return self.op or self.name.partition(".")[0]

    @property
    def ops(self) -> list[str]:
        """The ops by which `--op` picks it."""
        own = self.op or self.about
        return [own] if own else self.needs

    @property
    def reported_domain(self) -> str | None:
        """Its domain, or None for ONNX's main one, which a report leaves unsaid."""
        return None if self.domain == DEFAULT_DOMAIN else self.domain


class Verdict(Struct, frozen=True):
    """How a case ended, with whatever was measured on the way."""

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
    transfer_failed: bool = False  # it is worth another try in a fresh process
    evidence: bytes = b""  # from a suite's `judge` to its `examine`. Ours send typed requests instead


class CaseEnded(Exception):
    """The case got its verdict before there were outputs to compare."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.message)
        self.verdict = verdict


class Wanted(NamedTuple):
    """The ops and the cases that a run asks a suite for. With neither, it wants all."""

    ops: Sequence[str] = ()
    cases: Sequence[str] = ()
    on_gpu: bool = False

    @property
    def is_everything(self) -> bool:
        return not (self.ops or self.cases)


def most_telling_refusal(refusals: Sequence[Verdict]) -> Verdict:
    """Picks one of the refusals of an op's versions.

    They come newest first. A refusal of the newest opset says least about the op.
    """
    return min(refusals, key=lambda refusal: refusal.reason == "opset")


def require_known(suite: str, relation: str, asked: Sequence[str], known: Collection[str]) -> None:
    """Raises CannotDo, with a spelling hint, for the first name that the suite does not have."""
    for name in asked:
        if name not in known:
            by_lower_case = {spelling.lower(): spelling for spelling in known}
            close = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.8)
            hint = f" Did you mean {by_lower_case[close[0]]}?" if close else ""
            raise CannotDo(f"The {suite} suite has no case {relation} {name!r}.{hint}")
