"""Any importable module or class with ONNX's backend API."""

import importlib.metadata
import pkgutil
import sys
import unittest
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper

from runners.backends import MODULE_PREFIX
from runners.backends.arrays import CannotCarry
from runners.backends.base import (
    REFUSAL,
    CannotTry,
    Resident,
    Unsupported,
    Value,
    identity_model,
    on_the_host,
)
from runners.backends.devices import Device, processor
from runners.backends.module_hooks import OnDevice, arrays_of_module
from runners.backends.packing import beyond_numpy
from runners.common.onnx_types import domain_name, element_name
from runners.common.user_code import allow_imports_from
from runners.documents import DEFAULT_DOMAIN
from runners.errors import CannotDo, TransferFailed


class ModuleBackend:
    """Adapts a module with ONNX's `prepare` and `supports_device`."""

    def __init__(self, name: str, options: Mapping[str, str]) -> None:
        path = name.removeprefix(MODULE_PREFIX)
        if "/" in path or path.endswith(".py"):
            raise CannotDo(
                f"{path} is a file's path. Name the module as `import` would, as in my_pkg.backend."
            )
        allow_imports_from(Path.cwd())
        self._api = pkgutil.resolve_name(path)
        for function in ("prepare", "supports_device"):
            if not callable(getattr(self._api, function, None)):
                raise CannotDo(f"{path} has no {function}(), so it is not an ONNX backend.")
        self.options = options
        self.tensors = getattr(self._api, "tensors", None)
        self.narrow_floats = getattr(self._api, "narrow_floats", ())
        self.place = options.get("device", "CPU")
        if not self._api.supports_device(self.place):
            raise CannotDo(f"{path} does not support {self.place}. Name another with --option device=NAME.")
        self.arrays = arrays_of_module(self._api, self.place)
        self.device = (
            processor() if self.place == "CPU" else Device(self.place, is_gpu=self.arrays is not None)
        )
        package = path.replace(":", ".").partition(".")[0]
        self.version = str(getattr(self._api, "__version__", None) or _package_version(package))
        self.libraries = {package: self.version} if self.version else {}

    def load(self, model: ModelProto) -> "_Prepared":
        try:
            prepared = self._prepare(model)
        except Exception as error:
            if self._refuses_the_opset(model, error):
                raise Unsupported("opset", str(error)) from error
            raise
        return _Prepared(self, model, prepared)

    def carries(self, element_type: int, opset: int) -> bool:
        """True if an array of this type comes back from Identity as it went in."""
        sent = np.ones(2, helper.tensor_dtype_to_np_dtype(element_type))
        try:
            (returned,) = self._prepare(identity_model(element_type, opset)).run([sent])
            return bool(returned.dtype == sent.dtype)
        except Exception:
            return False

    def _prepare(self, model: ModelProto) -> Any:
        arguments = {key: value for key, value in self.options.items() if key != "device"}
        with _refusals():
            if hasattr(self._api, "is_compatible") and not self._api.is_compatible(model):
                raise Unsupported("op", "The backend's is_compatible() said no.")
            prepared = self._api.prepare(model, self.place, **arguments)
        return prepared if self.arrays is None else OnDevice(prepared, self.arrays)

    def _refuses_the_opset(self, model: ModelProto, error: Exception) -> bool:
        """True if a lone Identity meets the same error under the model's opset, and none under an old one."""
        under_its_opset = self._error_of(identity_model(opset=_opset(model)))
        return under_its_opset == str(error) and self._error_of(identity_model()) is None

    def _error_of(self, model: ModelProto) -> str | None:
        try:
            self._prepare(model)
        except Exception as error:
            return str(error)
        return None


class _Prepared:
    """A model that the module has prepared."""

    def __init__(self, backend: ModuleBackend, model: ModelProto, prepared: Any) -> None:
        self._backend = backend
        self._model = model
        self._prepared = prepared

    def run(self, inputs: Sequence[Value]) -> list[Value]:
        try:
            with _refusals():
                outputs = list(map(_fetched, self._as_list(self._prepared.run(list(inputs)))))
        except Unsupported:
            raise
        except Exception:
            self._excuse_types_lost_in_transit()
            raise
        declared = (info.type.tensor_type.elem_type for info in self._model.graph.output)
        if any(
            beyond_numpy(wanted) and getattr(output, "dtype", None) != helper.tensor_dtype_to_np_dtype(wanted)
            for output, wanted in zip(outputs, declared, strict=False)
        ):
            self._excuse_types_lost_in_transit()
        return outputs

    def resident(self, inputs: Sequence[Value]) -> Resident:
        if isinstance(self._prepared, OnDevice):
            run, wait, outputs = self._prepared.keep_on_device(inputs)
            return Resident(run, wait, lambda: self._as_list(outputs()))
        if self._backend.place != "CPU":
            raise CannotTry("Transfers would be timed. Give the module to_device, to_host and wait.")
        return on_the_host(self, inputs)

    def computed_as(self, dtype: str) -> None:
        return None

    def _as_list(self, outputs: Any) -> list[Value]:
        if isinstance(outputs, Mapping):
            return [outputs[info.name] for info in self._model.graph.output if info.name in outputs]
        if outputs is None:
            return []
        return [np.asarray(outputs)] if isinstance(outputs, np.ndarray | np.generic) else list(outputs)

    def _excuse_types_lost_in_transit(self) -> None:
        """Raises CannotTry if the backend's interface cannot carry one of the model's types.

        A NumPy interface that lacks bfloat16 says nothing about the op behind it.
        """
        graph = self._model.graph
        opset = _opset(self._model)
        boundary = {info.type.tensor_type.elem_type for info in (*graph.input, *graph.output)}
        for element_type in sorted(filter(beyond_numpy, boundary)):
            is_lost = not self._backend.carries(element_type, opset)
            if is_lost and self._backend.carries(TensorProto.FLOAT, opset):
                raise CannotTry(f"The backend's interface cannot carry {element_name(element_type)} arrays.")


def _fetched(output: Any) -> Any:
    """Converts an output to NumPy.

    A lazy or a device's tensor may raise only now, and that is still the backend's error.
    """
    if isinstance(output, list | tuple):
        return list(map(_fetched, output))
    return np.asarray(output) if hasattr(output, "__array__") else output


def _opset(model: ModelProto) -> int:
    for imported in model.opset_import:
        if domain_name(imported.domain) == DEFAULT_DOMAIN:
            return int(imported.version)
    return 13


def _package_version(package: str) -> str:
    if version := getattr(sys.modules[package], "__version__", None):
        return str(version)
    distributions = importlib.metadata.packages_distributions().get(package)
    return importlib.metadata.version(distributions[0]) if distributions else ""


@contextmanager
def _refusals() -> Iterator[None]:
    """Turns the ways in which a module declines a model into Unsupported."""
    try:
        yield
    except CannotCarry as error:
        if isinstance(error.__cause__, Unsupported):  # its own `to_device` refused
            raise error.__cause__ from None
        raise TransferFailed(str(error)) from error
    # ONNX's BackendIsNotSupposedToImplementIt is a SkipTest, which its own harness counts as a pass.
    except (unittest.SkipTest, NotImplementedError) as error:
        raise Unsupported("op", str(error) or type(error).__name__) from error
    except Exception as error:
        if "NotImplemented" in type(error).__name__:  # a native binding's own class
            raise Unsupported("op", str(error)) from error
        # Python's own "unsupported operand" is a TypeError, and a bug.
        if not isinstance(error, Unsupported | CannotTry | TypeError) and REFUSAL.search(str(error)):
            raise Unsupported("form", str(error)) from error
        raise
