"""One of a recipe's samples, at a given size."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from runners.cases.case import Case, CaseEnded, Verdict
from runners.cases.expected import specimen
from runners.cases.trial import Trial
from runners.cases.values import DType
from runners.sources.onnx.draw import RecipeDraw, Sample
from runners.sources.onnx.recipes.registry import TIMED, Recipe
from runners.sources.onnx.trials import RecipeTrial, SchemaVersion, make_case, make_trial, versions_by_op

_BATCH_STEP = 64


@dataclass(frozen=True)
class ScalableRecipe:
    """One form of an op's recipe, in one version and type, which can be drawn at any size."""

    version: SchemaVersion
    dtype: DType
    recipe: Recipe
    form: str | None = None  # None: its first

    def sample(self, batch: int) -> Sample | None:
        draw = RecipeDraw(self.version.schema, self.dtype, attempt=0, batch=batch, wide=False)
        return next((sample for sample in self.recipe(draw) if self.form in (None, sample.form)), None)

    def trial(self, size: int) -> RecipeTrial:
        sample = self.sample_of_size(size)
        if sample is None:
            raise CaseEnded(Verdict("skipped", "Its recipe does not grow."))
        return make_trial(self.version, sample)

    def sample_of_size(self, size: int) -> Sample | None:
        """With about `size` elements in its largest tensor. None if no such sample grows."""
        if self.recipe in TIMED.values():
            return self.sample(size)
        if not self._growth:
            return None
        return self.sample(max(size * _BATCH_STEP // self._growth, 2))

    @cached_property
    def _growth(self) -> int:
        """The elements that the largest tensor gains when the batch grows by one step."""
        small = self.sample(_BATCH_STEP)
        large = self.sample(2 * _BATCH_STEP)
        return _largest(large) - _largest(small) if small and large else 0

    def as_tried(self, case: Case, trial: Trial) -> Case:
        return make_case(case.name, self.version, cast(RecipeTrial, trial))


def scalable_versions(case: Case, recipe: Recipe, form: str | None = None) -> list[ScalableRecipe]:
    """The versions of the op that take the case's type, newest first."""
    return [
        ScalableRecipe(version, dtype, recipe, form)
        for version in reversed(versions_by_op()[case.op or ""])
        for dtype in version.dtypes
        if dtype.name == case.dtype
    ]


def _largest(sample: Sample) -> int:
    values = (*sample.inputs, *map(specimen, sample.outputs))
    return max(value.size for value in values if isinstance(value, np.ndarray))
