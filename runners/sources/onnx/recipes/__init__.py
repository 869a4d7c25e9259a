"""One file a family of ops. Importing it enters its recipes in the registry."""

from runners.sources.onnx.recipes import (
    binary,
    casts,
    control,
    images,
    indexing,
    linear,
    normalisation,
    random,
    reductions,
    shapes,
    timed,
    unary,
    windows,
)

__all__ = [
    "binary",
    "casts",
    "control",
    "images",
    "indexing",
    "linear",
    "normalisation",
    "random",
    "reductions",
    "shapes",
    "timed",
    "unary",
    "windows",
]
