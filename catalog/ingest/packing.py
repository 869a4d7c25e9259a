"""Keeps a state's packed cases in step with its rows."""

from collections import Counter
from collections.abc import Iterable, Mapping

from catalog.formats.packed_cases import Group, kind_of, pack, unpack
from catalog.ingest.new_ops import OpName
from catalog.models import Op, PackedCases, SuiteState
from catalog.rules.branch_state import BranchState, CaseEvidence, Changes


def pack_state(state: SuiteState, current: BranchState, ops: Mapping[OpName, Op]) -> None:
    content = pack(Counter(_groups(current.values(), ops)))
    PackedCases.objects.update_or_create(state=state, defaults={"content": content})


def pack_changes(state: SuiteState, changes: Changes, ops: Mapping[OpName, Op]) -> None:
    """Applies the changes to what is stored, which must reflect the state before them.

    A new state has nothing stored.
    """
    stored = PackedCases.objects.filter(state=state).first()
    counts = Counter(unpack(bytes(stored.content)).counts() if stored else {})
    counts.subtract(_groups((before for before, _ in changes if before), ops))
    counts.update(_groups((after for _, after in changes if after), ops))
    PackedCases(state=state, content=pack(counts)).save()


def _groups(cases: Iterable[CaseEvidence], ops: Mapping[OpName, Op]) -> list[Group]:
    op_ids = {name: op.pk for name, op in ops.items()}
    return [
        (op_ids[case.domain, case.result.op], case.partial_run or 0, kind_of(case.result))
        for case in cases
        if case.result.op
    ]
