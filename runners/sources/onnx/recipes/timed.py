"""For `timing`: ops whose speed depends on their shapes, in shapes like real models'. `batch` is the size."""

import math

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.draw import RecipeDraw, Sample
from runners.sources.onnx.recipes.linear import factors
from runners.sources.onnx.recipes.registry import TIMED, Samples, recipe

_LARGEST_IMAGE = 2**20


def _images(size: int) -> tuple[int, int, int, int]:
    """Returns the NCHW shape of a batch of square images with about `size` elements in all."""
    channels = 16 if size < 2**16 else 64
    side = math.isqrt(min(size, _LARGEST_IMAGE) // channels)
    return max(size // _LARGEST_IMAGE, 1), channels, side, side


def _square(draw: RecipeDraw) -> Array:
    side = math.isqrt(draw.batch)
    return draw.values((side, side))


@recipe("MatMul", "Gemm", registry=TIMED)
def square_product(draw: RecipeDraw) -> Samples:
    side = math.isqrt(draw.batch)
    a, b, c = factors(draw, 3, (side, side), (side, side), (side,))
    yield Sample("square", [a], B=b, C=c if draw.op == "Gemm" else None)


@recipe("Conv", registry=TIMED)
def conv_layer(draw: RecipeDraw) -> Samples:
    shape = _images(draw.batch)
    channels = shape[1]
    x = draw.between(shape, -1, 2)
    w = draw.between((channels, channels, 3, 3), -1, 2)
    yield Sample("layer", [x], W=w, pads=[1] * 4, kernel_shape=[3, 3])


@recipe("ConvTranspose", registry=TIMED)
def doubling_layer(draw: RecipeDraw) -> Samples:
    count, channels, side, _ = _images(draw.batch)
    x = draw.between((count, channels, side // 2, side // 2), -1, 2)
    w = draw.between((channels, channels, 2, 2), -1, 2)
    yield Sample("layer", [x], W=w, strides=[2, 2], kernel_shape=[2, 2])


@recipe("MaxPool", "AveragePool", "GlobalAveragePool", registry=TIMED)
def pooling_layer(draw: RecipeDraw) -> Samples:
    named = {} if draw.op == "GlobalAveragePool" else {"kernel_shape": [2, 2], "strides": [2, 2]}
    yield Sample("layer", [draw.between(_images(draw.batch), -1, 2)], **named)


@recipe("BatchNormalization", "InstanceNormalization", registry=TIMED)
def normalising_layer(draw: RecipeDraw) -> Samples:
    x = draw.between(_images(draw.batch), -1, 2)
    names = [parameter.name for parameter in draw.schema.inputs[1:]]
    given = draw.between((len(names), x.shape[1]), 0.5, 2)
    yield Sample("layer", [x], **dict(zip(names, given, strict=True)))


@recipe("Transpose", registry=TIMED)
def transposed_matrix(draw: RecipeDraw) -> Samples:
    yield Sample("square", [_square(draw)], perm=[1, 0])


@recipe("Gather", registry=TIMED)
def embedding(draw: RecipeDraw) -> Samples:
    x = _square(draw)
    yield Sample("rows", [x, draw.rng.permutation(len(x))])


@recipe("Slice", registry=TIMED)
def trimmed_matrix(draw: RecipeDraw) -> Samples:
    yield Sample("trimmed", [_square(draw)], starts=[1], ends=[-1], axes=[1])


@recipe("Cast", registry=TIMED)
def to_the_other_float(draw: RecipeDraw) -> Samples:
    target = np.dtype(np.float16 if draw.dtype == np.float32 else np.float32)
    x = draw.values((draw.batch,), dtype=np.dtype(np.float16)).astype(draw.dtype)
    yield Sample(f"to-{target}", [x], to=target)
