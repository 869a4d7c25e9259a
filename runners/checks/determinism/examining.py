"""The parent's part: chooses a version and a size that the backend can run, and has it repeated."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from runners.cases.case import Case, CaseEnded, Verdict, most_telling_refusal
from runners.cases.comparison import compare
from runners.cases.trial import Scalable, Trial
from runners.cases.values import Value
from runners.checks.determinism.observing import (
    ByThreads,
    beyond_rounding,
    classify,
    distinct_results,
    first_difference,
    what_was_seen,
)
from runners.checks.determinism.processes import PROCESSES, replies_to
from runners.checks.determinism.repeating import RepeatRequest
from runners.checks.narrowing import is_wrong_result, narrowed, narrower_type
from runners.documents import Determinism
from runners.sandbox.pool import SandboxPool

REPEATS = 10  # for each thread count
SIZES = (2**12, 2**15, 2**18)  # elements of the largest tensor
STRESS_SIZES = (2**12, 2**16, 2**20)

_STRESS_FACTOR = 5  # times the repeats, where threads must share an output
_SLOWEST_RUN = 0.4  # seconds. A backend that would take longer gets a smaller input


def check(
    pool: SandboxPool,
    case: Case,
    versions: Sequence[Scalable],
    sizes: Sequence[int],
    *,
    is_stress: bool = False,
) -> Verdict:
    """Repeats the case in the first of the versions that the backend runs, and returns its verdict.

    A stress is a case in which threads must share an output. It gets more repeats.
    """
    refusals = []
    excuses = []
    for version in versions:
        try:
            smallest = version.trial(sizes[0])
        except CaseEnded as ending:  # as when an older version lacks the form
            excuses.append(ending.verdict)
            continue
        verdict = _check_version(pool, case, version, smallest, sizes, is_stress)
        if verdict.outcome != "unsupported":
            return verdict
        refusals.append(verdict)
    return most_telling_refusal(refusals) if refusals else excuses[0]


def _check_version(
    pool: SandboxPool, case: Case, version: Scalable, trial: Trial, sizes: Sequence[int], is_stress: bool
) -> Verdict:
    """Grows the trial, which is of the first size, while its runs are quick enough, and repeats it."""
    size, *larger_sizes = sizes
    try:
        seconds = _seconds_a_run(pool, case, trial)
        for larger in larger_sizes:
            if seconds * larger / size > _SLOWEST_RUN:
                break
            try:
                trial = version.trial(larger)
            except CaseEnded:
                break  # its source can make no larger one
            size = larger
            seconds = _seconds_a_run(pool, case, trial)
    except CaseEnded as ending:
        return structs.replace(ending.verdict, as_tried=version.as_tried(case, trial))
    # A race needs two threads at work at once, which a busy machine makes rare.
    is_worth_more = is_stress and seconds < _SLOWEST_RUN / _STRESS_FACTOR
    trial = replace(trial, repeats=REPEATS * _STRESS_FACTOR if is_worth_more else REPEATS)
    return _repeated(pool, case, version, trial, size)


def _seconds_a_run(pool: SandboxPool, case: Case, trial: Trial) -> float:
    return pool.main.ask(RepeatRequest(trial.work, case.dtype, repeats=2)).fastest


def _repeated(pool: SandboxPool, case: Case, version: Scalable, trial: Trial, size: int) -> Verdict:
    """Has the trial repeated in all processes, and judges and classifies their results."""
    request = RepeatRequest(trial.work, case.dtype, trial.repeats // PROCESSES)
    by_threads: dict[int | None, dict[bytes, list[Value]]] = {}
    change = None
    for threads, reply in replies_to(request, pool):
        if isinstance(reply, Verdict):
            return structs.replace(reply, as_tried=version.as_tried(case, replace(trial, threads=threads)))
        repeats = reply
        by_threads.setdefault(threads, {}).update(repeats.results)
        change = change or repeats.change

    results = distinct_results(by_threads)
    threads, problem = _most_telling_setting(trial, by_threads)
    narrower = _narrower_type(trial, results, repeats.narrow_floats) if problem and not change else None
    # If a narrower type explains them, all are within that type's rounding.
    drift = None if narrower else beyond_rounding(trial.expected, results)
    detail = _detail(pool, by_threads, trial.elements(size), trial.repeats)
    if drift:
        problem = f"Its results differ beyond rounding. {detail}\n{problem or drift}"
    tried = version.as_tried(case, replace(trial, threads=threads))
    observed = Determinism(
        op=case.op or "",
        domain=case.reported_domain,
        version=tried.version,
        dtype=case.dtype,
        case=case.name,
        observed_class=classify(by_threads, within_rounding=not drift),
        repeats=trial.repeats * len(by_threads),
        detail=detail,
    )
    verdict = structs.replace(
        trial.verdict_of(problem, change),
        determinism=observed,
        computed_as=repeats.computed_as,
        as_tried=tried,
    )
    return narrowed(verdict, case.dtype, narrower) if is_wrong_result(verdict) else verdict


def _most_telling_setting(trial: Trial, by_threads: ByThreads) -> tuple[int | None, str | None]:
    """Returns the first thread count with a wrong result, and its problem; else the one that varied most."""
    for threads, results in by_threads.items():
        for outputs in results.values():
            if problem := compare(trial.expected, outputs).problem:
                return threads, problem
    return max(reversed(list(by_threads)), key=lambda threads: len(by_threads[threads])), None


def _narrower_type(trial: Trial, results: Sequence[Sequence[Value]], permitted: Sequence[str]) -> str | None:
    """Returns the narrower float type that explains every result, if there is one."""
    found = None
    for outputs in results:
        narrower = narrower_type(trial, outputs, permitted)
        if narrower is None or found not in (None, narrower):
            return None
        found = narrower
    return found


def _detail(pool: SandboxPool, by_threads: ByThreads, size: int, repeats: int) -> str:
    """Returns the sentence that says what was tried and what was seen."""
    tried = f"About {size:,} elements, {repeats} repeats in {PROCESSES} processes"
    if len(by_threads) > 1:
        tried += " for each thread count"
        if pool.threads_are_only_asked:
            tried += " (asked for by environment variables)"
    first, *others = distinct_results(by_threads)
    witness = first_difference(first, others[0]) if others else ""
    return f"{tried}: {what_was_seen(by_threads)}.{witness}"
