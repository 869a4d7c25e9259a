"""The parts of the OpenAPI document that drf-spectacular cannot work out: those typed with msgspec."""

from typing import Any

import msgspec
from drf_spectacular.extensions import OpenApiAuthenticationExtension

from runners.documents import JobOrder, Report

_REFERENCE = "#/components/schemas/{name}"


class Receipt(msgspec.Struct):
    """The answer to an upload. The counts are those of the whole run so far."""

    id: int
    url: str
    counts: dict[str, int]
    warnings: list[str]


class Error(msgspec.Struct):
    detail: str
    field: str | None = None


class MatrixBackend(msgspec.Struct):
    slug: str
    version: str | None
    device: str | None
    states: dict[str, int]
    refused_opset: int | None


class MatrixCell(msgspec.Struct, kw_only=True):
    """`total` leaves out the skipped cases. `versions` are those of the op that were tried."""

    declared: str = "unknown"
    measured: str
    passed: int
    total: int
    skipped: int
    determinism: str | None = None
    cost: str | None = None
    versions: tuple[int, ...]
    emulated: tuple[str, ...]
    older_evidence: tuple[str, ...]


class MatrixOp(msgspec.Struct):
    domain: str
    name: str
    category: str
    added_by_upload: bool
    counted: bool
    cells: dict[str, MatrixCell]


class MatrixAnswer(msgspec.Struct):
    backends: list[MatrixBackend]
    ops: list[MatrixOp]
    warnings: list[str]


def reference(struct: type[msgspec.Struct]) -> dict[str, Any]:
    return {"$ref": _REFERENCE.format(name=struct.__name__)}


def add_documents(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    _, schemas = msgspec.json.schema_components(
        [Report, JobOrder, Receipt, Error, MatrixAnswer], ref_template=_REFERENCE
    )
    result["components"].setdefault("schemas", {}).update(schemas)
    return result


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "catalog.api.access.BearerAuthentication"
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
