"""Matrix products, and the determinant."""

import numpy as np

from runners.sources.onnx.spaces.registry import Arguments, OpPicker, space
from runners.sources.onnx.tensor_picker import Shape

# The batch axes of the left and the right operand. A letter is a size.
_BATCHES = (
    ("", ""),
    ("a", ""),
    ("", "a"),
    ("a", "a"),
    ("1", "a"),
    ("a", "1"),
    ("ab", ""),
    ("", "ab"),
    ("ab", "ab"),
    ("ab", "b"),
    ("b", "a1"),
    ("a1", "1b"),
    ("11", "a"),
    ("abc", "a1c"),
)
_VERY_LONG = 521  # beyond the blocks in which kernels split a sum


def _matrix_sizes(pick: OpPicker) -> tuple[int, int, int]:
    """Picks the rows, the terms of each sum, and the columns. One of them may be long, and one zero."""
    sizes = {name: pick.size(name) for name in ("rows", "terms", "columns")}
    long = pick.choice("long side", [None, *sizes, "all", "very many terms"], "free")
    if long in sizes:
        sizes[long] = pick.size(f"many {long}", 7, 129)
    elif long == "all":
        sizes = {name: pick.size(f"some {name}", 7, 17) for name in sizes}
    elif long:
        sizes["terms"] = _VERY_LONG
    if empty := pick.choice("empty side", [None, *sizes], "rare"):
        sizes[empty] = 0
        pick.note(f"no {empty}")
    return sizes["rows"], sizes["terms"], sizes["columns"]


def _batch(pick: OpPicker, letters: str) -> Shape:
    """Picks the sizes of batch axes, one for each letter. The same letter gives the same size."""
    return tuple(1 if letter == "1" else pick.size(f"batch {letter}", 2, 3) for letter in letters)


@space("MatMul", specials=("large values", "zeros"))
def matmul(pick: OpPicker) -> Arguments:
    rows, terms, columns = _matrix_sizes(pick)
    left_batch, right_batch = (_batch(pick, letters) for letters in pick.choice("batches", _BATCHES))
    vectors = pick.choice("vectors", ["", "", "A", "B", "AB"])
    left = (terms,) if "A" in vectors else (*left_batch, rows, terms)
    right = (terms,) if "B" in vectors else (*right_batch, terms, columns)
    for name in vectors:
        pick.note(f"a vector as {name}")
    if left[:-2] != right[:-2]:
        pick.note("a broadcast")
    elif left[:-2]:
        pick.note("a batch")
    return Arguments(pick.tensor("A", left), pick.tensor("B", right))


@space("Gemm", specials=("large values",))
def gemm(pick: OpPicker) -> Arguments:
    rows, terms, columns = _matrix_sizes(pick)
    transposes_a, transposes_b = pick.optional("transA", [1, 0]), pick.optional("transB", [1, 0])
    rank = pick.choice("A rank", [2, 3, 1, 4]) if pick.version >= 29 else 2
    if rank != 2:
        pick.note(f"A of rank {rank}")
    leading = (*_batch(pick, "ab"[: rank - 2]), rows) if rank > 1 else ()
    left = (*leading[:-1], terms, rows) if transposes_a and leading else (*leading, terms)
    factors = [2.0, 0.0, -1.0, 0.375] if pick.is_float else [2.0, 0.0]
    alpha, beta = pick.optional("alpha", factors), pick.optional("beta", factors)
    for name, factor in (("alpha", alpha), ("beta", beta)):
        if factor == 0:
            pick.note(f"{name} zero")
    bias = None
    if pick.version < 11 or pick.choice("C", [False, True, True]):
        bias = pick.tensor("C", pick.broadcast("C", (*leading, columns)))
        if pick.version >= 29 and beta == 0 and pick.is_float and pick.flag("NaN in C"):
            bias[...] = np.nan
            pick.note("NaN values")
    return Arguments(
        pick.tensor("A", left),
        pick.tensor("B", (columns, terms) if transposes_b else (terms, columns)),
        bias,
        alpha=alpha,
        beta=beta,
        transA=transposes_a,
        transB=transposes_b,
    )


@space("GroupedMatMul")
def grouped_matmul(pick: OpPicker) -> Arguments:
    rows, terms, columns = _matrix_sizes(pick)
    groups, selections = pick.size("groups"), pick.choice("selections", [1, 2, 3, 0])
    is_transposed = pick.optional("transB", [1, 0])
    return Arguments(
        pick.tensor("input", (rows, terms)),
        pick.tensor("weights", (groups, columns, terms) if is_transposed else (groups, terms, columns)),
        pick.indices("group_indices", (rows, selections), groups, negative=False),
        pick.tensor("bias", (groups, columns)) if pick.flag("bias") else None,
        transB=is_transposed,
    )


@space("Det")
def determinant(pick: OpPicker) -> Arguments:
    side = pick.choice("side", [1, 2, 3, 4, 5, 8, 17])
    batch = _batch(pick, pick.choice("batch", ["", "a", "1", "ab", "a1c"]))
    if pick.flag("empty batch", "rare"):
        batch = (0, *batch)
    # A strong diagonal keeps the determinant well above its own rounding errors.
    matrices = pick.tensor("X", (*batch, side, side), -1, 1).astype(np.float32) / side + np.eye(side) * 1.25
    kind = pick.choice("kind", ["usual", "shuffled rows", "zeros on the diagonal"])
    if kind == "zeros on the diagonal":
        matrices = np.roll(np.triu(matrices), 1, -2)
    elif kind == "shuffled rows":
        matrices = matrices[..., pick.rng("rows").permutation(side), :]
    if kind != "usual":
        pick.note(kind)
    if side > 1 and pick.flag("singular", "rare"):
        matrices[..., -1, :] = matrices[..., 0, :]
        pick.note("a singular matrix")
    return Arguments(pick.array(matrices.astype(np.float32)))
