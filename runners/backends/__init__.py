"""The backends that `opmatrix run` knows. An adapter is imported only in a sandbox's child."""

import ctypes
import os
import pkgutil
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any

from runners.documents import Declaration
from runners.errors import CannotDo

MODULE_PREFIX = "module:"
KERNELS_PREFIX = "kernels:"
ONNX_MODEL, KERNEL_CALL, TORCH_CALL = "ONNX model", "kernel call", "PyTorch call"  # the kinds of program
SAMPLES_OPTION = "samples"  # the most that a case of `opinfo` tries. It is no part of a slug
REFERENCE = "reference"  # the backend that is ONNX's own evaluator
BY_ENVIRONMENT = "environment"
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POCL_MAX_PTHREAD_COUNT")


@dataclass(frozen=True)
class Adapter:
    """How to start a backend, and what the parent may know of it without importing it."""

    factory: str  # called with the backend's name and its options
    package: str | None = None  # its runtime
    extra: str | None = None  # of Opmatrix, that installs it
    parallel: bool = False  # whether several processes may use its device at once
    gpu: bool = False  # or another accelerator
    mapped: bool = False  # its ops are reached through our own table
    declarer: str | None = None  # called with the started backend, for its own declaration
    threads: str | None = None  # the option that sets how many it uses, or BY_ENVIRONMENT
    when_timed: Mapping[str, str] = field(default_factory=dict)  # options that restore the runtime's defaults
    unoptimised: Mapping[str, str] = field(default_factory=dict)  # options that turn its graph optimiser off
    programs: tuple[str, ...] = (ONNX_MODEL,)  # the kinds that it loads
    reuses_compilations: bool = False  # its backend has a `reusing_loader`
    blind_restarts: int = 3  # after an error, while no case has passed by which to tell a spoiled process

    @property
    def runtime(self) -> str:
        """The name of its files in `tensors` and in `scripts`. A `module:` shares the evaluator's script."""
        return re.split(r"[.:]", self.factory)[0].replace("module", "reference")


_ON_A_GPU = {  # by runtime, for any device that it has
    "onnxruntime": Adapter(
        "onnxruntime:OnnxRuntime",
        "onnxruntime",
        "onnxruntime",
        gpu=True,
        when_timed={"session.intra_op.allow_spinning": "1"},
        unoptimised={"graph_optimization_level": "ORT_DISABLE_ALL"},
    ),
    "openvino": Adapter("openvino:OpenVino", "openvino", "openvino", gpu=True),
    "tinygrad": Adapter("tinygrad:Tinygrad", "tinygrad", "tinygrad", gpu=True),
    "torch": Adapter(
        "torch:PyTorch", "torch", "torch", gpu=True, mapped=True, programs=(ONNX_MODEL, TORCH_CALL)
    ),
}
_TORCH_CALLS = Adapter("torch_calls.adapter:TorchCalls", "torch", "torch", gpu=True, programs=(TORCH_CALL,))
_KERNELS = "onnxruntime_kernels:declare"
_OWN_KERNELS = Adapter(
    "kernels.adapter:KernelBackend",
    declarer="kernels.adapter:declare",
    parallel=True,
    threads=BY_ENVIRONMENT,
    programs=(KERNEL_CALL,),
    blind_restarts=100,  # enough for all cases of a first op whose kernel always faults
)


def _on_the_cpu(runtime: str, threads: str | None, declarer: str | None = None) -> Adapter:
    return replace(_ON_A_GPU[runtime], gpu=False, parallel=True, threads=threads, declarer=declarer)


BACKENDS = {  # those that `up` and a worker look for
    "onnxruntime-cpu": _on_the_cpu("onnxruntime", "intra_op_num_threads", _KERNELS),
    "reference": Adapter("reference:Reference", "onnx", "reference", parallel=True, threads=BY_ENVIRONMENT),
    "openvino-cpu": replace(_on_the_cpu("openvino", "INFERENCE_NUM_THREADS"), reuses_compilations=True),
    "torch-cpu": _on_the_cpu("torch", "threads"),
    "tinygrad-cpu": _on_the_cpu("tinygrad", None),
    "onnxruntime-webgpu": replace(
        _ON_A_GPU["onnxruntime"], package="onnxruntime_ep_webgpu", extra="onnxruntime-webgpu"
    ),
    "onnxruntime-cuda": replace(_ON_A_GPU["onnxruntime"], extra="onnxruntime-gpu"),
    "onnxruntime-tensorrt": replace(_ON_A_GPU["onnxruntime"], extra="onnxruntime-tensorrt"),
    "onnxruntime-coreml": _ON_A_GPU["onnxruntime"],
    "openvino-gpu": _ON_A_GPU["openvino"],
    "openvino-npu": _ON_A_GPU["openvino"],
    "torch-cuda": _ON_A_GPU["torch"],
    "torch-mps": _ON_A_GPU["torch"],
    "tinygrad-cl": _ON_A_GPU["tinygrad"],
    "tinygrad-cuda": _ON_A_GPU["tinygrad"],
    "tinygrad-metal": _ON_A_GPU["tinygrad"],
}


def adapter_for(name: str) -> Adapter:
    """Returns a backend's adapter. A known runtime may be named with a device that BACKENDS lacks."""
    if name.startswith(MODULE_PREFIX):
        return Adapter("module:ModuleBackend", threads=BY_ENVIRONMENT)
    if name.startswith(KERNELS_PREFIX):
        return _OWN_KERNELS
    if name == "torch-compile-cpu":
        return replace(_TORCH_CALLS, gpu=False, parallel=True, threads="threads")
    if name in BACKENDS:
        return BACKENDS[name]
    if not name.endswith("-compile"):  # which would be taken for a device
        if re.fullmatch("torch-(compile-)?[a-z0-9_]+", name):
            return _TORCH_CALLS
        runtime, _, device = name.partition("-")
        if runtime in _ON_A_GPU and re.fullmatch("[a-z0-9]+", device):
            return _ON_A_GPU[runtime]
    named = ", ".join([*BACKENDS, "torch-DEVICE", "torch-compile-DEVICE"])
    choices = f"{named}, {KERNELS_PREFIX}MODULE:NAME or {MODULE_PREFIX}PACKAGE.MODULE"
    raise CannotDo(f"No backend is named {name!r}. Choose {choices}.")


def may_use_a_gpu(name: str, options: Mapping[str, str]) -> bool:
    """False if the backend surely runs on the CPU. Otherwise only the started backend can tell."""
    if name.startswith(MODULE_PREFIX):
        return options.get("device", "CPU") != "CPU"
    return adapter_for(name).gpu or name.startswith(KERNELS_PREFIX)


def runner_of(slug: str) -> str | None:
    """Returns the backend that a job for this column runs. A GPU's slug has its model after that name."""
    for name, adapter in BACKENDS.items():
        if slug == name or (adapter.gpu and slug.startswith(f"{name}-")):
            return name
    return None


def absence(name: str) -> str | None:
    """Returns why the backend cannot start here, where that shows without starting a process."""
    if name.startswith((MODULE_PREFIX, KERNELS_PREFIX)):
        return None
    adapter = adapter_for(name)
    device = name.rpartition("-")[2]
    if adapter.package and not find_spec(adapter.package):
        return f"No module named {adapter.package!r}. Install Opmatrix with its [{adapter.extra}] extra."
    if device in ("coreml", "mps", "metal") and sys.platform != "darwin":
        return "It needs macOS."
    if device in ("cuda", "tensorrt") and adapter.gpu:
        try:
            ctypes.CDLL("libcuda.so.1")
        except OSError:
            return "This host has no NVIDIA driver."
    return None


def silence_telemetry() -> None:
    """Turns off ONNX Runtime's and OpenVINO's telemetry.

    Must run before a runtime is imported. A `module:` backend may wrap either of these.
    """
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    # OpenVINO takes a silent stub when this import fails.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]


def with_threads(
    name: str, options: Mapping[str, str], threads: int | None
) -> tuple[dict[str, str], dict[str, str]]:
    """Returns the options and the environment variables that make the backend use so many threads."""
    setting = adapter_for(name).threads
    if threads is None or setting is None:
        return dict(options), {}
    if setting == BY_ENVIRONMENT:
        return dict(options), dict.fromkeys(_THREAD_VARIABLES, str(threads))
    return {**options, setting: str(threads)}, {}


def open_backend(name: str, options: Mapping[str, str]) -> Any:
    silence_telemetry()
    adapter = adapter_for(name)
    try:
        return pkgutil.resolve_name(f"{__name__}.{adapter.factory}")(name, options)
    except ModuleNotFoundError as error:
        remedy = f" Install Opmatrix with its [{adapter.extra}] extra." if adapter.extra else ""
        raise CannotDo(f"{error}.{remedy}") from error


def declaration_of(name: str, backend: Any) -> Declaration:
    declaration: Declaration = pkgutil.resolve_name(f"{__name__}.{adapter_for(name).declarer}")(backend)
    return declaration
