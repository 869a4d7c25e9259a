"""The parent's part: makes the inputs, checks the results, and keeps a timing only if they are right.

A result that is right in a narrower type fails, and is timed too.
"""

import pickle
import statistics
from dataclasses import replace

from msgspec import structs

from runners.backends.base import Value
from runners.documents import Timing
from runners.sandbox.pool import SandboxPool
from runners.suites.base import Case, Verdict
from runners.suites.exhibit import ModelExhibit
from runners.suites.generated.expected import compare
from runners.suites.generated.scaling import Scalable
from runners.suites.generated.trials import Trial, exhibit_of, make_case
from runners.suites.narrowing import Computation, is_wrong_result, narrowed, narrower_type
from runners.suites.timing.planning import POWERS, PRODUCTS, bytes_moved, candidates, flops, size_of
from runners.suites.timing.sampling import Sampled

_SLOWEST_RUN = 2  # seconds. A case takes nine runs at least, within its deadline
_GROWTH_OF_A_PRODUCT = 1.5
_STARVED_WAIT = 0.03  # seconds a run, for a few of the scheduler's turns


def examine(bench: SandboxPool, case: Case) -> Verdict:
    size, key = size_of(case), (case.op, case.dtype)
    smaller, seconds, version = bench.notes.get(key, (size, 0, None))
    growth = _GROWTH_OF_A_PRODUCT if case.op in PRODUCTS else 1
    if seconds * (size / smaller) ** growth > _SLOWEST_RUN:
        return Verdict("skipped", f"Not tried: a run of {smaller:,} elements already took {seconds:.2g} s.")
    refusals = []
    for scalable in [version] if version else candidates(case):
        # Whether it runs this version at all is cheaper to learn at the smallest size.
        verdict = _timed(bench, case, scalable, size if version else min(size, 2 ** POWERS[0]))
        if verdict.outcome == "unsupported":
            refusals.append(verdict)
            continue
        if not version and size > 2 ** POWERS[0]:
            verdict = _timed(bench, case, scalable, size)
        if verdict.timing:
            bench.notes[key] = size, _seconds_of_work(verdict.timing), scalable
        return verdict
    # A refusal of the newest opset says least about the op.
    return min(refusals, key=lambda each: each.reason == "opset")


def exhibit(case: Case) -> ModelExhibit:
    return replace(exhibit_of(case), timed=True)


def _seconds_of_work(timing: Timing) -> float:
    """A wait for a core does not grow with the size, so it must not get the next size skipped."""
    median = statistics.median(timing.samples)
    return max(median - _STARVED_WAIT, 0) if timing.cpu_starved else median


def _timed(bench: SandboxPool, case: Case, scalable: Scalable, size: int) -> Verdict:
    trial = scalable.trial(size)
    if trial is None:
        return Verdict("skipped", "Its recipe does not grow.")
    verdict = bench.main.judge(structs.replace(case, payload=pickle.dumps((trial.model, trial.inputs))))
    if verdict.outcome == "pass":
        checked = _checked(case, trial, size, pickle.loads(verdict.evidence))
        verdict = structs.replace(checked, computed_as=checked.computed_as or verdict.computed_as)
    return structs.replace(verdict, as_tried=make_case(case.name, scalable.version, trial))


def _checked(case: Case, trial: Trial, size: int, sampled: Sampled) -> Verdict:
    def narrower(outputs: list[Value]) -> str | None:
        return narrower_type(
            Computation(trial.model, trial.inputs, trial.expected, outputs), sampled.narrow_floats
        )

    verdict = trial.verdict(compare(trial.expected, sampled.outputs).problem, sampled.change)
    computed_as = narrower(sampled.outputs) if is_wrong_result(verdict) else None
    if verdict.outcome != "pass" and not computed_as:
        return verdict
    verdict = narrowed(verdict, case.dtype, computed_as)
    obstacle = sampled.obstacle or compare(trial.expected, sampled.timed_outputs).problem
    if computed_as and not sampled.obstacle and narrower(sampled.timed_outputs) == computed_as:
        obstacle = None
    if obstacle or sampled.samples is None:
        untimed = f"{verdict.message} Not timed." if computed_as else "Right, and not timed."
        return structs.replace(verdict, message=f"{untimed} With its tensors kept on the device: {obstacle}")
    work = {"size": size, "bytes": bytes_moved(trial), "flops": flops(case.op or "", trial)}
    seconds, probe, starved = sampled.samples
    timing = Timing(case=case.name, op=case.op, dtype=case.dtype, samples=seconds, host_probe=probe)
    return structs.replace(verdict, timing=structs.replace(timing, cpu_starved=starved, **work))
