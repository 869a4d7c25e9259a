"""The part of a reproduction that imports a team's kernel and calls it."""

import importlib
import pickle
import sys
from functools import partial
from typing import Any

from runners.backends.arrays import arrays_named, copier
from runners.backends.kernels.calls import KernelCall, PlacedCall
from runners.backends.kernels.guards import StrayWrite
from runners.backends.kernels.importing import where_to_import
from runners.backends.resident.kernels import keep_on_device
from runners.cases.values import dtype_named


def load(case: dict[str, Any], program: bytes) -> Any:
    _, module, name = case["backend"].split(":")
    folder, module = where_to_import(module)
    sys.path.append(str(folder))
    backend = getattr(importlib.import_module(module), name)
    index = case["options"].get("device_index")
    device = f"{backend.device.partition(':')[0]}:{index}" if index else backend.device
    arrays = arrays_named(backend.arrays, device)
    call = KernelCall(**pickle.loads(program))
    if call.op not in backend.domain.ops:
        kernel = copier(arrays)
    elif (call.op, call.dtype) in backend.kernels:
        kernel = backend.kernels[call.op, call.dtype].function
    else:
        sys.exit(f"It has no kernel for {call.op} in {call.dtype}.")

    def tensors_of(feeds: dict[str, Any]) -> list[Any]:
        """Returns arrays that share their memory with the feeds, so that a changed input shows there."""
        return [
            value["bytes"].view(dtype_named("bfloat16")).reshape(value["shape"])
            if isinstance(value, dict)
            else value
            for value in feeds.values()
        ]

    def run(feeds: dict[str, Any]) -> Any:
        tensors = tensors_of(feeds)
        placed = PlacedCall(kernel, arrays, call, tensors)
        placed.run()
        try:
            return placed.outputs(tensors)
        except StrayWrite as stray:
            print(stray)
            sys.exit(1)

    def resident(feeds: dict[str, Any]) -> Any:
        place = partial(PlacedCall, kernel, arrays, call, tensors_of(feeds))
        return keep_on_device(place, arrays, writes_inputs=bool(call.writes))

    return run, resident
