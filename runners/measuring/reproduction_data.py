"""Writes a reproduction's program, inputs and expected outputs, as `backends/scripts/check.py` reads them."""

import json
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from onnx import helper

from runners.backends.base import fed_inputs
from runners.backends.packing import beyond_numpy, element_type_of, pack
from runners.cases.reproduction import Reproduction
from runners.cases.values import Array, DType, Value
from runners.common.onnx_types import element_name


def write_model(folder: Path, case: Reproduction, facts: dict[str, Any]) -> None:
    """Writes model.onnx, data.npz and case.json. `facts` go into the last as they are."""
    names = [info.name for info in fed_inputs(case.program)]
    element_types = [info.type.tensor_type.elem_type for info in case.program.graph.output]
    (folder / "model.onnx").write_bytes(case.program.SerializeToString())
    _write_data(folder, case, facts | {"program": "model.onnx"}, names, element_types)


def write_call(folder: Path, case: Reproduction, facts: dict[str, Any]) -> None:
    """Like `write_model`, for a kernel's call, which goes into call.pickle."""
    call = case.program
    element_types = [helper.np_dtype_to_tensor_dtype(dtype) for dtype in case.dtypes]
    (folder / "call.pickle").write_bytes(pickle.dumps(call._asdict()))
    _write_data(folder, case, facts | {"program": "call.pickle"}, list(map(str, call.tensors)), element_types)


class _Archive:
    """Collects the arrays of data.npz, and gives what stands for each in case.json."""

    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}

    def add_array(self, name: str, array: Array) -> dict[str, str]:
        self.arrays[name] = array.astype(str) if array.dtype == object else array
        return {"$": name}

    def add_value(self, name: str, value: Value, element_type: int = 0) -> Any:
        """Adds a tensor, a sequence or None. A type that NumPy lacks goes in as bytes and as float64."""
        if value is None:
            return None
        if isinstance(value, list):
            return [self.add_value(f"{name}_{index}", element) for index, element in enumerate(value)]
        if not beyond_numpy(element_type):
            return self.add_array(name, value)
        dtype = helper.tensor_dtype_to_np_dtype(element_type)
        return {
            "type": element_type,
            "shape": value.shape,
            "bytes": self.add_array(f"{name}_bytes", np.frombuffer(pack(value.astype(dtype)), np.uint8)),
            "values": self.add_array(name, value.astype(np.float64)),
            "table": self.add_array(f"values_of_{dtype}", _values_of(dtype)),
        }

    def add_inputs(self, label: str, names: Sequence[str], values: Sequence[Value]) -> dict[str, Any]:
        feeds = {}
        for index, (name, value) in enumerate(zip(names, values, strict=True)):
            element_type = element_type_of(value) if isinstance(value, np.ndarray) else 0
            feeds[name] = self.add_value(f"{label}_{index}", value, element_type)
        return feeds


def _write_data(
    folder: Path,
    case: Reproduction,
    facts: dict[str, Any],
    names: Sequence[str],
    element_types: Sequence[int],
) -> None:
    """Writes case.json and data.npz.

    `names` are those of the inputs, and `element_types` those of the outputs.
    """
    archive = _Archive()
    outputs = enumerate(zip(case.expected, element_types, strict=True))
    facts |= {
        "inputs": archive.add_inputs("input", names, case.inputs),
        "inputs_to_run_first": case.decoy and archive.add_inputs("decoy", names, case.decoy),
        "signed_zeros": case.signed_zeros,
        "expected": [archive.add_value(f"expected_{index}", *output) for index, output in outputs],
        "dtypes": [element_name(element_type) if element_type else None for element_type in element_types],
        "allowed": [
            archive.add_array(f"allowed_{index}", np.asarray(error))
            for index, error in enumerate(case.allowed)
        ],
        "shares": case.shares,
        "repeats": case.repeats,
    }
    (folder / "case.json").write_text(json.dumps(facts, indent=1))
    np.savez_compressed(folder / "data.npz", **archive.arrays)


def _values_of(dtype: DType) -> Array:
    """Returns every value of a narrow type as float64, indexed by its bits."""
    width = ml_dtypes.iinfo(dtype).bits if "int" in dtype.name else ml_dtypes.finfo(dtype).bits
    with np.errstate(invalid="ignore"):
        return np.arange(2**width, dtype=f"u{dtype.itemsize}").view(dtype).astype(np.float64)
