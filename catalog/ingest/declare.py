"""Stores a backend's declaration, and keeps the earlier ones."""

from collections.abc import Iterator, Sequence

from django.db import transaction

from catalog.formats.checking import fingerprint, some
from catalog.formats.declaration import ReceivedDeclaration, stored_declaration, stored_document
from catalog.ingest.derive import lock_backend
from catalog.ingest.new_ops import OpName, ensure_ops, warnings_about_ops
from catalog.ingest.shared_domains import admit_ops
from catalog.ingest.target_names import warnings_about_target
from catalog.models import Backend, Domain, Op, OpVersion, StoredDeclaration
from catalog.rules.branch_state import is_default_branch
from runners.common.dtypes import canonical_dtype, is_container
from runners.documents import Declaration


@transaction.atomic
def declare(
    slug: str, received: ReceivedDeclaration, sender: str, limited_to: Sequence[str] = ()
) -> list[str]:
    """Stores the backend's declaration, and returns warnings.

    The one in force, sent again, changes nothing.
    """
    backend = lock_backend(Backend.objects.get_or_create(slug=slug)[0])
    declaration = received.declaration
    warnings = [
        *warnings_about_ops(_named_ops(declaration), "added and marked as such"),
        *_doubts(declaration),
        *warnings_about_target(declaration),
        *admit_ops(_named_ops(declaration), limited_to),
    ]
    digest = fingerprint(stored_document(received.compressed))
    if not (backend.declaration and backend.declaration.digest == digest):
        backend.declaration = StoredDeclaration.objects.create(
            backend=backend,
            version=declaration.version or "",
            device=declaration.device or "",
            digest=digest,
            sender=sender,
            document=received.compressed,
        )
        backend.save(update_fields=["declaration"])
        link_declared(backend)
    return warnings


def is_from_default_branch(
    slug: str, branch: str, base_branch: str, *, is_repository_default: bool = False
) -> bool:
    """True if what is sent from this branch may change the matrix.

    Only runs have branches. Anything else from another branch would change the matrix for everyone.
    """
    configured = Backend.objects.filter(slug=slug).values_list("default_branch", flat=True).first()
    if is_repository_default and not configured:  # a new backend has no setting yet
        configured = branch
    return is_default_branch(configured or "", branch, base_branch)


def link_declared(backend: Backend) -> None:
    """Derives which domains and ops the declaration in force names."""
    if backend.declaration is None:
        return
    declaration = stored_declaration(bytes(backend.declaration.document))
    names = sorted({opset.domain for opset in declaration.opsets if opset.ops or opset.all_available})
    backend.declared_domains.set(Domain.objects.get_or_create(name=name)[0] for name in names)
    backend.declared_ops.set(ensure_ops(_named_ops(declaration)).values())


def _named_ops(declaration: Declaration) -> set[OpName]:
    return {(opset.domain, entry.name) for opset in declaration.opsets for entry in opset.entries()}


def _doubts(declaration: Declaration) -> Iterator[str]:
    """Yields a warning for each part of the declaration that may not mean what its sender thinks."""
    for opset in declaration.opsets:
        if opset.all_available and not Op.objects.current().filter(domain__name=opset.domain).exists():
            yield f"{opset.domain} has no ops yet. They follow once its grammar is imported, or it is pushed."
        versions = OpVersion.objects.filter(op__domain__name=opset.domain).values_list("dtypes", flat=True)
        allowed = {canonical_dtype(dtype) for dtypes in versions for dtype in dtypes}
        claimed = {
            dtype for entry in opset.entries() for dtype in entry.dtypes or () if not is_container(dtype)
        }
        odd = sorted(dtype for dtype in claimed if canonical_dtype(dtype) not in allowed)
        if allowed and odd:
            yield f"Types that no op of {opset.domain} allows: {some(odd)}."
        has_versions = bool(allowed) and versions.filter(since__gt=1).exists()
        if has_versions and opset.role == "atomic" and opset.domain not in declaration.target.versions:
            yield (
                f"target.versions lacks {opset.domain}, so an open range claims all later versions. "
                "For an import, give the newest as the parameter opset."
            )
