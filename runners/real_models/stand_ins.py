"""A model's node with generated values in place of its weights and its data."""

import math
from collections.abc import Iterator

import ml_dtypes
import numpy as np
from onnx import NodeProto, TensorProto, defs, numpy_helper

from runners.cases.values import Array, Value, is_float
from runners.common.onnx_types import all_nodes, subgraphs
from runners.real_models.trace import Trace, TraceStep, ValueOrigin, Values

MOST_SETTINGS = 16  # elements of an input that says what a node does, such as its pads

# Floats are drawn from each range in turn, until the op is defined for them.
RANGES = ((-1.0, 1.0), (0.1, 0.9), (1.1, 2.0))
_DATA_REACH = 8  # times the first range, so that data pass the knees of activations, as at -3 and 6
_GRID_REACH = 1.2  # an image spans -1 to 1, so most points fall on it, and some on its padding
_QUANTISATION_SCALES = (0.05, 0.08)  # with which such data fill 8 bits
_REDUCED_RANGES = {"int8": (-64, 64), "uint8": (0, 127)}
_SUM_SPREAD = 10  # an output's scale, in input scales, for each root of the number of terms in a sum
_LARGEST_LIMIT = 1e4  # of a Clip. A larger one stands for none
_SETTINGS = {  # inputs that say what the op does, and whose types do not tell that
    "Resize": ("roi", "scales"),
    "Upsample": ("scales",),
    "Range": ("start", "limit", "delta"),
    "Pow": ("Y",),
    "Clip": ("min", "max"),
    "Dropout": ("ratio", "training_mode"),
    "OneHot": ("indices", "depth"),
    "BitShift": ("Y",),
    "NonMaxSuppression": ("iou_threshold", "score_threshold"),
    "MelWeightMatrix": ("lower_edge_hertz", "upper_edge_hertz"),
}
_INDEX_TYPES = ({"tensor(int64)"}, {"tensor(int32)", "tensor(int64)"})


def formal_input(schema: defs.OpSchema, position: int) -> defs.OpSchema.FormalParameter:
    """Returns what the schema says of the input at this position. Its last one may stand for many."""
    return schema.inputs[min(position, len(schema.inputs) - 1)]


def keeps_its_values(trace: Trace, node: NodeProto, schema: defs.OpSchema | None, position: int) -> bool:
    """True for sizes, axes, indices and the like, with which other values would make another node."""
    name = node.input[position]
    value = trace.values[name]
    if not isinstance(value, np.ndarray):
        return False
    is_weight = trace.values.origin(name) is ValueOrigin.CONSTANT and value.size > MOST_SETTINGS
    if schema is None or not schema.inputs:
        return value.dtype.name in ("int32", "int64") and not is_weight
    formal = formal_input(schema, position)
    if formal.name in _SETTINGS.get(node.op_type, ()):
        return not is_weight
    return set(formal.types) in _INDEX_TYPES or formal.name == "sequence_lens"


def keeps_its_zeros(trace: Trace, node: NodeProto, schema: defs.OpSchema | None, position: int) -> bool:
    """True for a constant zero point that is all zeros, since a backend may take no other."""
    name = node.input[position]
    if "zero_point" not in _role_in_quantisation(schema, position):
        return False
    return trace.values.origin(name) is not ValueOrigin.DATA and not np.asarray(trace.values[name]).any()


def has_reduced_range(trace: Trace, node: NodeProto, schema: defs.OpSchema | None, position: int) -> bool:
    """True for a product's 8-bit weights that use half the range, so that x86 kernels do not saturate."""
    name = node.input[position]
    is_product = any(word in node.op_type for word in ("Conv", "MatMul", "Gemm"))
    if not is_product or trace.values.origin(name) is ValueOrigin.DATA:
        return False
    weights = np.asarray(trace.values[name])
    # Without a schema, only its rank tells a zero point from weights.
    is_zero_point = "zero_point" in _role_in_quantisation(schema, position) if schema else weights.ndim < 2
    if weights.dtype.name not in _REDUCED_RANGES or is_zero_point:
        return False
    low, high = _REDUCED_RANGES[weights.dtype.name]
    return bool(low <= weights.min(initial=0) and weights.max(initial=0) <= high)


def bits_of(array: Array) -> int:
    """Returns the bits that the largest integer takes, rounded up to whole bytes, less one for a sign."""
    largest = max(int(array.max(initial=0)), -int(array.min(initial=0)) - 1)
    return min(8 * (largest.bit_length() // 8 + 1), 8 * array.itemsize) - 1


def leaf_with_stand_ins(
    trace: Trace, node: NodeProto, schema: defs.OpSchema | None, floats: tuple[float, float]
) -> tuple[Trace, TraceStep]:
    """Returns the node in a trace of its own, with generated inputs and without the model's names.

    `floats` is the range of the generated floats.
    """
    values = Values(trace.model.folder)
    own = NodeProto()
    own.CopyFrom(node)
    own.name = node.op_type  # as exporters do, on which tract relies
    own.input[:] = [f"x{position}" if name else "" for position, name in enumerate(node.input)]
    own.output[:] = [f"y{position}" if name else "" for position, name in enumerate(node.output)]
    rng = np.random.default_rng(0)
    for position, name in enumerate(node.input):
        if name:
            value = _stand_in(trace, node, schema, position, floats, rng)
            values.add(own.input[position], value, trace.values.origin(name))
    if node.op_type == "Constant":
        _replace_the_value(own, trace, node.output[0], rng)
    # The outputs' types, which a backend may need to be told.
    for old, new in zip(node.output, own.output, strict=True):
        if old in trace.values:
            values.add(new, trace.values[old], ValueOrigin.DATA)
    return Trace(trace.model, values, []), TraceStep(own, list(filter(None, own.input)), ValueOrigin.DATA)


def control_with_stand_ins(trace: Trace, step: TraceStep) -> tuple[Trace, TraceStep]:
    """Returns an If, a Loop or a Scan with other weights, in its bodies too.

    Its data decide its course, and stay.
    """
    values = Values(trace.model.folder, trace.values)
    rng = np.random.default_rng(0)
    own = NodeProto()
    own.CopyFrom(step.node)
    for name in step.reads:
        weight = trace.values.weight(name)
        if weight and _is_large(weight):
            values.add(name, _other_weight(weight, trace, rng), ValueOrigin.CONSTANT)
    for tensor in filter(_is_large, _tensors_within(own)):
        tensor.CopyFrom(numpy_helper.from_array(_other_weight(tensor, trace, rng), tensor.name))
    return Trace(trace.model, values, []), TraceStep(own, step.reads, ValueOrigin.DATA)


def _stand_in(
    trace: Trace,
    node: NodeProto,
    schema: defs.OpSchema | None,
    position: int,
    floats: tuple[float, float],
    rng: np.random.Generator,
) -> Value:
    """Returns the value that takes the place of one input. A setting, such as axes, stays as it is."""
    name = node.input[position]
    real = trace.values[name]
    origin = trace.values.origin(name)
    role = _role_in_quantisation(schema, position)
    if keeps_its_zeros(trace, node, schema, position):
        return np.zeros_like(real)
    if "zero_point" in role:
        return _zero_points(np.asarray(real), rng)
    if "scale" in role:
        return _generated(real, _scales(trace, node, role), origin, rng)
    if has_reduced_range(trace, node, schema, position):
        full_range = np.asarray(_generated(real, floats, origin, rng))
        return np.asarray(full_range // 2)
    if (node.op_type, position) == ("GridSample", 1):
        return _generated(real, (-_GRID_REACH, _GRID_REACH), ValueOrigin.DATA, rng)
    if keeps_its_values(trace, node, schema, position):
        return real
    return _generated(real, _range_of(trace, node, position, floats), origin, rng)


def _generated(
    real: Value, floats: tuple[float, float], origin: ValueOrigin, rng: np.random.Generator
) -> Value:
    """Draws a value of the real one's type and shape. `floats` is the range of floats."""
    if isinstance(real, list):
        return [_generated(element, floats, origin, rng) for element in real]
    if real is None:
        return None
    if real.dtype.kind == "O":
        return np.asarray(rng.choice(["a", "b", "12"], real.shape)).astype(object)
    if is_float(real.dtype) or real.dtype.kind == "c":
        drawn = np.asarray(rng.uniform(*floats, real.shape))
        if origin is ValueOrigin.CONSTANT and real.ndim > 1 and floats[0] < 0:
            drawn /= math.sqrt(max(*real.shape, 1))  # as in a trained layer, whose sums do not saturate
        return drawn.astype(real.dtype)
    if real.dtype.kind not in "iu":  # booleans, and whole numbers of a few bits
        return np.asarray(rng.integers(0, 2, real.shape)).astype(real.dtype)
    if real.itemsize == 1:
        return np.asarray(
            rng.integers(np.iinfo(real.dtype).min, np.iinfo(real.dtype).max, real.shape), real.dtype
        )
    # About as large as the real ones, since some backends compute in fewer bits. None is a zero to divide by.
    high = max(int(real.max(initial=0)), -int(real.min(initial=0)) - 1, 2)
    drawn = np.asarray(rng.integers(1, high, real.shape, real.dtype, endpoint=True))
    is_negative = rng.random(real.shape) < 0.5 if real.min(initial=0) < 0 else False
    return np.asarray(np.where(is_negative, -drawn, drawn), real.dtype)


def _range_of(
    trace: Trace, node: NodeProto, position: int, floats: tuple[float, float]
) -> tuple[float, float]:
    """Returns the range of an input's floats: wider for data than for weights, and past a Clip's limits."""
    if trace.values.origin(node.input[position]) is not ValueOrigin.DATA or floats != RANGES[0]:
        return floats
    reach = float(_DATA_REACH)
    if node.op_type == "Clip":
        limits = [float(np.asarray(trace.values[name]).flat[0]) for name in node.input[1:] if name]
        limits += [attribute.f for attribute in node.attribute]
        reach = max([reach, *(1.5 * abs(limit) for limit in limits if abs(limit) < _LARGEST_LIMIT)])
    return -reach, reach


def _role_in_quantisation(schema: defs.OpSchema | None, position: int) -> str:
    """Returns the input's name, such as y_scale, if its op is a quantised one."""
    if schema is None or not schema.name.startswith(("Q", "Dequantize", "ConvInteger", "MatMulInteger")):
        return ""
    return str(formal_input(schema, position).name)


def _scales(trace: Trace, node: NodeProto, role: str) -> tuple[float, float]:
    """Returns a range of quantisation scales under which the node's outputs do not saturate."""
    low, high = _QUANTISATION_SCALES
    if role != "y_scale" or node.op_type not in ("QLinearConv", "QLinearMatMul"):
        return low, high
    data, weights = (np.shape(np.asarray(trace.values[node.input[position]])) for position in (0, 3))
    terms = math.prod(weights[1:]) if node.op_type == "QLinearConv" else data[-1]
    spread = _SUM_SPREAD * math.sqrt(max(terms, 1))
    return low * spread, high * spread


def _zero_points(real: Array, rng: np.random.Generator) -> Array:
    """Draws zero points near the middle of the type, with the highest bit set, so that a mistaken sign shows.

    They are zero for floats and int32, where ONNX allows nothing else.
    """
    if is_float(real.dtype) or real.dtype == np.int32:
        return np.zeros_like(real)
    limits = ml_dtypes.iinfo(real.dtype)
    offsets = rng.integers(1, 4, real.shape)
    points = -offsets if limits.min < 0 else (int(limits.max) + 1) // 2 + offsets
    return np.asarray(np.clip(points, int(limits.min), int(limits.max))).astype(real.dtype)


def _replace_the_value(constant: NodeProto, trace: Trace, output: str, rng: np.random.Generator) -> None:
    """Gives a Constant node a generated value, in place."""
    (attribute,) = constant.attribute
    value = np.asarray(_generated(trace.values.get(output), RANGES[0], ValueOrigin.DATA, rng))
    if attribute.name == "value":
        attribute.t.CopyFrom(numpy_helper.from_array(value))
    elif attribute.name == "value_float":
        attribute.f = value.item()
    elif attribute.name == "value_floats":
        attribute.floats[:] = value.tolist()


def _tensors_within(node: NodeProto) -> Iterator[TensorProto]:
    """Yields the weights and the tensor attributes in the node's subgraphs, at any depth."""
    for body in subgraphs(node):
        inner = list(all_nodes(body))
        for graph in (body, *(graph for owner in inner for graph in subgraphs(owner))):
            yield from graph.initializer
        yield from (
            attribute.t for owner in inner for attribute in owner.attribute if attribute.HasField("t")
        )


def _is_large(tensor: TensorProto) -> bool:
    """True for a tensor that has more elements than a setting, and holds no indices."""
    is_index = tensor.data_type in (TensorProto.INT32, TensorProto.INT64)
    return math.prod(tensor.dims) > MOST_SETTINGS and not is_index


def _other_weight(tensor: TensorProto, trace: Trace, rng: np.random.Generator) -> Array:
    real = numpy_helper.to_array(tensor, str(trace.model.folder))
    floats = RANGES[1] if real.ndim == 1 else RANGES[0]  # a variance must be positive
    return np.asarray(_generated(real, floats, ValueOrigin.CONSTANT, rng))
