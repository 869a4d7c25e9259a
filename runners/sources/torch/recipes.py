"""Large inputs for PyTorch's common ops, and for those that it documents as nondeterministic."""

import math
from collections.abc import Callable
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np

from runners.cases.values import Array

# How much error an output may have: that of one operation, of a short sum, or of a sum as long as the input.
Accuracy = Literal["elementwise", "short", "long"]

_CONTENDED_SLOTS = 64


class TensorMaker:
    """Makes inputs of about `size` elements. In a stress, many indices are equal, so that threads meet."""

    def __init__(self, size: int, *, is_stress: bool) -> None:
        self.size = size
        self.side = math.isqrt(size)
        self.slots = _CONTENDED_SLOTS if is_stress else size
        self._generator = np.random.default_rng(0)

    def values(self, *shape: int, low: float = -2, high: float = 2) -> Array:
        """Returns uniform floats, by default as a square matrix."""
        return self._generator.uniform(low, high, shape or (self.side, self.side)).astype(np.float32)

    def positive(self, *shape: int) -> Array:
        return self.values(*shape, low=0.5, high=2)

    def distinct(self, *shape: int) -> Array:
        """Returns floats without ties, so that indices have one right answer."""
        shape = shape or (self.side, self.side)
        count = math.prod(shape)
        steps = self._generator.permutation(count).reshape(shape)
        return np.asarray(steps / 2 ** count.bit_length(), np.float32)

    def near_one(self, *shape: int) -> Array:
        """Returns floats that differ only in their last bits, so that any winner of a race is right."""
        return (1 + self._generator.integers(8, size=shape) * 2.0**-23).astype(np.float32)

    def indices(self, limit: int, *shape: int) -> Array:
        return self._generator.integers(limit, size=shape)

    def image(self, dims: int) -> Array:
        """Returns a batch of 2 with 8 channels, and `dims` more axes."""
        return self.distinct(2, 8, *[round((self.size / 16) ** (1 / dims))] * dims)


class Recipe(NamedTuple):
    """One large call of an op: its source, its inputs, and how accurate it must be."""

    op: str
    source: str  # of a lambda
    inputs: Callable[[TensorMaker], list[Array]] = lambda make: [make.values()]
    accuracy: Accuracy = "elementwise"
    form: str = "large"
    is_gradient: bool = False  # in `determinism`. Its timing is of the op alone
    open_output: int | None = None  # one that has several right values


def _unary(
    names: str, inputs: Callable[[TensorMaker], list[Array]] = lambda make: [make.values()]
) -> list[Recipe]:
    return [Recipe(name, f"lambda x: torch.{name}(x)", inputs) for name in names.split()]


def _binary(names: str) -> list[Recipe]:
    return [
        Recipe(name, f"lambda x, y: torch.{name}(x, y)", lambda make: [make.positive(), make.positive()])
        for name in names.split()
    ]


def _along_rows(names: str, accuracy: Accuracy) -> list[Recipe]:
    return [
        Recipe(name, f"lambda x: torch.{name}(x, dim=1)", lambda make: [make.distinct()], accuracy)
        for name in names.split()
    ]


def _layer(name: str, arguments: str, dims: int, *, form: str = "large", is_gradient: bool = False) -> Recipe:
    source = f"lambda x: F.{name}(x, {arguments})"
    return Recipe(f"nn.functional.{name}", source, lambda make: [make.image(dims)], "long", form, is_gradient)


def _gradient_of_layer(name: str, arguments: str, dims: int, form: str = "") -> Recipe:
    return _layer(name, arguments, dims, form=f"{form}-gradient".lstrip("-"), is_gradient=True)


def _convolutions(name: str, dims: int) -> list[Recipe]:
    def inputs(make: TensorMaker) -> list[Array]:
        return [make.image(dims), make.values(8, 8, *[3] * dims)]

    forward = Recipe(f"nn.functional.{name}{dims}d", f"lambda x, w: F.{name}{dims}d(x, w)", inputs, "short")
    of_weights = forward._replace(
        source=f"lambda w, x: F.{name}{dims}d(x, w)",
        inputs=lambda make: inputs(make)[::-1],
        accuracy="long",
        form="weight-gradient",
        is_gradient=True,
    )
    return [forward, forward._replace(form="gradient", is_gradient=True), of_weights]


def _adding(op: str, source: str, form: str = "large") -> Recipe:
    """Returns a recipe that adds `v` into `x` at the indices `i`."""
    return Recipe(
        op,
        f"lambda x, i, v: {source}",
        lambda make: [make.values(make.slots), make.indices(make.slots, make.size), make.positive(make.size)],
        "long",
        form,
    )


def _writing(op: str, source: str, form: str = "large") -> Recipe:
    """Returns a recipe that writes `v` into `x` at the indices `i`."""
    return _adding(op, source, form)._replace(
        inputs=lambda make: [
            make.values(make.slots),
            make.indices(make.slots, make.size),
            make.near_one(make.size),
        ]
    )


def _reading(op: str, source: str) -> Recipe:
    """Returns a recipe that reads `x` at the indices `i`, so that its gradient adds."""
    return Recipe(
        op,
        f"lambda x, i: {source}",
        lambda make: [make.values(make.slots), make.indices(make.slots, make.size)],
        "long",
        "gradient",
        is_gradient=True,
    )


def _unpooling(dims: int) -> Recipe:
    def inputs(make: TensorMaker) -> list[Array]:
        shape = make.image(dims).shape
        return [make.near_one(*shape), make.indices(min(make.slots, math.prod(shape[2:])), *shape)]

    name = f"max_unpool{dims}d"
    return Recipe(f"nn.functional.{name}", f"lambda x, i: F.{name}(x, i, 2)", inputs)


def _fractional_pooling(dims: int) -> Recipe:
    name = f"fractional_max_pool{dims}d"
    return Recipe(
        f"nn.functional.{name}",
        f"lambda x, u: F.{name}(x, 3, output_size={(3,) * dims}, _random_samples=u)",
        lambda make: [make.image(dims), np.full((2, 8, dims), 0.37, np.float32)],
        "long",
        "gradient",
        is_gradient=True,
    )


def _two_matrices(make: TensorMaker) -> list[Array]:
    return [make.values(), make.values()]


def _two_batches(make: TensorMaker) -> list[Array]:
    return [make.values(4, make.side // 2, make.side // 2) for _ in range(2)]


def _labelled_rows(make: TensorMaker) -> list[Array]:
    return [make.values(), make.indices(make.side, make.side)]


def _table_and_indices(make: TensorMaker) -> list[Array]:
    return [make.distinct(make.side, 16), make.indices(make.side, make.size // 64, 4)]


def _ctc_inputs(make: TensorMaker) -> list[Array]:
    batch = make.size // 256
    scores = make.values(16, batch, 16)
    log_probabilities = scores - np.log(np.exp(scores).sum(axis=2, keepdims=True))
    return [log_probabilities, 1 + make.indices(15, batch, 4), np.full(batch, 16), np.full(batch, 4)]


COMMON = [
    *_binary("add sub mul div pow maximum minimum atan2 eq gt lt"),
    *_unary("neg abs exp sin cos tanh sigmoid erf floor round sign square clone"),
    *_unary("log log1p sqrt rsqrt reciprocal", lambda make: [make.positive()]),
    *(
        Recipe(f"nn.functional.{name}", f"lambda x: F.{name}(x)")
        for name in ("relu", "gelu", "silu", "elu", "leaky_relu", "softplus", "hardswish", "mish")
    ),
    Recipe("clamp", "lambda x: torch.clamp(x, -1, 1)"),
    Recipe(
        "where",
        "lambda c, x, y: torch.where(c, x, y)",
        lambda make: [make.values() > 0, *_two_matrices(make)],
    ),
    Recipe(
        "masked_fill", "lambda x, m: x.masked_fill(m, 0)", lambda make: [make.values(), make.values() > 0]
    ),
    Recipe("cat", "lambda x, y: torch.cat([x, y], 1)", _two_matrices),
    Recipe("stack", "lambda x, y: torch.stack([x, y])", _two_matrices),
    Recipe("flip", "lambda x: torch.flip(x, [1])"),
    Recipe("tril", "lambda x: torch.tril(x)"),
    *(
        Recipe(name, f"lambda x: torch.{name}(x)", lambda make: [make.positive()], "long")
        for name in ("sum", "mean", "var", "std", "linalg.vector_norm")
    ),
    *_along_rows("amax amin argmax argmin sort argsort", "elementwise"),
    *_along_rows("softmax log_softmax logsumexp", "long"),
    Recipe("topk", "lambda x: torch.topk(x, 8)", lambda make: [make.distinct()]),
    *(Recipe(name, f"lambda x, y: torch.{name}(x, y)", _two_matrices, "short") for name in ("mm", "matmul")),
    Recipe("addmm", "lambda x, y: torch.addmm(x, x, y)", _two_matrices, "short"),
    Recipe("bmm", "lambda x, y: torch.bmm(x, y)", _two_batches, "short"),
    Recipe("nn.functional.linear", "lambda x, w: F.linear(x, w)", _two_matrices, "short"),
    Recipe("nn.functional.cross_entropy", "lambda x, t: F.cross_entropy(x, t)", _labelled_rows, "long"),
    Recipe("nn.functional.mse_loss", "lambda x, y: F.mse_loss(x, y)", _two_matrices, "long"),
    Recipe("nn.functional.embedding", "lambda w, i: F.embedding(i, w)", _table_and_indices),
    Recipe(
        "nn.functional.scaled_dot_product_attention",
        "lambda q, k, v: F.scaled_dot_product_attention(q, k, v)",
        lambda make: [
            make.values(max(make.size // 2**14, 1), 4, min(make.size // 256, 64), 64) for _ in range(3)
        ],
        "short",
    ),
    _layer("layer_norm", "x.shape[-1:]", 2),
    _layer("rms_norm", "x.shape[-1:], eps=1e-6", 2),
    _layer("group_norm", "2", 2),
    _layer("batch_norm", "None, None, training=True", 2),
    _layer("max_pool2d", "3, 2", 2),
    _layer("avg_pool2d", "3, 2", 2),
]

# Those that `torch.use_deterministic_algorithms` lists, but for `resize_` of a quantized tensor.
NONDETERMINISTIC = [
    *chain.from_iterable(
        _convolutions(name, dims) for name in ("conv", "conv_transpose") for dims in (1, 2, 3)
    ),
    *(
        _gradient_of_layer("pad", f"{[3] * 2 * dims}, {mode!r}", dims, f"{mode}{dims}d")
        for mode in ("replicate", "reflect")
        for dims in (2, 1, 3)
    ),
    Recipe(
        "bmm",
        "lambda x, y: torch.bmm(x.to_sparse(), y)",
        lambda make: [batch[:, :64, :64].copy() for batch in _two_batches(make)],
        "short",
        "sparse",
    ),
    _adding("index_put", "x.index_put((i,), v, accumulate=True)", "accumulate"),
    _writing("index_put", "x.index_put((i,), v)", "overwrite"),
    _adding("put", "x.put(i, v, accumulate=True)", "accumulate"),
    _writing("put", "x.put(i, v)", "overwrite"),
    _adding("scatter_add", "x.scatter_add(0, i, v)"),
    _adding("index_add", "x.index_add(0, i, v)"),
    _writing("index_copy", "x.index_copy(0, i, v)"),
    _writing("scatter", "x.scatter(0, i, v)"),
    _adding("scatter_reduce", "x.scatter_reduce(0, i, v, 'sum')", "sum"),
    _adding("scatter_reduce", "x.scatter_reduce(0, i, v, 'mean')", "mean"),
    _writing("scatter_reduce", "x.scatter_reduce(0, i, v, 'prod')", "prod"),
    _adding("bincount", "torch.bincount(i, v)", "weights"),
    _reading("__getitem__", "x[i]"),
    _reading("gather", "x.gather(0, i)"),
    _reading("index_select", "x.index_select(0, i)"),
    Recipe(
        "repeat_interleave",
        "lambda x, n: x.repeat_interleave(n)",
        lambda make: [make.values(make.side), np.full(make.side, make.side)],
        "long",
        "gradient",
        is_gradient=True,
    ),
    _gradient_of_layer("max_pool3d", "3, 1", 3),
    _gradient_of_layer("avg_pool3d", "3, 1", 3),
    _gradient_of_layer("adaptive_avg_pool2d", "5", 2),
    _gradient_of_layer("adaptive_avg_pool3d", "5", 3),
    _gradient_of_layer("adaptive_max_pool2d", "5", 2),
    *map(_fractional_pooling, (2, 3)),
    *map(_unpooling, (1, 2, 3)),
    *(
        _gradient_of_layer("interpolate", f"scale_factor=2, mode={mode!r}", dims, mode)
        for mode, dims in (("bilinear", 2), ("linear", 1), ("bicubic", 2), ("trilinear", 3))
    ),
    Recipe(
        "nn.functional.nll_loss",
        "lambda x, t: F.nll_loss(x, t)",
        lambda make: [make.image(2), make.indices(8, 2, *make.image(2).shape[2:])],
        "long",
    ),
    Recipe(
        "nn.functional.ctc_loss",
        "lambda x, t, n, m: F.ctc_loss(x, t, n, m)",
        _ctc_inputs,
        "long",
        "gradient",
        is_gradient=True,
    ),
    Recipe(
        "nn.functional.embedding_bag",
        "lambda w, i: F.embedding_bag(i, w, mode='max')",
        _table_and_indices,
        "long",
        "max-gradient",
        is_gradient=True,
    ),
    Recipe(
        "nn.functional.grid_sample",
        "lambda x, g: F.grid_sample(x, g, align_corners=False)",
        lambda make: [
            make.values(2, 8, 8, 8),
            make.values(2, make.side // 4, make.side // 4, 2, low=-1, high=1),
        ],
        "long",
        "gradient",
        is_gradient=True,
    ),
    Recipe(
        "histc",
        "lambda x: torch.histc(x, 64, 0, 64)",
        lambda make: [make.indices(64, make.size).astype(np.float32) + 0.5],
    ),
    Recipe(
        "median",
        "lambda x: torch.median(x, dim=1)",
        lambda make: [make.values().round()],
        open_output=1,  # the index of any of the equal elements
    ),
    Recipe("cumsum", "lambda x: torch.cumsum(x, 0)", lambda make: [make.positive(make.size)], "long"),
]
