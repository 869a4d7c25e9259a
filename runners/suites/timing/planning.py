"""Which ops are timed, in which types and at which sizes."""

import math
from collections.abc import Iterator

import msgspec
import numpy as np

from runners.suites.base import Case, Wanted
from runners.suites.generated.expected import specimen
from runners.suites.generated.recipes.book import RECIPES, TIMED
from runners.suites.generated.scaling import Scalable
from runners.suites.generated.trials import Trial, versions_by_op

POWERS, GPU_POWER = (12, 16, 20), 24  # of two: the elements of the largest tensor
_OPS_BY_KIND = {
    "primitives": """Add Sub Mul Div Neg Abs Sqrt Pow Exp Log MatMul ReduceSum ReduceMean ReduceMax ReduceMin
        Transpose Concat Slice Split Cast Equal Greater Less Where Gather""",
    "activations": """Relu LeakyRelu Elu Selu Sigmoid HardSwish Tanh Gelu Mish Softplus Softsign Softmax
        LogSoftmax""",
    "elementwise": "Sin Cos Tan Atan Erf Reciprocal Floor Ceil Round Sign Clip Max Min Sum",
    "reductions": "ReduceL1 ReduceL2 ReduceLogSumExp ArgMax CumSum TopK",
    "layers": """Gemm Conv ConvTranspose MaxPool AveragePool GlobalAveragePool BatchNormalization
        InstanceNormalization LayerNormalization""",
    "movement": "Pad Tile Expand GatherElements ScatterElements ScatterND",
}
PRIMITIVES = _OPS_BY_KIND["primitives"].split()
PRODUCTS = ("MatMul", "Gemm", "Conv", "ConvTranspose")
OPS = [op for names in _OPS_BY_KIND.values() for op in names.split()]


def cases(wanted: Wanted) -> Iterator[Case]:
    for op in OPS:
        for dtype in ("float32", "float16"):
            for power in (*POWERS, GPU_POWER) if wanted.on_gpu else POWERS:
                yield Case(
                    name=f"{op}.{dtype}.2^{power}",
                    op=op,
                    dtype=dtype,
                    payload=msgspec.msgpack.encode(2**power),
                )


def size_of(case: Case) -> int:
    return msgspec.msgpack.decode(case.payload, type=int)


def candidates(case: Case) -> list[Scalable]:
    """The versions of the op that take the case's type, newest first."""
    op = case.op or ""
    return [
        Scalable(version, dtype, TIMED.get(op) or RECIPES[op])
        for version in reversed(versions_by_op()[op])
        for dtype in version.dtypes
        if dtype.name == case.dtype
    ]


def bytes_moved(trial: Trial) -> int:
    """Read and written, constants too."""
    held = (len(each.raw_data) for each in trial.model.graph.initializer)
    arrays = (*trial.inputs, *map(specimen, trial.expected))
    return sum(np.asarray(each).nbytes for each in arrays) + sum(held)


def flops(op: str, trial: Trial) -> int | None:
    """Only for a product, whose work is not its bytes."""
    if op not in PRODUCTS:
        return None
    # Each element of the input meets every weight of its channel or column.
    return 2 * np.asarray(trial.inputs[0]).size * math.prod(trial.model.graph.initializer[0].dims[1:])
