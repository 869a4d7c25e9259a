"""A team's ops as the document that `domain push` sends."""

import inspect
from typing import Any

import msgspec

from runners.backends.kernels.library import OP_VERSION, KernelOp, OpSet
from runners.documents import FORMAT


def domain_document(domain: OpSet) -> dict[str, Any]:
    return {"format": FORMAT, "ops": [_entry(op) for op in domain.ops.values()]}


def _entry(op: KernelOp) -> dict[str, Any]:
    # A function of NumPy's own may be the reference, and its manual is not the op's.
    is_own = inspect.isfunction(op.reference) and not op.reference.__module__.startswith("numpy")
    return {
        "name": op.name,
        "category": op.category,
        "description": (inspect.getdoc(op.reference) or "") if is_own else "",
        "versions": [{"since": OP_VERSION, "dtypes": list(op.dtypes)}],
        "contract": msgspec.to_builtins(op.contract),
    }
