"""The two sources of right answers: eager PyTorch on the CPU in the widest types, and NumPy."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from runners.backends.torch_calls.calls import CPU, TorchCall, copy_of, is_inexact, name_of, widest_like
from runners.backends.torch_calls.expressions import call_of, program_of
from runners.backends.torch_calls.forms import Expression
from runners.backends.torch_calls.running import Function, Tensors, outputs_of, results_of
from runners.cases.values import Array


def in_widest_types(call: TorchCall) -> TorchCall:
    """Copies the call with float64 or complex128 for every float, be it a tensor or the name of a type."""

    def wide(leaf: Any) -> Any:
        if isinstance(leaf, torch.Tensor):
            return copy_of(leaf, CPU, widest_like(leaf.dtype))
        return widest_like(leaf) if isinstance(leaf, torch.dtype) else leaf

    return call.mapped(wide)


def with_floats_for_integers(call: TorchCall) -> TorchCall:
    return call.mapped(
        lambda leaf: leaf.double() if torch.is_tensor(leaf) and not is_inexact(leaf.dtype) else leaf
    )


@contextmanager
def float64_by_default() -> Iterator[None]:
    """Makes float64 the default type, for ops that make floats of integers, or of nothing."""
    torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


def precise_arrays(expression: Expression, inputs: Sequence[Array]) -> list[Array]:
    call = in_widest_types(call_of(expression, [torch.from_numpy(array) for array in inputs]))
    return [output.numpy() for output in outputs_of(results_of(program_of(expression), call), call, [])]


def numpy_outputs(reference: Function, call: TorchCall) -> Tensors | None:
    """Returns what an entry's NumPy function gives, or None if that does not take the sample."""

    def for_numpy(leaf: Any) -> Any:
        if isinstance(leaf, torch.dtype):
            return np.dtype(name_of(leaf))
        return leaf.numpy(force=True) if isinstance(leaf, torch.Tensor) else leaf

    try:
        args, kwargs, _ = in_widest_types(call).mapped(for_numpy)
        with np.errstate(all="ignore"), float64_by_default():
            returned = reference(*args, **kwargs)
        outputs = returned if isinstance(returned, list | tuple) else [returned]
        return [torch.from_numpy(np.array(output, order="C")) for output in outputs]
    except Exception:  # many references take only some of the op's arguments
        return None
