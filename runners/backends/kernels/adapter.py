"""A team's kernels as a backend."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from msgspec import structs

from runners.backends.arrays import CannotCarry, arrays_named, copier
from runners.backends.devices import Device, processor, take_index
from runners.backends.kernels.calls import KernelCall, PlacedCall
from runners.backends.kernels.guards import LAYOUTS, GuardedTensor, StrayWrite
from runners.backends.kernels.library import OP_VERSION
from runners.backends.kernels.loading import load_kernels
from runners.backends.resident.kernels import keep_on_device
from runners.backends.torch_devices import torch_device
from runners.cases.backend import Resident
from runners.cases.case import CaseEnded, Verdict
from runners.cases.values import Value, dtype_named
from runners.common.user_code import in_words, line_of_error
from runners.contracts.costs import COPY_CASE
from runners.documents import FORMAT, MAX_SLUG, Declaration, DeclaredOp, Opset, Target
from runners.errors import CannotDo, CannotTry, Mistake, TransferFailed, Unsupported

_KERNEL_LIBRARIES = ("torch", "triton", "pyopencl", "cupy", "jax", "numba")


class KernelBackend:
    """Imports the user's library, and calls its kernels with guarded tensors."""

    def __init__(self, name: str, options: Mapping[str, str]) -> None:
        library = load_kernels(name)
        self.library = library
        self.options = options
        self.version = library.version
        self.narrow_floats = library.narrow_floats
        self.is_interpreted = "triton" in sys.modules and os.environ.get("TRITON_INTERPRET") == "1"
        place, self.device = self._choose_device(dict(options))
        # Another model of GPU makes another column. The user's own word for a device names no model.
        has_model = library.arrays == "torch" and library.device != "cpu"
        self.slug = f"{library.name}-{self.device.model}"[:MAX_SLUG] if has_model else library.name
        self.libraries = {
            package: str(getattr(sys.modules[package], "__version__", ""))
            for package in _KERNEL_LIBRARIES
            if package in sys.modules
        }
        self.arrays = arrays_named(library.arrays, place)
        self._try_arrays()

    def load(self, call: KernelCall) -> "_LoadedKernel":
        return _LoadedKernel(self._kernel_for(call), self.arrays, call)

    def _kernel_for(self, call: KernelCall) -> Callable[..., Any]:
        if call.op == COPY_CASE:
            if not self._can_copy():
                raise CannotTry(
                    "Cost classes need a float32 kernel for an op named add, or a `copy` in the arrays."
                )
            return copier(self.arrays)
        kernels = self.library.kernels
        if kernel := kernels.get((call.op, call.dtype)):
            return kernel.function
        if any(op == call.op for op, _ in kernels):
            raise Unsupported("type", "It has no kernel for this type.")
        raise Unsupported("op", "It has no kernel for this op.")

    def _choose_device(self, options: dict[str, str]) -> tuple[str, Device]:
        """Returns the device as the arrays name it, and as a report describes it."""
        place = self.library.device
        index = take_index(options)
        if options:
            raise CannotDo(f"Kernels take no option {min(options)}. Make another backend for other settings.")
        if self.library.arrays == "torch":
            kind, _, own_index = place.partition(":")
            index = index or int(own_index or 0)
            place = f"{kind}:{index}"
            device = torch_device(kind, index, make_current=True)
        elif index:
            raise CannotDo('Only for arrays="torch" can Opmatrix choose a device by its number.')
        else:
            kind = place  # any name at all, such as gfx90a:xnack-
            device = processor() if kind == "cpu" else Device(kind)
        if self.is_interpreted:
            return place, Device(f"Triton's interpreter on {processor().name}", software=True)
        return place, structs.replace(device, is_gpu=kind != "cpu")

    def _try_arrays(self) -> None:
        """Sends each type to the device and back, so that broken hooks stop the run and fail no kernel."""
        layouts = ["", *LAYOUTS] if hasattr(self.arrays, "view") else [""]
        for dtype in sorted({dtype for _, dtype in self.library.kernels}):
            for layout in layouts:
                tensor = f"a {' '.join(filter(None, (layout, dtype)))} tensor"
                try:
                    is_right = self._comes_back_right(dtype, layout)
                except Unsupported:
                    continue  # so each such case will be
                except Exception as error:
                    line = line_of_error(error) or self.library.line
                    raise Mistake(f"{line}: its arrays cannot carry {tensor}. {in_words(error)}") from None
                if not is_right:
                    raise Mistake(f"{self.library.line}: its arrays give back {tensor} changed.")

    def _comes_back_right(self, dtype: str, layout: str) -> bool:
        sent = np.arange(6).reshape(2, 3).astype(dtype_named(dtype))
        guarded = GuardedTensor(self.arrays, sent, layout, 0)
        self.arrays.wait()
        came_back = [guarded.read()]
        try:
            came_back.append(np.asarray(self.arrays.to_host(guarded.tensor)))
        except Exception:
            if not layout:  # it need not be able to read a view
                raise
        return all(values.dtype == sent.dtype and np.array_equal(values, sent) for values in came_back)

    def _can_copy(self) -> bool:
        return hasattr(self.arrays, "copy") or hasattr(self.arrays.to_device(np.ones(1, np.float32)), "copy")


class _LoadedKernel:
    """A kernel with the call to make of it."""

    def __init__(self, kernel: Callable[..., Any], arrays: Any, call: KernelCall) -> None:
        self._kernel = kernel
        self._arrays = arrays
        self._call = call

    def run(self, inputs: Sequence[Value]) -> list[Value]:
        try:
            placed = PlacedCall(self._kernel, self._arrays, self._call, inputs)
        except Unsupported:
            raise
        except Exception as error:
            raise TransferFailed(f"Its arguments did not reach the device. {in_words(error)}") from error
        with _kernel_at_work():
            placed.run()
            return placed.outputs(inputs)

    def resident(self, inputs: Sequence[Value]) -> Resident:
        place = partial(PlacedCall, self._kernel, self._arrays, self._call, inputs)
        run, wait, outputs = keep_on_device(place, self._arrays, writes_inputs=bool(self._call.writes))
        return Resident(run, wait, _kernel_at_work()(outputs))

    def computed_as(self, dtype: str) -> None:
        return None


@contextmanager
def _kernel_at_work() -> Iterator[None]:
    try:
        yield
    except StrayWrite as stray:
        raise CaseEnded(Verdict("fail", str(stray))) from None
    except CannotCarry as error:
        raise CannotTry(str(error)) from error
    except NotImplementedError as error:
        raise Unsupported("form", in_words(error)) from error


def declare(backend: KernelBackend) -> Declaration:
    """Returns a declaration of each op and type that the backend has a kernel for, and no other."""
    library = backend.library
    dtypes_by_op: dict[str, list[str]] = {}
    for op, dtype in library.kernels:
        dtypes_by_op.setdefault(op, []).append(dtype)
    ops: list[str | DeclaredOp] = [DeclaredOp(op, dtypes=dtypes) for op, dtypes in dtypes_by_op.items()]
    return Declaration(
        format=FORMAT,
        version=backend.version or None,
        device=backend.device.name,
        complete=True,
        target=Target(versions={library.domain.name: OP_VERSION}),
        opsets=[Opset(domain=library.domain.name, version=OP_VERSION, ops=ops)],
    )
