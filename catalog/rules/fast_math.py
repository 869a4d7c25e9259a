"""The relaxations of floating-point arithmetic, and which of them a declaration allows."""

from collections.abc import Mapping

from runners.documents import Declaration, FastMathFlag

FLAGS: Mapping[FastMathFlag, str] = {
    "NotNaN": "assumes that no value is NaN",
    "NotInf": "assumes that no value is infinite",
    "UnsignedZero": "ignores the sign of zero",
    "AllowReciprocal": "divides by multiplying with a reciprocal",
    "AllowContraction": "fuses operations",
    "AllowReassociation": "regroups operations",
    "AllowTransform": "makes other algebraic rewrites",
    "ReducedPrecision": "uses less precise intrinsics or types",
    "FlushSubnormals": "flushes subnormal numbers to zero",
}
_INCLUDES = {
    "AllowTransform": ("AllowContraction", "AllowReassociation"),
    "ReducedPrecision": ("FlushSubnormals",),
}


def allowed_flags(declaration: Declaration | None) -> frozenset[str] | None:
    """None where nothing says. Only a complete declaration forbids what it does not mention."""
    if declaration is None or (declaration.fast_math is None and not declaration.complete):
        return None
    return frozenset(
        each for flag in declaration.fast_math or () for each in (flag, *_INCLUDES.get(flag, ()))
    )
