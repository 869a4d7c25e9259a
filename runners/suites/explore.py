"""The suite `explore`: ONNX's ops with generated attributes, shapes and values.

The imports are late, since a cached run may need none.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from runners.cases.cache import cached_cases
from runners.cases.case import Case, Verdict, Wanted, require_known
from runners.cases.shrinking import Shrinkable, with_shrunk_cases
from runners.checks.shrinking import judge_and_shrink
from runners.sandbox.pool import SandboxPool

if TYPE_CHECKING:
    from runners.backends.base import Backend
    from runners.cases.reproduction import Reproduction

is_parallel = True
corpus_suffix = ".onnx"


def cases(wanted: Wanted) -> Iterable[Case]:
    def generate() -> Iterable[Case]:
        from runners.sources.onnx import explore
        from runners.sources.onnx.graphs.draft import draft_in

        ops = explore.explored_ops() if wanted.is_everything else wanted.ops
        return with_shrunk_cases(wanted.cases, partial(explore.cases_for, ops), draft_in)

    return cached_cases("explore", generate) if wanted.is_everything else generate()


def judge(backend: "Backend", case: Case) -> Verdict:
    from runners.cases.trial import trial_of
    from runners.checks.correctness import check

    return check(backend, trial_of(case), case.dtype)


def examine(pool: SandboxPool, case: Case) -> Verdict:
    def start() -> Shrinkable:
        from runners.sources.onnx.graphs.draft import draft_in

        return draft_in(case)

    return judge_and_shrink(pool, case, start, pool.main.judge)


def hunt(wanted: Wanted, seed: int) -> Iterator[Case | None]:
    from runners.sources.onnx import explore

    require_known("explore", "for op", wanted.ops, explore.explored_ops())
    return explore.hunt(wanted.ops, seed)


def kept_bytes(case: Case) -> bytes:
    from runners.sources.onnx.graphs import corpus

    return corpus.kept_bytes(case)


def kept_case(path: Path) -> Case | None:
    from runners.sources.onnx.graphs import corpus

    case = corpus.kept_case(path)
    return case if case.op else None


def exhibit(case: Case) -> "Reproduction":
    from runners.sources.onnx.graphs.draft import draft_in

    return draft_in(case).trial.reproduction()
