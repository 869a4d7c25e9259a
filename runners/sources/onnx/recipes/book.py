"""A recipe yields an op's samples for one version and type. The first is also tried wide, under the newest
opset, with its constants fed at run time, and scaled up by `batch`."""

from collections.abc import Callable, Iterator

import numpy as np
from onnx import defs

from runners.sources.onnx.draw import RecipeDraw, Sample

Samples = Iterator[Sample]
Recipe = Callable[[RecipeDraw], Samples]

NEWEST_OPSET_READ = 29  # a later version of an op may have changed in a way that no recipe knows


class Unspecified(Exception):
    """The specification gives this version and type no answer to hold a backend to."""


NO_INTEGER_RESULT = "The specification does not say how the result becomes an integer."

RECIPES: dict[str, Recipe] = {}
STRESSES: dict[str, Recipe] = {}  # further samples for `determinism`, in which threads must share an output
TIMED: dict[str, Recipe] = {}  # for `timing`: in place of an op's recipe


def is_confirmed(schema: defs.OpSchema, sample: Sample) -> bool:
    """Whether ONNX Runtime or the reference evaluator gives the recipe's answer. A test checks it."""
    if schema.name in ("Resize", "Upsample") and np.asarray(sample.inputs[0]).dtype == bool:
        return False
    is_run_by_neither = (schema.name, schema.since_version) in (("MaxRoiPool", 22), ("Multinomial", 22))
    return schema.since_version <= NEWEST_OPSET_READ and not is_run_by_neither


def recipe(*ops: str, book: dict[str, Recipe] = RECIPES) -> Callable[[Recipe], Recipe]:
    def register(function: Recipe) -> Recipe:
        book.update(dict.fromkeys(ops, function))
        return function

    return register
