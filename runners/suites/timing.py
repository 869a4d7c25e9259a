"""How long ONNX's most used ops take."""

from collections.abc import Iterator

from runners.cases.case import Case, Verdict, Wanted
from runners.cases.reproduction import Reproduction, reproduction_of
from runners.cases.trial import trial_of
from runners.checks.timing import examining
from runners.sandbox.pool import SandboxPool
from runners.sources.onnx import timed_ops
from runners.sources.onnx.model_trial import PRODUCTS


def cases(wanted: Wanted) -> Iterator[Case]:
    return timed_ops.cases(examining.powers(on_gpu=wanted.on_gpu))


def examine(pool: SandboxPool, case: Case) -> Verdict:
    versions = timed_ops.versions_of(case)
    size = timed_ops.size_of(case)
    return examining.check(pool, case, versions, size, may_be_product=case.op in PRODUCTS)


def exhibit(case: Case) -> Reproduction:
    return reproduction_of(trial_of(case), timed=True)
