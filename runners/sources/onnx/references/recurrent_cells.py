"""One step of an RNN, a GRU or an LSTM, and the activations that it may use."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from runners.cases.values import Array, float_info
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.error_bounds import epsilon_of
from runners.sources.onnx.references.unary import sigmoid

Activation: TypeAlias = Callable[[Array], Array]

_FUNCTIONS: dict[str, Callable[..., Array]] = {
    "Relu": lambda x: np.maximum(x, 0),
    "Tanh": np.tanh,
    "Sigmoid": sigmoid,
    "Affine": lambda x, alpha, beta: alpha * x + beta,
    "LeakyRelu": lambda x, alpha: np.where(x >= 0, x, alpha * x),
    "ThresholdedRelu": lambda x, alpha: np.where(x >= alpha, x, 0),
    "ScaledTanh": lambda x, alpha, beta: alpha * np.tanh(beta * x),
    "HardSigmoid": lambda x, alpha, beta: np.clip(alpha * x + beta, 0, 1),
    "Elu": lambda x, alpha: np.where(x >= 0, x, alpha * np.expm1(x)),
    "Softsign": lambda x: x / (1 + np.abs(x)),
    "Softplus": lambda x: np.logaddexp(x, 0),
}
# The parameters that each takes, with the defaults of the op of that name. ONNX has no such op for two.
PARAMETERS: dict[str, dict[str, float | None]] = {
    "Affine": {"alpha": None, "beta": None},
    "LeakyRelu": {"alpha": 0.01},
    "ThresholdedRelu": {"alpha": 1.0},
    "ScaledTanh": {"alpha": None, "beta": None},
    "HardSigmoid": {"alpha": 0.2, "beta": 0.5},
    "Elu": {"alpha": 1.0},
}
USUAL_ACTIVATIONS = {"RNN": ["Tanh"], "GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def activations(call: Call, directions: int) -> Iterator[Activation]:
    """Yields the activations, those of the forward direction first.

    Each clips its input, if the node says so.
    """
    usual = USUAL_ACTIVATIONS[call.op] * directions
    names = call.get("activations", usual)
    if call.op == "RNN" and names == ["Tanh", "Tanh"]:  # the schema's default, whatever the direction
        names = usual
    require(len(names) == len(usual) and set(names) <= set(_FUNCTIONS), "The activations do not fit.")
    unused = {parameter: list(call.get(f"activation_{parameter}", [])) for parameter in ("alpha", "beta")}
    for name in names:
        parameters = {
            parameter: unused[parameter].pop(0) if unused[parameter] else default
            for parameter, default in PARAMETERS.get(name, {}).items()
        }
        require(None not in parameters.values(), f"{name} has no defaults.")
        yield partial(_activate, call, name, parameters)
    require(not any(unused.values()), "No activation takes some of the parameters.")


def _activate(call: Call, name: str, parameters: dict[str, float | None], inputs: Array) -> Array:
    clip = call.get("clip")
    if clip is not None:
        require(clip > 0, "The threshold must be positive.")
        inputs = np.clip(inputs, -clip, clip)
    if name == "ThresholdedRelu":
        margin = min(2**12 * epsilon_of(call.dtype), 0.1)
        require((np.abs(inputs - parameters["alpha"]) > margin).all(), "A rounding may cross the threshold.")
    if name == "Softplus":
        require((np.exp(inputs) < float(float_info(call.dtype).max)).all(), "The formula's power overflows.")
    return _FUNCTIONS[name](inputs, **parameters)


class Layer(NamedTuple):
    """One direction's parameters. The first axis of each array is the gate."""

    recurrence: Array
    recurrence_bias: Array
    peepholes: Array
    activations: Sequence[Activation]

    def recalled(self, gate: int, hidden: Array) -> Array:
        """Returns what the hidden state and its bias give the gate."""
        return np.asarray(hidden @ self.recurrence[gate].T + self.recurrence_bias[gate])


def step(call: Call, layer: Layer, fed: Array, hidden: Array, cell: Array) -> tuple[Array, Array]:
    """Returns the next hidden state and cell. `fed` is what the input and its bias give each gate."""
    if call.op == "RNN":
        return layer.activations[0](fed[0] + layer.recalled(0, hidden)), cell
    if call.op == "GRU":
        return _gru_step(layer, fed, hidden, linear_before_reset=bool(call["linear_before_reset"])), cell
    require(not call["input_forget"], "The specification does not say how the gates are coupled.")
    gate, candidate, squash = layer.activations
    input_gate, output_gate, forget_gate, cell_gate = (
        fed[index] + layer.recalled(index, hidden) for index in range(4)
    )
    kept = gate(forget_gate + layer.peepholes[2] * cell) * cell
    cell = kept + gate(input_gate + layer.peepholes[0] * cell) * candidate(cell_gate)
    is_unclipped = (np.abs(cell) <= call.get("clip", np.inf)).all()
    require(is_unclipped, "It is unclear whether the threshold applies to the cell, or only to the gates.")
    return gate(output_gate + layer.peepholes[1] * cell) * squash(cell), cell


def _gru_step(layer: Layer, fed: Array, hidden: Array, *, linear_before_reset: bool) -> Array:
    gate, candidate = layer.activations
    update, reset = (gate(fed[index] + layer.recalled(index, hidden)) for index in range(2))
    recalled = reset * layer.recalled(2, hidden) if linear_before_reset else layer.recalled(2, reset * hidden)
    return np.asarray((1 - update) * candidate(fed[2] + recalled) + update * hidden)
