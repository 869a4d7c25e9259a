"""The formats that `POST imports/` reads. Each is a module that follows `Format`."""

from collections.abc import Mapping
from typing import Protocol

from catalog.formats import (
    ggml_csv,
    google_benchmark,
    junit,
    onnx_scoreboard,
    onnxruntime_kernels,
    op_table,
    pytest_benchmark,
    spirv_grammar,
    vulkan_profile,
)
from catalog.formats.imported import Catalog, Imported, ImportOptions
from runners.common.json_bytes import BadDocument

_TELLING_BYTES = 2**16
_BYTES_ABOVE_A_TABLE = 2**20  # an op table may stand far down a manual


class Format(Protocol):
    """What the module of an import format has."""

    def recognises(self, start: str) -> bool:
        """True if a file with this beginning, which may end anywhere, is of the format."""

    def read(self, data: bytes, options: ImportOptions, catalog: Catalog) -> Imported: ...


FORMATS: Mapping[str, Format] = {
    "ggml-csv": ggml_csv,
    "onnxruntime-kernels": onnxruntime_kernels,
    "onnx-scoreboard": onnx_scoreboard,
    "junit": junit,
    "google-benchmark": google_benchmark,
    "pytest-benchmark": pytest_benchmark,
    "spirv-grammar": spirv_grammar,
    "vulkan-profile": vulkan_profile,
    "op-table": op_table,
}
_LAST_RESORT = "op-table"  # the other tables are op tables too


def recognised(data: bytes) -> str:
    """Returns the name of the file's format, or raises BadDocument if it fits none or several."""
    if junit.has_tests(data):  # XML names its own encoding, and the other formats are UTF-8
        return "junit"
    start = _start(data, _TELLING_BYTES)
    found = [name for name, reader in FORMATS.items() if name != _LAST_RESORT and reader.recognises(start)]
    if not found and FORMATS[_LAST_RESORT].recognises(_start(data, _BYTES_ABOVE_A_TABLE)):
        return _LAST_RESORT
    if len(found) != 1:
        problem = "it could be several" if found else "not recognised"
        raise BadDocument("format", f"{problem}. Name one of: {', '.join(found or FORMATS)}.")
    return found[0]


def _start(data: bytes, size: int) -> str:
    return data[:size].decode("utf-8-sig", errors="ignore").lstrip()
