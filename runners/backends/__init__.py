"""The backends that `opmatrix run` knows. An adapter is imported only in a sandbox's child."""

import os
import pkgutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from runners.documents import Declaration
from runners.errors import CannotDo

if TYPE_CHECKING:
    from runners.backends.base import Backend

MODULE_PREFIX = "module:"
BY_ENVIRONMENT = "environment"
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@dataclass(frozen=True)
class Adapter:
    factory: str  # called with the backend's name and its options
    extra: str | None  # the package extra that installs its runtime
    parallel: bool  # whether several processes may use its device at once
    declarer: str | None = None  # called with the started backend, for its own declaration
    threads: str | None = None  # the option that sets how many it uses, or BY_ENVIRONMENT

    @property
    def runtime(self) -> str:
        """The name of its files in `tensors` and in `scripts`. A `module:` shares the evaluator's script."""
        return self.factory.partition(":")[0].replace("module", "reference")


BACKENDS = {
    "onnxruntime-cpu": Adapter(
        "onnxruntime:OnnxRuntime",
        extra="onnxruntime",
        parallel=True,
        declarer="onnxruntime_kernels:declare",
        threads="intra_op_num_threads",
    ),
    "reference": Adapter("reference:Reference", extra="reference", parallel=True, threads=BY_ENVIRONMENT),
    "openvino-cpu": Adapter(
        "openvino:OpenVino", extra="openvino", parallel=True, threads="INFERENCE_NUM_THREADS"
    ),
    "onnxruntime-webgpu": Adapter("onnxruntime:OnnxRuntime", extra="onnxruntime-webgpu", parallel=False),
}


def adapter_for(name: str) -> Adapter:
    if name.startswith(MODULE_PREFIX):
        return Adapter("module:ModuleBackend", extra=None, parallel=False, threads=BY_ENVIRONMENT)
    if name not in BACKENDS:
        raise CannotDo(
            f"No backend is named {name!r}. Choose {', '.join(BACKENDS)} or module:PACKAGE.MODULE."
        )
    return BACKENDS[name]


def silence_telemetry() -> None:
    """Must run before a runtime is imported. A `module:` backend may wrap either of these."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    # OpenVINO takes a silent stub when this import fails.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]


def with_threads(
    name: str, options: Mapping[str, str], threads: int | None
) -> tuple[dict[str, str], dict[str, str]]:
    """The options and the environment variables that make the backend use so many."""
    setting = adapter_for(name).threads
    if threads is None or setting is None:
        return dict(options), {}
    if setting == BY_ENVIRONMENT:
        return dict(options), dict.fromkeys(_THREAD_VARIABLES, str(threads))
    return {**options, setting: str(threads)}, {}


def open_backend(name: str, options: Mapping[str, str]) -> "Backend":
    silence_telemetry()
    adapter = adapter_for(name)
    try:
        backend: Backend = pkgutil.resolve_name(f"{__name__}.{adapter.factory}")(name, options)
    except ModuleNotFoundError as error:
        remedy = f" Install Opmatrix with its [{adapter.extra}] extra." if adapter.extra else ""
        raise CannotDo(f"{error}.{remedy}") from error
    return backend


def declaration_of(name: str, backend: "Backend") -> Declaration:
    declaration: Declaration = pkgutil.resolve_name(f"{__name__}.{adapter_for(name).declarer}")(backend)
    return declaration
