"""Ops that read elements at given places."""

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from runners.cases.values import Array
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.registry import Outputs, reference
from runners.sources.onnx.references.sizes import integer_list


def checked_indices(call: Call, indices: Array, size: int) -> Array:
    """Checks indices into an axis of that size, and returns them counted from the front.

    Negative ones came with opset 11.
    """
    require(indices.dtype.kind == "i", "Indices must be integers.")
    lowest = -size if call.version >= 11 else 0
    require(np.all((lowest <= indices) & (indices < size)), "An index is out of range.")
    return np.where(indices < 0, indices + size, indices).astype(np.int64)


def element_coordinates(call: Call) -> tuple[Array, ...]:
    """Returns, for each axis of the data, where the entries of `indices` point along it."""
    data, indices = call["data"], call["indices"]
    axis = normalize_axis_index(call["axis"], data.ndim)  # these ops had negative axes from the start
    require(indices.ndim == data.ndim, "Its indices must have the rank of its data.")
    fits = [indices.shape[other] <= data.shape[other] for other in range(data.ndim) if other != axis]
    require(all(fits), "Its indices are larger than its data.")
    coordinates = list(np.indices(indices.shape, sparse=True))
    coordinates[axis] = checked_indices(call, indices, data.shape[axis])
    return tuple(coordinates)


def tuple_coordinates(call: Call, batch_rank: int = 0) -> tuple[Array, ...]:
    """Returns, for each axis of the data, where the tuples in the last axis of `indices` point.

    They address the axes after the batch's.
    """
    data, indices = call["data"], call["indices"]
    require(0 <= batch_rank < min(data.ndim, indices.ndim), "A rank is too low.")
    require(data.shape[:batch_rank] == indices.shape[:batch_rank], "The batches differ.")
    in_batch = np.indices(indices.shape[:-1], sparse=True)[:batch_rank]
    addressed = [
        checked_indices(call, indices[..., part], data.shape[batch_rank + part])
        for part in range(indices.shape[-1])
    ]
    return (*in_batch, *addressed)


@reference("Gather", non_finite=True)
def gather(call: Call) -> Outputs:
    data = call["data"]
    axis = normalize_axis_index(call["axis"], data.ndim)
    return [np.asarray(np.take(data, checked_indices(call, call["indices"], data.shape[axis]), axis))]


@reference("GatherElements", non_finite=True)
def gather_elements(call: Call) -> Outputs:
    return [call["data"][element_coordinates(call)]]


@reference("GatherND", non_finite=True)
def gather_nd(call: Call) -> Outputs:
    require(call["indices"].shape[-1], "Its tuples are empty.")
    return [np.asarray(call["data"][tuple_coordinates(call, call.get("batch_dims", 0))])]


@reference("ReverseSequence", non_finite=True)
def reverse_sequences(call: Call) -> Outputs:
    batch_axis = call["batch_axis"]
    require({batch_axis, call["time_axis"]} == {0, 1}, "Its axes must be 0 and 1.")
    sequences = np.swapaxes(call["input"], 0, batch_axis)
    count, longest = sequences.shape[:2]
    lengths = np.array(integer_list(call, "sequence_lens"), np.int64)[:, None]
    require(len(lengths) == count, "It must have one length for each sequence.")
    require(np.all((lengths >= 0) & (lengths <= longest)), "A length is out of range.")
    steps = np.arange(longest)
    sources = np.where(steps < lengths, lengths - 1 - steps, steps)
    return [np.swapaxes(sequences[np.arange(count)[:, None], sources], 0, batch_axis)]
