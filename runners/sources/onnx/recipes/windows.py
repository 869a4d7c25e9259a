"""Convolution and pooling."""

from typing import Any

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.draw import RecipeDraw, Sample
from runners.sources.onnx.recipes.registry import Samples, recipe


def _operands(draw: RecipeDraw, *shapes: tuple[int, ...]) -> list[Array]:
    return [draw.between(shape, -1, 2) for shape in shapes]


@recipe("Conv")
def conv(draw: RecipeDraw) -> Samples:
    x, w, bias = _operands(draw, (draw.batch, 3, 7, 9), (5, 3, 3, 3), (5,))
    yield Sample("padded", [x], W=w, B=bias, pads=[1] * 4, kernel_shape=[3, 3])
    x, w = _operands(draw, (1, 4, 9, 9), (4, 1, 3, 3))
    yield Sample("depthwise", [x], W=w, group=4, strides=[2, 2], dilations=[2, 2], kernel_shape=[3, 3])
    x, w = _operands(draw, (1, 2, 4, 5), (3, 2, 2, 2))
    yield Sample("same", [x], W=w, auto_pad="SAME_UPPER", kernel_shape=[2, 2])


@recipe("DeformConv")
def deformed(draw: RecipeDraw) -> Samples:
    x, w = _operands(draw, (draw.batch, 2, 5, 5), (3, 2, 2, 2))
    offsets = draw.array(np.tile([[[0]], [[0.5]]], (draw.batch, 4, 4, 4)))  # half a pixel to the right
    yield Sample("shifted", [x, w, offsets], kernel_shape=[2, 2])


@recipe("ConvTranspose")
def conv_transpose(draw: RecipeDraw) -> Samples:
    x, w = _operands(draw, (draw.batch, 3, 3, 4), (3, 2, 3, 3))
    yield Sample("strided", [x], W=w, strides=[2, 2], kernel_shape=[3, 3])
    x, w = _operands(draw, (1, 2, 3, 4), (2, 1, 3, 3))
    yield Sample("grouped", [x], W=w, group=2, pads=[1] * 4, kernel_shape=[3, 3])


@recipe("Col2Im")
def columns_to_image(draw: RecipeDraw) -> Samples:
    x = draw.values((draw.batch, 8, 6))  # blocks that do not overlap, so that any type has an answer
    yield Sample("apart", [x], image_shape=[4, 6], block_shape=[2, 2], strides=[2, 2])


@recipe("CausalConvWithState")
def causal(draw: RecipeDraw) -> Samples:
    yield Sample("fresh", _operands(draw, (draw.batch, 3, 19), (3, 1, 4)), output_count=2)


_POOLS: dict[str, dict[str, Any]] = {
    "halving": {"kernel_shape": [2, 2], "strides": [2, 2]},
    "padded": {"kernel_shape": [3, 3], "pads": [1] * 4},
    "same": {"kernel_shape": [2, 2], "auto_pad": "SAME_UPPER"},
    "ceiling": {"kernel_shape": [2, 2], "strides": [2, 2], "ceil_mode": 1},
    "dilated": {"kernel_shape": [2, 2], "dilations": [2, 2]},
    "counting-pads": {"kernel_shape": [3, 3], "pads": [1] * 4, "count_include_pad": 1},
}


@recipe("MaxPool", "AveragePool", "LpPool")
def pool(draw: RecipeDraw) -> Samples:
    for form, named in _POOLS.items():
        if all(map(draw.has, named)):
            yield Sample(form, [draw.values((draw.batch, 3, 5, 9))], **named)


@recipe("GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool")
def global_pool(draw: RecipeDraw) -> Samples:
    yield Sample("image", [draw.values((draw.batch, 3, 5, 7), terms=35)])


@recipe("MaxUnpool")
def unpool(draw: RecipeDraw) -> Samples:
    x = draw.values((draw.batch, 2, 3, 3))
    corners = np.arange(4 * x.size).reshape(draw.batch, 2, 6, 6)[..., ::2, ::2]
    places = corners + draw.rng.choice([0, 1, 6, 7], x.shape)
    yield Sample("doubling", [x, places], kernel_shape=[2, 2], strides=[2, 2])
