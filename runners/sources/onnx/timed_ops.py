"""The cases of `timing`: which ops are timed, and in which types."""

from collections.abc import Iterator, Sequence

import msgspec

from runners.cases.case import Case
from runners.sources.onnx.recipes.registry import RECIPES, TIMED
from runners.sources.onnx.scaling import ScalableRecipe, scalable_versions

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
OPS = [op for names in _OPS_BY_KIND.values() for op in names.split()]


def cases(powers: Sequence[int]) -> Iterator[Case]:
    """Yields a case for each op, each of the two floats, and each size, given as a power of two."""
    for op in OPS:
        for dtype in ("float32", "float16"):
            for power in powers:
                payload = msgspec.msgpack.encode(2**power)
                yield Case(name=f"{op}.{dtype}.2^{power}", op=op, dtype=dtype, payload=payload)


def size_of(case: Case) -> int:
    return msgspec.msgpack.decode(case.payload, type=int)


def versions_of(case: Case) -> list[ScalableRecipe]:
    """Returns the case's recipe for each version of its op. A recipe made for timing is preferred."""
    op = case.op or ""
    return scalable_versions(case, TIMED.get(op) or RECIPES[op])
