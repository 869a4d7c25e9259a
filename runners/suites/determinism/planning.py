"""Which of the recipes' samples can be scaled up."""

from collections.abc import Iterator
from itertools import islice

import msgspec
import numpy as np

from runners.suites.base import Case, Wanted
from runners.suites.generated.draw import Draw, DType
from runners.suites.generated.recipes.book import RECIPES, STRESSES
from runners.suites.generated.scaling import Scalable
from runners.suites.generated.trials import OpVersion, versions_by_op, wanted_ops

REPEATS = 10  # for each thread count
SIZES = (2**12, 2**15, 2**18)  # elements of the largest tensor
STRESS_SIZES = (2**12, 2**16, 2**20)


class Plan(msgspec.Struct, frozen=True):
    """A case's payload until a version and a size are chosen for it."""

    form: str
    is_stress: bool

    def scalable(self, version: OpVersion, dtype: DType) -> Scalable:
        return Scalable(
            version, dtype, (STRESSES if self.is_stress else RECIPES)[version.schema.name], self.form
        )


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
            if plan.scalable(newest, dtype).trial(SIZES[0]):
                payload = msgspec.msgpack.encode(plan)
                yield Case(name=f"{op}.{dtype}.{plan.form}", op=op, dtype=dtype.name, payload=payload)


def plan_of(case: Case) -> Plan:
    return msgspec.msgpack.decode(case.payload, type=Plan)


def candidates(case: Case) -> list[Scalable]:
    """The versions of the op that take the case's type, newest first."""
    return [
        plan_of(case).scalable(version, dtype)
        for version in reversed(versions_by_op()[case.op or ""])
        for dtype in version.dtypes
        if dtype.name == case.dtype
    ]


def _small(version: OpVersion, dtype: DType) -> Draw:
    return Draw(version.schema, dtype, attempt=0, batch=2, wide=False)
