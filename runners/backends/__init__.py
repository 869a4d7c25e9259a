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


@dataclass(frozen=True)
class Adapter:
    factory: str  # called with the backend's name and its options
    extra: str | None  # the package extra that installs its runtime
    parallel: bool  # whether several processes may use its device at once
    declarer: str | None = None  # called with the started backend, for its own declaration


BACKENDS = {
    "onnxruntime-cpu": Adapter(
        "onnxruntime:OnnxRuntime", extra="onnxruntime", parallel=True, declarer="onnxruntime_kernels:declare"
    ),
    "reference": Adapter("reference:Reference", extra="reference", parallel=True),
    "openvino-cpu": Adapter("openvino:OpenVino", extra="openvino", parallel=True),
    "onnxruntime-webgpu": Adapter("onnxruntime:OnnxRuntime", extra="onnxruntime-webgpu", parallel=False),
}


def adapter_for(name: str) -> Adapter:
    if name.startswith(MODULE_PREFIX):
        return Adapter("module:ModuleBackend", extra=None, parallel=False)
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
