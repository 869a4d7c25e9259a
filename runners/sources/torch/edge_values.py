"""One more sample for ops whose point lies in values that OpInfo's random samples lack."""

import math

import torch

from runners.backends.torch_calls.calls import TorchCall

_FLOATS = (0, 0.5, -0.5, 1, -1, 1.5, -1.5, 2.5, -2.5, 3, 4, -4, 7.5, -7.5, math.inf, -math.inf)
_INTEGERS = (0, 1, 2, 3, 7, -1, -2)
# What these give for NaN is defined, by IEEE 754 or by PyTorch's manual.
_WITH_NAN = """isnan isinf isposinf isneginf isfinite nan_to_num abs neg ceil floor trunc round eq ne lt le gt
    ge isclose maximum minimum fmax fmin logical_not logical_and logical_or logical_xor exp log sqrt"""
_WITHOUT_NAN = "sign signbit heaviside copysign clamp_min clamp_max nn.functional.relu nn.functional.relu6"


def edge_call(entry_name: str, dtype: torch.dtype, *, is_binary: bool) -> TorchCall | None:
    """Returns a call with zeros, halves, infinities, NaN and equal pairs, if the op is one that needs it."""
    with_nan = entry_name in _WITH_NAN.split()
    if dtype.is_complex or not (with_nan or entry_name in _WITHOUT_NAN.split()):
        return None
    if dtype.is_floating_point:
        values = torch.tensor((*_FLOATS, math.nan) if with_nan else _FLOATS).to(dtype)
    else:
        values = torch.tensor([value for value in _INTEGERS if value >= 0 or dtype.is_signed]).to(dtype)
    if not is_binary:
        # Its default for infinity is the largest float, which any overflow would pass for.
        return TorchCall((values,), {"posinf": 100.0, "neginf": -100.0} if entry_name == "nan_to_num" else {})
    count = len(values)
    return TorchCall((values[:, None].expand(count, count).clone(), values.expand(count, count).clone()), {})
