"""Ops with a subgraph."""

from collections.abc import Sequence

import numpy as np
from onnx import ValueInfoProto

from runners.cases.values import Array
from runners.sources.onnx.references.accuracy import Accuracy
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.registry import Outputs, reference
from runners.sources.onnx.references.subgraphs import declared_zeros, exact_tensor, subgraph_outputs

_MOST_TRIPS = 1000


@reference("If", non_finite=True)
def branch(call: Call) -> Outputs:
    require(call["cond"].size == 1, "Its condition must have one element.")
    return subgraph_outputs(call, call["then_branch" if call["cond"].item() else "else_branch"], [])


@reference("Loop", non_finite=True)
def loop(call: Call) -> Outputs:
    limit, going = call.get("M", np.asarray(np.inf)), call.get("cond", np.asarray(True))
    require(limit.size == going.size == 1, "Its M and its cond must have one element.")
    states = list(call.inputs[2:])
    trips: list[list[Array]] = []
    while len(trips) < limit.item() and (going.item() or call.get("cond") is None):
        require(len(trips) < _MOST_TRIPS, "It does not seem to end.")
        going, *results = _iteration(call, [np.asarray(len(trips), np.int64), going, *states])
        states, elements = results[: len(states)], results[len(states) :]
        trips.append(elements)
    return [*states, *_stacked(trips, call["body"].output[1 + len(states) :])]


@reference("Scan", non_finite=True)
def scan(call: Call) -> Outputs:
    if call.version == 8:
        return _scan_batches(call)
    states, sequences = _states_and_sequences(call, call.inputs)
    axes = call.integers("scan_input_axes", [0] * len(sequences))
    sequences = [
        np.moveaxis(sequence, call.axis(axis, sequence.ndim), 0)
        for sequence, axis in zip(sequences, axes, strict=True)
    ]
    states, stacks = _scanned(call, states, _directed(call, "scan_input_directions", sequences))
    stacks = _directed(call, "scan_output_directions", stacks)
    axes = call.integers("scan_output_axes", [0] * len(stacks))
    for stack, axis in zip(stacks, axes, strict=True):
        states.append(np.moveaxis(stack, 0, call.axis(axis, stack.ndim)))
    return states


def _scan_batches(call: Call) -> Outputs:
    """Runs version 8, in which each tensor begins with a batch axis, and each sequence has its own length."""
    states, sequences = _states_and_sequences(call, call.inputs[1:])
    count, longest = sequences[0].shape[:2]
    require(count and all(len(state) == count for state in states), "Its batches are empty, or differ.")
    require(all(sequence.shape[:2] == (count, longest) for sequence in sequences), "Its sequences differ.")
    lengths = call.get("sequence_lens", np.full(count, longest))
    require(lengths.shape == (count,) and np.all((lengths >= 0) & (lengths <= longest)), "A length is wrong.")
    samples = []
    for sample, length in enumerate(lengths):
        own = _directed(call, "directions", [sequence[sample, :length] for sequence in sequences])
        finals, stacks = _scanned(call, [state[sample] for state in states], own)
        padded = [np.pad(stack, [(0, longest - length)] + [(0, 0)] * (stack.ndim - 1)) for stack in stacks]
        samples.append([*finals, *padded])
    outputs = [np.stack(parts) for parts in zip(*samples, strict=True)]
    is_padding = np.arange(longest) >= lengths[:, None]
    stacked = [
        Accuracy(stack.dtype).exact(stack, undefined=np.expand_dims(is_padding, tuple(range(2, stack.ndim))))
        for stack in outputs[len(states) :]
    ]
    return [*outputs[: len(states)], *stacked]


def _states_and_sequences(call: Call, inputs: Sequence[Array]) -> tuple[list[Array], list[Array]]:
    count = call["num_scan_inputs"]
    require(1 <= count <= len(inputs), "Its num_scan_inputs is out of range.")
    return list(inputs[:-count]), list(inputs[-count:])


def _directed(call: Call, attribute: str, sequences: Sequence[Array]) -> list[Array]:
    """Reverses each sequence along its first axis, if its flag in that attribute is set."""
    flags = call.integers(attribute, [0] * len(sequences))
    return [sequence[::-1] if flag else sequence for sequence, flag in zip(sequences, flags, strict=True)]


def _scanned(call: Call, states: list[Array], sequences: Sequence[Array]) -> tuple[list[Array], list[Array]]:
    """Returns the final states and the scan outputs, with all sequences along their first axis."""
    shapes = [state.shape for state in states]
    trips = []
    for elements in zip(*sequences, strict=True):
        results = _iteration(call, [*states, *elements])
        states = results[: len(states)]
        require([state.shape for state in states] == shapes, "A state changes its shape.")
        trips.append(results[len(states) :])
    return states, _stacked(trips, call["body"].output[len(states) :])


def _iteration(call: Call, arguments: Sequence[Array]) -> list[Array]:
    return list(map(exact_tensor, subgraph_outputs(call, call["body"], arguments)))


def _stacked(trips: Sequence[Sequence[Array]], declared: Sequence[ValueInfoProto]) -> list[Array]:
    """Returns the scan outputs, from the elements that each trip gave."""
    if not trips:
        return [declared_zeros(info)[None][:0] for info in declared]
    return [np.stack(elements) for elements in zip(*trips, strict=True)]
