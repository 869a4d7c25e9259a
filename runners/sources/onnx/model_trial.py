"""A trial whose program is an ONNX model."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import ModelProto, numpy_helper

from runners.backends.base import fed_inputs, named_inputs
from runners.cases.trial import InputChange, Trial
from runners.cases.values import is_wide_float

PRODUCTS = ("MatMul", "Gemm", "Conv", "ConvTranspose")  # whose operations are counted

# TensorFloat-32 rounds only the factors of products.
_MULTIPLIES = re.compile("MatMul|Gemm|Conv|Einsum|Attention|LSTM|GRU|RNN")
# Rounding an input moves these little, and the evaluator would take minutes over a large one.
_NOT_WORTH_EVALUATING = re.compile("Pool|Conv|Scatter|Gather")


@dataclass(frozen=True)
class ModelTrial(Trial):
    """An ONNX model with its inputs and expected outputs."""

    program: ModelProto

    @property
    def input_names(self) -> Sequence[str]:
        return [info.name for info in fed_inputs(self.program)]

    @property
    def bytes_moved(self) -> int:
        """The bytes of its inputs, its outputs and its constants."""
        return super().bytes_moved + sum(len(tensor.raw_data) for tensor in self.program.graph.initializer)

    @property
    def flops(self) -> int | None:
        graph = self.program.graph
        if graph.node[0].op_type not in PRODUCTS:
            return None
        # Each element of the input meets every weight of its channel or column.
        return 2 * np.asarray(self.inputs[0]).size * math.prod(graph.initializer[0].dims[1:])

    @property
    def may_multiply_matrices(self) -> bool:
        return self.has_op(_MULTIPLIES)

    @property
    def is_quick_to_evaluate(self) -> bool:
        return not self.has_op(_NOT_WORTH_EVALUATING)

    def has_op(self, pattern: re.Pattern[str]) -> bool:
        return any(pattern.search(node.op_type) for node in self.program.graph.node)

    def evaluate(self, change: InputChange) -> list[Any] | None:
        """Returns what ONNX's evaluator gives for changed inputs, or None if it fails.

        An input's position is the one that it has in the first node.
        """
        from onnx.reference import ReferenceEvaluator  # late: it takes long to load, and few runs need it

        graph = self.program.graph
        feeds = named_inputs(self.program, self.inputs)
        feeds |= {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        positions = {name: index for index, name in enumerate(graph.node[0].input)}
        for name, value in feeds.items():
            if is_wide_float(value):
                feeds[name] = change(positions.get(name, len(positions)), np.asarray(value))
        try:
            with np.errstate(all="ignore"):
                return list(ReferenceEvaluator(self.program).run(None, feeds))
        except Exception:  # it lacks some ops and forms, and then explains nothing
            return None
