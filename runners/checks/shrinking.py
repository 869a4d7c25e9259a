"""Which failures get shrunk, what counts as the same failure, and what the result then says."""

from collections.abc import Callable

from msgspec import structs

from runners.cases.case import Case, Verdict
from runners.cases.shrinking import Shrinkable, Shrunk, name_with_steps, shrink
from runners.documents import FAILURES, ONLY_AS_ACCURATE, SHRUNK_TO, WIDE, Result
from runners.faults.symptoms import Symptom, symptom_of
from runners.sandbox.pool import SandboxPool

_ALIKE_TO_SHRINK = 2  # of the failures that an earlier, shrunk one seems to explain, counting that one


def judge_and_shrink(
    pool: SandboxPool, case: Case, start: Callable[[], Shrinkable], judge: Callable[[Case], Verdict]
) -> Verdict:
    """A narrowed type, or the refusal of a whole op or type, is explained already, and is not shrunk."""
    verdict = judge(case)
    passed: set[object] = pool.notes.setdefault("passed", set())
    place = (case.op, case.version, case.dtype)
    if verdict.outcome == "pass":
        passed.add(place)
    if verdict.outcome in ("unsupported", "fallback"):
        # A `module:` says "op" for whatever it does not implement.
        is_worth_it = verdict.reason == "form" or (verdict.reason in ("op", None) and place in passed)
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
    """The verdict of the smallest case that fails as this one did, or else `verdict` itself."""
    symptom = _symptom(case, verdict)
    is_costly = verdict.outcome in ("crash", "timeout")
    # A wrong value may have another cause in each type. A message or a crash seldom has.
    dtype = None if is_costly or symptom.template else case.dtype
    earlier: list[set[str]] = pool.notes.setdefault((case.family, dtype, symptom), [])
    own = set(case.features)
    # Large values count as narrowing, so a case keeps them only if its fault needs them.
    alike = sum(features <= own and (WIDE in features) == (WIDE in own) for features in earlier)
    if alike >= (1 if is_costly else _ALIKE_TO_SHRINK):
        return verdict

    def is_same_failure(other: Verdict) -> bool:
        is_as_narrowed = (ONLY_AS_ACCURATE in other.message) == (ONLY_AS_ACCURATE in verdict.message)
        return other.outcome == verdict.outcome and is_as_narrowed and _symptom(case, other) == symptom

    shrunk = shrink(Shrunk(start(), verdict), lambda smaller: judge(smaller.as_case(case)), is_same_failure)
    smallest = shrunk.smallest.as_case(case)
    earlier.append(set(smallest.features))
    name = name_with_steps(case.name, shrunk.path)
    message = f"{shrunk.verdict.message}{SHRUNK_TO} {name}:\n{shrunk.smallest.describe()}"
    return structs.replace(shrunk.verdict, message=message, as_tried=smallest)


def _symptom(case: Case, verdict: Verdict) -> Symptom:
    return symptom_of(
        Result(
            case=case.name,
            op=case.op,
            features=tuple(case.features),
            outcome=verdict.outcome,
            message=verdict.message,
        )
    )
