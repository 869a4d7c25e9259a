"""Rotary position embeddings."""

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.references.accuracy import precise
from runners.sources.onnx.references.attention import join_heads, split_heads
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.registry import Outputs, reference


def _by_token(call: Call, name: str, shape: tuple[int, int, int]) -> Array:
    """Returns the cache's rows for each token, with an axis for the heads."""
    cache, positions = precise(call[name]), call.get("position_ids")
    if positions is not None:
        require(cache.ndim == 2, "With positions, a cache is a matrix.")
        require(((positions >= 0) & (positions < len(cache))).all(), "A position is out of range.")
        cache = cache[positions]
    require(cache.shape == shape, "A cache does not fit the tokens.")
    return cache[:, None]


@reference("RotaryEmbedding")
def rotate(call: Call) -> Outputs:
    is_packed = call["X"].ndim == 3
    data = split_heads(precise(call["X"]), call["num_heads"]) if is_packed else precise(call["X"])
    batch, heads, length, head_size = data.shape
    require(call.get("num_heads", heads) == heads, "The number of heads is wrong.")
    width = call["rotary_embedding_dim"] or head_size
    require(0 < width <= head_size and width % 2 == head_size % 2 == 0, "Elements are rotated in pairs.")
    cos, sin = (_by_token(call, name, (batch, length, width // 2)) for name in ("cos_cache", "sin_cache"))
    if call["interleaved"]:
        first, second = np.s_[..., 0:width:2], np.s_[..., 1:width:2]
    else:
        first, second = np.s_[..., 0 : width // 2 : 1], np.s_[..., width // 2 : width : 1]
    result, sizes = data.copy(), np.zeros_like(data)
    result[first] = cos * data[first] - sin * data[second]
    result[second] = sin * data[first] + cos * data[second]
    pair_sizes = 2 * np.maximum(np.abs(data[first]), np.abs(data[second]))
    sizes[first] = sizes[second] = pair_sizes * np.maximum(np.maximum(np.abs(cos), np.abs(sin)), 1)
    if is_packed:
        result, sizes = join_heads(result), join_heads(sizes)
    return [call.rounded(result, 3, sizes)]
