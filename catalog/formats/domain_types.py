"""Gives a document's types the names that cases and filters use."""

from msgspec.structs import replace

from catalog.formats.domain import DomainDocument, DomainOp
from runners.common.dtypes import numpy_spelling


def with_numpy_names(document: DomainDocument) -> tuple[DomainDocument, list[str]]:
    """Returns the document with NumPy's names for its types, and a warning for each that it renames."""
    op_versions = (version for op in document.ops for version in op.versions)
    allowed = (dtype for version in op_versions for dtype in version.dtypes)
    names = {dtype: numpy_spelling(dtype) for dtype in (*allowed, *document.type_capabilities)}

    def renamed(op: DomainOp) -> DomainOp:
        versions = [
            replace(version, dtypes=list(dict.fromkeys(names[dtype] for dtype in version.dtypes)))
            for version in op.versions
        ]
        return replace(op, versions=versions)

    needs = {names[dtype]: groups for dtype, groups in document.type_capabilities.items()}
    warnings = [
        f"The type {written} is stored as {name}." for written, name in names.items() if name != written
    ]
    return replace(document, ops=list(map(renamed, document.ops)), type_capabilities=needs), warnings
