"""Changes of type, quantisation among them."""

import ml_dtypes
import numpy as np

from runners.cases.values import Array, DType, is_float
from runners.documents import LARGE_PREFIX
from runners.sources.onnx.draw import ROW, RecipeDraw, Sample
from runners.sources.onnx.recipes.registry import Samples, recipe
from runners.sources.onnx.references.accuracy import WHOLE_IN_FLOAT32
from runners.sources.onnx.references.packing import Grouping, packed

_FLOAT32 = np.dtype(np.float32)
_COLUMNS = 19  # a short row that fills no vector register evenly, for ops with many samples


def _largest(dtype: DType) -> float:
    return float((ml_dtypes.finfo if is_float(dtype) else ml_dtypes.iinfo)(dtype).max)


def _castable(draw: RecipeDraw, target: DType, limit: float) -> Array:
    """Draws values of every size that both types hold, up to `limit`.

    Truncating and rounding agree on their fractions.
    """
    shape = (draw.batch, _COLUMNS)
    if "b" in (draw.dtype.kind, target.kind):
        return draw.array(draw.values(shape) * draw.between(shape, 0, 1, bool))
    if draw.is_float and is_float(target):
        return draw.values(shape)
    top = 0.98 * min(_largest(draw.dtype), _largest(target), limit)
    sizes = top ** draw.rng.random(shape)
    sizes[0, :2] = top
    signs = 1 if "u" in (draw.dtype.kind, target.kind) else np.resize([1, -1], shape)
    if draw.is_float:
        fractions = np.where(sizes < 32, 0.25, 0)
        return draw.array(signs * (np.floor(sizes) + fractions))
    odd_sizes = sizes.astype(np.uint64) | 1  # so that no float holds a large one
    return draw.array(odd_sizes.astype(draw.dtype) * draw.array(signs))


@recipe("Cast", "CastLike")
def cast(draw: RecipeDraw) -> Samples:
    def sample(form: str, target: DType, limit: float) -> Sample:
        x = _castable(draw, target, limit)
        if draw.op == "Cast":
            return Sample(form, [x], to=target)
        return Sample(form, [x, np.zeros(1, target)])

    targets = draw.types_of("output")
    if draw.op == "CastLike":  # a function over Cast, so a few are enough
        targets = [dtype for dtype in targets if dtype.name in ("float32", "float16", "int64", "bool")]
    # The first sample is also drawn with large, exact values. Only a cast to the same type must keep those.
    # The limit is the last whole number that float32 holds exactly; larger ones get samples of their own.
    for target in dict.fromkeys([draw.dtype, *targets]):
        yield sample(f"to-{target}", target, WHOLE_IN_FLOAT32)
    for target in targets:
        pair = (draw.dtype, target)
        hold_large = all(dtype.kind != "b" and _largest(dtype) > WHOLE_IN_FLOAT32 for dtype in pair)
        if hold_large and not all(map(is_float, pair)):
            yield sample(f"{LARGE_PREFIX}to-{target}", target, np.inf)


@recipe("BitCast")
def bit_cast(draw: RecipeDraw) -> Samples:
    target = np.dtype(f"{'i' if draw.is_unsigned else 'u'}{draw.dtype.itemsize}")
    x = draw.values((draw.batch, ROW))
    yield Sample(f"to-{target}", [x], to=target)


def _scales(draw: RecipeDraw, count: int, dtype: DType) -> Array:
    """Draws `count` scales, or a scalar for 0. They are powers of two, which divide and multiply exactly."""
    return draw.rng.choice([0.25, 0.5, 2], (count,) if count else ()).astype(dtype)


@recipe("QuantizeLinear")
def quantise(draw: RecipeDraw) -> Samples:
    # Versions 19 and 21 demand a scale of the input's type, and later ones allow that for a float.
    has_own_scale = draw.version in (19, 21) or (draw.is_float and draw.version >= 19)
    scale_type = draw.dtype if has_own_scale else _FLOAT32

    def sample(form: str, target: DType, count: int = 0, fraction: float = 0.25) -> Sample:
        scale = (
            _scales(draw, count, scale_type) if draw.is_float else np.full(count or (), 2).astype(scale_type)
        )
        zero = np.full(count or (), 5, target)
        shape = (draw.batch, _COLUMNS)
        steps = draw.between(shape, -40, 40, np.int32).astype(np.float64)
        fractions = draw.rng.choice([-fraction, fraction], shape)
        if draw.is_float:
            steps += fractions
        steps[0, 0] = 512 if target.itemsize == 1 else 1  # to saturate
        x = draw.array(steps * scale.astype(np.float64))
        return Sample(form, [x], y_scale=scale, y_zero_point=zero)

    for target in sorted(draw.types_of("y"), key=lambda dtype: dtype.itemsize):
        yield sample(f"to-{target}", target)
    if draw.has("axis"):
        yield sample("per-axis", np.dtype(np.int8), count=_COLUMNS)
    if draw.is_float:
        yield sample("ties", np.dtype(np.int8), fraction=0.5)


@recipe("DequantizeLinear")
def dequantise(draw: RecipeDraw) -> Samples:
    scale_types = [dtype for dtype in draw.types_of("x_scale") if is_float(dtype)]
    forms = [(f"to-{target}", target, 0) for target in scale_types]
    if draw.has("axis"):
        forms.append(("per-axis", _FLOAT32, _COLUMNS))
    for form, target, count in forms:
        x, scale = draw.values((draw.batch, _COLUMNS)), _scales(draw, count, target)
        # An int32 has no zero point.
        zero = None if draw.dtype == np.int32 else draw.between(scale.shape, 0, 9)
        yield Sample(form, [x], x_scale=scale, x_zero_point=zero)


@recipe("DynamicQuantizeLinear")
def quantise_dynamically(draw: RecipeDraw) -> Samples:
    steps = draw.between((draw.batch, ROW), -55, 200, np.int32)
    steps[0, :2] = -55, 200  # so that the scale is exactly a half
    yield Sample("vector", [(steps / 2).astype(np.float32)], output_count=3)


@recipe("MatMulInteger", "ConvInteger", "QLinearMatMul", "QLinearConv")
def integer_product(draw: RecipeDraw) -> Samples:
    """Keeps one operand small: x86 kernels add pairs of products in 16 bits, as their makers document."""
    is_conv = "Conv" in draw.op
    names = [formal.name for formal in draw.schema.inputs]
    for other in (draw.dtype, np.dtype(np.int8 if draw.is_unsigned else np.uint8)):
        full, small = (np.iinfo(other).min, np.iinfo(other).max), (-1, 3)
        x_range, w_range = (full, small) if other == draw.dtype else (small, full)
        x = draw.between((draw.batch, 3, 5, 5) if is_conv else (draw.batch, ROW), *x_range)
        w = draw.between((4, 3, 2, 2) if is_conv else (ROW, 5), *w_range, other)
        x_zero, w_zero = draw.array(2), np.asarray(1, other)
        if not draw.op.startswith("QLinear"):
            yield Sample(f"by-{other}", [x, w], **dict(zip(names[2:], (x_zero, w_zero), strict=True)))
            # As dynamic quantisation makes it: constant weights, and the input's zero point computed.
            yield Sample(f"dynamic-by-{other}", [x, None, x_zero], **{names[1]: w, names[3]: w_zero})
            continue
        x_scale = np.float32(0.5)
        w_scale = np.float32(2)
        y_scale = np.float32(61)  # an odd one makes no ties
        y_zero = draw.array(99)
        rest = (x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero)
        yield Sample(f"by-{other}", [x], **dict(zip(names[1:], rest, strict=False)))


@recipe("Pack", "Unpack")
def packing(draw: RecipeDraw) -> Samples:
    codes = draw.between((draw.batch, _COLUMNS), 0, 7, np.uint8)
    if draw.op == "Pack":
        yield Sample("three-bits", [codes], bits=3, output_type=draw.dtype)
    else:
        words = packed(codes, Grouping(radix=2**3, size=1), draw.dtype)
        yield Sample("three-bits", [words], bits=3, count=np.int64(_COLUMNS))


@recipe("DequantizePacked")
def dequantise_blocks(draw: RecipeDraw) -> Samples:
    scales = _scales(draw, draw.batch, np.dtype(np.float16))
    codes = draw.between((draw.batch, 32), -99, 99, np.int8)
    blocks = np.hstack([scales[:, None].view(np.uint8), codes.view(np.uint8)]).ravel()
    yield Sample("q8_0", [blocks], format="gguf:q8_0", shape=[draw.batch, 32], output_dtype=draw.dtype)
