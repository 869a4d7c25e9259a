"""The relaxations of floating-point arithmetic, and which of them a declaration allows."""

from runners.documents import Declaration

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
