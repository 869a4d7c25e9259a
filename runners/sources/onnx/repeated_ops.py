"""The cases of `determinism`: those of the recipes' samples that can be scaled up."""

from collections.abc import Iterator
from itertools import islice

import msgspec
import numpy as np

from runners.cases.case import Case, Wanted
from runners.cases.values import DType
from runners.sources.onnx.draw import RecipeDraw
from runners.sources.onnx.recipes.registry import RECIPES, STRESSES, Recipe
from runners.sources.onnx.scaling import ScalableRecipe, scalable_versions
from runners.sources.onnx.trials import SchemaVersion, versions_by_op, wanted_ops

_SMALLEST_SIZE = 2**12


class RepeatPlan(msgspec.Struct, frozen=True):
    """Which of an op's samples a case repeats. It is the payload until a version and a size are chosen."""

    form: str
    is_stress: bool

    def recipe(self, op: str) -> Recipe:
        return STRESSES[op] if self.is_stress else RECIPES[op]


def cases(wanted: Wanted) -> Iterator[Case]:
    for op in wanted_ops("determinism", wanted):
        versions = versions_by_op()[op]
        if not versions or not versions[-1].dtypes:
            continue
        newest = versions[-1]
        for dtype, plan in _plans(op, newest):
            if ScalableRecipe(newest, dtype, plan.recipe(op), plan.form).sample_of_size(_SMALLEST_SIZE):
                payload = msgspec.msgpack.encode(plan)
                yield Case(name=f"{op}.{dtype}.{plan.form}", op=op, dtype=dtype.name, payload=payload)


def plan_of(case: Case) -> RepeatPlan:
    return msgspec.msgpack.decode(case.payload, type=RepeatPlan)


def versions_of(case: Case) -> list[ScalableRecipe]:
    """Returns the case's recipe for each version of its op."""
    plan = plan_of(case)
    return scalable_versions(case, plan.recipe(case.op or ""), plan.form)


def _plans(op: str, version: SchemaVersion) -> Iterator[tuple[DType, RepeatPlan]]:
    """Yields the op's first form in its usual type, and its stresses in that type and in int32."""
    usual = version.dtypes[0]  # float32, if it takes that
    for sample in islice(RECIPES[op](_small(version, usual)), 1):
        yield usual, RepeatPlan(sample.form, is_stress=False)
    for dtype in (usual, np.dtype(np.int32)):
        if op in STRESSES and dtype in version.dtypes:
            for sample in STRESSES[op](_small(version, dtype)):
                yield dtype, RepeatPlan(sample.form, is_stress=True)


def _small(version: SchemaVersion, dtype: DType) -> RecipeDraw:
    return RecipeDraw(version.schema, dtype, attempt=0, batch=2, wide=False)
