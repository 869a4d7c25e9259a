"""The suites that `opmatrix run` knows. Each joins a source to a check, and follows `base.Suite`."""

import importlib
from typing import Any, cast

from runners.backends import KERNEL_CALL, ONNX_MODEL, TORCH_CALL, adapter_for
from runners.documents import LAWS_SUITE
from runners.errors import CannotDo
from runners.suites.base import Case, Judge, Suite, Verdict

DEFAULT_SUITE = "conformance"
DETERMINISM_SUITE = "determinism"
TIMING_SUITE = "timing"
SWEEP_SUITE = "sweep"
EXPLORE_SUITE = "explore"
FUSION_SUITE = "fusion"
MODEL_SUITE = "model"  # it needs a model's file, so no job runs it
OPINFO_SUITE = "opinfo"  # only PyTorch's backends have it
SUITES = {
    "conformance": "runners.suites.conformance",
    "fast-math": "runners.suites.fast_math",
    LAWS_SUITE: "runners.suites.laws",
    DETERMINISM_SUITE: "runners.suites.determinism",
    TIMING_SUITE: "runners.suites.timing",
    SWEEP_SUITE: "runners.suites.sweep",
    EXPLORE_SUITE: "runners.suites.explore",
    FUSION_SUITE: "runners.suites.fusion",
}
KERNEL_SUITES = (DEFAULT_SUITE, DETERMINISM_SUITE, TIMING_SUITE, EXPLORE_SUITE)  # in `runners.suites.kernels`
UNSWEPT_OPS = (  # of ONNX's own, for which the sweep has no case
    "ConcatFromSequence",
    "ImageDecoder",
    "MelWeightMatrix",
    "RegexFullMatch",
    "SequenceAt",
    "SequenceEmpty",
    "SequenceErase",
    "SequenceInsert",
    "SequenceLength",
    "SequenceMap",
    "StringConcat",
    "StringNormalizer",
    "StringSplit",
    "TfIdfVectorizer",
)
HUNTING_SUITES = (EXPLORE_SUITE, FUSION_SUITE)  # which follow `base.Hunter`


def all_suites() -> list[str]:
    """Returns the names of all the suites that a job can run, with any that were added to `SUITES`."""
    return [*SUITES, OPINFO_SUITE]


def suites_of(backend: str) -> list[str]:
    """Returns the names of the suites that this backend can run."""
    programs = adapter_for(backend).programs
    if KERNEL_CALL in programs:
        return list(KERNEL_SUITES)
    names = list(SUITES) if ONNX_MODEL in programs else [DETERMINISM_SUITE, TIMING_SUITE]
    return [*names, OPINFO_SUITE] if TORCH_CALL in programs else names


def suite_named(name: str) -> Suite:
    """Imports one of `SUITES`. The module itself is the suite."""
    if name not in SUITES:
        raise CannotDo(f"No suite is named {name!r}. Choose {', '.join(SUITES)}.")
    return cast(Suite, importlib.import_module(SUITES[name]))


def judge_case(suite: str, backend: Any, case: Case) -> Verdict:
    """Has the named suite judge a case. This runs in the child."""
    return cast(Judge, suite_named(suite)).judge(backend, case)
