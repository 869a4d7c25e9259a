"""Runs a model on each backend here, one after another, and holds their outputs against each other."""

import pickle
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct, msgpack

from runners.errors import CannotDo
from runners.measuring.probing import default_slug
from runners.sandbox.process import Limits
from runners.sandbox.protocol import Setup
from runners.sandbox.sandbox import Sandbox
from runners.suites import MODEL_TRIAL
from runners.suites.base import Case

# Of an output's largest value. A whole model gathers far more rounding than one op.
_TOLERANCES = {"float64": 1e-6, "float32": 1e-3, "float16": 3e-2}
_OTHER_FLOATS = 1e-1


class Setting(Struct, frozen=True):
    file: str
    sizes: dict[str, int]


class Observed(Struct, frozen=True):
    seconds: float
    repeats: int
    repeats_agree: bool
    outputs: bytes


class ModelTrial(Struct, kw_only=True):
    """`outcome` is `ran`, or one of a case's. `differences` are by backend; None stands for other shapes."""

    outcome: str
    message: str = ""
    seconds: float | None = None
    repeats: int = 0
    repeatable: bool | None = None
    agrees_with: list[str] = []
    differences: dict[str, float | None] = {}


def try_model(
    file: Path, backends: Sequence[str], sizes: Mapping[str, int], limits: Limits, *, required: bool
) -> dict[str, ModelTrial]:
    """By slug. Unless they are `required`, backends that cannot start here are left out."""
    case = Case(name=file.name, op=None, payload=msgpack.encode(Setting(str(file.absolute()), dict(sizes))))
    trials, outputs = {}, {}
    for name in backends:
        with Sandbox(Setup(name, {}, MODEL_TRIAL), limits, threading.Event()) as sandbox:
            try:
                slug = default_slug(name, {}, sandbox.start().device)
            except CannotDo:
                if required:
                    raise
                continue
            verdict = sandbox.judge(case)
        if verdict.outcome != "pass":
            trials[slug] = ModelTrial(outcome=verdict.outcome, message=verdict.message)
            continue
        seen = msgpack.decode(verdict.evidence, type=Observed)
        trials[slug] = ModelTrial(
            outcome="ran", seconds=seen.seconds, repeats=seen.repeats, repeatable=seen.repeats_agree
        )
        outputs[slug] = pickle.loads(seen.outputs)
    for slug, own in outputs.items():
        for other in sorted(outputs.keys() - {slug}):
            trials[slug].differences[other], agrees = compared(own, outputs[other])
            trials[slug].agrees_with += [other] * agrees
    return trials


def compared(left: Sequence[Any], right: Sequence[Any]) -> tuple[float | None, bool]:
    """The largest difference, as a share of its output's largest value, and whether all are tolerable."""
    if [each.shape for each in left] != [each.shape for each in right]:
        return None, False
    worst, agrees = 0.0, True
    for a, b in zip(left, right, strict=True):
        if "float" not in a.dtype.name or "float" not in b.dtype.name:
            share, tolerance = float(not np.array_equal(a, b)), 0.0
        else:
            share, tolerance = _share(a, b), _TOLERANCES.get(a.dtype.name, _OTHER_FLOATS)
        worst, agrees = max(worst, share), agrees and share <= tolerance
    return worst, agrees


def _share(left: Any, right: Any) -> float:
    a, b = left.astype(np.float64), right.astype(np.float64)
    finite = np.isfinite(a) & np.isfinite(b)
    if not np.array_equal(a[~finite], b[~finite], equal_nan=True):
        return 1.0
    largest = max(np.abs(each[finite]).max(initial=0) for each in (a, b))
    return float(np.abs(a[finite] - b[finite]).max(initial=0) / (largest or 1))
