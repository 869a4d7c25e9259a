"""What ONNX's schemas say of a model and its nodes."""

from functools import cache

from onnx import ModelProto, defs, shape_inference

from runners.documents import DEFAULT_DOMAIN

_UNREAD_WEIGHT = "Cannot parse data from external tensors"


@cache
def schema_of(domain: str, op: str, opset: int) -> defs.OpSchema | None:
    try:
        return defs.get_schema(op, opset, "" if domain == DEFAULT_DOMAIN else domain)
    except defs.SchemaError:
        return None


def inferred_by_onnx(model: ModelProto) -> tuple[ModelProto, str]:
    """Returns the model with its values' types, and ONNX's objection to it, or "".

    A weight that was not read is no objection.
    """
    try:
        return shape_inference.infer_shapes(model, check_type=True, strict_mode=True), ""
    except Exception as error:  # of several kinds, from native code
        fault = "" if _UNREAD_WEIGHT in str(error) else str(error)
    try:
        return shape_inference.infer_shapes(model), fault
    except Exception as error:
        return model, fault or str(error)
