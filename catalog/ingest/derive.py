"""Derives a suite's state and history from the stored reports.

There is one path for a new run, a late one, a replaced shard and a withdrawal: go back to the last
complete run before the change, and replay from there. For a nightly upload that is two reports.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from operator import attrgetter

from catalog.formats.checking import fingerprint
from catalog.ingest.new_ops import OpName, ensure_ops, named_ops
from catalog.ingest.packing import pack_changes, pack_state
from catalog.ingest.reports import ReportReader
from catalog.ingest.rows import op_id_of, write_changes, write_observations, write_state
from catalog.ingest.timings import mark_current, record_timings
from catalog.ingest.turns import record_turns, sign_changes
from catalog.models import Backend, Op, OpMention, OutcomeChange, Run, SuiteState
from catalog.rules.branch_state import (
    BranchState,
    Changes,
    Observed,
    after_run,
    changed_cases,
    evidence_in,
    observed_after,
    sound_timings,
    timed_after,
)
from catalog.rules.history import BITS

_KIND = attrgetter("domain", "result.op", "result.outcome", "result.lowered")


def lock_backend(backend: Backend) -> Backend:
    """Makes writers of one backend take turns, until the transaction ends."""
    return Backend.objects.select_for_update().get(pk=backend.pk)


def derive_from(changed: Run, reader: ReportReader) -> None:
    runs = Run.objects.shaping_the_matrix_of(changed.backend).filter(suite=changed.suite)
    replay(changed.backend, changed.suite, runs.filter(partial=False).before(changed).last(), reader)


def replay(backend: Backend, suite: str, anchor: Run | None, reader: ReportReader) -> None:
    """`anchor` is a complete run whose own history stands; with none, the replay starts from nothing."""
    shaping = Run.objects.shaping_the_matrix_of(backend)
    runs = shaping.filter(suite=suite)
    if runs.exists():
        base_run = runs.filter(partial=False).last()
        state, _ = SuiteState.objects.update_or_create(
            backend=backend, suite=suite, defaults={"base_run": base_run}
        )
        stale = backend.runs.after(anchor) if anchor else backend.runs.all()
        for history in (state.changes, state.turns, state.mentions, state.timings):
            history.filter(run__in=stale).delete()
        _replay_runs(state, anchor, list(runs.after(anchor) if anchor else runs), reader)
    else:
        SuiteState.objects.filter(backend=backend, suite=suite).delete()
    backend.latest_run = shaping.last()
    backend.save(update_fields=["latest_run"])


def _replay_runs(state: SuiteState, anchor: Run | None, later: list[Run], reader: ReportReader) -> None:
    current: BranchState = {}
    observed: list[Observed] = []
    timed: dict[str, int] = {}  # the run that each case's timing is from
    ops: dict[OpName, Op] = {}
    outcomes: Mapping[int, int] = {}
    kinds: set[tuple[str, str | None, str, bool]] = set()
    source, changes = "", None
    for run in [anchor, *later] if anchor else later:
        reports = reader.current(run)
        previous, current = (
            current,
            after_run(current, evidence_in(reports, run.pk if run.partial else None), partial=run.partial),
        )
        kinds = set(map(_KIND, current.values()))
        named = (named_ops(report, (each[:2] for each in kinds)) for report in reports)
        ops |= ensure_ops(set().union(*named) - ops.keys())
        observed = observed_after(observed, reports, partial=run.partial)
        timed = timed_after(
            timed, reports, dict.fromkeys(sound_timings(reports), run.pk), partial=run.partial
        )
        outcomes_before, outcomes = outcomes, _outcomes_by_op(kinds, ops)
        # Usually the rows reflect the state before the last run, and only what that run changed is written.
        is_written = source == state.written_from
        source = fingerprint([source if run.partial else "", run.pk, reader.uploads(run)])
        if run != anchor:
            changes = changed_cases(previous, current)
            _record_history(state, run, changes, ops)
            record_turns(state, run, outcomes_before, outcomes, sign_changes(current, changes, ops))
            record_timings(state, run, reports, ops)
        changes = changes if is_written and run != anchor else None
    if changes is None:
        write_state(state, current, ops)
        pack_state(state, current, ops)
    else:
        write_changes(state, changes, ops)
        pack_changes(state, changes, ops)
    write_observations(state, observed, ops)
    mark_current(state, timed)
    SuiteState.objects.filter(pk=state.pk).update(
        written_from=source,
        has_results=bool(kinds),
        domains=sorted({domain for domain, op, *_ in kinds if op}),
    )


def _outcomes_by_op(
    kinds: Iterable[tuple[str, str | None, str, bool]], ops: Mapping[OpName, Op]
) -> dict[int, int]:
    found: dict[int, int] = defaultdict(int)
    for domain, op, outcome, lowered in kinds:
        if op and not lowered:
            found[ops[domain, op].pk] |= BITS[outcome]
    return found


def _record_history(state: SuiteState, run: Run, changes: Changes, ops: Mapping[OpName, Op]) -> None:
    """A case seen for the first time has not changed."""
    first_seen = {op.pk for op in ops.values()} - set(state.mentions.values_list("op_id", flat=True))
    OpMention.objects.bulk_create(OpMention(state=state, run=run, op_id=key) for key in first_seen)
    OutcomeChange.objects.bulk_create(
        OutcomeChange(
            state=state,
            run=run,
            op_id=op_id_of(now, ops),
            case=now.result.case,
            before=then.result.outcome,
            after=now.result.outcome,
        )
        for then, now in changes
        if then and now and then.result.outcome != now.result.outcome
    )
