"""From a backend's name and options to a device and a compiler."""

import importlib
import sys
from collections.abc import Mapping
from typing import NamedTuple

import torch

from runners.backends.kernels.importing import where_to_import

DEFAULT_COMPILER = "inductor"


class TorchTarget(NamedTuple):
    """Where a backend's calls run, and under which compiler."""

    device: torch.device
    compiler: str | None  # None: eager


def import_modules(names: str) -> None:
    """Imports what registers a device or a compiler. `names` are modules or files, between commas."""
    for name in filter(None, map(str.strip, names.split(","))):
        folder, module = where_to_import(name)
        sys.path.append(str(folder))
        importlib.import_module(module)


def target_of(backend: str, options: Mapping[str, str]) -> TorchTarget:
    kind = backend.rpartition("-")[2]
    device = torch.device("cpu" if kind == "cpu" else f"{kind}:{options.get('device_index', 0)}")
    is_compiled = backend.startswith("torch-compile-")
    return TorchTarget(device, options.get("compiler", DEFAULT_COMPILER) if is_compiled else None)
