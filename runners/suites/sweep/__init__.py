"""Every op version in every common type. The imports are late, since a cached run's parent needs none."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from runners.cases.cache import cached_cases
from runners.cases.case import Case, Verdict, Wanted

if TYPE_CHECKING:
    from runners.backends.base import Backend
    from runners.cases.reproduction import Reproduction


def cases(wanted: Wanted) -> Iterable[Case]:
    def generate() -> Iterable[Case]:
        from runners.sources.onnx.sweep import sweep_cases

        return sweep_cases(wanted)

    return cached_cases("sweep", generate) if wanted.is_everything else generate()


def judge(backend: "Backend", case: Case) -> Verdict:
    from runners.suites.sweep.judging import judge_case

    return judge_case(backend, case)


def exhibit(case: Case) -> "Reproduction":
    from runners.cases.reproduction import reproduction_of
    from runners.cases.trial import trial_of

    return reproduction_of(trial_of(case))
