"""Attention that keeps a matrix as its state, in place of all keys and values."""

from functools import partial

import numpy as np

from runners.cases.expected import Expected
from runners.cases.values import Array, DType
from runners.sources.onnx.references.accuracy import Accuracy, precise
from runners.sources.onnx.references.attention import join_heads, split_heads
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.error_bounds import sensitivity, with_room
from runners.sources.onnx.references.registry import Outputs, reference

_RULES = ("linear", "gated", "delta", "gated_delta")


def _gate(call: Call, name: str, is_used: bool, shapes: list[tuple[int, ...]]) -> Array:
    """Returns the input `decay` or `beta`, or zeros if the rule does not use it."""
    require((call.get(name) is not None) == is_used, f"Whether there is a {name} depends on the rule.")
    gate = precise(call.get(name, np.zeros(shapes[0])))
    require(gate.shape in shapes, f"The {name} has the wrong shape.")
    return gate


def _operands(call: Call) -> list[Array]:
    """Returns the queries, keys, values, first state, decays and rates, with heads on the second axis."""
    rule, query_heads, key_heads = call["update_rule"], call["q_num_heads"], call["kv_num_heads"]
    require(rule in _RULES, "There is no such rule.")
    heads = call.get("v_num_heads") or key_heads
    queries = split_heads(precise(call["query"]), query_heads)
    keys = split_heads(precise(call["key"]), key_heads)
    values = split_heads(precise(call["value"]), heads)
    require(query_heads % key_heads == heads % key_heads == 0, "The heads cannot be grouped.")
    require(query_heads == key_heads or not call.get("v_num_heads"), "Only one kind of head is grouped.")
    batch, _, length, key_size = keys.shape
    require(call["query"].shape[:2] == call["value"].shape[:2] == (batch, length), "The sequences differ.")
    require(queries.shape[3] == key_size > 0 and values.shape[3], "The heads' sizes do not fit.")
    state_shape = (batch, heads, key_size, values.shape[3])
    state = precise(call.get("past_state", np.zeros(state_shape)))
    require(state.shape == state_shape, "The state has the wrong shape.")
    per_head = (batch, length, heads)
    decays = _gate(call, "decay", "gated" in rule, [per_head, (batch, length, heads * key_size)])
    rates = _gate(call, "beta", "delta" in rule, [per_head, (batch, length, 1)])
    if call.get("v_num_heads"):
        queries, keys = (np.repeat(operand, heads // key_heads, 1) for operand in (queries, keys))
    return [queries, keys, values, state, split_heads(decays, heads), split_heads(rates, rates.shape[2])]


def _recur(rule: str, scale: float, *operands: Array) -> list[Array]:
    """Updates the state token by token. Returns the output, the last state, and the state after each step."""
    queries, keys, values, state, decays, rates = operands
    length = keys.shape[2]
    states = np.zeros((*state.shape[:2], length, *state.shape[2:]))
    for step in range(length):
        key = keys[:, :, step, :, None]
        update = values[:, :, step]
        state = np.exp(decays[:, :, step, :, None]) * state
        if "delta" in rule:
            update = rates[:, :, step] * (update - (key * state).sum(2))
        state = state + key * update[:, :, None]
        states[:, :, step] = state
    read = np.repeat(states, queries.shape[1] // states.shape[1], 1)
    output = join_heads(scale * np.einsum("bhtk,bhtkv->bhtv", queries, read))
    return [output, state, states.swapaxes(1, 2)]


@reference("LinearAttention")
def linear_attention(call: Call) -> Outputs:
    operands = _operands(call)
    rule = call["update_rule"]
    all_queries, all_keys, _, first_state, _, _ = operands
    _, _, length, key_size = all_keys.shape
    scale = call["scale"] or key_size**-0.5

    recur = partial(_recur, rule, scale)
    results = recur(*operands)
    errors = [0.0] * 3 if rule == "linear" else sensitivity(recur, operands, results, call.dtype)
    # Terms cancel in the state, so its error is that of its largest element at any step, with a margin.
    state_size = 2 * max(float(np.abs(states).max(initial=1)) for states in (first_state, results[2]))
    output_size = state_size * max(abs(scale) * float(np.abs(all_queries).sum(3).max(initial=0)), 1)

    def expected(index: int, dtype: DType, size: float) -> Expected:
        accuracy = Accuracy(dtype)
        if "gated" in rule:
            return with_room(accuracy.approximate(results[index], size, length * key_size), errors[index])
        return with_room(accuracy.summed(results[index], size, length * key_size), errors[index])

    state_type = call.get("past_state", call["query"]).dtype
    return [
        expected(0, call.dtype, output_size),
        expected(1, state_type, state_size),
        expected(2, state_type, state_size),
    ]
