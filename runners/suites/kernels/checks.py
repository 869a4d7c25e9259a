"""The source of a team's own kernels, with each of the checks that ONNX's ops get."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from msgspec import structs

from runners.cases.case import Case, CaseEnded, Verdict, Wanted
from runners.cases.reproduction import Reproduction, reproduction_of
from runners.cases.trial import trial_of
from runners.checks.correctness import CheckRequest
from runners.checks.determinism import examining as determinism
from runners.checks.timing import examining as timing
from runners.sandbox.pool import SandboxPool
from runners.sources.kernels.source import KernelCase, KernelSource, request_of


@dataclass(frozen=True)
class _KernelSuite:
    """What the three suites below have in common."""

    source: KernelSource
    wanted: Wanted  # a case that is asked for by name may be about to be reproduced

    def exhibit(self, case: Case) -> Reproduction:
        return reproduction_of(trial_of(case))


class KernelConformance(_KernelSuite):
    """Compares each kernel's results with those of its op's reference."""

    is_parallel: ClassVar[bool] = True

    def cases(self, wanted: Wanted) -> Iterator[Case]:
        return self.source.conformance_cases()

    def examine(self, pool: SandboxPool, case: Case) -> Verdict:
        maker = KernelCase(pool.main, request_of(case))
        try:
            # A request of its own, so that the kernel is not blamed for a reference that hangs or crashes.
            maker.keep_trial_in_child()
            tried = maker.as_tried(case, maker.trial()) if case.name in self.wanted.cases else None
        except CaseEnded as ending:
            return ending.verdict
        verdict = pool.main.answer(CheckRequest(maker.request.execute, case.dtype))
        return structs.replace(verdict, as_tried=tried)


class KernelDeterminism(_KernelSuite):
    """Runs each kernel again and again on large inputs."""

    def cases(self, wanted: Wanted) -> Iterator[Case]:
        return self.source.determinism_cases()

    def examine(self, pool: SandboxPool, case: Case) -> Verdict:
        return determinism.check(pool, case, [KernelCase(pool.main, request_of(case))], determinism.SIZES)


class KernelTiming(_KernelSuite):
    """Times each kernel at several sizes."""

    def cases(self, wanted: Wanted) -> Iterator[Case]:
        return self.source.timing_cases(timing.powers(on_gpu=wanted.on_gpu))

    def examine(self, pool: SandboxPool, case: Case) -> Verdict:
        request = request_of(case)
        versions = [KernelCase(pool.main, request)]
        return timing.check(pool, case, versions, request.size or 1, may_be_product=True)

    def exhibit(self, case: Case) -> Reproduction:
        return reproduction_of(trial_of(case), timed=True)
