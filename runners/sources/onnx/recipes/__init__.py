"""The named samples of each op, from which the sweep makes its cases.

There is one file for each family of ops. Importing this package registers all their recipes.
"""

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
