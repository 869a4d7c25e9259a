"""RNN, GRU and LSTM: the walk along the sequences, in each direction."""

from functools import partial

import numpy as np

from runners.cases.expected import Expected
from runners.cases.values import Array
from runners.sources.onnx.references.accuracy import precise
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.error_bounds import sensitivity, with_room
from runners.sources.onnx.references.recurrent_cells import GATES, Layer, activations, step
from runners.sources.onnx.references.registry import Outputs, reference

_IS_BACKWARD = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}


def _operands(call: Call) -> list[Array]:
    """Returns X, W, R, B, the first states and the peepholes.

    They are in the usual layout, with zeros for those left out.
    """

    def operand(name: str, shape: tuple[int, ...]) -> Array:
        given = call.get(name)
        if given is None:
            return precise(np.zeros(shape, call.dtype))
        given = given.swapaxes(0, 1) if call.get("layout") and name.startswith("initial") else given
        require(given.shape == shape, f"{name} has the wrong shape.")
        return precise(given)

    require(call["direction"] in _IS_BACKWARD, "There is no such direction.")
    inputs = precise(call["X"].swapaxes(0, 1) if call.get("layout") else call["X"])
    length, batch, width = inputs.shape
    require(length, "An empty sequence has no last output.")
    directions = len(_IS_BACKWARD[call["direction"]])
    size = call.get("hidden_size", call["R"].shape[-1])
    rows = GATES[call.op] * size
    return [
        inputs,
        operand("W", (directions, rows, width)),
        operand("R", (directions, rows, size)),
        operand("B", (directions, 2 * rows)),
        operand("initial_h", (directions, batch, size)),
        operand("initial_c", (directions, batch, size)),
        operand("P", (directions, 3 * size)),
    ]


def _walk(call: Call, is_inside: Array, *operands: Array) -> list[Array]:
    """Returns all hidden states, the last of them, and the last cell. `is_inside` is by step and sequence."""
    inputs, weights, recurrence, bias, first_hidden, first_cell, peepholes = operands
    directions, batch, size = first_hidden.shape
    gates = GATES[call.op]
    functions = list(activations(call, directions))
    per_direction = len(functions) // directions
    history = np.zeros((len(inputs), directions, batch, size), inputs.dtype)
    hidden, cell = first_hidden.copy(), first_cell.copy()
    for way, is_backward in enumerate(_IS_BACKWARD[call["direction"]]):
        input_bias, recurrence_bias = bias[way].reshape(2, gates, 1, size)
        layer = Layer(
            recurrence[way].reshape(gates, size, size),
            recurrence_bias,
            peepholes[way].reshape(3, size),
            functions[way * per_direction : (way + 1) * per_direction],
        )
        by_gate = weights[way].reshape(gates, size, inputs.shape[2]).swapaxes(1, 2)
        times = range(len(inputs))
        for time in reversed(times) if is_backward else times:
            rows = slice(None) if is_inside[time].all() else is_inside[time]
            fed = inputs[time, rows] @ by_gate + input_bias
            hidden[way, rows], cell[way, rows] = step(call, layer, fed, hidden[way, rows], cell[way, rows])
            history[time, way, rows] = hidden[way, rows]
    return [history, hidden, cell]


@reference(*GATES)
def recurrent(call: Call) -> Outputs:
    """Expects Y, Y_h and Y_c. The specification does not say what Y holds beyond a sequence's end."""
    operands = _operands(call)
    length, batch, width = operands[0].shape
    lengths = call.get("sequence_lens", np.full(batch, length))
    require(lengths.shape == (batch,), "There must be one length for each sequence.")
    require(((lengths >= 0) & (lengths <= length)).all(), "A length is out of range.")
    is_inside = np.arange(length)[:, None] < lengths
    walk = partial(_walk, call, is_inside)
    results = walk(*operands)
    errors = sensitivity(walk, operands, results, call.dtype)
    is_empty = (lengths == 0)[:, None]
    undefined = [~is_inside[:, None, :, None], is_empty, is_empty]
    return [_expected(call, width, *output) for output in zip(results, errors, undefined, strict=True)]


def _expected(call: Call, input_size: int, values: Array, error: float, undefined: Array) -> Expected:
    """Expects one output, in the node's layout."""
    undefined = np.broadcast_to(undefined, values.shape)
    if call.get("layout"):
        values, undefined = np.moveaxis(values, -2, 0), np.moveaxis(undefined, -2, 0)
    size = float(np.abs(values).max(initial=0.5))
    expected = call.approximate(values, size, input_size + values.shape[-1], undefined=undefined)
    return with_room(expected, error)
