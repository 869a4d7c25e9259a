"""The suites of a team's own kernels: their source, with each of the checks that ONNX's ops get."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from msgspec import structs

from runners.cases.case import Case, CaseEnded, Verdict, Wanted, require_known
from runners.cases.reproduction import Reproduction, reproduction_of
from runners.cases.trial import trial_of
from runners.checks.correctness import CheckRequest
from runners.checks.determinism import examining as determinism
from runners.checks.timing import examining as timing
from runners.errors import CannotDo
from runners.sandbox.pool import SandboxPool
from runners.sandbox.sandbox import Sandbox
from runners.sources.kernels.requests import DomainRequest
from runners.sources.kernels.source import KernelCase, KernelSource, request_of, surveyed_source
from runners.suites import DEFAULT_SUITE, DETERMINISM_SUITE, TIMING_SUITE


@dataclass(frozen=True)
class _KernelSuite:
    source: KernelSource
    wanted: Wanted  # a case that is asked for by name may be about to be reproduced

    def exhibit(self, case: Case) -> Reproduction:
        return reproduction_of(trial_of(case))


class KernelConformance(_KernelSuite):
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
    def cases(self, wanted: Wanted) -> Iterator[Case]:
        return self.source.determinism_cases()

    def examine(self, pool: SandboxPool, case: Case) -> Verdict:
        return determinism.check(pool, case, [KernelCase(pool.main, request_of(case))], determinism.SIZES)


class KernelTiming(_KernelSuite):
    def cases(self, wanted: Wanted) -> Iterator[Case]:
        return self.source.timing_cases(timing.powers(on_gpu=wanted.on_gpu))

    def examine(self, pool: SandboxPool, case: Case) -> Verdict:
        request = request_of(case)
        versions = [KernelCase(pool.main, request)]
        return timing.check(pool, case, versions, request.size or 1, may_be_product=True)

    def exhibit(self, case: Case) -> Reproduction:
        return reproduction_of(trial_of(case), timed=True)


_BY_NAME: dict[str, type[KernelConformance | KernelDeterminism | KernelTiming]] = {
    DEFAULT_SUITE: KernelConformance,
    DETERMINISM_SUITE: KernelDeterminism,
    TIMING_SUITE: KernelTiming,
}
_CASES_OF = {DETERMINISM_SUITE: r"\d\.large(\.choice=|$)", TIMING_SUITE: r"\.2\^\d+$"}


def open_suite(
    name: str, sandbox: Sandbox, wanted: Wanted
) -> KernelConformance | KernelDeterminism | KernelTiming:
    """Asks the sandbox's backend for its ops, and surveys those that are wanted."""
    domain = sandbox.prepare(DomainRequest())
    for case in wanted.cases:
        for suite, pattern in _CASES_OF.items():
            if name == DEFAULT_SUITE and re.search(pattern, case):
                raise CannotDo(f"{case} is a case of another suite. Add --suite {suite}.")
    require_known(name, "for op", wanted.ops, domain.ops)
    ops = [op for op in domain.ops if op in wanted.ops or _is_named(op, wanted.cases) or wanted.is_everything]
    if name == TIMING_SUITE and domain.yardstick:
        ops = list(dict.fromkeys([*ops, domain.yardstick]))
    return _BY_NAME[name](
        surveyed_source(sandbox, domain, ops, for_conformance=name == DEFAULT_SUITE), wanted
    )


def _is_named(op: str, cases: Sequence[str]) -> bool:
    return any(case.startswith(f"{op}.") for case in cases)
