"""ONNX's ops on large inputs, run again and again in several processes and with several thread counts."""

from runners.cases.case import Case, Verdict
from runners.cases.reproduction import Reproduction, reproduction_of
from runners.cases.trial import trial_of
from runners.checks.determinism import examining
from runners.sandbox.pool import SandboxPool
from runners.sources.onnx.repeated_ops import cases, plan_of, versions_of

__all__ = ["cases", "examine", "exhibit"]


def examine(pool: SandboxPool, case: Case) -> Verdict:
    is_stress = plan_of(case).is_stress
    sizes = examining.STRESS_SIZES if is_stress else examining.SIZES
    return examining.check(pool, case, versions_of(case), sizes, is_stress=is_stress)


def exhibit(case: Case) -> Reproduction:
    return reproduction_of(trial_of(case))
