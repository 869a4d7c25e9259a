"""What PyTorch's dispatcher has for a device, and which aten ops a call sends to it."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from runners.backends.torch_calls.calls import TorchCall, leaves
from runners.backends.torch_calls.running import CallProgram, results_of

Kernel = Literal["own", "composite", "none"]

_COMPOSITE_KEYS = (
    "CompositeExplicitAutogradNonFunctional",
    "CompositeExplicitAutograd",
    "CompositeImplicitAutograd",
)
# What these do for a device that PyTorch has no code for. On the CPU they go another way.
_ON_OTHER_DEVICES = {
    "aten::convolution": "aten::convolution_overrideable",
    "aten::convolution_backward": "aten::convolution_backward_overrideable",
}
_TO_CPU = "aten::_to_cpu"  # the first step of PyTorch's own helper for falling back
_COPIES = ("aten::_to_copy", "aten::copy_")
_TRANSFERS = ("aten::_local_scalar_dense", "aten::_copy_from", "aten::_copy_from_and_resize", _TO_CPU)


@cache
def kernel_for(op: str, kind: str) -> Kernel:
    """Returns which kind of kernel a device has for an op.

    `op` is such as aten::add.Tensor, and `kind` a type of device. A composite calls other ops.
    """
    key = torch._C._dispatch_key_for_device(kind)
    table = torch._C._dispatch_dump_table(op)
    if re.search(rf"^(Autograd)?{key}: (?!fallthrough).*\[kernel\]$", table, re.MULTILINE):
        return "own"
    is_composite = re.search(rf"^{key}: .*\[(default backend|math) kernel\]$", table, re.MULTILINE)
    return "composite" if is_composite else "none"


def has_catch_all(kind: str) -> bool:
    """True if the device has registered one function for all the ops that it lacks."""
    return bool(torch._C._dispatch_has_backend_fallback(_key(torch._C._dispatch_key_for_device(kind))))


def _key(name: str) -> Any:
    return torch._C._parse_dispatch_key(name)


def _first_key(op: Any, names: Sequence[str]) -> Any:
    """Returns the first of these dispatch keys under which the op has a kernel, or None."""
    return next(filter(op.has_kernel_for_dispatch_key, map(_key, names)), None)


class _Caller(NamedTuple):
    """An op whose kernel is running."""

    op: Any
    first_argument: Any


class OpRecord(TorchDispatchMode):
    """Records the aten ops of a call that runs on the CPU."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.ops: dict[str, Any] = {}  # by name, in the order of their first use

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.ops[op.name()] = op
        return op(*args, **(kwargs or {}))


class _LookingInside(TorchDispatchMode):
    """A dispatch mode that also sees the ops that a kernel calls."""

    def __init__(self, kind: str) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.kind = kind
        self.callers: list[_Caller] = []

    def run_kernel(self, op: Any, key: Any, args: Any, kwargs: Any) -> Any:
        """Runs the op's kernel for this key, with the mode still on.

        Some kernels, such as `detach`'s, call their own op again, and are not looked into.
        """
        if key is None or any(caller.op is op for caller in self.callers) or op.name() == "aten::detach":
            return op(*args, **kwargs)
        self.callers.append(_Caller(op, args[0] if args else None))
        try:
            with self:
                return op._op_dk(key, *args, **kwargs)
        finally:
            self.callers.pop()


class Rehearsal(_LookingInside):
    """Runs a call on the CPU, to learn which kernels another type of device would lack for it."""

    def __init__(self, kind: str) -> None:
        super().__init__(kind)
        self.lacking: dict[str, None] = {}

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = op.name()
        kwargs = kwargs or {}
        kernel = kernel_for(name, self.kind)
        if kernel == "composite" and name in _ON_OTHER_DEVICES:
            name = _ON_OTHER_DEVICES[name]
            kernel = "own" if kernel_for(name, self.kind) == "own" else "none"
        if kernel == "none" and not name.endswith(("_for_cpu", "_for_cpu_backward")):
            self.lacking[name] = None
        if kernel == "composite" and _are_dense(args, kwargs):
            return self.run_kernel(op, _first_key(op, _COMPOSITE_KEYS), args, kwargs)
        return op(*args, **kwargs)


class FallbackWatch(_LookingInside):
    """Runs a call on a device, and looks inside its kernels for ops that are handed to the CPU."""

    def __init__(self, kind: str) -> None:
        super().__init__(kind)
        self.fallen_back: dict[str, None] = {}
        self.error: Exception | None = None  # that ended the watch early

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = op.name()
        kwargs = kwargs or {}
        if caller := self._kernel_that_gives_up(name, args, kwargs):
            self.fallen_back[caller] = None
        if name in _TRANSFERS or not (self._is_on_the_device(args, kwargs) and _are_dense(args, kwargs)):
            return op(*args, **kwargs)
        kernel = kernel_for(name, self.kind)
        if kernel != "none":
            keys = [torch._C._dispatch_key_for_device(self.kind)] if kernel == "own" else _COMPOSITE_KEYS
            return self.run_kernel(op, _first_key(op, keys), args, kwargs)
        returned = op(*args, **kwargs)
        if has_catch_all(self.kind):  # or else a subclass of Tensor has done the work
            self.fallen_back[name] = None
        return returned

    def _kernel_that_gives_up(self, name: str, args: Any, kwargs: Any) -> str | None:
        """Returns the op whose device kernel is handing its work to the CPU in this call, if any.

        Such a kernel calls PyTorch's helper, or copies its first input to the CPU.
        """
        if name not in (_TO_CPU, "aten::_to_copy"):
            return None
        own = [caller for caller in self.callers if kernel_for(caller.op.name(), self.kind) == "own"]
        if not own or own[-1].op.name() in _COPIES:
            return None
        source, data = args[0], own[-1].first_argument
        if name != _TO_CPU:
            leaves_the_device = source.device.type == self.kind and str(kwargs.get("device")) == "cpu"
            is_its_data = isinstance(data, torch.Tensor) and source.numel() == data.numel() > 1
            if not (leaves_the_device and is_its_data):
                return None
        return str(own[-1].op.name())

    def _is_on_the_device(self, args: Any, kwargs: Any) -> bool:
        places = (getattr(leaf, "device", leaf) for leaf in leaves((args, kwargs)))
        return any(isinstance(place, torch.device) and place.type == self.kind for place in places)


def watched_for_fallbacks(program: CallProgram, sent: TorchCall, kind: str) -> FallbackWatch:
    """Makes the call under a FallbackWatch.

    The call has just run unwatched, so an error is the watch's own doing.
    """
    watch = FallbackWatch(kind)
    try:
        with torch.autograd.set_multithreading_enabled(False):  # an error in its thread may abort
            results_of(program, sent, watch)
    except Exception as error:
        watch.error = error
    return watch


def _are_dense(args: Any, kwargs: Any) -> bool:
    """True if no argument is sparse. Sparse tensors have kernels of their own."""
    tensors = (leaf for leaf in leaves((args, kwargs)) if isinstance(leaf, torch.Tensor))
    return all(tensor.layout == torch.strided for tensor in tensors)
