"""ONNX's own node cases, under their own names.

The imports are late because ONNX takes most of a second to load, and with the cases cached
the parent process never needs it.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from runners.suites.base import Case, Verdict, Wanted
from runners.suites.cache import cached_cases

if TYPE_CHECKING:
    from runners.backends.base import Backend
    from runners.suites.exhibit import Exhibit

_HERE = Path(__file__).parent
_SOURCES = (_HERE / "node_cases.py", _HERE / "example.py", _HERE.parents[1] / "common/onnx_types.py")


def cases(wanted: Wanted) -> Iterable[Case]:
    def generate() -> list[Case]:
        from runners.suites.conformance.node_cases import node_cases

        return node_cases()

    return cached_cases("conformance", _SOURCES, generate)


def judge(backend: "Backend", case: Case) -> Verdict:
    from runners.suites.conformance.judging import judge_case

    return judge_case(backend, case)


def exhibit(case: Case) -> "Exhibit":
    from runners.suites.conformance.judging import exhibit_of

    return exhibit_of(case)
