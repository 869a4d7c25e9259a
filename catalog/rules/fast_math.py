"""Which relaxations of floating-point arithmetic a declaration allows."""

from runners.documents import Declaration

_INCLUDES = {
    "AllowTransform": ("AllowContraction", "AllowReassociation"),
    "ReducedPrecision": ("FlushSubnormals",),
}


def allowed_flags(declaration: Declaration | None) -> frozenset[str] | None:
    """Returns the flags that it allows, with those that they include, or None where nothing says.

    Only a complete declaration forbids what it does not mention.
    """
    if declaration is None or (declaration.fast_math is None and not declaration.complete):
        return None
    return frozenset(
        allowed for flag in declaration.fast_math or () for allowed in (flag, *_INCLUDES.get(flag, ()))
    )
