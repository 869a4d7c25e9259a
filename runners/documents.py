"""The report, typed once for the runner that writes it and the server that reads it."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct, field

FORMAT = 1
DEFAULT_DOMAIN = "ai.onnx"
DEFAULT_BRANCHES = ("main", "master")
MAX_RESULTS = 500_000
MAX_SLUG = 100

Outcome = Literal["pass", "fail", "unsupported", "fallback", "error", "crash", "timeout", "skipped"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
FAILURES: tuple[Outcome, ...] = ("fail", "error", "crash", "timeout")

# What a backend refused. `opset` is the model's stamp, and says nothing about the op;
# `form` is an attribute, a rank, or an input that it wants as a constant.
Reason = Literal["op", "type", "version", "opset", "form"]
REASONS: tuple[Reason, ...] = get_args(Reason)

DeterminismClass = Literal["Deterministic", "DeterministicModuloRounding", "NonDeterministic"]
FastMathFlag = Literal[
    "NotNaN",
    "NotInf",
    "UnsignedZero",
    "AllowReciprocal",
    "AllowContraction",
    "AllowReassociation",
    "AllowTransform",
    "ReducedPrecision",
]

SLUG = re.compile(rf"[a-z0-9][a-z0-9._-]{{0,{MAX_SLUG - 1}}}")
SLUG_RULE = "use lower-case letters, digits, dots, hyphens and underscores, as in acme-npu"

Label = Annotated[str, Meta(max_length=200)]
Name = Annotated[str, Meta(min_length=1, max_length=200)]
CaseName = Annotated[str, Meta(min_length=1, max_length=1000)]
Number = Annotated[int, Meta(ge=0, le=2**31 - 1)]
ShardNumber = Annotated[int, Meta(ge=1, le=1000)]


class BackendInfo(Struct, frozen=True, kw_only=True):
    slug: Annotated[str, Meta(max_length=MAX_SLUG)]
    version: Label | None = None
    device: Label | None = None
    options: dict[str, Any] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)
    # The BACKEND argument of `opmatrix run`, from which a case's command is made.
    runner: Label | None = None


class Result(Struct, frozen=True, kw_only=True):
    case: CaseName
    op: Name | None
    outcome: Outcome
    domain: Label | None = None
    version: Number | None = None
    opset: Number | None = None
    dtype: Label | None = None
    types: dict[Label, Label] = field(default_factory=dict)
    computed_as: Label | None = None
    reason: Reason | None = None
    message: str | None = ""
    lowered: bool = False


class Determinism(Struct, frozen=True, kw_only=True):
    op: Name
    observed_class: DeterminismClass = field(name="class")
    domain: Label | None = None
    dtype: Label | None = None
    repeats: Number | None = None


class FastMath(Struct, frozen=True, kw_only=True):
    flag: FastMathFlag
    observed: bool
    op: Name | None = None
    domain: Label | None = None
    witness: str | None = None


class Timing(Struct, frozen=True, kw_only=True):
    case: CaseName
    samples: list[Annotated[float, Meta(ge=0)]]
    op: Name | None = None
    domain: Label | None = None
    dtype: Label | None = None


Entry = Result | Determinism | FastMath | Timing


class Report(Struct, frozen=True, kw_only=True):
    format: int
    key: Label | None = None
    shard: ShardNumber = 1
    shards: ShardNumber = 1
    attempt: Annotated[int, Meta(ge=1, le=2**53)] = 1
    backend: BackendInfo
    suite: Name
    domain: Label | None = DEFAULT_DOMAIN
    revision: Label | None = None
    branch: Label | None = None
    base_branch: Label | None = None
    started_at: Annotated[datetime, Meta(tz=True)] | None = None
    partial: bool = False
    results: Annotated[list[Result], Meta(max_length=MAX_RESULTS)] = field(default_factory=list)
    determinism: list[Determinism] = field(default_factory=list)
    fast_math: list[FastMath] = field(default_factory=list)
    timings: list[Timing] = field(default_factory=list)

    def entries(self) -> list[Entry]:
        return [*self.results, *self.determinism, *self.fast_math, *self.timings]

    def domain_of(self, entry: Entry) -> str:
        return entry.domain or self.domain or DEFAULT_DOMAIN


class JobOrder(Struct, frozen=True):
    """What the server answers a worker that claims a job."""

    backend: str
    suite: str
    ops: list[str]
    attempt: int


def count_outcomes(results: Iterable[Result]) -> dict[str, int]:
    counts = Counter(result.outcome for result in results)
    return {outcome: counts[outcome] for outcome in OUTCOMES if counts[outcome]}
