"""Convolution and pooling."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from runners.cases.expected import Expected
from runners.cases.values import Array
from runners.sources.onnx.draw import RecipeDraw, Sample, precise
from runners.sources.onnx.recipes.book import Samples, recipe
from runners.sources.onnx.recipes.linear import sum_of_products


def _patches(
    x: Array, size: int, *, pad: int = 0, more: int = 0, stride: int = 1, dilation: int = 1, fill: float = 0
) -> Array:
    """`more` is padding at the far ends alone."""
    padded = np.pad(x, [(0, 0), (0, 0), (pad, pad + more), (pad, pad + more)], constant_values=fill)
    span = (size - 1) * dilation + 1
    return sliding_window_view(padded, (span, span), (2, 3))[:, :, ::stride, ::stride, ::dilation, ::dilation]


def convolve(x: Array, w: Array, bias: Array | None = None, *, group: int = 1, **layout: int) -> Array:
    parts = zip(np.split(_patches(x, w.shape[2], **layout), group, 1), np.split(w, group), strict=True)
    y = np.concatenate([np.einsum("nchwij,mcij->nmhw", *part, optimize=True) for part in parts], 1)
    return y if bias is None else y + bias[:, None, None]


def _operands(g: RecipeDraw, *shapes: tuple[int, ...]) -> list[Array]:
    return [g.between(shape, -1, 2) for shape in shapes]


@recipe("Conv")
def conv(g: RecipeDraw) -> Samples:
    x, w, bias = _operands(g, (g.batch, 3, 7, 9), (5, 3, 3, 3), (5,))
    # Winograd's method spreads each output's rounding over its tile, hence more terms than the 28.
    y = sum_of_products(g, partial(convolve, pad=1), 4 * 28, x, w, bias)
    yield Sample("padded", [x], y, W=w, B=bias, pads=[1] * 4, kernel_shape=[3, 3])
    x, w = _operands(g, (1, 4, 9, 9), (4, 1, 3, 3))
    y = sum_of_products(g, partial(convolve, group=4, stride=2, dilation=2), 9, x, w)
    yield Sample("depthwise", [x], y, W=w, group=4, strides=[2, 2], dilations=[2, 2], kernel_shape=[3, 3])
    x, w = _operands(g, (1, 2, 4, 5), (3, 2, 2, 2))
    y = sum_of_products(g, partial(convolve, more=1), 32, x, w)
    yield Sample("same", [x], y, W=w, auto_pad="SAME_UPPER", kernel_shape=[2, 2])


@recipe("DeformConv")
def deformed(g: RecipeDraw) -> Samples:
    x, w = _operands(g, (g.batch, 2, 5, 5), (3, 2, 2, 2))
    offsets = g.array(np.tile([[[0]], [[0.5]]], (g.batch, 4, 4, 4)))  # half a pixel to the right

    def shifted(x: Array, w: Array) -> Array:
        return convolve((x + np.pad(x[..., 1:], [(0, 0)] * 3 + [(0, 1)])) / 2, w)

    yield Sample("shifted", [x, w, offsets], sum_of_products(g, shifted, 32, x, w), kernel_shape=[2, 2])


def overlaid(patches: Array, stride: int) -> Array:
    """From [batch, channel, row, column, patch row, patch column] to an image."""
    *outer, rows, columns, size, _ = patches.shape
    y = np.zeros((*outer, (rows - 1) * stride + size, (columns - 1) * stride + size), patches.dtype)
    for i, j in product(range(size), repeat=2):
        y[..., i : i + rows * stride : stride, j : j + columns * stride : stride] += patches[..., i, j]
    return y


@recipe("ConvTranspose")
def conv_transpose(g: RecipeDraw) -> Samples:
    x, w = _operands(g, (g.batch, 3, 3, 4), (3, 2, 3, 3))
    y = sum_of_products(g, lambda x, w: overlaid(np.einsum("nchw,cmij->nmhwij", x, w), 2), 12, x, w)
    yield Sample("strided", [x], y, W=w, strides=[2, 2], kernel_shape=[3, 3])
    x, w = _operands(g, (1, 2, 3, 4), (2, 1, 3, 3))
    y = sum_of_products(
        g, lambda x, w: overlaid(np.einsum("nchw,cij->nchwij", x, w[:, 0]), 1)[..., 1:-1, 1:-1], 9, x, w
    )
    yield Sample("grouped", [x], y, W=w, group=2, pads=[1] * 4, kernel_shape=[3, 3])


@recipe("Col2Im")
def columns_to_image(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 8, 6))  # blocks that do not overlap, so that any type has an answer
    y = overlaid(x.reshape(g.batch, 2, 2, 2, 2, 3).transpose(0, 1, 4, 5, 2, 3), 2)
    yield Sample("apart", [x], y, image_shape=[4, 6], block_shape=[2, 2], strides=[2, 2])


@recipe("CausalConvWithState")
def causal(g: RecipeDraw) -> Samples:
    x, w = _operands(g, (g.batch, 3, 19), (3, 1, 4))

    def along(x: Array, w: Array) -> Array:
        return np.asarray((sliding_window_view(np.pad(x, [(0, 0), (0, 0), (3, 0)]), 4, 2) * w).sum(-1))

    yield Sample("fresh", [x, w], sum_of_products(g, along, 4, x, w), x[..., -3:])


# Each form's attributes, and the same as a layout of patches.
_POOLS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "halving": ({"kernel_shape": [2, 2], "strides": [2, 2]}, {"stride": 2}),
    "padded": ({"kernel_shape": [3, 3], "pads": [1] * 4}, {"pad": 1}),
    "same": ({"kernel_shape": [2, 2], "auto_pad": "SAME_UPPER"}, {"more": 1}),
    "ceiling": ({"kernel_shape": [2, 2], "strides": [2, 2], "ceil_mode": 1}, {"stride": 2, "more": 1}),
    "dilated": ({"kernel_shape": [2, 2], "dilations": [2, 2]}, {"dilation": 2}),
    "counting-pads": ({"kernel_shape": [3, 3], "pads": [1] * 4, "count_include_pad": 1}, {"pad": 1}),
}


@recipe("MaxPool", "AveragePool", "LpPool")
def pool(g: RecipeDraw) -> Samples:
    for form, (named, layout) in _POOLS.items():
        if not all(map(g.has, named)):
            continue
        x, size = g.values((g.batch, 3, 5, 9)), named["kernel_shape"][0]
        patches: Callable[..., Array] = partial(_patches, size=size, **layout)
        exact = precise(x)
        y: Expected
        if g.op == "MaxPool":
            y = g.array(patches(x.astype(np.float64), fill=-np.inf).max((4, 5)))
        elif g.op == "LpPool":
            y = g.approximate(np.sqrt(patches(exact**2).sum((4, 5))), single=True)
        else:
            counts = patches(np.ones(x.shape), fill="count_include_pad" in named).sum((4, 5))
            mean, size_of = (patches(each).sum((4, 5)) / counts for each in (exact, np.abs(exact)))
            y = g.summed(mean, size_of, size**2)
        yield Sample(form, [x], y, **named)


@recipe("GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool")
def global_pool(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 3, 5, 7), terms=35)
    exact = precise(x).reshape(g.batch, 3, 1, -1)
    if g.op == "GlobalMaxPool":
        y: Expected = g.array(exact.max(3, keepdims=True))
    elif g.op == "GlobalLpPool":
        y = g.approximate(np.sqrt((exact**2).sum(3, keepdims=True)), terms=35, single=True)
    else:
        y = g.summed(exact.mean(3, keepdims=True), np.abs(exact).mean(3, keepdims=True), 35)
    yield Sample("image", [x], y)


@recipe("MaxUnpool")
def unpool(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 2, 3, 3))
    y = np.zeros((g.batch, 2, 6, 6), g.dtype)
    corners = np.arange(y.size).reshape(y.shape)[..., ::2, ::2]
    places = corners + g.rng.choice([0, 1, 6, 7], x.shape)
    y.flat[places.ravel()] = x.ravel()
    yield Sample("doubling", [x, places], y, kernel_shape=[2, 2], strides=[2, 2])
