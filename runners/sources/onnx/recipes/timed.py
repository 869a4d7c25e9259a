"""For `timing`: ops whose speed depends on their shapes, in shapes like real models'. `batch` is the size."""

import math

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.draw import RecipeDraw, Sample, precise
from runners.sources.onnx.recipes.book import TIMED, Samples, recipe
from runners.sources.onnx.recipes.linear import factors, sum_of_products
from runners.sources.onnx.recipes.windows import convolve, overlaid

_LARGEST_IMAGE = 2**20
_EPSILON = 1e-5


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
    if g.op == "MatMul":
        yield Sample("square", [a], sum_of_products(g, np.matmul, side, a, b), B=b)
    else:
        yield Sample("square", [a], sum_of_products(g, lambda a, b, c: a @ b + c, side, a, b, c), B=b, C=c)


@recipe("Conv", book=TIMED)
def conv_layer(g: RecipeDraw) -> Samples:
    shape = _images(g.batch)
    x, w = g.between(shape, -1, 2), g.between((shape[1], shape[1], 3, 3), -1, 2)

    def image_by_image(x: Array, w: Array) -> Array:
        return np.concatenate([convolve(each[None], w, pad=1) for each in x])

    y = sum_of_products(g, image_by_image, 36 * shape[1], x, w)
    yield Sample("layer", [x], y, W=w, pads=[1] * 4, kernel_shape=[3, 3])


@recipe("ConvTranspose", book=TIMED)
def doubling_layer(g: RecipeDraw) -> Samples:
    count, channels, side, _ = _images(g.batch)
    x, w = (
        g.between((count, channels, side // 2, side // 2), -1, 2),
        g.between((channels, channels, 2, 2), -1, 2),
    )

    def doubled(x: Array, w: Array) -> Array:
        return overlaid(np.einsum("nchw,cmij->nmhwij", x, w, optimize=True), 2)

    y = sum_of_products(g, doubled, 4 * channels, x, w)
    yield Sample("layer", [x], y, W=w, strides=[2, 2], kernel_shape=[2, 2])


@recipe("MaxPool", "AveragePool", "GlobalAveragePool", book=TIMED)
def pooling_layer(g: RecipeDraw) -> Samples:
    count, channels, side, _ = shape = _images(g.batch)
    is_global = g.op == "GlobalAveragePool"
    x, window = g.between(shape, -1, 2), side if is_global else 2
    tiles = precise(x).reshape(count, channels, side // window, window, side // window, window)
    mean = g.summed(tiles.mean((3, 5)), np.abs(tiles).mean((3, 5)), window**2)
    named = {} if is_global else {"kernel_shape": [2, 2], "strides": [2, 2]}
    yield Sample("layer", [x], g.array(tiles.max((3, 5))) if g.op == "MaxPool" else mean, **named)


@recipe("BatchNormalization", "InstanceNormalization", book=TIMED)
def normalising_layer(g: RecipeDraw) -> Samples:
    x = g.between(_images(g.batch), -1, 2)
    given = list(g.between((len(g.schema.inputs) - 1, x.shape[1]), 0.5, 2))
    scale, bias, *stored = (precise(each)[:, None, None] for each in given)
    exact = precise(x)
    mean, variance = stored or (exact.mean((2, 3), keepdims=True), exact.var((2, 3), keepdims=True))
    y = (exact - mean) / np.sqrt(variance + _EPSILON) * scale + bias
    named = dict(zip([each.name for each in g.schema.inputs[1:]], given, strict=True))
    yield Sample("layer", [x], g.approximate(y, 2, 1 if stored else x[0, 0].size, single=True), **named)


@recipe("Transpose", book=TIMED)
def transposed_matrix(g: RecipeDraw) -> Samples:
    x = _square(g)
    yield Sample("square", [x], x.T, perm=[1, 0])


@recipe("Gather", book=TIMED)
def embedding(g: RecipeDraw) -> Samples:
    x = _square(g)
    rows = g.rng.permutation(len(x))
    yield Sample("rows", [x, rows], x[rows])


@recipe("Slice", book=TIMED)
def trimmed_matrix(g: RecipeDraw) -> Samples:
    x = _square(g)
    yield Sample("trimmed", [x], x[:, 1:-1], starts=[1], ends=[-1], axes=[1])


@recipe("Cast", book=TIMED)
def to_the_other_float(g: RecipeDraw) -> Samples:
    target = np.dtype(np.float16 if g.dtype == np.float32 else np.float32)
    x = g.values((g.batch,), dtype=np.dtype(np.float16)).astype(g.dtype)
    yield Sample(f"to-{target}", [x], x.astype(target), to=target)
