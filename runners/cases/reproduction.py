"""A case in the form that a bug report needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from runners.cases.expected import Draws, Expected, Near, Within, allowed_error, specimen
from runners.cases.trial import Trial
from runners.cases.values import Array, DType, Value


class Share(NamedTuple):
    """One point of a distribution: `share` of the draws are at most `point`, give or take `margin`."""

    point: float
    share: float
    margin: float


@dataclass(frozen=True)
class Reproduction:
    """A program with its inputs and expected outputs, and how a script should run it."""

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
    """A tensor law for a script to check."""

    law: str


@dataclass(frozen=True)
class CallReproduction:
    """A call of one of PyTorch's own ops, for a script to make."""

    source: str  # Python that binds the name `function`
    data: bytes  # the call and what it must give, as `torch.save` wrote them
    threads: int | None = None


def reproduction_of(trial: Trial, *, timed: bool = False) -> Reproduction:
    outputs = list(map(_value_and_allowed_error, trial.expected))
    shares = [
        Share(point, share, output.margin if 0 < share < 1 else 0)
        for output in trial.expected
        if isinstance(output, Draws)
        for point, share in zip(output.points, output.shares, strict=True)
    ]
    return Reproduction(
        trial.program,
        trial.inputs,
        [value for value, _ in outputs],
        [allowed for _, allowed in outputs],
        shares,
        trial.repeats,
        trial.threads,
        trial.decoy,
        timed=timed,
        dtypes=[shaped.dtype for shaped in map(specimen, trial.expected) if isinstance(shaped, np.ndarray)],
    )


def _value_and_allowed_error(output: Expected) -> tuple[Value, Array | float]:
    """Returns the value that a script should expect, and how far each element may be off.

    A script allows as much on either side, so bounds need their middle, where a float can hold that.
    """
    if isinstance(output, Near):
        return output.values.astype(np.float64), allowed_error(output)
    if isinstance(output, Within) and output.tolerance.bounds and output.values.itemsize < 8:
        low, high = (np.asarray(end, np.float64) for end in output.tolerance.bounds)
        middle = np.broadcast_to((low + high) / 2, output.values.shape)
        return middle, np.where(output.tolerance.undefined, np.inf, (high - low) / 2)
    return specimen(output), allowed_error(output)
