"""Matrix products, and what is made of them."""

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.draw import ROW, RecipeDraw, Sample, Shape
from runners.sources.onnx.recipes.registry import STRESSES, Samples, recipe


def factors(draw: RecipeDraw, terms: int, *shapes: Shape) -> list[Array]:
    """Draws a tensor of each shape, so that a sum of `terms` products of two elements cannot overflow."""
    return [draw.values(shape, terms=terms, factors=2) for shape in shapes]


@recipe("MatMul")
def matmul(draw: RecipeDraw) -> Samples:
    a, b = factors(draw, 37, (2 * draw.batch, 37), (37, 19))
    yield Sample("matrix", [a], B=b)
    yield Sample("broadcast", factors(draw, 5, (2, 1, 3, 5), (3, 5, 2)))
    yield Sample("vectors", factors(draw, 5, (5,), (5,)))
    yield Sample("empty", factors(draw, 5, (0, 5), (5, 2)))


@recipe("MatMul", registry=STRESSES)
def long_matmul(draw: RecipeDraw) -> Samples:
    if draw.is_float:
        yield Sample("long-sums", factors(draw, 3, (8, draw.batch), (draw.batch, 8)))


@recipe("Gemm")
def gemm(draw: RecipeDraw) -> Samples:
    a, b, c = factors(draw, 38, (2 * draw.batch, 37), (19, 37), (19,))
    yield Sample("layer", [a], B=b, C=c, transB=1)
    yield Sample("scaled", factors(draw, 13, (5, 3), (5, 4), (3, 4)), transA=1, alpha=2.0, beta=3.0)


@recipe("Einsum")
def einsum(draw: RecipeDraw) -> Samples:
    terms = 19 if draw.dtype.itemsize > 1 else 5
    operands = factors(draw, terms, (draw.batch, 3, terms), (draw.batch, terms, 4))
    yield Sample("product", operands, equation="bij,bjk->bik")
    yield Sample("transpose", [draw.values((3, 5))], equation="ij->ji")


@recipe("GroupedMatMul")
def grouped_matmul(draw: RecipeDraw) -> Samples:
    x, weights = factors(draw, 19, (draw.batch, 19), (3, 19, 5))
    yield Sample("two-each", [x, weights, draw.between((draw.batch, 2), 0, 2, np.int64)])


@recipe("Det")
def determinant(draw: RecipeDraw) -> Samples:
    x = draw.array(
        draw.between((draw.batch, 3, 3), -0.5, 0.5, np.float32) + 2 * np.eye(3)
    )  # well conditioned
    yield Sample("batched", [x])


@recipe("Attention")
def attention(draw: RecipeDraw) -> Samples:
    for form, causal in (("plain", None), ("causal", 1)):
        operands = [draw.between((draw.batch, 2, 5, 16), -1, high) for high in (1, 1, 3)]
        yield Sample(form, operands, is_causal=causal)


@recipe("LinearAttention")
def linear_attention(draw: RecipeDraw) -> Samples:
    operands = [draw.between((draw.batch, 3, 4), -0.5, 1) for _ in range(3)]
    yield Sample("linear", operands, output_count=2, q_num_heads=1, kv_num_heads=1, update_rule="linear")


@recipe("RotaryEmbedding")
def rotate(draw: RecipeDraw) -> Samples:
    x, (cos, sin) = draw.values((draw.batch, 2, 3, 8)), draw.between((2, draw.batch, 3, 4), -1, 1)
    yield Sample("halves", [x, cos, sin])


@recipe("RNN", "GRU", "LSTM")
def recurrent(draw: RecipeDraw) -> Samples:
    hidden = 5
    gates = {"RNN": 1, "GRU": 3, "LSTM": 4}[draw.op]
    x = draw.between((3, draw.batch, 4), -1, 1)
    weights, recurrence = (draw.between((1, gates * hidden, width), -0.5, 0.5) for width in (4, hidden))
    bias = draw.between((1, 2 * gates * hidden), -0.5, 0.5)
    yield Sample("forward", [x], output_count=2, W=weights, R=recurrence, B=bias, hidden_size=hidden)


@recipe("DFT")
def fourier(draw: RecipeDraw) -> Samples:
    for form, length in (("power-of-two", 16), ("prime", 7)):
        axis = np.int64(1) if draw.version >= 20 else 1
        yield Sample(form, [draw.between((draw.batch, length, 1), -1, 3)], axis=axis)


@recipe("STFT")
def short_fourier(draw: RecipeDraw) -> Samples:
    x = draw.between((draw.batch, ROW, 1), -1, 3)
    yield Sample("frames", [x], frame_step=np.int64(8), frame_length=np.int64(16), onesided=0)


@recipe("HannWindow", "HammingWindow", "BlackmanWindow")
def window_function(draw: RecipeDraw) -> Samples:
    yield Sample("periodic", [], size=draw.array(9 * draw.batch))
