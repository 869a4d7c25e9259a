"""ONNX's own node cases, under their own names.

The imports are late because ONNX takes most of a second to load, and with the cases cached
the parent process never needs it.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from runners.cases.cache import cached_cases
from runners.cases.case import Case, Verdict, Wanted

if TYPE_CHECKING:
    from runners.backends.base import Backend
    from runners.cases.reproduction import Reproduction


def cases(wanted: Wanted) -> Iterable[Case]:
    def generate() -> list[Case]:
        from runners.sources.onnx.node_cases.generation import node_cases

        return node_cases()

    return cached_cases("conformance", generate)


def judge(backend: "Backend", case: Case) -> Verdict:
    from runners.suites.conformance.judging import judge_case

    return judge_case(backend, case)


def exhibit(case: Case) -> "Reproduction":
    from runners.suites.conformance.judging import reproduction_of_case

    return reproduction_of_case(case)
