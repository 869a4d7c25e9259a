"""The table of recipes, and the decorator that adds one.

A recipe yields an op's named samples for one version and type. The first is also tried wide, under the newest
opset, with its constants fed at run time, and scaled up by `batch`.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from onnx import defs

from runners.sources.onnx.draw import RecipeDraw, Sample
from runners.sources.onnx.references.call import Call
from runners.sources.onnx.references.registry import outputs_of
from runners.sources.onnx.signatures import Signature

Samples = Iterator[Sample]
Recipe = Callable[[RecipeDraw], Samples]

NEWEST_OPSET_READ = 29  # a later version of an op may have changed in a way that no recipe knows


RECIPES: dict[str, Recipe] = {}
STRESSES: dict[str, Recipe] = {}  # further samples for `determinism`, in which threads must share an output
TIMED: dict[str, Recipe] = {}  # for `timing`: in place of an op's recipe


def is_confirmed(schema: defs.OpSchema, sample: Sample) -> bool:
    """True if ONNX Runtime or the reference evaluator gives the recipe's answer. A test checks it."""
    if schema.name in ("Resize", "Upsample") and np.asarray(sample.inputs[0]).dtype == bool:
        return False
    is_run_by_neither = (schema.name, schema.since_version) in (("MaxRoiPool", 22), ("Multinomial", 22))
    return schema.since_version <= NEWEST_OPSET_READ and not is_run_by_neither


def recipe(*ops: str, registry: dict[str, Recipe] = RECIPES) -> Callable[[Recipe], Recipe]:
    """Registers the decorated function as the recipe of these ops."""

    def register(function: Recipe) -> Recipe:
        registry.update(dict.fromkeys(ops, partial(_with_outputs, function)))
        return function

    return register


def _with_outputs(recipe: Recipe, draw: RecipeDraw) -> Samples:
    """Returns the recipe's samples, with the outputs that the op's reference gives."""
    signature = Signature(draw.schema)
    for sample in recipe(draw):
        inputs, attributes = signature.bind(sample.inputs, sample.named)
        sample.outputs = outputs_of(Call(signature, inputs, attributes, sample.output_count))
        yield sample
