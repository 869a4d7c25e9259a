"""Small graphs that optimisers rewrite. The imports are late, since a cached run may need none."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from runners.cases.cache import cached_cases
from runners.cases.case import Case, Verdict, Wanted, require_known
from runners.cases.shrinking import with_shrunk_cases
from runners.sandbox.pool import SandboxPool

if TYPE_CHECKING:
    from runners.backends.base import Backend
    from runners.cases.reproduction import Reproduction

is_parallel = True
corpus_suffix = ".onnx"


def cases(wanted: Wanted) -> Iterable[Case]:
    def generate() -> Iterable[Case]:
        from runners.sources.onnx import fusion

        return (case for family in fusion.families() for case in fusion.cases_of(family))

    if not wanted.cases:
        return cached_cases("fusion", generate)
    from runners.sources.onnx.fusion import cases_named
    from runners.sources.onnx.graphs.draft import draft_in

    planned = cached_cases("fusion", generate) if wanted.ops else []
    named = with_shrunk_cases(wanted.cases, cases_named, draft_in)
    by_name = {case.name: case for case in (*planned, *named)}
    return by_name.values()


def judge(backend: "Backend", case: Case) -> Verdict:
    from runners.cases.trial import trial_of
    from runners.checks.correctness import check

    return check(backend, trial_of(case), None)


def examine(pool: SandboxPool, case: Case) -> Verdict:
    verdict = pool.main.judge(case)
    if verdict.outcome in ("pass", "skipped") or verdict.reason == "opset":
        return verdict
    from runners.suites.fusion.blame import final_verdict

    return final_verdict(pool, case, verdict)


def hunt(wanted: Wanted, seed: int) -> Iterator[Case | None]:
    from runners.sources.onnx import fusion
    from runners.sources.onnx.references.registry import REFERENCES

    require_known("fusion", "for op", wanted.ops, REFERENCES)
    return fusion.hunt(wanted.ops, seed)


def kept_bytes(case: Case) -> bytes:
    from runners.sources.onnx.graphs import corpus

    return corpus.kept_bytes(case)


def kept_case(path: Path) -> Case | None:
    from runners.sources.onnx.graphs import corpus

    case = corpus.kept_case(path)
    return None if case.op else case


def exhibit(case: Case) -> "Reproduction":
    from runners.sources.onnx.graphs.draft import draft_in

    return draft_in(case).trial.reproduction()
