"""Which failures get shrunk, what counts as the same failure, and what the result then says."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec import structs

from runners.cases.case import Case, Verdict
from runners.cases.shrinking import Shrinkable, Shrunk, name_with_steps, shrink
from runners.documents import FAILURES, ONLY_AS_ACCURATE, SHRUNK_TO, WIDE, Result
from runners.faults.symptoms import Symptom, symptom_of
from runners.sandbox.pool import SandboxPool

# A failure is left as it is once so many shrunk ones seem to explain it.
_ENOUGH_ALIKE = 2
_ENOUGH_WITHOUT_CONDITIONS = 10  # which seem to explain anything, and may hide another fault
_COSTLY = ("crash", "timeout")


@dataclass
class _History:
    """What one thread's cases have shown so far."""

    passed: set[tuple[object, ...]] = field(default_factory=set)  # ops, each with a version and a type
    # The features of each shrunk failure, by its family, type and symptom.
    conditions: dict[tuple[object, ...], list[set[str]]] = field(default_factory=lambda: defaultdict(list))


def judge_and_shrink(
    pool: SandboxPool, case: Case, start: Callable[[], Shrinkable], judge: Callable[[Case], Verdict]
) -> Verdict:
    """Judges the case, and shrinks it if it fails or is refused for its form.

    A narrowed type, or the refusal of a whole op or type, is explained already, and is not shrunk.
    """
    verdict = judge(case)
    passed = _history_of(pool).passed
    op_in_type = (case.op, case.version, case.dtype)
    if verdict.outcome == "pass":
        passed.add(op_in_type)
    if verdict.outcome in ("unsupported", "fallback"):
        # A `module:` says "op" for whatever it does not implement.
        has_passed_before = verdict.reason in ("op", None) and op_in_type in passed
        is_worth_it = verdict.reason == "form" or has_passed_before
    else:
        is_worth_it = verdict.outcome in FAILURES and ONLY_AS_ACCURATE not in verdict.message
    return shrunk_verdict(pool, case, verdict, start, judge) if is_worth_it else verdict


def shrunk_verdict(
    pool: SandboxPool,
    case: Case,
    verdict: Verdict,
    start: Callable[[], Shrinkable],
    judge: Callable[[Case], Verdict],
) -> Verdict:
    """Returns the verdict of the smallest case that fails as this one did, or else `verdict` itself."""
    symptom = _symptom(case, verdict)
    has_named_cause = verdict.outcome in _COSTLY or bool(symptom.template)
    # A wrong value may have another cause in each type. A message or a crash seldom has.
    dtype = None if has_named_cause else case.dtype
    earlier = _history_of(pool).conditions[case.family, dtype, symptom]
    if _is_explained(case, verdict, earlier, has_named_cause=has_named_cause):
        return verdict

    def judge_smaller(smaller: Shrinkable) -> Verdict:
        candidate = smaller.as_case(case)
        if case.op and candidate.dtype != case.dtype:  # its result would count for another pair
            return Verdict("skipped")
        return judge(candidate)

    def is_same_failure(other: Verdict) -> bool:
        is_as_narrowed = (ONLY_AS_ACCURATE in other.message) == (ONLY_AS_ACCURATE in verdict.message)
        return other.outcome == verdict.outcome and is_as_narrowed and _symptom(case, other) == symptom

    shrunk = shrink(Shrunk(start(), verdict), judge_smaller, is_same_failure)
    smallest = shrunk.smallest.as_case(case)
    earlier.append(set(smallest.features))
    name = name_with_steps(case.name, shrunk.path)
    message = f"{shrunk.verdict.message}{SHRUNK_TO} {name}:\n{shrunk.smallest.describe()}"
    return structs.replace(shrunk.verdict, message=message, as_tried=smallest)


def _is_explained(case: Case, verdict: Verdict, earlier: list[set[str]], *, has_named_cause: bool) -> bool:
    """True if enough failures that were shrunk `earlier` have only features that this case has too."""
    own = set(case.features)
    # Large values count as narrowing, so a case must lose them unless its fault needs them.
    if WIDE in own and not has_named_cause:
        earlier = [conditions for conditions in earlier if WIDE in conditions]
    met = [conditions for conditions in earlier if conditions <= own]
    if verdict.outcome in _COSTLY:
        return bool(met)
    telling = met if has_named_cause else [conditions for conditions in met if conditions]
    return len(telling) >= _ENOUGH_ALIKE or len(met) >= _ENOUGH_WITHOUT_CONDITIONS


def _history_of(pool: SandboxPool) -> _History:
    history: _History = pool.notes.setdefault(_History, _History())
    return history


def _symptom(case: Case, verdict: Verdict) -> Symptom:
    features = tuple(case.features)
    return symptom_of(
        Result(
            case=case.name, op=case.op, features=features, outcome=verdict.outcome, message=verdict.message
        )
    )
