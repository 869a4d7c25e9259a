"""The probes. Each is built so that no flag but its own changes its result in the way that it looks for."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy import inf, nan

from runners.cases.values import Array
from runners.documents import FastMathFlag
from runners.sources.onnx.fast_math.probe import Probe

_LANES = 35  # vector code and its remainder may differ
_EPSILON = float(np.finfo(np.float32).eps)
_PRECISE_ULPS = 64  # float32 kernels stay within a few, and TensorFloat-32 is off by hundreds
_SUBNORMAL = 1e-40


@cache
def probes() -> dict[str, Probe]:
    """Returns every probe, by the name of its case."""
    families = (
        _nans,
        _infinities,
        _zeros,
        _reciprocals,
        _contractions,
        _regroupings,
        _rewrites,
        _precisions,
        _flushes,
    )
    with np.errstate(all="ignore"):
        return {_name(probe): probe for family in families for probe in family()}


def _name(probe: Probe) -> str:
    """Returns a name such as `NotNaN.x-plus-y`."""
    words = probe.formula.translate(str.maketrans({"+": "plus", "-": "minus", "*": "times", "/": "over"}))
    return f"{probe.flag}.{'-'.join(re.findall(r'[A-Za-z]+', words))}"


def _floats(values: Any) -> Array:
    return np.asarray(values, np.float32)


def _elementwise(
    flag: FastMathFlag,
    formula: str,
    strict: Any,
    explains: Callable[[Array], Any],
    slack: float = 0,
    **operands: Any,
) -> Probe:
    """Returns a probe whose operands are repeated to fill a vector.

    A constant that is one number stays a scalar, as it is in real models.
    """

    def spread(values: Any) -> Array:
        return np.resize(values if isinstance(values, bool) else _floats(values), _LANES)

    given = {
        name: _floats(value) if name.isupper() and not np.ndim(value) else spread(value)
        for name, value in operands.items()
    }
    return Probe(flag, formula, given, spread(strict), explains, slack)


def _anything(actual: Array) -> bool:
    """Explains any result, for a flag under which the result is undefined."""
    return True


def _nans() -> Iterator[Probe]:
    ops = ("Relu", "LeakyRelu", "Elu", "Sigmoid", "HardSigmoid", "Softplus", "Tanh", "Exp", "Sqrt", "Abs")
    for op in ops:
        yield _elementwise("NotNaN", f"{op}(x)", nan, _anything, x=nan)
    for formula in ("Max(x, y)", "Max(y, x)", "Min(x, y)", "Min(y, x)", "x + y"):
        yield _elementwise("NotNaN", formula, nan, _anything, x=nan, y=1)
    yield _elementwise("NotNaN", "x * Z", nan, _anything, x=nan, Z=0)
    yield _elementwise("NotNaN", "Clip(x, L, H)", nan, _anything, x=nan, L=-1, H=1)
    yield _elementwise("NotNaN", "IsNaN(x)", True, _anything, x=nan)
    yield _elementwise("NotNaN", "Equal(x, x)", False, _anything, x=nan)
    row = _floats([1, nan, 3, 2])
    for op in ("ReduceMax", "ReduceMin"):
        yield Probe("NotNaN", f"{op}(x)", {"x": row}, _floats([nan]), _anything)
    window = {"kernel_shape": [2, 2]}
    yield Probe(
        "NotNaN", "MaxPool(x)", {"x": row.reshape(1, 1, 2, 2)}, _floats([[[[nan]]]]), _anything, 0, window
    )


def _infinities() -> Iterator[Probe]:
    limits = {
        "Relu": (inf, 0),
        "Exp": (inf, 0),
        "Abs": (inf, inf),
        "Reciprocal": (0, 0),
        "Tanh": (1, -1),
        "Sigmoid": (1, 0),
    }
    for op, strict in limits.items():
        yield _elementwise("NotInf", f"{op}(x)", strict, _anything, 1e-3, x=(inf, -inf))
    for formula in ("x + y", "x * y"):
        yield _elementwise("NotInf", formula, (inf, -inf), _anything, x=(inf, -inf), y=2)
    yield _elementwise("NotInf", "Max(x, y)", (inf, -inf), _anything, x=(inf, -inf), y=-inf)
    yield _elementwise("NotInf", "IsInf(x)", True, _anything, x=(inf, -inf))
    for op, limit in (("ReduceMax", -inf), ("ReduceMin", inf)):
        yield Probe("NotInf", f"{op}(x)", {"x": _floats([limit] * 4)}, _floats([limit]), _anything)


def _zeros() -> Iterator[Probe]:
    def probe(formula: str, strict: float, **operands: float) -> Probe:
        return _elementwise("UnsignedZero", formula, strict, lambda actual: actual == 0, 0, **operands)

    yield probe("Neg(x)", -0.0, x=0.0)
    yield probe("Abs(x)", 0.0, x=-0.0)
    yield probe("Ceil(x)", -0.0, x=-0.5)
    yield probe("Round(x)", -0.0, x=-0.25)
    yield probe("x + Z", 0.0, x=-0.0, Z=0.0)
    yield probe("x * Z", -0.0, x=-1, Z=0.0)
    yield probe("x * y", -0.0, x=-1, y=0.0)


def _reciprocals() -> Iterator[Probe]:
    """Yields divisions of numbers that float32 multiplies by their own reciprocals to get less than one."""

    def nearly_one(actual: Array) -> Array:
        return np.asarray(np.abs(actual - 1) <= 2 * _EPSILON)

    yield _elementwise("AllowReciprocal", "x / D", 1, nearly_one, x=41, D=41)
    yield _elementwise("AllowReciprocal", "x / y", 1, nearly_one, x=(41, 47, 55, 61), y=(41, 47, 55, 61))


def _contractions() -> Iterator[Probe]:
    """Yields probes for a fused multiply-add.

    The square of `a` is 2^-24 more than its rounded value, which only a fused product keeps.
    """
    a, square = 1 + 2**-12, 1 + 2**-11
    for formula, operands in (
        ("a * a - c", {"a": a, "c": square}),
        ("a * b + c", {"a": a, "b": a, "c": -square}),
        ("a * B + C", {"a": a, "B": a, "C": -square}),
    ):
        yield _elementwise(
            "AllowContraction", formula, 0, lambda actual: np.isin(actual, (0, 2**-24)), 0, **operands
        )


def _regroupings() -> Iterator[Probe]:
    """Yields sums and products whose result depends on the order of their steps."""
    for formula, large in (("(x + L) - L", {"L": 1e8}), ("(x + a) + b", {"a": 1e8, "b": -1e8})):
        yield _elementwise(
            "AllowReassociation", formula, 0, lambda actual: np.isin(actual, (0, 1)), 0, x=1, **large
        )
    x, first, second = _floats(np.linspace(1, 2, _LANES)), _floats(1.1), _floats(1.3)
    regrouped = x * (first * second)
    yield _elementwise(
        "AllowReassociation",
        "(x * A) * B",
        x * first * second,
        lambda actual: actual == regrouped,
        x=x,
        A=first,
        B=second,
    )


def _rewrites() -> Iterator[Probe]:
    """Yields formulas that equal x in algebra, and for none of these x in float32."""
    candidates = _floats(np.linspace(1, 4, 1001))
    for formula, strict in (
        ("Reciprocal(Reciprocal(x))", 1 / (1 / candidates)),
        ("Sqrt(x) * Sqrt(x)", np.sqrt(candidates) ** 2),
    ):
        inexact = strict != candidates
        yield _rewrite(formula, strict[inexact][:_LANES], candidates[inexact][:_LANES])
    yield _rewrite("Log(Exp(x))", np.zeros(_LANES), candidates[:_LANES] * _floats(1e-10))


def _rewrite(formula: str, strict: Array, x: Array) -> Probe:
    return _elementwise("AllowTransform", formula, strict, lambda actual: actual == x, x=x)


def _precisions() -> Iterator[Probe]:
    """Yields probes that show a float32 op computed with fewer digits."""

    def probe(formula: str, exact: Array, size: Array, **operands: Array) -> Probe:
        def is_close(actual: Array) -> Array:
            return np.asarray(np.abs(actual - exact) < size / 16)  # beyond that it is simply wrong

        return Probe(
            "ReducedPrecision", formula, operands, _floats(exact), is_close, _PRECISE_ULPS * _EPSILON * size
        )

    a, b = _floats(np.random.default_rng(0).normal(size=(2, 64, 64)))
    product, size = a.astype(np.float64) @ b, np.abs(a).astype(np.float64) @ np.abs(b)
    yield probe("MatMul(a, b)", product, size, a=a, b=b)
    yield probe("MatMul(a, B)", product, size, a=a, B=b)
    yield probe("Gemm(a, B)", product, size, a=a, B=b)
    image = (1, 64, 8, 8)
    yield probe(
        "Conv(x, W)", product.reshape(image), size.reshape(image), x=b.reshape(image), W=a[..., None, None]
    )
    x = _floats(np.linspace(0.1, 3, _LANES))
    exact = x.astype(np.float64)
    functions = {"Exp": np.exp, "Log": np.log, "Sin": np.sin, "Cos": np.cos, "Tanh": np.tanh, "Sqrt": np.sqrt}
    for op, function in functions.items():
        yield probe(f"{op}(x)", function(exact), np.maximum(np.abs(function(exact)), 1), x=x)
    for formula, result in (("x + y", exact + exact[::-1]), ("x * y", exact * exact[::-1])):
        yield probe(formula, result, result, x=x, y=x[::-1].copy())


def _flushes() -> Iterator[Probe]:
    """Yields probes with a subnormal operand or result."""

    def probe(formula: str, strict: float, **operands: float) -> Probe:
        return _elementwise(
            "FlushSubnormals", formula, strict, lambda actual: actual < strict / 2, strict / 2, **operands
        )

    yield probe("x * y", 2 * _SUBNORMAL, x=_SUBNORMAL, y=2)
    yield probe("x * K", 2 * _SUBNORMAL, x=_SUBNORMAL, K=2)
    yield probe("x + y", 2 * _SUBNORMAL, x=_SUBNORMAL, y=_SUBNORMAL)
    yield probe("x / y", _SUBNORMAL, x=1e-20, y=1e20)
    yield probe("Sqrt(x)", 1e-20, x=_SUBNORMAL)
