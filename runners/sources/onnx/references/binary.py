"""Functions of several tensors, element by element."""

import numpy as np

from runners.sources.onnx.references.accuracy import precise
from runners.sources.onnx.references.book import Outputs, reference
from runners.sources.onnx.references.call import Call

_ARITHMETIC = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply}


@reference(*_ARITHMETIC)
def arithmetic(call: Call) -> Outputs:
    left, right = map(precise, call.inputs)
    return [call.rounded(_ARITHMETIC[call.op](left, right))]
