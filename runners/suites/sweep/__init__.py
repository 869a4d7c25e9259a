"""Every op version in every common type. The imports are late, since a cached run's parent needs none."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from runners.suites.base import Case, Verdict, Wanted
from runners.suites.cache import cached_cases

if TYPE_CHECKING:
    from runners.backends.base import Backend
    from runners.suites.exhibit import Exhibit

_HERE = Path(__file__).parent
_SOURCES = (
    *sorted((_HERE.parent / "generated").rglob("*.py")),
    *(_HERE / "generation.py", _HERE.parent / "base.py", _HERE.parents[1] / "common/onnx_types.py"),
)


def cases(wanted: Wanted) -> Iterable[Case]:
    def generate() -> Iterable[Case]:
        from runners.suites.sweep.generation import sweep_cases

        return sweep_cases(wanted)

    return cached_cases("sweep", _SOURCES, generate) if wanted.is_everything else generate()


def judge(backend: "Backend", case: Case) -> Verdict:
    from runners.suites.sweep.judging import judge_case

    return judge_case(backend, case)


def exhibit(case: Case) -> "Exhibit":
    from runners.suites.generated.trials import exhibit_of

    return exhibit_of(case)
