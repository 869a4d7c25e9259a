"""Ops that make a tensor from attributes, from a few numbers, or from the shape of another."""

import math
from fractions import Fraction

import numpy as np

from runners.cases.values import DType
from runners.sources.onnx.references.accuracy import precise
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.registry import Outputs, reference
from runners.sources.onnx.references.sizes import integer_list, require_shape

_CONSTANT_TYPES = {
    "value": None,
    "value_float": np.float32,
    "value_floats": np.float32,
    "value_int": np.int64,
    "value_ints": np.int64,
    "value_string": object,
    "value_strings": object,
}


@reference("Shape", non_finite=True)
def shape_of(call: Call) -> Outputs:
    return [np.array(call["data"].shape[call.get("start") : call.get("end")], np.int64)]


@reference("Size", non_finite=True)
def size_of(call: Call) -> Outputs:
    return [np.array(call["data"].size, np.int64)]


@reference("Constant", non_finite=True)
def constant(call: Call) -> Outputs:
    names = [name for name in _CONSTANT_TYPES if call.get(name) is not None]
    require(len(names) == 1, "It must have exactly one dense value.")
    (name,) = names
    return [np.asarray(call[name], _CONSTANT_TYPES[name])]


@reference("ConstantOfShape", non_finite=True)
def constant_of_shape(call: Call) -> Outputs:
    shape, value = integer_list(call, "input"), call.get("value", np.zeros(1, np.float32))
    require_shape(shape)
    return [np.full(shape, value.reshape(()))]


@reference("EyeLike", non_finite=True)
def eye_like(call: Call) -> Outputs:
    data = call["input"]
    rows, columns = data.shape
    return [np.eye(rows, columns, call["k"], call.type_named("dtype", data.dtype))]


@reference("Range")
def arange(call: Call) -> Outputs:
    require(all(value.ndim == 0 for value in call.inputs), "Its inputs must be scalars.")
    is_stashed = call.is_float and call.dtype.itemsize == 2
    working_type = call.type_named("stash_type", call.dtype) if is_stashed else call.dtype
    count = _range_length(call, working_type)
    start, delta = call["start"], call["delta"]
    if not call.is_float:
        return [(start + delta * np.arange(count)).astype(call.dtype)]
    values = precise(start) + precise(delta) * np.arange(count)
    if np.all(values.astype(call.dtype) == values):
        return [call.exact(values)]
    # The function body adds delta again and again, and those roundings may all lean one way.
    steps = count // 2 if working_type == call.dtype else 0
    return [call.rounded(values, 1 + steps, scale=np.maximum(np.abs(values), abs(float(start))))]


def _range_length(call: Call, working_type: DType) -> int:
    """Returns the length of a Range.

    The text's formula and the function body, which divides in float32, must agree on it.
    """
    start, limit, delta = (value.astype(working_type) for value in call.inputs)
    require(delta != 0, "Its delta is zero.")
    exact_start, exact_limit, exact_delta = (Fraction(value.item()) for value in (start, limit, delta))
    count = max(math.ceil((exact_limit - exact_start) / exact_delta), 0)
    require_shape([count])
    distance = np.subtract(limit, start)
    dtypes = [np.dtype(np.float32), np.dtype(np.float64)]
    if call.is_float:
        dtypes.append(working_type)
    for dtype in dtypes:
        quotient = float(distance.astype(dtype) / delta.astype(dtype))
        require(max(np.ceil(quotient), 0) == count, "A rounding or an overflow decides its length.")
    return count


@reference("OneHot", non_finite=True)
def one_hot(call: Call) -> Outputs:
    indices, depth, values = call["indices"], call["depth"], call["values"]
    require(depth.shape in ((), (1,)) and values.shape == (2,), "Its depth or its values have a wrong shape.")
    # Float64 rounds only indices that are far out of range anyway.
    places = np.trunc(indices.astype(np.float64))
    classes = float(depth.item())
    require(1 <= classes < math.inf, "Its depth must be positive.")
    require(not call.is_float or np.all(np.abs(places) < 2**63), "An index cannot be cast to int64.")
    require(call.version >= 11 or np.all(places >= 0), "Its text both allows and forbids negative indices.")
    classes = int(classes)
    require_shape([indices.size, classes])
    is_hot = np.where(places < 0, places + classes, places)[..., None] == np.arange(classes)
    axis = -1 if call["axis"] == -1 else call.axis(call["axis"], is_hot.ndim)
    return [np.moveaxis(np.where(is_hot, values[1], values[0]), -1, axis)]
