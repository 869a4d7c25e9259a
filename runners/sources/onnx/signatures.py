"""An op version's inputs and attributes, read once from its schema, and how arguments are bound to them."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple, cast

import ml_dtypes
import numpy as np
from onnx import AttributeProto, TensorProto, defs, helper, numpy_helper

from runners.cases.values import DType
from runners.common.onnx_types import type_name

COMMON_TYPES: tuple[DType, ...] = tuple(
    map(np.dtype, ("f4", "f2", ml_dtypes.bfloat16, "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"))
)


def common_types(parameter: defs.OpSchema.FormalParameter) -> list[DType]:
    """Returns those of `COMMON_TYPES` that the input or output may have."""
    allowed = set(map(type_name, parameter.types))
    return [dtype for dtype in COMMON_TYPES if dtype.name in allowed]


class BoundArguments(NamedTuple):
    """A node's inputs in their formal order, and its attributes."""

    inputs: list[Any]  # None for one that is left out
    attributes: dict[str, Any]


class Signature:
    """The inputs, outputs and attributes of one version of an op.

    A schema copies its lists on each access, which is too slow for tens of thousands of nodes.
    """

    def __init__(self, schema: defs.OpSchema) -> None:
        self.schema = schema
        self.op: str = schema.name
        self.version: int = schema.since_version
        self.inputs: list[str] = [parameter.name for parameter in schema.inputs]
        self.outputs: list[str] = [parameter.name for parameter in schema.outputs]
        self.attribute_types: dict[str, int] = {
            name: int(cast(int, formal.type)) for name, formal in schema.attributes.items()
        }
        self.defaults = {
            name: attribute_value(formal.default_value)
            for name, formal in schema.attributes.items()
            if formal.default_value.name
        }
        self._varies = [len(parameter.types) > 1 for parameter in schema.inputs]
        self._types = {parameter.name: common_types(parameter) for parameter in schema.outputs}
        self._types |= {parameter.name: common_types(parameter) for parameter in schema.inputs}

    def has(self, name: str) -> bool:
        return name in self.attribute_types or name in self.inputs

    def types_of(self, name: str) -> list[DType]:
        """Returns the common types that an input or an output may have."""
        return self._types[name]

    def takes(self, index: int, dtype: DType) -> bool:
        """True unless `dtype` is a common type that the input may not have. The checker finds the rest."""
        allowed = self._types[self.inputs[min(index, len(self.inputs) - 1)]]
        return dtype in allowed or not allowed or dtype not in COMMON_TYPES

    def may_vary(self, index: int) -> bool:
        """True if that input may have several types. The last one may be variadic."""
        return self._varies[min(index, len(self._varies) - 1)]

    def bind(self, inputs: Sequence[Any], named: Mapping[str, Any]) -> BoundArguments:
        """Sorts the arguments into this version's inputs and attributes.

        Each of `named` is an input or an attribute, whichever this version has. None leaves it out.
        """
        values = list(inputs) + [None] * (len(self.inputs) - len(inputs))
        attributes = {}
        for name, value in named.items():
            if value is None:
                continue
            if name in self.inputs:
                values[self.inputs.index(name)] = _as_input(value)
            else:
                attributes[name] = _as_attribute(value, self.attribute_types[name])
        while values and values[-1] is None:
            values.pop()
        return BoundArguments(values, attributes)


@cache
def schemas_by_op() -> dict[str, list[defs.OpSchema]]:
    """Returns the schemas of each op in ONNX's main domain, oldest first."""
    schemas: dict[str, list[defs.OpSchema]] = {}
    for schema in sorted(defs.get_all_schemas_with_history(), key=attrgetter("name", "since_version")):
        if not schema.domain:
            schemas.setdefault(schema.name, []).append(schema)
    return schemas


@cache
def signature_of(op: str, opset: int) -> Signature | None:
    """Returns the signature of the op's version in force under that opset, if there is one."""
    history = schemas_by_op().get(op, [])
    in_force = history[: bisect_right(history, opset, key=attrgetter("since_version"))]
    return Signature(in_force[-1]) if in_force and not in_force[-1].deprecated else None


def attribute_value(attribute: AttributeProto) -> Any:
    """Returns the attribute's value, with text as str and a tensor as an array."""
    return _as_attribute(helper.get_attribute_value(attribute), attribute.type)


def _as_input(value: Any) -> Any:
    is_empty_list = isinstance(value, list | tuple) and not value  # NumPy would make it floats
    return np.asarray(value, np.int64 if is_empty_list else None)


def _as_attribute(value: Any, attribute_type: int) -> Any:
    """Returns the value as the model will hold it, so floats are rounded to float32."""
    match attribute_type:
        case AttributeProto.INT:
            return helper.np_dtype_to_tensor_dtype(value) if isinstance(value, np.dtype) else int(value)
        case AttributeProto.FLOAT:
            return float(np.float32(value))
        case AttributeProto.STRING:
            return value.decode() if isinstance(value, bytes) else value
        case AttributeProto.INTS:
            return [int(number) for number in value]
        case AttributeProto.FLOATS:
            return [float(np.float32(number)) for number in value]
        case AttributeProto.STRINGS:
            return [_as_attribute(text, AttributeProto.STRING) for text in value]
        case AttributeProto.TENSOR:
            return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)
    return value
