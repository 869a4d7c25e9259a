"""Matrix products and convolutions of quantised tensors."""

import math
from typing import NamedTuple

import numpy as np

from runners.cases.values import Array, DType
from runners.sources.onnx.spaces.operands import same_type_first
from runners.sources.onnx.spaces.quantisation import pick_scales
from runners.sources.onnx.spaces.registry import Arguments, OpPicker, space
from runners.sources.onnx.spaces.windows import pick_convolution
from runners.sources.onnx.tensor_picker import Shape

_BYTES = (np.dtype(np.int8), np.dtype(np.uint8))
_BATCHES = {
    "none": ((), ()),
    "first": ((2,), ()),
    "both": ((3,), (3,)),
    "second": ((), (2,)),
    "broadcast": ((2, 1), (1, 3)),
}


class Factor(NamedTuple):
    """One quantised operand of a product, with its zero point."""

    codes: Array
    zero: Array | None

    @property
    def typical(self) -> float:
        """The size of its values once the zero point is subtracted, roughly."""
        zero = 0 if self.zero is None or not self.zero.size else float(self.zero.mean())
        return math.sqrt(np.mean((self.codes - np.float64(zero)) ** 2)) if self.codes.size else 1


def _code_range(first: DType, second: DType, *, is_first: bool) -> tuple[int, int]:
    """Returns the least and the greatest code of the first or the second operand.

    One operand is small: x86 kernels add pairs of products in 16 bits, which their makers document.
    It stays small enough if a kernel first moves an operand to the other type, by adding or subtracting 128.
    """
    if first.kind == "i" and second.kind == "u":
        return (-8, -1) if is_first else (0, 255)
    if is_first:
        return np.iinfo(first).min, np.iinfo(first).max
    return (-3, 4) if second.kind == "i" else (120, 127)


def _factor(pick: OpPicker, name: str, shape: Shape, zero_shape: Shape, *, is_first: bool) -> Factor:
    second_type = pick.choice("second type", same_type_first(pick, _BYTES))
    if second_type != pick.dtype:
        pick.note("operands of different types")
    dtype = pick.dtype if is_first else second_type
    low, high = _code_range(pick.dtype, second_type, is_first=is_first)
    codes = pick.tensor(name, shape, low, high, dtype, plain=True)
    kinds = ["zero", "any"] if pick.op.startswith("QLinear") else ["none", "zero", "any"]
    kind = pick.choice(f"{name} zero point", kinds)
    if kind == "none":
        return Factor(codes, None)
    if kind == "zero":
        return Factor(codes, np.zeros(zero_shape, dtype))
    pick.note(f"a zero point of {name} other than zero")
    return Factor(
        codes, np.asarray(pick.rng(f"{name} zero").integers(low, high, zero_shape, dtype, endpoint=True))
    )


def _output_parameters(pick: OpPicker, typical: float, scale_type: DType) -> dict[str, Array]:
    """Picks the output's scale and zero point.

    The scale spreads sums of the typical size over the range, or beyond it.
    """
    dtype = pick.choice("output type", same_type_first(pick, _BYTES), "rare")
    if dtype != pick.dtype:
        pick.note("an output of another type")
    saturates = pick.flag("saturation", "free")
    if saturates:
        pick.note("values out of range")
    scale = 2.0 ** round(math.log2(max(typical, 2**-12) / (256 if saturates else 32)))
    middle = 128 if dtype.kind == "u" else 0
    zero = pick.choice("output zero point", [middle, middle + 5, np.iinfo(dtype).min], "free")
    y_scale = scale * pick.choice("output scale factor", [1, 1.37], "free")
    return {"y_scale": np.asarray(y_scale).astype(scale_type), "y_zero_point": np.asarray(zero, dtype)}


def _typical_scale(*scales: Array) -> float:
    return math.prod(float(scale.astype(np.float64).mean()) for scale in scales if scale.size)


def _matrix_shapes(pick: OpPicker) -> tuple[Shape, Shape]:
    sizes = {
        "rows": pick.size("rows", most=17),
        "inner": pick.size("inner", most=129),
        "columns": pick.size("columns", most=33),
    }
    if empty := pick.choice("empty", [None, *sizes], "rare"):
        sizes[empty] = 0
    if empty == "inner":
        pick.note("an empty sum")
    rows, inner, columns = sizes.values()
    vector = pick.choice("vector", [None, "first", "second", "both"], "rare")
    if vector:
        pick.note("a vector")
    batches = pick.choice("batches", _BATCHES)
    if batches != "none":
        pick.note("a batch")
    first_batch, second_batch = _BATCHES[batches]
    first = (inner,) if vector in ("first", "both") else (*first_batch, rows, inner)
    second = (inner,) if vector in ("second", "both") else (*second_batch, inner, columns)
    return first, second


def _line_shape(pick: OpPicker, shape: Shape, line: str) -> Shape:
    """Picks the shape of a scale or a zero point: a scalar, or with a value for each "row" or "column"."""
    # Many backends have only one value for all rows.
    if not pick.flag(f"by {line}", "rare" if line == "row" else "paired"):
        return ()
    pick.note(f"parameters for each {line}")
    if len(shape) == 2:
        return shape[:1] if line == "row" else shape[1:]
    return (*shape[:-1], 1) if line == "row" else (*shape[:-2], 1, shape[-1])


@space("MatMulInteger", "QLinearMatMul")
def matrix_product(pick: OpPicker) -> Arguments:
    a_shape, b_shape = _matrix_shapes(pick)
    by_row: Shape = ()
    by_column: Shape = ()
    if len(a_shape) > 1 and len(b_shape) > 1:
        by_row, by_column = _line_shape(pick, a_shape, "row"), _line_shape(pick, b_shape, "column")
    a = _factor(pick, "a", a_shape, by_row, is_first=True)
    b = _factor(pick, "b", b_shape, by_column, is_first=False)
    if pick.op == "MatMulInteger":
        return Arguments(a.codes, B=b.codes, a_zero_point=a.zero, b_zero_point=b.zero)
    scale_type = pick.choice("scale type", pick.types_of("a_scale"), "rare")
    if scale_type != np.float32:
        pick.note(f"a scale of {scale_type}")
    a_scale = pick_scales(pick, "a_scale", by_row, scale_type)
    b_scale = pick_scales(pick, "b_scale", by_column, scale_type)
    typical = a.typical * b.typical * a_shape[-1] ** 0.75 * _typical_scale(a_scale, b_scale)
    return Arguments(
        a.codes,
        a_scale=a_scale,
        a_zero_point=a.zero,
        b=b.codes,
        b_scale=b_scale,
        b_zero_point=b.zero,
        **_output_parameters(pick, typical, scale_type),
    )


@space("ConvInteger", "QLinearConv")
def convolution(pick: OpPicker) -> Arguments:
    x_shape, w_shape, attributes = pick_convolution(pick)
    by_feature_map = w_shape[:1] if pick.flag("by feature map") else ()
    x = _factor(pick, "x", x_shape, (), is_first=True)
    w = _factor(pick, "w", w_shape, by_feature_map, is_first=False)
    if by_feature_map and w.zero is not None:
        pick.note("parameters for each feature map")
    attributes |= {"w": w.codes, "x_zero_point": x.zero, "w_zero_point": w.zero}
    if pick.op == "ConvInteger":
        return Arguments(x.codes, **attributes)
    single = np.dtype(np.float32)
    x_scale = pick_scales(pick, "x_scale", (), single)
    w_scale = pick_scales(pick, "w_scale", by_feature_map, single)
    total = x.typical * w.typical * math.prod(w_shape[1:]) ** 0.75
    bias = pick.tensor("B", w_shape[:1], -total - 1, total + 1, np.int32) if pick.flag("B") else None
    output = _output_parameters(pick, total * _typical_scale(x_scale, w_scale), single)
    return Arguments(x.codes, x_scale=x_scale, w_scale=w_scale, B=bias, **output, **attributes)
