"""Writes a case as files that need only the backend and NumPy, to attach to a bug report."""

import ast
import json
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from onnx import helper

from runners.backends import MODULE_PREFIX, adapter_for, with_threads
from runners.backends.base import Array, Value, named_inputs
from runners.backends.packing import beyond_numpy, element_type_of, pack
from runners.cases.reproduction import LawReproduction, Reproduction
from runners.common.onnx_types import element_name

SCRIPT = "reproduce.py"

_HERE = Path(__file__).parents[1]
_SILENCE = """os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None
sys.path.append(os.getcwd())"""
_OUR_MAPPINGS = {
    "torch": [
        f"backends/torch_ops/{each}.py"
        for each in ("program", "settings", "elementwise", "reductions", "layout", "layers")
    ]
}


def write_reproduction(
    folder: Path,
    exhibit: Reproduction | LawReproduction,
    backend: str,
    options: Mapping[str, str],
    story: str,
) -> None:
    """`story` says what was seen, and heads the script as a comment."""
    runtime = adapter_for(backend).runtime
    variables: dict[str, str] = {}
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(exhibit, LawReproduction):
        parts, ending = _law_script(exhibit, backend, runtime)
    else:
        options, variables = with_threads(backend, options, exhibit.threads)
        _write_data(folder, exhibit, {"backend": backend, "options": options})
        parts, ending = _model_script(exhibit, runtime)
    comment = textwrap.indent(story.replace("\0", ""), "# ", lambda line: True)
    setting = f"\nos.environ.update({variables!r})" if variables else ""
    script = f"{comment}\n\nimport os\nimport sys\n\n{_SILENCE}{setting}\n\n{_joined(parts)}\n\n{ending}\n"
    (folder / SCRIPT).write_text(script, encoding="utf-8")


def _model_script(exhibit: Reproduction, runtime: str) -> tuple[list[str], str]:
    parts = [*_OUR_MAPPINGS.get(runtime, ()), f"backends/scripts/{runtime}.py", "backends/scripts/check.py"]
    resident = f"backends/resident/{runtime}.py"
    if exhibit.timed and (_HERE / resident).exists():
        return [*parts, resident, "backends/scripts/timing.py"], "sys.exit(check_and_time(load))"
    if exhibit.repeats > 1:
        return [*parts, "backends/scripts/repeats.py"], "sys.exit(check_and_repeat(load))"
    return parts, "sys.exit(main(load))"


def _law_script(exhibit: LawReproduction, backend: str, runtime: str) -> tuple[list[str], str]:
    parts, api = ["sources/laws.py"], "sys.modules[__name__]"
    if backend.startswith(MODULE_PREFIX):
        api = f"__import__('pkgutil').resolve_name({backend.removeprefix(MODULE_PREFIX)!r}).tensors"
    else:
        parts.insert(0, f"backends/tensors/{runtime}.py")
    return (
        parts,
        f"sys.exit(next(filter(None, (breach({exhibit.law!r}, each) for each in subjects({api}))), 0))",
    )


def _joined(parts: list[str]) -> str:
    """The files' imports, but for those of each other, and then the rest of each."""
    imports: list[str] = []
    bodies = []
    for part in parts:
        source = (_HERE / part).read_text(encoding="utf-8")
        heading = [each for each in ast.parse(source).body if isinstance(each, ast.Import | ast.ImportFrom)]
        imports += (line for line in map(ast.unparse, heading) if not line.startswith("from runners"))
        bodies.append("".join(source.splitlines(keepends=True)[heading[-1].end_lineno :]).strip("\n"))
    return "\n".join(dict.fromkeys(imports)) + "\n\n\n" + "\n\n\n".join(bodies) + "\n"


def _write_data(folder: Path, exhibit: Reproduction, facts: dict[str, Any]) -> None:
    arrays: dict[str, Any] = {}

    def kept(name: str, array: Array) -> dict[str, str]:
        arrays[name] = array.astype(str) if array.dtype == object else array
        return {"$": name}

    def described(name: str, value: Value, element_type: int) -> Any:
        if not isinstance(value, np.ndarray):
            return value and [described(f"{name}_{index}", item, 0) for index, item in enumerate(value)]
        if not beyond_numpy(element_type):
            return kept(name, value)
        dtype = helper.tensor_dtype_to_np_dtype(element_type)
        return {
            "type": element_type,
            "shape": value.shape,
            "bytes": kept(f"{name}_bytes", np.frombuffer(pack(value.astype(dtype)), np.uint8)),
            "values": kept(name, value.astype(np.float64)),
            "table": kept(f"values_of_{dtype}", _values_of(dtype)),
        }

    kinds = [info.type.tensor_type.elem_type for info in exhibit.program.graph.output]

    def feeds(label: str, values: Sequence[Value]) -> dict[str, Any]:
        return {
            name: described(
                f"{label}_{index}", value, element_type_of(value) if isinstance(value, np.ndarray) else 0
            )
            for index, (name, value) in enumerate(named_inputs(exhibit.program, values).items())
        }

    facts |= {
        "inputs": feeds("input", exhibit.inputs),
        "inputs_to_run_first": exhibit.decoy and feeds("decoy", exhibit.decoy),
        "signed_zeros": exhibit.signed_zeros,
        "expected": [
            described(f"expected_{n}", *each)
            for n, each in enumerate(zip(exhibit.expected, kinds, strict=True))
        ],
        "dtypes": [element_name(kind) if kind else None for kind in kinds],
        "allowed": [kept(f"allowed_{index}", np.asarray(each)) for index, each in enumerate(exhibit.allowed)],
        "shares": exhibit.shares,
        "repeats": exhibit.repeats,
    }
    (folder / "model.onnx").write_bytes(exhibit.program.SerializeToString())
    (folder / "case.json").write_text(json.dumps(facts, indent=1))
    np.savez_compressed(folder / "data.npz", **arrays)


def _values_of(dtype: np.dtype[Any]) -> Array:
    """By their bits."""
    width = (ml_dtypes.iinfo if "int" in dtype.name else ml_dtypes.finfo)(dtype).bits
    with np.errstate(invalid="ignore"):
        return np.arange(2**width, dtype=f"u{dtype.itemsize}").view(dtype).astype(np.float64)
