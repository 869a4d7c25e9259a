"""Checks which of a model's nodes ONNX Runtime ran on the CPU."""

import json
import math
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from onnx import ModelProto

from runners.backends.base import Fallback
from runners.backends.onnxruntime_providers import CPU
from runners.backends.shape_arithmetic import shape_arithmetic
from runners.common.onnx_types import all_nodes

_MOST_SIZES = 100  # elements: the largest tensor that ONNX Runtime itself takes for shape arithmetic


class PlacementCheck:
    """Lets a session do shape arithmetic on the CPU, as ONNX Runtime does on purpose, and nothing else.

    It reads the profile of the first run. The recorded assignment lacks the nodes that are placed last.
    """

    def __init__(self, model: ModelProto) -> None:
        self.model = ModelProto()
        self.model.CopyFrom(model)
        for number, node in enumerate(all_nodes(self.model.graph)):
            node.name = f"{node.name}#{number}"  # a profile goes by names, which a model may omit or repeat
        self._allowed = {f"{node.name}_kernel_time" for node in shape_arithmetic(self.model.graph)}
        self._folder = tempfile.TemporaryDirectory(prefix="opmatrix-")
        self._fallen_back: Counter[str] | None = None  # nodes by op, once it has run

    def turn_on(self, settings: Any) -> None:
        settings.enable_profiling = True
        settings.profile_file_prefix = str(Path(self._folder.name, "profile"))

    def raise_if_fell_back(self, session: Any) -> None:
        """Raises Fallback if the CPU ran more than shape arithmetic. Call it after each run."""
        if self._fallen_back is None:
            events = json.loads(Path(session.end_profiling()).read_bytes())
            on_cpu = [event for event in events if event.get("args", {}).get("provider") == CPU]
            beyond = {
                event["name"]: event["args"]["op_name"] for event in on_cpu if not self._is_allowed(event)
            }
            self._fallen_back = Counter(beyond.values())
        if self._fallen_back:
            listed = ", ".join(f"{op} ({count})" for op, count in self._fallen_back.most_common())
            raise Fallback(f"Beyond shape arithmetic, ONNX Runtime ran these nodes on the CPU: {listed}.")

    def _is_allowed(self, event: dict[str, Any]) -> bool:
        shapes = [shape for output in event["args"]["output_type_shape"] for shape in output.values()]
        return event["name"] in self._allowed and all(math.prod(shape) <= _MOST_SIZES for shape in shapes)
