"""Scaled dot-product attention."""

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.references.accuracy import Accuracy, precise
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.error_bounds import coarsest, epsilon_of, sum_error, with_room
from runners.sources.onnx.references.registry import Outputs, reference
from runners.sources.onnx.references.softmax import log_shares


def split_heads(packed: Array, heads: int) -> Array:
    """Reshapes from (batch, sequence, heads * size) to (batch, heads, sequence, size)."""
    require(packed.ndim == 3 and heads > 0 and packed.shape[2] % heads == 0, "The heads do not fit.")
    return packed.reshape(*packed.shape[:2], heads, packed.shape[2] // heads).swapaxes(1, 2)


def join_heads(split: Array) -> Array:
    """Undoes `split_heads`."""
    batch, heads, length, size = split.shape
    return split.swapaxes(1, 2).reshape(batch, length, heads * size)


def _operands(call: Call) -> tuple[Array, Array, Array]:
    """Returns the queries, keys and values, with an axis for the heads and with the past put in front."""
    queries, keys, values = call.inputs[:3]
    if queries.ndim == 3:
        queries = split_heads(queries, call["q_num_heads"])
        keys, values = (split_heads(packed, call["kv_num_heads"]) for packed in (keys, values))
    else:
        require(queries.ndim == keys.ndim == values.ndim == 4, "The operands must all have rank 3 or 4.")
        require(not call.get("q_num_heads") and not call.get("kv_num_heads"), "Head counts go with rank 3.")
    require(keys.shape[:3] == values.shape[:3] and len(keys) == len(queries), "The operands do not match.")
    require(keys.shape[1] and queries.shape[1] % keys.shape[1] == 0, "The heads cannot be grouped.")
    if call.get("past_key") is not None or call.get("past_value") is not None:
        require(call.output_count >= 3, "The past and the present go together.")
        require(call.get("nonpad_kv_seqlen") is None, "There are two kinds of cache.")
        keys = np.concatenate([call["past_key"], keys], 2)
        values = np.concatenate([call["past_value"], values], 2)
    require(all(np.isfinite(operand).all() for operand in (queries, keys, values)), "A value is not finite.")
    require(queries.shape[3] and keys.shape[2], "There is nothing to attend to.")
    return queries, keys, values


def _mask_bias(call: Call, shape: tuple[int, ...]) -> Array:
    """Returns what the mask adds to the scores, which is minus infinity for a hidden key."""
    mask = call.get("attn_mask")
    if mask is None:
        return np.zeros(())
    require(mask.dtype in (np.dtype(bool), call.dtype), "A mask is boolean or has the queries' type.")
    bias = np.where(mask, 0, -np.inf) if mask.dtype == bool else precise(mask)
    require((bias < np.inf).all(), "The specification is silent on such a mask.")
    if call.version >= 24 and bias.shape[-1] < shape[-1]:
        require(bias.shape[-1] > 1, "One column may be broadcast, or padded.")
        require(np.all(call.get("nonpad_kv_seqlen", 0) <= bias.shape[-1]), "The mask is too short.")
        margins = [(0, 0)] * (bias.ndim - 1) + [(0, shape[-1] - bias.shape[-1])]
        bias = np.pad(bias, margins, constant_values=-np.inf)
    return np.broadcast_to(bias, shape)


def _visible(call: Call, shape: tuple[int, ...]) -> Array:
    """Returns which keys each query may attend to, by their positions."""
    batch, _, query_count, key_count = shape
    past, lengths = call.get("past_key"), call.get("nonpad_kv_seqlen")
    keys = np.arange(key_count)
    queries = np.arange(query_count)[:, None]
    visible = np.ones((query_count, key_count), bool)
    if past is not None:
        queries = queries + past.shape[2]
    if lengths is not None:
        require(lengths.shape == (batch,), "There must be one length for each sample.")
        require(((lengths >= 0) & (lengths <= key_count)).all(), "A length is out of range.")
        lengths = lengths.reshape(batch, 1, 1, 1)
        queries = queries + lengths - query_count
        visible = visible & (keys < lengths)
    left, right = call.get("left_window_size", -1), call.get("right_window_size", -1)
    require(min(left, right) >= -1, "A window is negative.")
    if call["is_causal"]:
        visible = visible & (keys <= queries)
    if left >= 0:
        visible = visible & (keys >= queries - left)
    if right >= 0:
        visible = visible & (keys <= queries + right)
    return visible


def _share_error(shares: Array, scores: Array, score_error: Array, epsilon: float) -> Array:
    """Returns how far each share of the softmax may be off, by its own error and by that of its row's sum."""
    exponent_error = score_error + epsilon * np.abs(np.nan_to_num(scores, neginf=0))
    own_error = np.where(shares > 0, shares * np.expm1(exponent_error), 0)
    return np.asarray(own_error + shares * (own_error.sum(3, keepdims=True) + 4 * epsilon))


@reference("Attention", non_finite=True)  # for masks
def attention(call: Call) -> Outputs:
    given_queries, all_keys, all_values = _operands(call)
    queries = precise(given_queries)
    head_size = given_queries.shape[3]
    sharing = queries.shape[1] // all_keys.shape[1]
    keys, values = (np.repeat(precise(operand), sharing, 1) for operand in (all_keys, all_values))
    scale = call.get("scale", head_size**-0.5)
    softcap = call["softcap"]
    require(scale > 0 and softcap >= 0, "The scale and the cap must be positive.")
    working = coarsest(
        call.dtype, call.type_named("softmax_precision", call.dtype), all_values.dtype, np.float32
    )

    raw = scale * queries @ keys.swapaxes(2, 3)
    magnitudes = scale * np.abs(queries) @ np.abs(keys).swapaxes(2, 3)
    capped = softcap * np.tanh(raw / softcap) if softcap else raw
    biased = np.where(_visible(call, raw.shape), capped + _mask_bias(call, raw.shape), -np.inf)
    shares = np.nan_to_num(np.exp(log_shares(biased, (3,))[0]))  # a row that is all masked gets zeros
    result = shares @ values

    score_error = sum_error(coarsest(call.dtype, np.float32), magnitudes, head_size)
    share_error = _share_error(shares, biased, score_error, epsilon_of(working))
    error = share_error @ np.abs(values)
    size = np.abs(values).max((2, 3), keepdims=True, initial=0)
    if call["Q"].ndim == 3:
        result, error, size = (
            join_heads(np.broadcast_to(part, result.shape)) for part in (result, error, size)
        )

    mode = call["qk_matmul_output_mode"]
    require(mode in range(4), "There is no such mode.")
    stages = [raw, capped, biased, shares]
    stage = call.approximate(stages[mode], max(softcap, 1) if mode in (1, 2) else 1, single=True)
    return [
        with_room(call.approximate(result, size, max(head_size, keys.shape[2]), single=True), error),
        call.exact(all_keys),
        Accuracy(all_values.dtype).exact(all_values),
        with_room(stage, share_error if mode == 3 else score_error),
    ]
