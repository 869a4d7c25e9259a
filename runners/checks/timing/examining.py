"""The parent's part: makes the inputs, checks the results, and keeps a timing only if they are right.

A result that is right in a narrower type fails, and is timed too.
"""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import structs

from runners.cases.case import Case, CaseEnded, Verdict, most_telling_refusal
from runners.cases.comparison import compare
from runners.cases.trial import Scalable, Trial
from runners.checks.narrowing import is_wrong_result, narrowed, narrower_type
from runners.checks.timing.sampling import Sampled, TimeRequest
from runners.contracts.costs import yardstick_name
from runners.documents import Timing
from runners.sandbox.pool import SandboxPool

POWERS = (12, 16, 20)  # of two: the elements of the largest tensor
GPU_POWER = 24

_SLOWEST_RUN = 2  # seconds. A case takes nine runs at least, within its deadline
_GROWTH_OF_A_PRODUCT = 1.5  # the power of its size by which its time grows
_STARVED_WAIT = 0.03  # seconds a run, for a few of the scheduler's turns


class _Smaller(NamedTuple):
    """What an op's last size has shown."""

    size: int
    seconds: float
    version: Scalable


def powers(*, on_gpu: bool) -> Sequence[int]:
    return (*POWERS, GPU_POWER) if on_gpu else POWERS


def check(
    pool: SandboxPool, case: Case, versions: Sequence[Scalable], size: int, *, may_be_product: bool
) -> Verdict:
    """Times the case in the first version that the backend runs. An op's sizes come smallest first."""
    smaller: _Smaller | None = pool.notes.get((case.op, case.dtype))
    if smaller:
        growth = _GROWTH_OF_A_PRODUCT if may_be_product else 1
        if smaller.seconds * (size / smaller.size) ** growth > _SLOWEST_RUN:
            took = f"a run of {smaller.size:,} elements already took {smaller.seconds:.2g} s"
            return Verdict("skipped", f"Not tried: {took}.")
        versions = [smaller.version]
    # Whether it runs a version at all is cheaper to learn at the smallest size.
    first_size = size if smaller else min(size, 2 ** POWERS[0])
    refusals = []
    for version in versions:
        verdict = _timed(pool, case, version, first_size)
        if verdict.outcome == "unsupported":
            refusals.append(verdict)
            continue
        if first_size < size:
            verdict = _timed(pool, case, version, size)
        if verdict.timing:
            pool.notes[case.op, case.dtype] = _Smaller(size, _seconds_of_work(verdict.timing), version)
        return verdict
    return most_telling_refusal(refusals)


def _seconds_of_work(timing: Timing) -> float:
    """Returns the median time, less any wait for a core, which would not grow with the size."""
    median = statistics.median(timing.samples)
    return max(median - _STARVED_WAIT, 0) if timing.cpu_starved else median


def _timed(pool: SandboxPool, case: Case, version: Scalable, size: int) -> Verdict:
    try:
        trial = version.trial(size)
    except CaseEnded as ending:
        return ending.verdict
    is_yardstick = bool(yardstick_name(case.op, case.dtype, case.name))
    try:
        sampled = pool.main.ask(TimeRequest(trial.work, case.dtype, is_yardstick, trial.timed_runs_count))
    except CaseEnded as ending:
        verdict = ending.verdict
    else:
        verdict = _checked(case, trial, size, sampled)
        verdict = structs.replace(verdict, computed_as=verdict.computed_as or sampled.computed_as)
    return structs.replace(verdict, as_tried=version.as_tried(case, trial))


def _checked(case: Case, trial: Trial, size: int, sampled: Sampled) -> Verdict:
    """Judges the outputs, and adds the timing to the verdict if they are right."""
    verdict = trial.verdict_of(compare(trial.expected, sampled.outputs).problem, sampled.change)
    narrower = None
    if is_wrong_result(verdict):
        narrower = narrower_type(trial, sampled.outputs, sampled.narrow_floats)
    if verdict.outcome != "pass" and not narrower:
        return verdict
    verdict = narrowed(verdict, case.dtype, narrower)
    obstacle = sampled.obstacle or _problem_when_timed(trial, sampled, narrower)
    if obstacle and trial.timed_runs_count:
        return trial.verdict_of(f"{obstacle}. That was after many runs; the first was right", change=None)
    if obstacle or sampled.samples is None:
        untimed = f"{verdict.message} Not timed." if narrower else "Right, and not timed."
        return structs.replace(verdict, message=f"{untimed} With its tensors kept on the device: {obstacle}")
    timing = Timing(
        case=case.name,
        op=case.op,
        domain=case.reported_domain,
        dtype=case.dtype,
        size=trial.elements(size),
        bytes=trial.bytes_moved,
        flops=trial.flops,
        samples=sampled.samples.seconds,
        host_probe=sampled.samples.host_probe,
        cpu_starved=sampled.samples.cpu_starved,
    )
    return structs.replace(verdict, timing=timing)


def _problem_when_timed(trial: Trial, sampled: Sampled, narrower: str | None) -> str | None:
    """Says what is wrong with the timed runs' outputs, beyond the narrower type of the checked one."""
    if narrower and narrower_type(trial, sampled.timed_outputs, sampled.narrow_floats) == narrower:
        return None
    return compare(trial.expected, sampled.timed_outputs).problem
