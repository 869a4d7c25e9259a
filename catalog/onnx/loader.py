"""Loads ONNX's op schemas. It adds and refreshes, and never removes what another version had."""

import re
import textwrap
from collections.abc import Iterable, Sequence

from django.db import transaction
from onnx import defs

from catalog.models import Domain, Op, OpVersion
from catalog.onnx.categories import category_of
from catalog.onnx.defaults import load_built_in_floor, load_default_contracts
from runners.common.onnx_types import domain_name, leading_parameters, type_name

_DOCS = "https://github.com/onnx/onnx/blob/main/docs/"
_RELATIVE_LINK = re.compile(r"\]\((?=[\w.-]+\.md)")
_SUFFIXES = {
    defs.OpSchema.FormalParameterOption.Optional: "?",
    defs.OpSchema.FormalParameterOption.Variadic: "…",
}


@transaction.atomic
def load_onnx_catalog(schemas: Iterable[defs.OpSchema] | None = None) -> int:
    """Adds or refreshes every schema's op and version, and returns how many versions are new."""
    ordered = sorted(schemas or defs.get_all_schemas_with_history(), key=lambda schema: schema.since_version)
    newest = {(schema.domain, schema.name): schema for schema in ordered}
    domains = {
        name: Domain.objects.update_or_create(
            name=domain_name(name), defaults={"curated": True, "source": Domain.Source.ONNX}
        )[0]
        for name in {name for name, _ in newest}
    }
    ops = {key: _catalogued_op(domains[schema.domain], schema) for key, schema in newest.items()}
    known = OpVersion.objects.count()
    OpVersion.objects.bulk_create(
        [_version(ops[schema.domain, schema.name], schema) for schema in ordered],
        update_conflicts=True,
        unique_fields=["op", "since"],
        update_fields=["deprecated", "dtypes", "types", "signature", "documentation"],
    )
    load_default_contracts()
    load_built_in_floor()
    return OpVersion.objects.count() - known


def _catalogued_op(domain: Domain, schema: defs.OpSchema) -> Op:
    op, _ = Op.objects.get_or_create(
        domain=domain, name=schema.name, defaults={"category": category_of(schema)}
    )
    if op.added_by_upload:  # an upload from a newer ONNX named it first
        op.added_by_upload = False
        op.category = op.category or category_of(schema)
        op.save()
    return op


def _version(op: Op, schema: defs.OpSchema) -> OpVersion:
    return OpVersion(
        op=op,
        since=schema.since_version,
        deprecated=schema.deprecated,
        dtypes=sorted(map(type_name, leading_parameters(schema)[0].types)),
        types={
            constraint.type_param_str: sorted(map(type_name, constraint.allowed_type_strs))
            for constraint in schema.type_constraints
        },
        signature=f"({_parameters(schema.inputs)}) → {_parameters(schema.outputs)}",
        documentation=_RELATIVE_LINK.sub(f"]({_DOCS}", textwrap.dedent(schema.doc or "").strip()),
    )


def _parameters(parameters: Sequence[defs.OpSchema.FormalParameter]) -> str:
    def described(parameter: defs.OpSchema.FormalParameter) -> str:
        is_variable = "(" not in parameter.type_str
        its_type = parameter.type_str if is_variable else type_name(parameter.type_str)
        return f"{parameter.name}{_SUFFIXES.get(parameter.option, '')}: {its_type}"

    return ", ".join(map(described, parameters))
