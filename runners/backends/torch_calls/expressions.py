"""Turns the expression of a large case into a program and a call."""

import torch

from runners.backends.torch_calls.calls import TorchCall
from runners.backends.torch_calls.forms import Expression
from runners.backends.torch_calls.running import CallProgram, Tensors


def program_of(expression: Expression) -> CallProgram:
    # The source is from our own table. As text it can be sent to a child, and written into a script.
    function = eval(expression.source, {"__name__": __name__, "torch": torch, "F": torch.nn.functional})
    return CallProgram(function, "gradient" if expression.is_gradient else "given")


def call_of(expression: Expression, inputs: Tensors) -> TorchCall:
    if expression.is_gradient:
        inputs[0].requires_grad_()
    return TorchCall(tuple(inputs), {})
