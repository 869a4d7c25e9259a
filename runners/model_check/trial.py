"""Runs a model on each backend here, one after another, and holds their outputs against each other."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from runners.cases.case import CaseEnded
from runners.cases.comparison import distance
from runners.errors import CannotDo
from runners.measuring.probing import default_slug
from runners.model_check.in_sandbox import ModelRequest
from runners.sandbox.process import Limits
from runners.sandbox.protocol import Setup
from runners.sandbox.sandbox import Sandbox

# Of an output's largest value. A whole model gathers far more rounding than one op.
_TOLERANCES = {"float64": 1e-6, "float32": 1e-3, "float16": 3e-2}
_OTHER_FLOATS = 1e-1


class ModelOutcome(Struct, kw_only=True):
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
) -> dict[str, ModelOutcome]:
    """By slug. Unless they are `required`, backends that cannot start here are left out."""
    request = ModelRequest(file.absolute(), dict(sizes))
    trials, outputs = {}, {}
    for name in backends:
        with Sandbox(Setup(name), limits, threading.Event()) as sandbox:
            try:
                slug = default_slug(name, {}, sandbox.start().device)
            except CannotDo:
                if required:
                    raise
                continue
            try:
                runs = sandbox.ask(request)
            except CaseEnded as ending:
                trials[slug] = ModelOutcome(outcome=ending.verdict.outcome, message=ending.verdict.message)
                continue
        trials[slug] = ModelOutcome(
            outcome="ran", seconds=runs.seconds, repeats=runs.repeats, repeatable=runs.repeats_agree
        )
        outputs[slug] = runs.outputs
    for slug, own in outputs.items():
        for other in sorted(outputs.keys() - {slug}):
            trials[slug].differences[other], agrees = compared(own, outputs[other])
            if agrees:
                trials[slug].agrees_with.append(other)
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
    is_finite = np.isfinite(left.astype(np.float64)) & np.isfinite(right.astype(np.float64))
    apart = distance(left.astype(np.float64), right)
    if apart[~is_finite].any():
        return 1.0
    largest = max(np.abs(array[is_finite].astype(np.float64)).max(initial=0) for array in (left, right))
    return float(apart.max(initial=0) / (largest or 1))
