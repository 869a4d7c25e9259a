"""Spares OpenVINO most of the sweep's compilations, which take ten times as long as all else in a case.

Its front end turns Add-7, Add-13 and Add-14 into the same graph, and a case with other values has the
same graph too. Each model still goes through the front end, since that is where versions differ.
"""

import re
import tempfile
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import openvino as ov

_MOST_KEPT = 32  # enough for an op in one type. Each holds two threads
_NUMBERED_LAYER = re.compile(rb'(<layer id="\d+" name="[^"]*_)\d+"')  # the process counts its layers


class CompiledGraphs:
    """The latest compiled graphs, found by their serialised form, as OpenVINO's own cache finds them."""

    def __init__(self, compile_graph: Callable[[Any], Any]) -> None:
        self._compile = compile_graph
        self._kept: OrderedDict[tuple[bytes, bytes], Any] = OrderedDict()

    def clear(self) -> None:
        self._kept.clear()

    def get(self, graph: Any) -> tuple[Any, bool]:
        """Returns the compiled graph, and whether it was compiled for an earlier model."""
        try:
            key = _serialised(graph)
        except Exception:  # such as a full disk, which is not the model's fault
            return self._compile(graph), False
        if key in self._kept:
            self._kept.move_to_end(key)
            return self._kept[key], True
        self._kept[key] = self._compile(graph)
        if len(self._kept) > _MOST_KEPT:
            self._kept.popitem(last=False)
        return self._kept[key], False


def _serialised(graph: Any) -> tuple[bytes, bytes]:
    """Returns its layers and its weights. OpenVINO's Python API writes them only to files."""
    with tempfile.TemporaryDirectory() as folder:
        layers, weights = Path(folder, "graph.xml"), Path(folder, "graph.bin")
        ov.serialize(graph.clone(), layers, weights)
        return _NUMBERED_LAYER.sub(rb'\1"', layers.read_bytes()), weights.read_bytes()
