"""Attention, its linear kind, and the rotation of its queries and keys."""

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.spaces.registry import Arguments, OpPicker, space
from runners.sources.onnx.tensor_picker import Shape

_HEADS = ((1, 1), (2, 2), (2, 1), (4, 2), (6, 2))  # of the queries, and of the keys


def _heads(pick: OpPicker) -> tuple[int, int]:
    """Picks the number of heads of the queries, and of the keys."""
    query_heads, key_heads = pick.choice("heads", _HEADS)
    if query_heads > key_heads:
        pick.note("grouped heads")
    return query_heads, key_heads


def _mask(pick: OpPicker, scores: Shape) -> Array | None:
    """Picks a mask for scores of that shape, or None."""
    kind = pick.choice("mask", [None, "boolean", "float", "float with infinities"])
    if kind is None:
        return None
    pick.note("a boolean mask" if kind == "boolean" else "a float mask")
    batch, heads, queries, keys = scores
    leading = {
        "matrix": (queries,),
        "whole": (batch, heads, queries),
        "by sample": (batch, 1, queries),
        "by head": (heads, queries),
    }
    layout = pick.choice("mask shape", leading)
    sizes: Shape = leading[layout]
    shared = pick.choice("mask for all queries", [None, "one row", "a vector"], "rare")
    if shared:
        sizes = (*sizes[:-1], 1) if shared == "one row" else ()
        pick.note(f"{shared} as the mask")
    if len(sizes) > 1:
        pick.note(f"a mask {layout}" if layout != "whole" else "a mask of rank 4")
    if pick.version >= 24 and keys > 2 and pick.flag("short mask", "rare"):
        keys -= 1
        pick.note("a short mask")
    shape = (*sizes, keys)
    takes_part = pick.rng("mask").random(shape) < 0.6
    takes_part[..., 0] = True
    if kind != "float" and pick.flag("masked row", "rare"):
        takes_part[(0,) * (len(shape) - 1)] = False
        pick.note("a row that is all masked")
    if kind == "boolean":
        return takes_part
    bias = pick.tensor("mask", shape, -2, 2, plain=True)
    return bias if kind == "float" else pick.array(np.where(takes_part, bias, -np.inf))


@space("Attention")
def attention(pick: OpPicker) -> Arguments:
    batch = pick.size("batch", most=2)
    query_heads, key_heads = _heads(pick)
    queries = pick.size("queries")
    keys = pick.size("keys", most=17)
    head_size = pick.size("head size", most=17)
    if pick.flag("as many queries as keys"):
        keys = queries
    if keys < queries:
        pick.note("fewer keys than queries")
    value_size = pick.size("value size") if pick.flag("values of another size") else head_size
    is_packed = pick.flag("rank 3")
    if is_packed:
        pick.note("rank 3")

    def operand(name: str, heads: int, length: int, size: int) -> Array:
        shape = (batch, length, heads * size) if is_packed else (batch, heads, length, size)
        return pick.tensor(name, shape, -1.5, 1.5)

    cache = pick.choice("cache", [None, "past", "lengths"] if pick.version >= 24 else [None, "past"])
    past = 0
    past_key = past_value = None
    further_inputs = []
    if cache == "past":
        past = pick.choice("past length", [1, 3, 0, 8], "free")
        past_key = pick.tensor("past_key", (batch, key_heads, past, head_size), -1.5, 1.5)
        past_value = pick.tensor("past_value", (batch, key_heads, past, value_size), -1.5, 1.5)
    elif cache == "lengths":
        further_inputs.append(pick.rng("lengths").integers(1, keys, batch, endpoint=True))
    mode = pick.choice("scores", [None, 0, 1, 2, 3])
    if mode:
        pick.note(f"mode {mode}")
    is_causal = pick.optional("is_causal", [1])
    return Arguments(
        operand("Q", query_heads, queries, head_size),
        operand("K", key_heads, keys, head_size),
        operand("V", key_heads, keys, value_size),
        _mask(pick, (batch, query_heads, queries, past + keys)),
        past_key,
        past_value,
        *further_inputs,
        outputs=[True, cache == "past", cache == "past", mode is not None],
        q_num_heads=query_heads if is_packed else None,
        kv_num_heads=key_heads if is_packed else None,
        is_causal=is_causal,
        qk_matmul_output_mode=mode or None,
        scale=pick.optional("scale", [0.125, 2.0]),
        softcap=pick.optional("softcap", [0.75]),
        softmax_precision=pick.optional("softmax_precision", pick.types_of("Q"), "rare"),
        left_window_size=pick.optional("left_window_size", [0, 1, 20]),
        right_window_size=pick.optional("right_window_size", [0] if is_causal else [0, 1, 20]),
    )


@space("LinearAttention")
def linear_attention(pick: OpPicker) -> Arguments:
    batch, length = pick.size("batch", most=2), pick.size("length", most=65)
    if pick.version >= 29 and pick.flag("no tokens", "rare"):
        length = 0
    query_heads, key_heads = _heads(pick)
    sharing = pick.optional("v_num_heads", [1, 3]) if query_heads == key_heads else None
    heads = key_heads * (sharing or 1)
    key_size, value_size = pick.size("key size", most=9), pick.size("value size", most=9)
    rule = pick.choice("update_rule", ["linear", "gated", "delta", "gated_delta", None])

    def sequence(name: str, width: int, low: float, high: float) -> Array:
        return pick.tensor(name, (batch, length, width), low, high)

    state = decay = beta = None
    if state_type := pick.choice("past_state", [None, "the same", "float32"]):
        dtype = None if state_type == "the same" else np.float32
        state = pick.tensor("past_state", (batch, heads, key_size, value_size), -1, 1, dtype)
    if rule not in ("linear", "delta"):
        decay = sequence("decay", heads * key_size if pick.flag("decay by element") else heads, -1, 0)
    if rule not in ("linear", "gated"):
        beta = sequence("beta", 1 if pick.flag("shared beta") else heads, 0, 1)
    reach = key_size**-0.5  # so that no key is longer than one, and the delta rule is stable
    return Arguments(
        sequence("query", query_heads * key_size, -1, 1),
        sequence("key", key_heads * key_size, -reach, reach),
        sequence("value", heads * value_size, -2, 2),
        state,
        decay,
        beta,
        outputs=3 if pick.version >= 29 and pick.flag("states") else 2,
        q_num_heads=query_heads,
        kv_num_heads=key_heads,
        v_num_heads=heads if sharing else None,
        update_rule=rule,
        scale=pick.optional("scale", [2.0]),
        chunk_size=pick.optional("chunk_size", [1, 4]),
    )


@space("RotaryEmbedding")
def rotate(pick: OpPicker) -> Arguments:
    batch, heads, length = pick.size("batch", most=3), pick.size("heads", most=3), pick.size("length")
    pairs = pick.size("pairs", most=33)
    rotated = pick.choice("rotated", ["all", "all by attribute", "half", "one pair"])
    rotated_pairs = {"half": (pairs + 1) // 2, "one pair": 1}.get(rotated, pairs)
    if rotated_pairs < pairs:
        pick.note("a partial rotation")
    is_packed = pick.flag("rank 3")
    shape = (batch, length, heads * 2 * pairs) if is_packed else (batch, heads, length, 2 * pairs)
    positions = None
    cache_shape: Shape = (batch, length, rotated_pairs)
    if pick.flag("position_ids"):
        rows = pick.size("cache rows", most=9)
        if rows < length:
            pick.note("a cache shorter than the sequence")
        positions = pick.indices("position_ids", (batch, length), rows, negative=False)
        cache_shape = (rows, rotated_pairs)
    return Arguments(
        pick.tensor("X", shape),
        pick.tensor("cos_cache", cache_shape, -1, 1),
        pick.tensor("sin_cache", cache_shape, -1, 1),
        positions,
        num_heads=heads if is_packed else None,
        interleaved=pick.optional("interleaved", [1]),
        rotary_embedding_dim=None if rotated == "all" else 2 * rotated_pairs,
    )
