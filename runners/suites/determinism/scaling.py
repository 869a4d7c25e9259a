"""Which of the recipes' samples can be scaled up, and one of them at a given size."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import msgspec
import numpy as np

from runners.suites.base import Case, Wanted
from runners.suites.exhibit import ModelExhibit
from runners.suites.generated.draw import Draw, DType, Sample
from runners.suites.generated.expected import specimen
from runners.suites.generated.recipes.book import RECIPES, STRESSES
from runners.suites.generated.trials import OpVersion, Trial, make_trial, trial_of, versions_by_op, wanted_ops

REPEATS = 10  # for each thread count
SIZES = (2**12, 2**15, 2**18)  # elements of the largest tensor
STRESS_SIZES = (2**12, 2**16, 2**20)


class Plan(msgspec.Struct, frozen=True):
    """A case's payload until a version and a size are chosen for it."""

    form: str
    is_stress: bool


@dataclass(frozen=True)
class Scalable:
    version: OpVersion
    dtype: DType
    plan: Plan

    def sample(self, batch: int) -> Sample | None:
        draw = Draw(self.version.schema, self.dtype, attempt=0, batch=batch, wide=False)
        samples = (STRESSES if self.plan.is_stress else RECIPES)[draw.op](draw)
        return next((each for each in samples if each.form == self.plan.form), None)

    def trial(self, size: int) -> Trial | None:
        """None if this version lacks the sample, or it does not grow with its batch."""
        small, large = self.sample(64), self.sample(128)
        if not (small and large and (growth := _largest(large) - _largest(small))):
            return None
        sample = self.sample(max(size * 64 // growth, 2))
        return make_trial(self.version, sample) if sample else None


def cases(wanted: Wanted) -> Iterator[Case]:
    for op in wanted_ops("determinism", wanted):
        versions = versions_by_op()[op]
        if not versions or not versions[-1].dtypes:
            continue
        newest = versions[-1]
        usual = newest.dtypes[0]  # float32, if it takes that
        plans = [(usual, Plan(each.form, False)) for each in islice(RECIPES[op](_small(newest, usual)), 1)]
        for dtype in (usual, np.dtype(np.int32)) if op in STRESSES else ():
            if dtype in newest.dtypes:
                plans += [(dtype, Plan(each.form, True)) for each in STRESSES[op](_small(newest, dtype))]
        for dtype, plan in plans:
            if Scalable(newest, dtype, plan).trial(SIZES[0]):
                payload = msgspec.msgpack.encode(plan)
                yield Case(name=f"{op}.{dtype}.{plan.form}", op=op, dtype=dtype.name, payload=payload)


def candidates(case: Case) -> list[Scalable]:
    """The versions of the op that take the case's type, newest first."""
    plan = msgspec.msgpack.decode(case.payload, type=Plan)
    return [
        Scalable(version, dtype, plan)
        for version in reversed(versions_by_op()[case.op or ""])
        for dtype in version.dtypes
        if dtype.name == case.dtype
    ]


def exhibit(case: Case) -> ModelExhibit:
    return trial_of(case).exhibit()


def _small(version: OpVersion, dtype: DType) -> Draw:
    return Draw(version.schema, dtype, attempt=0, batch=2, wide=False)


def _largest(sample: Sample) -> int:
    values = (*sample.inputs, *map(specimen, sample.outputs))
    return max(each.size for each in values if isinstance(each, np.ndarray))
