"""The parent's part: chooses a version and a size that the backend can run, and classes what it sees."""

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from runners.backends.base import Value
from runners.documents import Determinism, DeterminismClass
from runners.sandbox.pool import SandboxPool
from runners.sandbox.sandbox import Sandbox
from runners.suites.attempt import NoOutputs
from runners.suites.base import Case, Verdict
from runners.suites.determinism.planning import REPEATS, SIZES, STRESS_SIZES, candidates, plan_of
from runners.suites.determinism.repeating import Errand, Repeats
from runners.suites.generated.expected import Draws, Expected, Near, compare
from runners.suites.generated.trials import OpVersion, Trial, make_case
from runners.suites.narrowing import Computation, is_wrong_result, narrowed, narrower_type

_PROCESSES = 2  # for each thread count
_MORE = 5  # times the repeats, where threads must share an output
_SLOWEST_RUN = 0.4  # seconds. A backend that would take longer gets a smaller input

Results = Mapping[bytes, Sequence[Value]]


def examine(bench: SandboxPool, case: Case) -> Verdict:
    refusals = []
    for scalable in candidates(case):
        sizes, chosen = STRESS_SIZES if plan_of(case).is_stress else SIZES, None
        try:
            for size, larger in zip(sizes, (*sizes[1:], 0), strict=True):
                if not (trial := scalable.trial(size)):
                    break
                chosen = trial
                seconds = _ask(bench.main, case, trial, 2)[1].fastest
                if not larger or seconds * larger / size > _SLOWEST_RUN:
                    # A race needs two threads at work at once, which a busy machine makes rare.
                    is_worth_more = plan_of(case).is_stress and seconds < _SLOWEST_RUN / _MORE
                    trial = replace(trial, repeats=REPEATS * (_MORE if is_worth_more else 1))
                    return _repeated(bench, case, scalable.version, trial, size)
        except NoOutputs as ending:
            verdict = _as_tried(ending.verdict, case, scalable.version, chosen)
            if verdict.outcome != "unsupported":
                return verdict
            refusals.append(verdict)
    # A refusal of the newest opset says least about the op.
    return min(refusals, key=lambda each: each.reason == "opset")


def classify(by_setting: Sequence[Results], within_rounding: bool) -> DeterminismClass:
    if any(len(results) > 1 for results in by_setting) or not within_rounding:
        return "NonDeterministic"
    return "DeterministicModuloRounding" if len(set().union(*by_setting)) > 1 else "Deterministic"


def _repeated(bench: SandboxPool, case: Case, version: OpVersion, trial: Trial, size: int) -> Verdict:
    by_threads: dict[int | None, dict[bytes, list[Value]]] = {}
    change = None
    for threads in bench.thread_counts:
        for number in range(_PROCESSES):
            try:
                ran, repeats = _ask(bench.sandbox(threads, number), case, trial, trial.repeats // _PROCESSES)
            except NoOutputs as ending:
                return _as_tried(ending.verdict, case, version, replace(trial, threads=threads))
            by_threads.setdefault(threads, {}).update(repeats.results)
            change = change or repeats.change
    first, *others = {
        digest: each for results in by_threads.values() for digest, each in results.items()
    }.values()
    drift = next(filter(None, (_beyond_rounding(trial.expected, first, each) for each in others)), None)
    compared = {
        threads: [compare(trial.expected, each) for each in results.values()]
        for threads, results in by_threads.items()
    }
    wrong = {threads: each.problem for threads, found in compared.items() for each in found if each.problem}
    # A reproduction needs a setting under which something went wrong, or else under which results differed.
    most_varied = max(reversed(by_threads), key=lambda threads: len(by_threads[threads]))
    threads, problem = next(iter(wrong.items()), (most_varied, None))
    narrower = None
    if problem and not change:
        narrower = _narrower_type(trial, [first, *others], repeats.narrow_floats)
    if narrower:
        drift = None  # all are within that type's rounding
    detail = _detail(bench, by_threads, size, trial.repeats)
    if others:
        detail += _first_difference(first, others[0])
    if drift:
        problem = f"Its results differ beyond rounding. {detail}\n{problem or drift}"
    observed = Determinism(
        op=case.op or "",
        version=version.schema.since_version,
        dtype=case.dtype,
        case=case.name,
        observed_class=classify(list(by_threads.values()), not drift),
        repeats=trial.repeats * len(by_threads),
        detail=detail,
    )
    verdict = structs.replace(
        trial.verdict(problem, change), determinism=observed, computed_as=ran.computed_as
    )
    if is_wrong_result(verdict):
        verdict = narrowed(verdict, case.dtype, narrower)
    return _as_tried(verdict, case, version, replace(trial, threads=threads))


def _narrower_type(trial: Trial, results: Sequence[Sequence[Value]], permitted: Sequence[str]) -> str | None:
    """The one that explains every result."""
    found = None
    for outputs in results:
        narrower = narrower_type(Computation(trial.model, trial.inputs, trial.expected, outputs), permitted)
        if narrower is None or found not in (None, narrower):
            return None
        found = narrower
    return found


def _ask(sandbox: Sandbox, case: Case, trial: Trial, repeats: int) -> tuple[Verdict, Repeats]:
    errand = Errand(trial.model, trial.inputs, repeats)
    verdict = sandbox.judge(structs.replace(case, payload=pickle.dumps(errand)))
    if verdict.outcome != "pass":
        raise NoOutputs(verdict)
    return verdict, pickle.loads(verdict.evidence)


def _as_tried(verdict: Verdict, case: Case, version: OpVersion, trial: Trial | None) -> Verdict:
    return structs.replace(verdict, as_tried=trial and make_case(case.name, version, trial))


def _beyond_rounding(
    expected: Sequence[Expected], one: Sequence[Value], other: Sequence[Value]
) -> str | None:
    """Holds one result against another, right or not. Each may be off by the tolerance, either way."""

    def around(wanted: Expected, value: Value) -> Expected:
        if isinstance(wanted, Near) and np.asarray(value).shape == wanted.values.shape:
            scale = np.maximum(wanted.scale, np.abs(wanted.values))
            return replace(
                wanted,
                values=np.asarray(value).astype(wanted.values.dtype),
                ulps=2 * wanted.ulps,
                scale=scale,
            )
        return wanted if isinstance(wanted, Draws) else value

    if any(isinstance(each, Draws) for each in expected):
        return None  # they are meant to differ
    return compare(list(map(around, expected, one)), other).problem


def _first_difference(one: Sequence[Value], other: Sequence[Value]) -> str:
    """A sentence with the values of two results at one place where they differ, after a space."""
    for index, (ours, theirs) in enumerate(zip(one, other, strict=False)):
        if not (isinstance(ours, np.ndarray) and isinstance(theirs, np.ndarray)):
            continue
        if ours.shape != theirs.shape:
            shapes = f"{list(ours.shape)} in one run and {list(theirs.shape)} in another"
            return f" Output {index} had the shape {shapes}."
        # NaN differs from itself, which is no witness.
        differs = (ours != theirs) & ((ours == ours) | (theirs == theirs))
        if differs.any():
            place = tuple(map(int, np.unravel_index(np.argmax(differs), ours.shape)))
            values = f"{ours[place]!s} in one run and {theirs[place]!s} in another"
            return f" Output {index} at {list(place)} was {values}."
    return ""


def _detail(bench: SandboxPool, by_threads: Mapping[int | None, Results], size: int, repeats: int) -> str:
    def seen(threads: int | None, count: int) -> str:
        setting = "" if threads is None else f" on {threads} thread{'s' * (threads > 1)}"
        return f"{count} different results{setting}" if count > 1 else f"one result{setting}"

    sentence = ", ".join(seen(threads, len(results)) for threads, results in by_threads.items())
    tried = f"About {size:,} elements, {repeats} repeats in {_PROCESSES} processes"
    if len(by_threads) == 1:
        return f"{tried}: {sentence}."
    if all(len(each) == 1 for each in by_threads.values()):
        sentence += ", the same" if len(set().union(*by_threads.values())) == 1 else ", not the same"
    how = " (asked for by environment variables)" if bench.threads_are_only_asked else ""
    return f"{tried} for each thread count{how}: {sentence}."
