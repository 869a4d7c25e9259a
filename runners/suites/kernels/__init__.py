"""The suites of a team's own kernels."""

import re
from collections.abc import Sequence
from typing import TypeAlias

from runners.cases.case import Wanted, require_known
from runners.errors import CannotDo
from runners.sandbox.sandbox import Sandbox
from runners.sources.kernels.requests import KernelDomainRequest
from runners.sources.kernels.source import surveyed_source
from runners.suites import DEFAULT_SUITE, DETERMINISM_SUITE, EXPLORE_SUITE, TIMING_SUITE
from runners.suites.kernels.checks import KernelConformance, KernelDeterminism, KernelTiming
from runners.suites.kernels.explore import KernelExplore

AnyKernelSuite: TypeAlias = KernelConformance | KernelDeterminism | KernelTiming | KernelExplore

_BY_NAME: dict[str, type[AnyKernelSuite]] = {
    DEFAULT_SUITE: KernelConformance,
    DETERMINISM_SUITE: KernelDeterminism,
    TIMING_SUITE: KernelTiming,
    EXPLORE_SUITE: KernelExplore,
}
_CASE_NAME_PATTERNS = {
    DETERMINISM_SUITE: r"\d\.large(\.choice=|$)",
    TIMING_SUITE: r"\.2\^\d+$",
    EXPLORE_SUITE: r"\.\d+-\d+(\+\d+)*$",
}


def open_suite(name: str, sandbox: Sandbox, wanted: Wanted) -> AnyKernelSuite:
    """Asks the sandbox's backend for its ops, and surveys those that are wanted."""
    domain = sandbox.prepare(KernelDomainRequest())
    if name == DEFAULT_SUITE:
        _refuse_cases_of_other_suites(wanted.cases)
    require_known(name, "for op", wanted.ops, domain.ops)
    ops = [op for op in domain.ops if op in wanted.ops or _is_named(op, wanted.cases) or wanted.is_everything]
    if name == TIMING_SUITE and domain.yardstick:
        ops = list(dict.fromkeys([*ops, domain.yardstick]))
    exploring = name == EXPLORE_SUITE
    for_conformance = exploring or name == DEFAULT_SUITE
    source = surveyed_source(sandbox, domain, ops, for_conformance=for_conformance, exploring=exploring)
    return _BY_NAME[name](source, wanted)


def _refuse_cases_of_other_suites(cases: Sequence[str]) -> None:
    for case in cases:
        for suite, pattern in _CASE_NAME_PATTERNS.items():
            if re.search(pattern, case):
                raise CannotDo(f"{case} is a case of another suite. Add --suite {suite}.")


def _is_named(op: str, cases: Sequence[str]) -> bool:
    """True if one of these case names is of this op."""
    return any(case.startswith(f"{op}.") for case in cases)
