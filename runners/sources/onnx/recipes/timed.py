"""For `timing`: ops whose speed depends on their shapes, in shapes like real models'. `batch` is the size."""

import math

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.draw import RecipeDraw, Sample
from runners.sources.onnx.recipes.book import TIMED, Samples, recipe
from runners.sources.onnx.recipes.linear import factors

_LARGEST_IMAGE = 2**20


def _images(size: int) -> tuple[int, int, int, int]:
    channels = 16 if size < 2**16 else 64
    side = math.isqrt(min(size, _LARGEST_IMAGE) // channels)
    return max(size // _LARGEST_IMAGE, 1), channels, side, side


def _square(g: RecipeDraw) -> Array:
    return g.values((math.isqrt(g.batch),) * 2)


@recipe("MatMul", "Gemm", book=TIMED)
def square_product(g: RecipeDraw) -> Samples:
    side = math.isqrt(g.batch)
    a, b, c = factors(g, 3, (side, side), (side, side), (side,))
    yield Sample("square", [a], B=b, C=c if g.op == "Gemm" else None)


@recipe("Conv", book=TIMED)
def conv_layer(g: RecipeDraw) -> Samples:
    shape = _images(g.batch)
    x, w = g.between(shape, -1, 2), g.between((shape[1], shape[1], 3, 3), -1, 2)
    yield Sample("layer", [x], W=w, pads=[1] * 4, kernel_shape=[3, 3])


@recipe("ConvTranspose", book=TIMED)
def doubling_layer(g: RecipeDraw) -> Samples:
    count, channels, side, _ = _images(g.batch)
    x = g.between((count, channels, side // 2, side // 2), -1, 2)
    w = g.between((channels, channels, 2, 2), -1, 2)
    yield Sample("layer", [x], W=w, strides=[2, 2], kernel_shape=[2, 2])


@recipe("MaxPool", "AveragePool", "GlobalAveragePool", book=TIMED)
def pooling_layer(g: RecipeDraw) -> Samples:
    named = {} if g.op == "GlobalAveragePool" else {"kernel_shape": [2, 2], "strides": [2, 2]}
    yield Sample("layer", [g.between(_images(g.batch), -1, 2)], **named)


@recipe("BatchNormalization", "InstanceNormalization", book=TIMED)
def normalising_layer(g: RecipeDraw) -> Samples:
    x = g.between(_images(g.batch), -1, 2)
    names = [parameter.name for parameter in g.schema.inputs[1:]]
    given = g.between((len(names), x.shape[1]), 0.5, 2)
    yield Sample("layer", [x], **dict(zip(names, given, strict=True)))


@recipe("Transpose", book=TIMED)
def transposed_matrix(g: RecipeDraw) -> Samples:
    yield Sample("square", [_square(g)], perm=[1, 0])


@recipe("Gather", book=TIMED)
def embedding(g: RecipeDraw) -> Samples:
    x = _square(g)
    yield Sample("rows", [x, g.rng.permutation(len(x))])


@recipe("Slice", book=TIMED)
def trimmed_matrix(g: RecipeDraw) -> Samples:
    yield Sample("trimmed", [_square(g)], starts=[1], ends=[-1], axes=[1])


@recipe("Cast", book=TIMED)
def to_the_other_float(g: RecipeDraw) -> Samples:
    target = np.dtype(np.float16 if g.dtype == np.float32 else np.float32)
    x = g.values((g.batch,), dtype=np.dtype(np.float16)).astype(g.dtype)
    yield Sample(f"to-{target}", [x], to=target)
