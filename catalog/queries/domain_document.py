"""Reads a stored domain back as the document that `opmatrix domain pull` writes."""

from django.db.models import Prefetch

from catalog.formats.checking import fingerprint
from catalog.formats.domain import DomainDocument, DomainFloor, DomainOp, DomainOpVersion
from catalog.models import Domain, Op, OpVersion


def domain_document(domain: Domain) -> DomainDocument:
    versions = Prefetch("versions", OpVersion.objects.only("op_id", "since", "dtypes", "deprecated"))
    ops = Op.objects.current().filter(domain=domain).prefetch_related(versions)
    return DomainDocument(
        capabilities=[capability.as_entry() for capability in domain.capabilities.all()],
        floors=[
            DomainFloor(name=floor.name, version=floor.version, ops=floor.ops, backends=floor.backends)
            for floor in domain.floors.filter(built_in=False)
        ],
        # Sorted, because PostgreSQL does not keep the order of an object's keys.
        type_capabilities=dict(sorted(domain.type_capabilities.items())),
        version_extensions=dict(sorted(domain.version_extensions.items())),
        ops=list(map(_entry, sorted(ops, key=_order))),
    )


def etag_of(document: DomainDocument) -> str:
    return fingerprint(document)


def _order(op: Op) -> tuple[bool, int, str]:
    return op.position is None, op.position or 0, op.name


def _entry(op: Op) -> DomainOp:
    versions = [
        DomainOpVersion(version.since, version.dtypes, version.deprecated) for version in op.versions.all()
    ]
    return DomainOp(
        op.name,
        op.aliases,
        op.category,
        op.marker,
        op.description,
        versions,
        op.contract,
        op.stated_availability,
    )
