"""Matrix products, and what is made of them."""

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.draw import ROW, RecipeDraw, Sample, Shape
from runners.sources.onnx.recipes.book import STRESSES, Samples, recipe


def factors(g: RecipeDraw, terms: int, *shapes: Shape) -> list[Array]:
    return [g.values(shape, terms=terms, factors=2) for shape in shapes]


@recipe("MatMul")
def matmul(g: RecipeDraw) -> Samples:
    a, b = factors(g, 37, (2 * g.batch, 37), (37, 19))
    yield Sample("matrix", [a], B=b)
    yield Sample("broadcast", factors(g, 5, (2, 1, 3, 5), (3, 5, 2)))
    yield Sample("vectors", factors(g, 5, (5,), (5,)))
    yield Sample("empty", factors(g, 5, (0, 5), (5, 2)))


@recipe("MatMul", book=STRESSES)
def long_matmul(g: RecipeDraw) -> Samples:
    if g.is_float:
        yield Sample("long-sums", factors(g, 3, (8, g.batch), (g.batch, 8)))


@recipe("Gemm")
def gemm(g: RecipeDraw) -> Samples:
    a, b, c = factors(g, 38, (2 * g.batch, 37), (19, 37), (19,))
    yield Sample("layer", [a], B=b, C=c, transB=1)
    yield Sample("scaled", factors(g, 13, (5, 3), (5, 4), (3, 4)), transA=1, alpha=2.0, beta=3.0)


@recipe("Einsum")
def einsum(g: RecipeDraw) -> Samples:
    terms = 19 if g.dtype.itemsize > 1 else 5
    operands = factors(g, terms, (g.batch, 3, terms), (g.batch, terms, 4))
    yield Sample("product", operands, equation="bij,bjk->bik")
    yield Sample("transpose", [g.values((3, 5))], equation="ij->ji")


@recipe("GroupedMatMul")
def grouped_matmul(g: RecipeDraw) -> Samples:
    x, weights = factors(g, 19, (g.batch, 19), (3, 19, 5))
    yield Sample("two-each", [x, weights, g.between((g.batch, 2), 0, 2, np.int64)])


@recipe("Det")
def determinant(g: RecipeDraw) -> Samples:
    x = g.array(g.between((g.batch, 3, 3), -0.5, 0.5, np.float32) + 2 * np.eye(3))  # well conditioned
    yield Sample("batched", [x])


@recipe("Attention")
def attention(g: RecipeDraw) -> Samples:
    for form, causal in (("plain", None), ("causal", 1)):
        operands = [g.between((g.batch, 2, 5, 16), -1, high) for high in (1, 1, 3)]
        yield Sample(form, operands, is_causal=causal)


@recipe("LinearAttention")
def linear_attention(g: RecipeDraw) -> Samples:
    operands = [g.between((g.batch, 3, 4), -0.5, 1) for _ in range(3)]
    yield Sample("linear", operands, output_count=2, q_num_heads=1, kv_num_heads=1, update_rule="linear")


@recipe("RotaryEmbedding")
def rotate(g: RecipeDraw) -> Samples:
    x, (cos, sin) = g.values((g.batch, 2, 3, 8)), g.between((2, g.batch, 3, 4), -1, 1)
    yield Sample("halves", [x, cos, sin])


@recipe("RNN", "GRU", "LSTM")
def recurrent(g: RecipeDraw) -> Samples:
    hidden, gates = 5, {"RNN": 1, "GRU": 3, "LSTM": 4}[g.op]
    x = g.between((3, g.batch, 4), -1, 1)
    weights, recurrence = (g.between((1, gates * hidden, width), -0.5, 0.5) for width in (4, hidden))
    bias = g.between((1, 2 * gates * hidden), -0.5, 0.5)
    yield Sample("forward", [x], output_count=2, W=weights, R=recurrence, B=bias, hidden_size=hidden)


@recipe("DFT")
def fourier(g: RecipeDraw) -> Samples:
    for form, length in (("power-of-two", 16), ("prime", 7)):
        axis = np.int64(1) if g.version >= 20 else 1
        yield Sample(form, [g.between((g.batch, length, 1), -1, 3)], axis=axis)


@recipe("STFT")
def short_fourier(g: RecipeDraw) -> Samples:
    x = g.between((g.batch, ROW, 1), -1, 3)
    yield Sample("frames", [x], frame_step=np.int64(8), frame_length=np.int64(16), onesided=0)


@recipe("HannWindow", "HammingWindow", "BlackmanWindow")
def window_function(g: RecipeDraw) -> Samples:
    yield Sample("periodic", [], size=g.array(9 * g.batch))
