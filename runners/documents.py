"""The report and the declaration, typed once for the runner that writes and the server that reads."""

import re
import secrets
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, get_args

from msgspec import UNSET, Meta, Struct, UnsetType, field

FORMAT = 1
DEFAULT_DOMAIN = "ai.onnx"
DEFAULT_BRANCHES = ("main", "master")
MAX_RESULTS = 500_000
MAX_DECLARED_OPS = 50_000
MAX_SLUG = 100
MAX_NUMBER = 2**31 - 1  # of a version or an opset
OF_RANK = "a first input of rank "  # begins a feature of each case of the suite `model`
ONLY_IN_ITS_MODEL = "runs only in its model"  # the feature of a skipped case whose node fails alone
WIDE = "wide"  # the feature of a case whose values a narrower type cannot hold
LARGE_PREFIX = "large-"  # of a form in the sweep: `large-to-int64` is `to-int64` with wide values
EMPTY_TENSOR = "an empty tensor"  # the feature of an explored case with one, and of a node that shows one
EMPTY_OUTPUT = "an empty output"  # of a node that is known to give one
ZERO_SIZE = "a size of zero"  # either, in the suite `model`. A node may have it wherever a size is dynamic
ONLY_AS_ACCURATE = "It is only as accurate as"  # in a failure's message, before the narrower type's name
SHRUNK_TO = "\nIt is shrunk to"  # in a message, between what went wrong and the smallest case that shows it
RIGHT_ALONE = "\nEach node is right alone."  # in the message of a graph that fails
LINK = " → "  # in a feature of a graph, between an op and one that reads its output
GRAPH_INPUT = "input"  # stands for the first op of such a feature, where a node has no neighbour
OUTSIDE_TESTS = "(outside its tests)"  # in the name of a case that is there only when its group breaks
TORCH_DOMAIN = "torch"
# Stored reports hold the next phrases, and support and faults are read from them, so they must not change.
IS_THE_REFERENCE = "It is the reference"  # begins the message of a case with nothing to be compared with
OTHER_SAMPLES_PASS = "The op works in other samples."  # ends the message of a case that fails only in part
SAMPLES_LINE = "Samples:"  # begins the line that counts them, in the message of a case of `opinfo`
NO_KERNEL = "It has no kernel for"  # begins a refusal's message, before the aten op and a full stop
ALSO_LACKS = "It also lacks"  # begins the next line of that, before more of them
FALLS_BACK = "The CPU does the work of"  # begins a fallback's message, before the aten ops
LAWS_SUITE = "laws"  # a failed case of it is a broken tensor law

Outcome = Literal["pass", "fail", "unsupported", "fallback", "error", "crash", "timeout", "skipped"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
FAILURES: tuple[Outcome, ...] = ("fail", "error", "crash", "timeout")

# What a backend refused. `opset` is the model's declared opset, and says nothing about the op;
# `stamp` is this one model under that opset, though it loads under an older one;
# `form` is an attribute, a rank, or an input that it wants as a constant.
Reason = Literal["op", "type", "version", "opset", "stamp", "form"]
REASONS: tuple[Reason, ...] = get_args(Reason)

# Why a narrower type may explain a wrong result: it is as accurate as that type, or its values are large.
Narrowing = Literal["", "accuracy", "wide"]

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
    "FlushSubnormals",
]

SLUG = re.compile(rf"[a-z0-9][a-z0-9._-]{{0,{MAX_SLUG - 1}}}")
SLUG_RULE = "use lower-case letters, digits, dots, hyphens and underscores, as in acme-npu"
LONE_UPLOAD_KEY = re.compile(r"^upload-[0-9a-f]{12}$")  # what `lone_upload_key` makes

Label = Annotated[str, Meta(max_length=200)]
Name = Annotated[str, Meta(min_length=1, max_length=200)]
CaseName = Annotated[str, Meta(min_length=1, max_length=1000)]
Number = Annotated[int, Meta(ge=0, le=MAX_NUMBER)]
Count = Annotated[int, Meta(ge=1, le=2**62)]
VERSION_PATTERN = r"^[0-9]{1,9}(\.[0-9]{1,9}){0,3}$"
VersionText = Annotated[str, Meta(pattern=VERSION_PATTERN)]
Version = VersionText | Number  # never a float, in which 1.10 would be 1.1
ShardNumber = Annotated[int, Meta(ge=1, le=1000)]


class BackendInfo(Struct, frozen=True, kw_only=True):
    """The backend that a report is about, and how it was set up."""

    slug: Annotated[str, Meta(max_length=MAX_SLUG)]
    version: Label | None = None
    device: Label | None = None
    options: dict[str, Any] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)
    driver: Label | None = None
    capabilities: Annotated[list[Name], Meta(max_length=1000)] = field(default_factory=list)  # as detected
    software: bool = False  # a GPU's API, computed on the CPU
    mapped: bool = False  # its ops are reached through our own table, not through an ONNX front end
    # The BACKEND argument of `opmatrix run`, from which a case's command is made.
    runner: Label | None = None


class Result(Struct, frozen=True, kw_only=True, gc=False):
    """How one case ended."""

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
    needs: Annotated[tuple[Name, ...], Meta(max_length=1000)] = ()  # a lowered case's ops
    constants: Annotated[tuple[Name, ...], Meta(max_length=100)] = ()  # of its inputs
    features: Annotated[tuple[Name, ...], Meta(max_length=100)] = ()  # beyond the op's plainest form
    ulps: Annotated[float, Meta(ge=0)] | None = None
    inputs_changed: bool | None = None  # None: not looked at
    flaky: bool = False  # it passed and failed within this run


class Determinism(Struct, frozen=True, kw_only=True):
    """Whether an op gave the same outputs each time that it was run."""

    op: Name
    observed_class: DeterminismClass = field(name="class")
    domain: Label | None = None
    version: Number | None = None
    dtype: Label | None = None
    repeats: Number | None = None
    case: CaseName | None = None
    detail: str | None = None  # what was varied, and what was seen


class FastMath(Struct, frozen=True, kw_only=True):
    """Whether a probe saw the backend take one liberty with floating-point rules."""

    flag: FastMathFlag
    observed: bool
    op: Name | None = None
    domain: Label | None = None
    witness: str | None = None
    case: CaseName | None = None


class Timing(Struct, frozen=True, kw_only=True):
    """The times of one case's runs, in seconds."""

    case: CaseName
    samples: list[Annotated[float, Meta(ge=0)]]
    size: Count | None = None  # elements of its largest tensor
    bytes: Count | None = None  # read and written
    flops: Count | None = None
    host_probe: Annotated[float, Meta(ge=1e-12, le=1e6)] | None = None  # seconds for a fixed loop, meanwhile
    # Other programs kept its threads from the cores. Unset, it stays out of an import and so of its digest.
    cpu_starved: bool | UnsetType = UNSET
    summarised: bool = False  # its one sample is the median of others, which were not kept
    op: Name | None = None
    domain: Label | None = None
    dtype: Label | None = None


Entry = Result | Determinism | FastMath | Timing


class Report(Struct, frozen=True, kw_only=True):
    """The results of one suite on one backend, or of one shard of it."""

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
    base_revision: Label | None = None  # the commit of the base branch that the build holds
    started_at: Annotated[datetime, Meta(tz=True)] | None = None
    partial: bool = False
    results: Annotated[list[Result], Meta(max_length=MAX_RESULTS)] = field(default_factory=list)
    determinism: Annotated[list[Determinism], Meta(max_length=MAX_RESULTS)] = field(default_factory=list)
    fast_math: Annotated[list[FastMath], Meta(max_length=MAX_RESULTS)] = field(default_factory=list)
    timings: list[Timing] = field(default_factory=list)

    def domain_of(self, entry: Entry) -> str:
        return entry.domain or self.domain or DEFAULT_DOMAIN


class DeclaredOp(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One op that a backend claims.

    `versions` is [first, last]. `types` limits type variables other than the one that `dtypes` does.
    """

    name: Name
    versions: tuple[Number | None, Number | None] | None = None
    dtypes: Annotated[list[Name], Meta(min_length=1)] | None = None
    types: dict[Name, list[Name]] = {}
    supported: bool | Literal["partial"] = True
    determinism: DeterminismClass | None = None
    note: Annotated[str, Meta(max_length=10_000)] | None = None


class Opset(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The ops that a backend claims in one domain.

    With `all_available`, it declares every op of the domain that is available on the target. With `probed`,
    its entries are answers to questions, so a type that none lists is unknown.
    """

    domain: Name = DEFAULT_DOMAIN
    version: Version | None = None
    role: Literal["atomic", "extension"] = "atomic"
    all_available: bool = False
    probed: bool = False
    ops: Annotated[list[Name | DeclaredOp], Meta(max_length=MAX_DECLARED_OPS)] = []

    def entries(self) -> list[DeclaredOp]:
        return [DeclaredOp(op) if isinstance(op, str) else op for op in self.ops]


class Target(Struct, frozen=True, forbid_unknown_fields=True):
    """The versions, capabilities and extensions that a backend has.

    `lacks` are capabilities that it does not have, even if one of its others implies them.
    """

    versions: dict[Name, Version] = {}
    capabilities: Annotated[list[Name], Meta(max_length=10_000)] = []
    extensions: list[Name] = []
    lacks: list[Name] = []


class Declaration(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a backend claims to support."""

    format: int
    version: Label | None = None
    device: Label | None = None
    complete: bool = False
    fast_math: list[FastMathFlag] | None = None
    target: Target = field(default_factory=Target)
    opsets: Annotated[list[Opset], Meta(max_length=100)] = []

    def domains(self) -> set[str]:
        return {opset.domain for opset in self.opsets} | self.target.versions.keys()

    def atomic(self) -> Opset | None:
        """Returns the backend's base opset, as opposed to its extensions."""
        return next((opset for opset in self.opsets if opset.role == "atomic"), None)


def lone_upload_key() -> str:
    """Makes a key by which the server knows a repeat of one upload. It names no pipeline."""
    return f"upload-{secrets.token_hex(6)}"


def count_outcomes(results: Iterable[Result]) -> dict[str, int]:
    counts = Counter(result.outcome for result in results)
    return {outcome: counts[outcome] for outcome in OUTCOMES if counts[outcome]}


def is_reference(outcome: str, message: str) -> bool:
    """True for a case that ran, and was skipped because it could only be compared with itself."""
    return outcome == "skipped" and message.startswith(IS_THE_REFERENCE)


def passes_in_part(outcome: str, message: str) -> bool:
    """True for a case of several samples that fails or is refused, although some of them pass."""
    return outcome not in ("pass", "skipped") and message.endswith(OTHER_SAMPLES_PASS)


def narrowing_of(outcome: str, message: str, features: Sequence[str]) -> Narrowing:
    """Returns why a narrower type may explain a failure, or "" if none can.

    Only a wrong result has one: a narrower type explains no error and no crash.
    """
    if outcome != "fail":
        return ""
    if ONLY_AS_ACCURATE in message:
        return "accuracy"
    return "wide" if WIDE in features else ""
