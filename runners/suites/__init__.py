"""The suites that `opmatrix run` knows. Each is a module that follows `base.Suite`."""

import importlib
from typing import cast

from runners.documents import LAWS_SUITE
from runners.errors import CannotDo
from runners.suites.base import Suite

DEFAULT_SUITE = "conformance"
TIMING_SUITE = "timing"
MODEL_TRIAL = "a model"  # for `check --run`; it makes no report
SUITES = {  # in the order in which `up` queues them: the quick ones first
    "conformance": "runners.suites.conformance",
    "fast-math": "runners.suites.fast_math",
    LAWS_SUITE: "runners.suites.laws",
    "determinism": "runners.suites.determinism",
    TIMING_SUITE: "runners.suites.timing",
    "sweep": "runners.suites.sweep",
}


def suite_named(name: str) -> Suite:
    if name == MODEL_TRIAL:
        return cast(Suite, importlib.import_module("runners.model_check.in_sandbox"))
    if name not in SUITES:
        raise CannotDo(f"No suite is named {name!r}. Choose {', '.join(SUITES)}.")
    return cast(Suite, importlib.import_module(SUITES[name]))
