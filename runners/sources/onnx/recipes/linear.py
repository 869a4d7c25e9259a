"""Matrix products, and what is made of them."""

from collections.abc import Callable

import numpy as np

from runners.cases.expected import Expected
from runners.cases.values import Array
from runners.sources.onnx.draw import ROW, RecipeDraw, Sample, Shape, precise
from runners.sources.onnx.recipes.book import STRESSES, Samples, recipe
from runners.sources.onnx.recipes.reductions import softmax
from runners.sources.onnx.recipes.unary import sigmoid


def sum_of_products(g: RecipeDraw, compute: Callable[..., Array], terms: int, *operands: Array) -> Expected:
    exact = list(map(precise, operands))
    return g.summed(compute(*exact), compute(*map(np.abs, exact)), terms)


def factors(g: RecipeDraw, terms: int, *shapes: Shape) -> list[Array]:
    return [g.values(shape, terms=terms, factors=2) for shape in shapes]


@recipe("MatMul")
def matmul(g: RecipeDraw) -> Samples:
    a, b = factors(g, 37, (2 * g.batch, 37), (37, 19))
    yield Sample("matrix", [a], sum_of_products(g, np.matmul, 37, a, b), B=b)
    for form, *shapes in (
        ("broadcast", (2, 1, 3, 5), (3, 5, 2)),
        ("vectors", (5,), (5,)),
        ("empty", (0, 5), (5, 2)),
    ):
        a, b = factors(g, 5, *shapes)
        yield Sample(form, [a, b], sum_of_products(g, np.matmul, 5, a, b))


@recipe("MatMul", book=STRESSES)
def long_matmul(g: RecipeDraw) -> Samples:
    if g.is_float:
        a, b = factors(g, 3, (8, g.batch), (g.batch, 8))
        yield Sample("long-sums", [a, b], sum_of_products(g, np.matmul, g.batch, a, b))


@recipe("Gemm")
def gemm(g: RecipeDraw) -> Samples:
    a, b, c = factors(g, 38, (2 * g.batch, 37), (19, 37), (19,))
    yield Sample(
        "layer", [a], sum_of_products(g, lambda a, b, c: a @ b.T + c, 38, a, b, c), B=b, C=c, transB=1
    )
    a, b, c = factors(g, 13, (5, 3), (5, 4), (3, 4))
    y = sum_of_products(g, lambda a, b, c: 2 * (a.T @ b) + 3 * c, 6, a, b, c)
    yield Sample("scaled", [a, b, c], y, transA=1, alpha=2.0, beta=3.0)


@recipe("Einsum")
def einsum(g: RecipeDraw) -> Samples:
    terms = 19 if g.dtype.itemsize > 1 else 5
    a, b = factors(g, terms, (g.batch, 3, terms), (g.batch, terms, 4))
    yield Sample("product", [a, b], sum_of_products(g, np.matmul, terms, a, b), equation="bij,bjk->bik")
    x = g.values((3, 5))
    yield Sample("transpose", [x], x.T, equation="ij->ji")


@recipe("GroupedMatMul")
def grouped_matmul(g: RecipeDraw) -> Samples:
    x, weights = factors(g, 19, (g.batch, 19), (3, 19, 5))
    groups = g.between((g.batch, 2), 0, 2, np.int64)
    y = sum_of_products(g, lambda x, w: np.einsum("mk,mskn->msn", x, w[groups]), 19, x, weights)
    yield Sample("two-each", [x, weights, groups], y)


@recipe("Det")
def determinant(g: RecipeDraw) -> Samples:
    x = g.array(g.between((g.batch, 3, 3), -0.5, 0.5, np.float32) + 2 * np.eye(3))  # well conditioned
    rows = np.moveaxis(precise(x), 1, 0)
    yield Sample("batched", [x], g.approximate((rows[0] * np.cross(rows[1], rows[2])).sum(-1)))


@recipe("Attention")
def attention(g: RecipeDraw) -> Samples:
    for form, causal in (("plain", None), ("causal", 1)):
        q, k, v = (g.between((g.batch, 2, 5, 16), -1, high) for high in (1, 1, 3))
        scores = precise(q) @ precise(k).swapaxes(2, 3) / 4
        shares = softmax(np.where(np.tri(5, dtype=bool), scores, -np.inf) if causal else scores)
        yield Sample(
            form, [q, k, v], g.approximate(shares @ precise(v), 2, 16, single=True), is_causal=causal
        )


@recipe("LinearAttention")
def linear_attention(g: RecipeDraw) -> Samples:
    q, k, v = (g.between((g.batch, 3, 4), -0.5, 1) for _ in range(3))
    states = np.cumsum(np.einsum("btk,btv->btkv", precise(k), precise(v)), 1)
    y = np.einsum("btk,btkv->btv", precise(q), states) / 2
    outputs = (g.summed(each, 2, 12) for each in (y, states[:, -1:]))
    yield Sample("linear", [q, k, v], *outputs, q_num_heads=1, kv_num_heads=1, update_rule="linear")


@recipe("RotaryEmbedding")
def rotate(g: RecipeDraw) -> Samples:
    x, (cos, sin) = g.values((g.batch, 2, 3, 8)), g.between((2, g.batch, 3, 4), -1, 1)
    (a, b), c, s = np.split(precise(x), 2, -1), precise(cos)[:, None], precise(sin)[:, None]
    yield Sample("halves", [x, cos, sin], g.rounded(np.concatenate([c * a - s * b, s * a + c * b], -1), 3, 4))


@recipe("RNN", "GRU", "LSTM")
def recurrent(g: RecipeDraw) -> Samples:
    hidden, gates = 5, {"RNN": 1, "GRU": 3, "LSTM": 4}[g.op]
    x = g.between((3, g.batch, 4), -1, 1)
    weights = [g.between((1, gates * hidden, width), -0.5, 0.5) for width in (4, hidden)]
    bias = g.between((1, 2 * gates * hidden), -0.5, 0.5)
    w, r = (np.split(precise(each)[0].T, gates, 1) for each in weights)
    b = precise(bias).reshape(2, gates, hidden).sum(0)
    h = c = np.zeros((g.batch, hidden))
    history = []
    for step in precise(x):
        gate = [step @ w[n] + h @ r[n] + b[n] for n in range(gates)]
        if g.op == "RNN":
            h = np.tanh(gate[0])
        elif g.op == "GRU":
            update, reset = sigmoid(gate[0]), sigmoid(gate[1])
            h = (1 - update) * np.tanh(step @ w[2] + (reset * h) @ r[2] + b[2]) + update * h
        else:
            c = sigmoid(gate[2]) * c + sigmoid(gate[0]) * np.tanh(gate[3])
            h = sigmoid(gate[1]) * np.tanh(c)
        history.append(h[None])
    outputs = (g.approximate(each, 0.5, 9) for each in (np.array(history), h[None]))
    yield Sample("forward", [x], *outputs, W=weights[0], R=weights[1], B=bias, hidden_size=hidden)


@recipe("DFT")
def fourier(g: RecipeDraw) -> Samples:
    for form, length in (("power-of-two", 16), ("prime", 7)):
        x = g.between((g.batch, length, 1), -1, 3)
        axis = np.int64(1) if g.version >= 20 else 1
        yield Sample(form, [x], _spectrum(g, precise(x)[..., 0]), axis=axis)


@recipe("STFT")
def short_fourier(g: RecipeDraw) -> Samples:
    x = g.between((g.batch, ROW, 1), -1, 3)
    frames = np.lib.stride_tricks.sliding_window_view(precise(x)[..., 0], 16, 1)[:, ::8]
    yield Sample(
        "frames", [x], _spectrum(g, frames), frame_step=np.int64(8), frame_length=np.int64(16), onesided=0
    )


def _spectrum(g: RecipeDraw, signals: Array) -> Expected:
    bins, size = np.fft.fft(signals), np.abs(signals).sum(-1)[..., None, None]
    return g.approximate(np.stack([bins.real, bins.imag], -1), size)


_COSINES = {
    "HannWindow": (0.5, 0.5, 0),
    "HammingWindow": (25 / 46, 21 / 46, 0),
    "BlackmanWindow": (0.42, 0.5, 0.08),
}


@recipe(*_COSINES)
def window_function(g: RecipeDraw) -> Samples:
    level, first, second = (0.54, 0.46, 0) if g.has("alpha") else _COSINES[g.op]
    length = 9 * g.batch
    angles = 2 * np.pi * np.arange(length) / length
    y = g.of_type(np.float32).approximate(level - first * np.cos(angles) + second * np.cos(2 * angles))
    yield Sample("periodic", [], y, size=g.array(length))
