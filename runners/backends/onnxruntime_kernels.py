"""ONNX Runtime's kernel registry, as a declaration. It is not complete: some ops run without a kernel."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from onnx import defs
from onnxruntime.capi import _pybind_state as native

from runners.backends.base import Unsupported, identity_model
from runners.backends.onnxruntime import OnnxRuntime
from runners.backends.onnxruntime_refusals import serves
from runners.common.onnx_types import domain_name, type_name
from runners.documents import DEFAULT_DOMAIN, FORMAT, Declaration, DeclaredOp, Opset, Target
from runners.errors import CannotDo


def declare(runtime: OnnxRuntime) -> Declaration:
    newest = _newest_opset(runtime)
    entries: dict[str, list[DeclaredOp]] = defaultdict(list)
    for domain, entry in _entries(runtime.provider.name):
        entries[domain].append(entry)
    opsets = [
        Opset(domain=domain, role="extension", ops=_merged(ops))
        for domain, ops in sorted(entries.items())
        if domain != DEFAULT_DOMAIN
    ]
    return Declaration(
        format=FORMAT,
        version=runtime.version,
        target=Target({DEFAULT_DOMAIN: str(newest)}),
        opsets=[Opset(version=newest, ops=_merged(entries[DEFAULT_DOMAIN])), *opsets],
    )


def _newest_opset(runtime: OnnxRuntime) -> int:
    known = (schema.since_version for schema in native.get_all_operator_schema() if not schema.domain)
    for opset in range(max(defs.onnx_opset_version(), *known), 0, -1):
        try:
            runtime.load(identity_model(opset=opset))
        except Unsupported:
            continue
        return opset
    raise CannotDo("ONNX Runtime loads no opset at all.")


def _entries(provider: str) -> Iterator[tuple[str, DeclaredOp]]:
    schemas: dict[tuple[str, str], dict[int, Any]] = defaultdict(dict)
    for schema in native.get_all_operator_schema():
        schemas[schema.domain, schema.name][schema.since_version] = schema
    for kernel in native.get_all_opkernel_def():
        # It keeps ops of its own in ONNX's domain, such as MemcpyToHost. They are no rows of ONNX's table.
        if kernel.provider != provider or not (kernel.domain or defs.has(kernel.op_name)):
            continue
        forms = schemas[kernel.domain, kernel.op_name]
        for since in (version for version in forms if serves(kernel.version_range, version)):
            last = min((later - 1 for later in forms if later > since), default=None)
            dtypes, others = _types(kernel.type_constraints, forms[since])
            yield domain_name(kernel.domain), DeclaredOp(kernel.op_name, (since, last), dtypes, others)


def _types(
    constraints: Mapping[str, Sequence[str]], schema: Any
) -> tuple[list[str] | None, dict[str, list[str]]]:
    """Returns a kernel's types for its leading type variable, and those for each of the others.

    A kernel takes any type for a variable that it does not constrain.
    """
    listed = {variable: sorted(map(type_name, types)) for variable, types in sorted(constraints.items())}
    leading = [*(formal for formal in schema.inputs if len(formal.types) > 1), *schema.outputs]
    dtypes = listed.pop(leading[0].typeStr, None) if leading else None
    return dtypes or None, listed


def _merged(entries: Sequence[DeclaredOp]) -> list[str | DeclaredOp]:
    """Joins the entries that differ only in their leading type, since there is a kernel for each type."""
    alike: dict[str, list[DeclaredOp]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: (entry.name, entry.versions and entry.versions[0])):
        alike[repr((entry.name, entry.versions, entry.types, entry.dtypes is None))].append(entry)
    return [
        DeclaredOp(
            same[0].name,
            same[0].versions,
            sorted({dtype for entry in same for dtype in entry.dtypes or ()}) or None,
            same[0].types,
        )
        for same in alike.values()
    ]
