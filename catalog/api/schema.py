"""The parts of the OpenAPI document that drf-spectacular cannot work out: those typed with msgspec."""

from typing import Any, Literal

import msgspec
from drf_spectacular.authentication import SessionScheme
from drf_spectacular.extensions import OpenApiAuthenticationExtension

from catalog.formats.domain import DomainDocument
from catalog.publishing.fault_answers import FaultAnswer
from catalog.publishing.watched_answers import WantedAnswer, WatchedAnswer
from catalog.queries.availability import AvailabilityQuestion
from catalog.rules.differences import GateVerdict
from catalog.rules.support import Support
from runners.contracts.contract import Contract
from runners.documents import Declaration, Report
from runners.fleet import messages
from runners.model_check.documents import ModelAnswer

_REFERENCE = "#/components/schemas/{name}"


class Receipt(msgspec.Struct):
    """The answer to an upload. The counts are those of the whole run so far.

    `overtaken` says that a higher attempt had replaced it, so that the run does not hold its results.
    """

    id: int
    url: str
    counts: dict[str, int]
    warnings: list[str]
    overtaken: bool


class Error(msgspec.Struct):
    detail: str
    field: str | None = None


class MatrixBackend(msgspec.Struct):
    """`score` counts pairs by their support, or ops where `scored_by` says so.

    `states` counts ops by their `measured` state.
    """

    slug: str
    version: str | None
    device: str | None
    states: dict[str, int]
    declared_states: dict[str, int]
    refused_opset: int | None
    score: dict[str, int]
    scored_by: Literal["pairs", "ops"]
    suites: list[str]


class MatrixCell(msgspec.Struct, kw_only=True):
    """`types` has the support in each type, and `catches` what comes with it. Cases of no type are `untyped`.

    `measured` is the worst outcome of all the cases. `total` leaves out the skipped ones. `versions` are
    those of the op that were tried.
    """

    declared: str
    measured: str
    passed: int
    total: int
    skipped: int
    determinism: str | None = None
    cost: str | None = None
    cost_ratio: float | None = None
    versions: tuple[int, ...]
    emulated: tuple[str, ...]
    older_evidence: tuple[str, ...]
    unavailable: tuple[str, ...]
    findings: list[str]
    works_once_lowered: bool
    lowering_needs: tuple[str, ...]
    types: dict[str, Support]
    catches: dict[str, list[str]]


class MatrixOp(msgspec.Struct):
    domain: str
    name: str
    category: str
    added_by_upload: bool
    marker: bool
    retired: bool
    counted: bool
    contract: Contract
    cells: dict[str, MatrixCell]


class MatrixAnswer(msgspec.Struct):
    backends: list[MatrixBackend]
    ops: list[MatrixOp]
    warnings: list[str]


class ImportReceipt(msgspec.Struct):
    """`counts` are of outcomes, timings, or ops by their support. `unmapped` cases belong to no op."""

    formats: list[str]
    backends: list[str]
    domains: list[str]
    runs: list[int]
    counts: dict[str, int]
    unmapped: int
    warnings: list[str]
    overtaken: bool


class DiffLine(msgspec.Struct):
    """`before` and `after` are outcomes. With `blocks`, it fails the gate."""

    case: str
    op: str | None
    domain: str
    dtype: str | None
    suite: str
    before: str | None
    after: str | None
    message: str
    flaky: bool
    known_issue: int | None
    blocks: bool


class TimingLine(msgspec.Struct):
    """`before` and `after` are seconds. `threshold` is the ratio that noise and the least effect allow."""

    case: str
    op: str | None
    domain: str
    dtype: str | None
    suite: str
    before: float
    after: float
    ratio: float
    threshold: float
    known_issue: int | None
    blocks: bool


class NewFinding(msgspec.Struct):
    """A finding that the base lacks. With `blocks`, it fails the gate."""

    kind: str
    backend: str
    domain: str | None
    op: str | None
    version: int | None
    dtype: str | None
    detail: str
    known_issue: int | None
    blocks: bool


class DiffAnswer(msgspec.Struct, kw_only=True):
    """`base` are the runs that it was compared with. `notices` say where those were not the usual ones."""

    gate: GateVerdict
    base: list[int]
    regressions: list[DiffLine]
    fixes: list[DiffLine]
    added: list[DiffLine]
    missing: list[DiffLine]
    slower: list[TimingLine]
    faster: list[TimingLine]
    timings_compared: int
    new_faults: list[FaultAnswer]
    larger_faults: list[FaultAnswer]
    fixed_faults: list[FaultAnswer]
    new_findings: list[NewFinding]
    notices: list[str]


class GatedRun(msgspec.Struct):
    id: int
    backend: str
    suite: str
    gate: GateVerdict


class GateAnswer(msgspec.Struct):
    """`lost` counts what fails it: passes, and if asked slower cases and findings. `awaited` may yet come."""

    gate: GateVerdict
    lost: int
    runs: list[GatedRun]
    awaited: list[str]
    markdown: str


class PushPlan(msgspec.Struct):
    """What a PUT would change. `etag` is the domain's now."""

    changes: list[str]
    warnings: list[str]
    etag: str
    has_unseen_edits: bool


class FloorName(msgspec.Struct):
    domain: str
    name: str
    version: int


class FloorAnswer(msgspec.Struct):
    """`domain` and `version` are those of the backend's atomic opset. `extensions` go by domain."""

    domain: str | None
    version: int | str | None
    missing: list[str]
    unverified: list[str]
    extensions: dict[str, list[str]]
    floor: FloorName
    held: bool


class NeedAnswer(msgspec.Struct):
    kind: str
    any_of: tuple[str, ...]
    version: str | None
    needed_by: list[str]
    met: bool
    until: str | None = None


class AvailabilityAnswer(msgspec.Struct):
    available: bool
    min_version: str | None
    max_version: str | None
    unmet: list[str]
    needs: list[NeedAnswer]
    warnings: list[str]


class WatchReceipt(msgspec.Struct):
    """`url` is the model's page. With `public`, its name and needs can be read without a login."""

    name: str
    url: str
    needs: int
    replaced: bool
    public: bool


def reference(struct: type[msgspec.Struct]) -> dict[str, Any]:
    """Returns the OpenAPI reference to a struct's schema."""
    return {"$ref": _REFERENCE.format(name=struct.__name__)}


def add_documents(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    """Adds the schemas of the structs to the OpenAPI document."""
    documents = (Report, Declaration, DomainDocument, AvailabilityQuestion)
    fleet = (messages.Heartbeat, messages.Welcome, messages.JobClaim, messages.JobOrder)
    steps = (messages.JobProgress, messages.JobFailure)
    answers = (Receipt, ImportReceipt, PushPlan, MatrixAnswer, FloorAnswer, AvailabilityAnswer, Error)
    models = (ModelAnswer, WatchReceipt, WatchedAnswer, WantedAnswer)
    _, schemas = msgspec.json.schema_components(
        [*documents, *fleet, *steps, *answers, DiffAnswer, GateAnswer, *models], ref_template=_REFERENCE
    )
    # The answer to a PUT is the declaration with these.
    warnings = {"type": "array", "items": {"type": "string"}, "readOnly": True}
    schemas["Declaration"]["properties"]["warnings"] = warnings
    result["components"].setdefault("schemas", {}).update(schemas)
    return result


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "catalog.api.access.BearerAuthentication"
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class LoginScheme(SessionScheme):  # type: ignore[no-untyped-call]
    target_class = "catalog.api.access.ReadingSession"
