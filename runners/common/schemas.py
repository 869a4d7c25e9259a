"""Looks up what ONNX says of a model's node."""

from functools import cache

from onnx import defs

from runners.documents import DEFAULT_DOMAIN


@cache
def schema_of(domain: str, op: str, opset: int) -> defs.OpSchema | None:
    try:
        return defs.get_schema(op, opset, "" if domain == DEFAULT_DOMAIN else domain)
    except defs.SchemaError:
        return None
