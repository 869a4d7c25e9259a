"""Records how a run changed what each op's cases say, from which the history of support is worked out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache

from catalog.ingest.new_ops import OpName
from catalog.models import Op, OpTurn, Run, SuiteState
from catalog.rules.branch_state import BranchState, CaseEvidence, Changes
from catalog.rules.cases import Cases
from catalog.rules.history import SignChange
from catalog.rules.support import Sign, signs_of
from runners.documents import Narrowing, is_reference, narrowing_of, passes_in_part

_Place = tuple[int, str, int | None, int | None]  # an op's id, a type, a version, and else an opset


def record_turns(
    state: SuiteState,
    run: Run,
    outcomes_before: Mapping[int, int],
    outcomes: Mapping[int, int],
    signs: Mapping[int, list[SignChange]],
) -> None:
    """Adds a turn for each op whose outcomes or signs the run changed. The mappings go by the op's id."""
    OpTurn.objects.bulk_create(
        OpTurn(state=state, run=run, op_id=op, outcomes=outcomes.get(op, 0), signs=signs.get(op, []))
        for op in sorted({*outcomes_before, *outcomes})
        if op in signs or outcomes_before.get(op, 0) != outcomes.get(op, 0)
    )


def sign_changes(
    current: BranchState, changes: Changes, ops: Mapping[OpName, Op]
) -> dict[int, list[SignChange]]:
    """Returns, by an op's id, the types and versions whose signs have changed. `changes` led to `current`."""
    op_ids = {name: op.pk for name, op in ops.items()}
    gone = _count_signs((before for before, _ in changes if before), op_ids)
    new = _count_signs((after for _, after in changes if after), op_ids)
    # Only the pairs that changed are counted, which in a nightly run are few.
    pairs = {place[:2] for place in gone.keys() | new.keys()}
    now = _count_signs(_cases_of(pairs, current, op_ids), op_ids)
    found: dict[int, list[SignChange]] = defaultdict(list)
    for place in dict.fromkeys([*gone, *new]):
        before = now[place] + gone[place] - new[place]  # a Counter drops the signs that come to zero
        if set(before) != set(now[place]):
            op, dtype, version, opset = place
            found[op].append((dtype, version, opset, sorted(now[place])))
    return {op: sorted(own, key=str) for op, own in found.items()}  # the same whatever the cases' order


def _cases_of(
    pairs: set[tuple[int, str]], current: BranchState, op_ids: Mapping[OpName, int]
) -> list[CaseEvidence]:
    """Returns the cases of these pairs, each of which is an op's id and a type."""
    names = defaultdict(list)  # an op may have several
    for (_, name), op in op_ids.items():
        names[op].append(name)
    wanted: dict[str | None, set[str]] = defaultdict(set)
    for op, dtype in pairs:
        for name in names[op]:
            wanted[name].add(dtype)
    return [case for case in current.values() if (case.result.dtype or "") in wanted[case.result.op]]


def _count_signs(cases: Iterable[CaseEvidence], op_ids: Mapping[OpName, int]) -> dict[_Place, Counter[Sign]]:
    counts: dict[_Place, Counter[Sign]] = defaultdict(Counter)
    for case in cases:
        result = case.result
        outcome, message = result.outcome, result.message or ""
        narrowing = narrowing_of(outcome, message, result.features)
        if not result.op:
            continue
        in_part, as_reference = passes_in_part(outcome, message), is_reference(outcome, message)
        for sign in _signs(outcome, result.reason or "", narrowing, result.lowered, in_part, as_reference):
            opset = result.opset if result.version is None else None
            counts[op_ids[case.domain, result.op], result.dtype or "", result.version, opset][sign] += 1
    return counts


@cache
def _signs(
    outcome: str, reason: str, narrowing: Narrowing, lowered: bool, in_part: bool, as_reference: bool
) -> tuple[Sign, ...]:
    cases = Cases(outcome, reason=reason, narrowing=narrowing, lowered=lowered)
    return signs_of(cases._replace(passes_in_part=in_part, is_reference=as_reference))
