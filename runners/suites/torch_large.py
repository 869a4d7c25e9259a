"""`determinism` and `timing` on one of PyTorch's backends: its own ops, beside ONNX's where it has those."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from runners.cases.case import Case, Verdict, Wanted
from runners.cases.reproduction import CallReproduction, LawReproduction, Reproduction
from runners.cases.trial import trial_of
from runners.checks.determinism import examining as determinism
from runners.checks.timing import examining as timing
from runners.documents import TORCH_DOMAIN
from runners.sandbox.pool import SandboxPool
from runners.sandbox.protocol import Setup
from runners.sources.torch.large_cases import LargeCase, determinism_cases, size_of, timing_cases
from runners.sources.torch.requests import LargeScriptRequest, ask_once
from runners.suites import TIMING_SUITE, suite_named
from runners.suites.base import Examiner


@dataclass(frozen=True)
class LargeTorchSuite:
    """The suite `name` on PyTorch's own ops. It hands any of ONNX's cases to the usual suite."""

    name: str
    setup: Setup
    with_onnx: bool

    def cases(self, wanted: Wanted) -> Iterator[Case]:
        is_timed = self.name == TIMING_SUITE
        own = list(timing_cases(timing.powers(on_gpu=wanted.on_gpu)) if is_timed else determinism_cases())
        ops = {case.op for case in own}
        names = {case.name for case in own}
        others = wanted._replace(
            ops=[op for op in wanted.ops if op not in ops],
            cases=[name for name in wanted.cases if name not in names],
        )
        wants_own = ops.intersection(wanted.ops) or names.intersection(wanted.cases)
        if wanted.is_everything or wants_own or not self.with_onnx:
            yield from own
        if self.with_onnx and (wanted.is_everything or not others.is_everything):
            yield from suite_named(self.name).cases(others)

    def examine(self, pool: SandboxPool, case: Case) -> Verdict:
        if case.domain != TORCH_DOMAIN:
            return cast(Examiner, suite_named(self.name)).examine(pool, case)
        if self.name == TIMING_SUITE:
            timed = LargeCase.timed(pool.main, case)
            return timing.check(pool, case, [timed], size_of(case), may_be_product=timed.may_be_product)
        repeated = LargeCase.repeated(pool.main, case)
        sizes = determinism.STRESS_SIZES if repeated.is_stress else determinism.SIZES
        return determinism.check(pool, case, [repeated], sizes, is_stress=repeated.is_stress)

    def exhibit(self, case: Case) -> Reproduction | LawReproduction | CallReproduction:
        if case.domain != TORCH_DOMAIN:
            return suite_named(self.name).exhibit(case)
        return ask_once(self.setup, LargeScriptRequest(trial_of(case), timed=self.name == TIMING_SUITE))
