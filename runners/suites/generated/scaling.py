"""One of a recipe's samples, at a given size."""

from dataclasses import dataclass

import numpy as np

from runners.suites.generated.draw import Draw, DType, Sample
from runners.suites.generated.expected import specimen
from runners.suites.generated.recipes.book import TIMED, Recipe
from runners.suites.generated.trials import OpVersion, Trial, make_trial


@dataclass(frozen=True)
class Scalable:
    version: OpVersion
    dtype: DType
    recipe: Recipe
    form: str | None = None  # None: its first

    def sample(self, batch: int) -> Sample | None:
        draw = Draw(self.version.schema, self.dtype, attempt=0, batch=batch, wide=False)
        return next((each for each in self.recipe(draw) if self.form in (None, each.form)), None)

    def trial(self, size: int) -> Trial | None:
        """With about `size` elements in its largest tensor. None if no such sample grows."""
        if self.recipe in TIMED.values():
            sample = self.sample(size)
        else:
            small, large = self.sample(64), self.sample(128)
            growth = _largest(large) - _largest(small) if small and large else 0
            sample = self.sample(max(size * 64 // growth, 2)) if growth else None
        return make_trial(self.version, sample) if sample else None


def _largest(sample: Sample) -> int:
    values = (*sample.inputs, *map(specimen, sample.outputs))
    return max(each.size for each in values if isinstance(each, np.ndarray))
