"""The domain document, in which a team keeps its ops, contracts, capabilities and floors."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from catalog.formats.checking import check_format, check_unique, typed_and_printable
from catalog.rules.availability import Availability, TypeCapabilities, groups_by_type
from catalog.rules.capabilities import Vocabulary
from catalog.rules.versions import version_key
from runners.common.dtypes import canonical_dtype
from runners.common.json_bytes import BadDocument
from runners.contracts.contract import Contract
from runners.documents import FORMAT, Name, Number, VersionText

MAX_OPS = 20_000
MAX_CAPABILITIES = 2_000
MAX_DESCRIPTION = 100_000

# Left out while they are empty, so that a plain document comes back as it was written.
_RARE_FIELDS = {
    "version_extensions",
    "backends",
    "description",
    "deprecated",
    "core_since",
    "reserved",
    "availability",
}


class DomainCapability(Struct, frozen=True, forbid_unknown_fields=True):
    name: Name
    implies: list[Name] = []
    aliases: list[Name] = []


class DomainFloor(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Ops that backends must have.

    Without `backends`, it holds every backend that declares ops in the domain.
    """

    name: Name
    version: Number = 1
    ops: list[Name]
    backends: list[Name] = []


class DomainOpVersion(Struct, frozen=True, forbid_unknown_fields=True):
    since: Number
    dtypes: list[Name] = []
    deprecated: bool = False


class DomainOp(Struct, frozen=True, forbid_unknown_fields=True):
    name: Name
    aliases: list[Name] = []
    category: Annotated[str, Meta(max_length=100)] | None = ""
    marker: bool = False
    description: Annotated[str, Meta(max_length=MAX_DESCRIPTION)] = ""
    versions: list[DomainOpVersion] = []
    contract: Contract | None = field(default_factory=Contract)
    availability: Availability | None = None


class DomainDocument(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A whole domain. A type needs all of its capabilities; an inner list is met by any one member."""

    format: int = FORMAT
    capabilities: Annotated[list[DomainCapability], Meta(max_length=MAX_CAPABILITIES)] = []
    floors: Annotated[list[DomainFloor], Meta(max_length=1000)] = []
    type_capabilities: TypeCapabilities = {}
    version_extensions: dict[VersionText, list[Name]] = {}
    ops: Annotated[list[DomainOp], Meta(max_length=MAX_OPS)]


def read_domain(sent: dict[str, Any]) -> DomainDocument:
    """Checks a domain document that was sent, and returns it in its normal form."""
    check_format(sent.get("format"))
    document = typed_and_printable(sent, DomainDocument)
    check_unique(_names("ops", document.ops))
    check_capabilities(document.capabilities)
    _check_types("type_capabilities", document.type_capabilities)
    check_unique((f"floors[{i}]", f"{floor.name} {floor.version}") for i, floor in enumerate(document.floors))
    known = {name for _, name in _names("ops", document.ops)}
    for index, floor in enumerate(document.floors):
        for position, op in enumerate(floor.ops):
            if op not in known:
                raise BadDocument(f"floors[{index}].ops[{position}]", f"{op!r} is not among the ops.")
    for index, entry in enumerate(document.ops):
        _check_op(f"ops[{index}]", entry)
    return msgspec.structs.replace(document, ops=list(map(_in_normal_form, document.ops)))


def check_capabilities(capabilities: Sequence[DomainCapability]) -> None:
    check_unique(_names("capabilities", capabilities))
    if cycle := vocabulary_of(capabilities).cycle():
        raise BadDocument("capabilities", f"these imply each other in a cycle: {' → '.join(cycle)}.")


def vocabulary_of(
    capabilities: Sequence[DomainCapability],
    type_capabilities: Mapping[str, Sequence[str | list[str]]] = {},
    version_extensions: Mapping[str, Sequence[str]] = {},
) -> Vocabulary:
    return Vocabulary(
        implies={capability.name: capability.implies for capability in capabilities},
        aliases={alias: capability.name for capability in capabilities for alias in capability.aliases},
        version_extensions=version_extensions,
        type_capabilities=groups_by_type(type_capabilities),
    )


def as_json(document: DomainDocument) -> dict[str, Any]:
    """Returns the document as plain JSON, without the rare fields that are empty."""

    def trimmed(fields: dict[str, Any], *also: str) -> dict[str, Any]:
        rare = _RARE_FIELDS.union(also)
        return {name: value for name, value in fields.items() if value or name not in rare}

    plain = trimmed(msgspec.to_builtins(document))
    plain["capabilities"] = [trimmed(capability, "aliases") for capability in plain["capabilities"]]
    plain["floors"] = list(map(trimmed, plain["floors"]))
    plain["ops"] = list(map(trimmed, plain["ops"]))
    for op in plain["ops"]:
        op["versions"] = list(map(trimmed, op["versions"]))
        op["contract"] = {name: value for name, value in op["contract"].items() if value is not None}
        if "availability" in op:
            op["availability"] = trimmed(op["availability"], "type_capabilities")
    return plain


def _names(section: str, entries: Sequence[DomainOp | DomainCapability]) -> Iterator[tuple[str, str]]:
    """Yields each name and alias, after its place."""
    for index, entry in enumerate(entries):
        yield f"{section}[{index}].name", entry.name
        for position, alias in enumerate(entry.aliases):
            yield f"{section}[{index}].aliases[{position}]", alias


def _check_types(place: str, needs: TypeCapabilities) -> None:
    check_unique((f"{place}.{dtype}", canonical_dtype(dtype)) for dtype in needs)


def _check_op(place: str, op: DomainOp) -> None:
    check_unique(
        (f"{place}.versions[{i}].since", str(version.since)) for i, version in enumerate(op.versions)
    )
    needs = op.availability or Availability()
    _check_types(f"{place}.availability.type_capabilities", needs.type_capabilities)
    lowest, highest = needs.min_version, needs.max_version
    if lowest is not None and highest is not None and version_key(lowest) > version_key(highest):
        raise BadDocument(f"{place}.availability.min_version", f"{lowest} is after max_version, {highest}.")
    if needs.core_since is not None and not needs.extensions:
        problem = "means nothing without extensions. Use min_version."
        raise BadDocument(f"{place}.availability.core_since", problem)


def _in_normal_form(op: DomainOp) -> DomainOp:
    return msgspec.structs.replace(
        op,
        category=op.category or "",
        versions=sorted(op.versions, key=lambda version: version.since),
        contract=op.contract or Contract(),
    )
