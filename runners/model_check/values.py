"""What can be known of a model's values without running it, and how that passes through a node."""

from collections.abc import Callable, Iterator, Sequence
from math import inf, prod
from typing import Literal, NamedTuple

from onnx import NodeProto, TensorProto, TypeProto, helper, numpy_helper

from runners.common.node_features import HUGE
from runners.common.onnx_types import value_type_name
from runners.documents import EMPTY_TENSOR

Origin = Literal["constants", "sizes", "data"]  # what it follows from; sizes may be mixed with constants

_TO_THE_END = 2**63 - 1  # in a Slice, where the largest int32 would do as well
_LARGEST_FACTOR = 2**15  # by which a size can be multiplied, and most likely still fit 32 bits
_ANY_SIGNS = frozenset({"negative", "huge", "huge positive"})
_NOT_FINITE = ("NaN values", "infinite values", "NaN and infinities")
_SPATIAL_AXES = {3: "one spatial axis", 5: "three spatial axes", 6: "four spatial axes"}  # by rank
_REARRANGING = (  # their outputs hold only elements of their first input
    "Gather",
    "Unsqueeze",
    "Squeeze",
    "Slice",
    "Reshape",
    "Identity",
    "Cast",
    "Expand",
    "Transpose",
    "Flatten",
    "Tile",
    "Split",
)
_KEEPING_SIGNS = ("Concat", "Where", "Min", "Max", "Add", "Mul", "Div", "Mod", "ReduceProd")
_OTHERS_ON_SIZES = ("Sub", "Neg", "Range", "Equal", "Less", "Greater")
_GROWTH: dict[str, Callable[[list[float]], float]] = {  # how large a result is, from its operands' sizes
    "Add": sum,
    "Sub": sum,
    "Mul": prod,
    "ReduceProd": lambda sizes: sizes[0] * sizes[0],
}
_NEVER_FOLDED = ("Random", "Multinomial", "Bernoulli", "If", "Loop", "Scan")
_GROWING = ("Range", "Expand", "ConstantOfShape", "Tile")  # they make a tensor of any size from a few sizes


class TensorType(NamedTuple):
    """An element type and a shape, as far as they are known."""

    dtype: str | None = None
    shape: tuple[int | None, ...] | None = None


class Numbers(NamedTuple):
    """What is known of a value's whole numbers."""

    are_small: bool = False  # they fit 32 bits, as sizes do
    signs: frozenset[str] = _ANY_SIGNS  # what some of them may be
    largest: float = inf  # their size, if every size of a tensor were 1


class Value(NamedTuple):
    """What is known of one of a model's values."""

    type: TensorType
    origin: Origin = "data"
    numbers: Numbers = Numbers()
    on_host: bool = False  # a runtime works it out on the CPU, whatever its device
    is_input: bool = False  # of the model, so that it may hold anything

    @property
    def size(self) -> int | None:
        shape = self.type.shape
        return None if shape is None or None in shape else prod(size or 0 for size in shape)


def tensor_type(declared: TypeProto) -> TensorType:
    try:
        dtype = value_type_name(declared)
    except KeyError:  # undefined, or newer than the onnx package
        return TensorType()
    if not declared.tensor_type.HasField("shape"):
        return TensorType(dtype)
    sizes = declared.tensor_type.shape.dim
    # Some exporters write -1 for a dynamic size.
    shape = (size.dim_value if size.HasField("dim_value") and size.dim_value >= 0 else None for size in sizes)
    return TensorType(dtype, tuple(shape))


def initializer_value(tensor: TensorProto) -> Value:
    stated = tensor_type(helper.make_tensor_type_proto(tensor.data_type, tensor.dims))
    return Value(stated, "constants", _of_numbers(_whole_numbers(tensor)), on_host=True)


def output_value(node: NodeProto, op: str, inputs: Sequence[Value]) -> Value:
    """Returns what holds for all the node's outputs. Their types are left to the caller."""
    origin = _origin(node, op, inputs)
    numbers = _numbers_given(node, op, inputs)
    if op in ("Shape", "Size"):
        on_host = True
    elif not all(value.on_host for value in inputs):
        on_host = False
    elif origin == "constants":
        on_host = op != "DequantizeLinear"  # quantised weights stay as they are
    else:
        on_host = numbers.are_small and op not in _GROWING  # a run can tell better, by real sizes
    return Value(TensorType(), origin, numbers, on_host)


def shape_phrases(value: Value) -> Iterator[str]:
    """Yields what `explore` would say of a case with this first input."""
    shape = value.type.shape
    if shape is None:
        return
    yield f"rank {len(shape)}" if shape else "a scalar"
    yield from (f"rank {rank} or more" for rank in (5, 6) if len(shape) >= rank)
    if 0 in shape:
        yield EMPTY_TENSOR


def possible_phrases(name: str, value: Value) -> Iterator[str]:
    """Yields what `explore` might say of the input of this formal name, once the model runs."""
    size = value.size
    yield from (f"a size above {bound}" for bound in (15, 63) if size is None or size > bound)
    if size is None:
        yield "dynamic dimensions"
    if value.is_input:
        yield from _NOT_FINITE
    if spatial_axes := _SPATIAL_AXES.get(len(value.type.shape or ())):
        yield spatial_axes
    if value.type.dtype in ("int32", "int64"):
        yield from (f"{sign} {name}" for sign in value.numbers.signs)
        if value.type.dtype == "int32":
            yield f"int32 {name}"
        if value.origin == "data":
            yield f"{name} fed"


def _origin(node: NodeProto, op: str, inputs: Sequence[Value]) -> Origin:
    """Returns what the node's outputs follow from.

    A runtime computes what follows from constants alone before it compiles the rest.
    """
    origins = {value.origin for value in inputs}
    if op.startswith(_NEVER_FOLDED):
        return "data"
    if origins <= {"constants"}:
        return "constants"
    if "data" not in origins or (op in ("Shape", "Size") and not node.domain):
        return "sizes"
    return "data"


def _numbers_given(node: NodeProto, op: str, inputs: Sequence[Value]) -> Numbers:
    """Returns what is known of the whole numbers in the node's outputs."""
    if node.domain:
        return Numbers()
    if op in ("Shape", "Size"):
        return Numbers(are_small=True, signs=frozenset(), largest=1)
    if op in ("Constant", "ConstantOfShape"):
        return _of_numbers(_constant_numbers(node))
    if op in _REARRANGING and inputs:
        inputs = inputs[:1]
    elif op not in (*_KEEPING_SIGNS, *_OTHERS_ON_SIZES):
        return Numbers()
    operands = [value.numbers for value in inputs if value.type.dtype != "bool"]
    signs = frozenset(sign for operand in operands for sign in operand.signs)
    if op in _OTHERS_ON_SIZES:
        signs = _ANY_SIGNS if "huge" in signs else frozenset({"negative"})
    sizes = [max(operand.largest, 1) for operand in operands] or [1]
    largest = float(_GROWTH.get(op, max)(sizes))
    may_outgrow = op in _GROWTH and largest > _LARGEST_FACTOR
    return Numbers(all(operand.are_small for operand in operands) and not may_outgrow, signs, largest)


def _constant_numbers(node: NodeProto) -> list[int] | None:
    for attribute in node.attribute:
        if attribute.name == "value_int":
            return [attribute.i]
        if attribute.name == "value_ints":
            return list(attribute.ints)
        if attribute.name == "value":
            return _whole_numbers(attribute.t)
    return None


def _whole_numbers(tensor: TensorProto) -> list[int] | None:
    if tensor.data_type not in (TensorProto.INT32, TensorProto.INT64) or tensor.data_location:
        return None
    numbers: list[int] = numpy_helper.to_array(tensor).ravel().tolist()
    return numbers


def _of_numbers(numbers: Sequence[int] | None) -> Numbers:
    if numbers is None:
        return Numbers()
    low, high = min(numbers, default=0), max(numbers, default=0)
    holds = {"negative": low < 0, "huge": max(high, -low) >= HUGE, "huge positive": high >= HUGE}
    are_small = all(-HUGE - 1 <= number <= HUGE or abs(number) >= _TO_THE_END for number in numbers)
    return Numbers(are_small, frozenset(sign for sign in holds if holds[sign]), float(max(high, -low)))
