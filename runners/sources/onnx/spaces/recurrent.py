"""RNN, GRU and LSTM."""

from typing import Any

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.references.recurrent_cells import GATES, PARAMETERS, USUAL_ACTIVATIONS
from runners.sources.onnx.spaces.registry import Arguments, OpPicker, space
from runners.sources.onnx.tensor_picker import Shape

_REQUIRED = ("Relu", "Sigmoid", "Tanh")
_OPTIONAL = ("Softsign", "Softplus", *PARAMETERS)


def _activations(pick: OpPicker, directions: int) -> dict[str, Any]:
    """Picks the usual activations with one replaced, or several that take parameters, as attributes."""
    if not pick.flag("other activations"):
        return {}
    name = pick.choice("activation", [*_REQUIRED, *_OPTIONAL, "several"])
    names = USUAL_ACTIVATIONS[pick.op] * directions
    if name == "several":
        names = ["HardSigmoid", "ScaledTanh", "Elu", "LeakyRelu", "Softsign", "Affine"][: len(names)]
        pick.note("several activations with parameters")
    else:
        names[pick.choice("replaced activation", range(len(names)))] = name
        pick.note(f"the activation {name}")
    taken = [PARAMETERS.get(name, {}) for name in names]
    has_defaults = all(None not in parameters.values() for parameters in taken)
    if has_defaults and any(taken) and pick.flag("default parameters"):
        pick.note("an activation's default parameters")
        if "ThresholdedRelu" in names:
            pick.unconfirmed()
        return {"activations": names}
    alphas = [0.3 + 0.1 * index for index, parameters in enumerate(taken) if "alpha" in parameters]
    betas = [0.6 - 0.1 * index for index, parameters in enumerate(taken) if "beta" in parameters]
    return {"activations": names, "activation_alpha": alphas or None, "activation_beta": betas or None}


def _lengths(pick: OpPicker, length: int, batch: int) -> Array | None:
    kind = pick.choice("sequence_lens", [None, "whole", "some shorter", "all shorter"])
    if kind is None:
        return None
    if kind == "whole" or length == 1:
        return np.full(batch, length, np.int32)
    lengths = pick.rng("lengths").integers(1, length, batch, np.int32)
    if kind == "some shorter" and batch > 1:
        lengths[batch // 2] = length
    pick.note("shorter sequences")
    return lengths


@space(*GATES, specials=("large values",))
def recurrent(pick: OpPicker) -> Arguments:
    length, batch = pick.size("length"), pick.size("batch")
    width, size = pick.size("input size", most=17), pick.size("hidden size", most=17)
    direction = pick.optional("direction", ["reverse", "bidirectional"])
    directions = 2 if direction == "bidirectional" else 1
    layout = pick.optional("layout", [1], "rare")
    rows = GATES[pick.op] * size
    state = (batch, directions, size) if layout else (directions, batch, size)

    def weights(name: str, terms: int) -> Array:
        """Draws weights so small that the gates do not saturate, and errors do not grow with each step."""
        reach = max(terms**-0.5, 0.25)
        return pick.tensor(name, (directions, rows, terms), -reach, reach, plain=True)

    def optional(name: str, shape: Shape) -> Array | None:
        return pick.tensor(name, shape, -1, 1, plain=True) if pick.has(name) and pick.flag(name) else None

    outputs = ["Y", "Y_h", "Y and Y_h"]
    if pick.op == "LSTM":
        outputs += ["Y_c", "Y and Y_h and Y_c"]
    wanted = pick.choice("outputs", outputs).split(" and ")
    return Arguments(
        pick.tensor("X", (batch, length, width) if layout else (length, batch, width)),
        None,
        None,
        None,
        _lengths(pick, length, batch),
        optional("initial_h", state),
        optional("initial_c", state),
        outputs=[name in wanted for name in ("Y", "Y_h", "Y_c")],
        W=weights("W", width),
        R=weights("R", size),
        B=optional("B", (directions, 2 * rows)),
        P=optional("P", (directions, 3 * size)),
        hidden_size=size,  # optional, but no text says that it is inferred
        direction=direction,
        layout=layout,
        clip=pick.optional("clip", [1.25]),
        linear_before_reset=pick.optional("linear_before_reset", [1]),
        **_activations(pick, directions),
    )
