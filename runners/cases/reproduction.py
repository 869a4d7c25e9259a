"""A case in the form that a bug report needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from runners.cases.expected import Draws, Near, allowed_error, specimen
from runners.cases.trial import Trial
from runners.cases.values import Array, DType, Value


class Share(NamedTuple):
    """Of random draws, `share` are at most `point`, give or take `margin`."""

    point: float
    share: float
    margin: float


@dataclass(frozen=True)
class Reproduction:
    program: Any
    inputs: Sequence[Value]
    expected: Sequence[Value]
    allowed: Sequence[Array | float]  # for each output, how far its elements may be off
    shares: Sequence[Share] = ()
    repeats: int = 1
    threads: int | None = None
    decoy: Sequence[Value] | None = None  # inputs to run first
    signed_zeros: bool = False
    timed: bool = False
    dtypes: Sequence[DType] = ()  # of the outputs that are tensors, since `expected` may be more precise


@dataclass(frozen=True)
class LawReproduction:
    law: str


def reproduction_of(trial: Trial, *, timed: bool = False) -> Reproduction:
    expected = [
        output.values.astype(np.float64) if isinstance(output, Near) else specimen(output)
        for output in trial.expected
    ]
    shares = [
        Share(point, share, output.margin if 0 < share < 1 else 0)
        for output in trial.expected
        if isinstance(output, Draws)
        for point, share in zip(output.points, output.shares, strict=True)
    ]
    allowed = [allowed_error(output) for output in trial.expected]
    return Reproduction(
        trial.program,
        trial.inputs,
        expected,
        allowed,
        shares,
        trial.repeats,
        trial.threads,
        trial.decoy,
        timed=timed,
        dtypes=[shaped.dtype for shaped in map(specimen, trial.expected) if isinstance(shaped, np.ndarray)],
    )
