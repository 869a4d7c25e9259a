"""Derives a suite's state and history from the stored reports.

There is one path for a new run, a late one, a replaced shard and a withdrawal: replay the runs around the
change. For a nightly upload that is two reports.

    ... anchor, run, run, CHANGED, run, horizon ...

The *anchor* is the last complete run before the change. A complete run replaces all cases, so nothing before
it matters, and its own history stands. The *horizon* is the first complete run after the change. For the same
reason, no state from there on is affected. Either may be absent.

A replay has three steps:

1. Delete the history that the runs after the anchor have left.
2. Apply each run to the snapshot before it, and record the difference as that run's history.
3. Write the last snapshot to the tables of the present state, unless a horizon ended the replay.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from django.db.models import Q

from catalog.formats.checking import fingerprint
from catalog.ingest.new_ops import OpName, ensure_ops, named_ops
from catalog.ingest.packing import pack_changes, pack_state
from catalog.ingest.reports import ReportReader
from catalog.ingest.rows import op_id_of, write_changes, write_observations, write_state
from catalog.ingest.timings import mark_current, record_timings
from catalog.ingest.turns import record_turns, sign_changes
from catalog.models import Backend, Op, OpMention, OutcomeChange, Run, SuiteState
from catalog.models.runs import RunQuerySet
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
from runners.documents import Report

_OpOutcome = tuple[str, str | None, str, bool]  # a case's domain, op and outcome, and whether it is lowered


@dataclass(frozen=True)
class _Snapshot:
    """How a suite stands after a run. The defaults are for a suite without any."""

    cases: BranchState = field(default_factory=dict)
    op_outcomes: set[_OpOutcome] = field(default_factory=set)  # the distinct ones of those cases
    observed: Sequence[Observed] = ()
    timing_runs: Mapping[str, int] = field(default_factory=dict)  # by case, the id of the run that timed it
    ops: Mapping[OpName, Op] = field(default_factory=dict)  # all that the replay has met
    uploads_digest: str = ""  # of the uploads that it is made from, as in `SuiteState.written_from`


def lock_backend(backend: Backend) -> Backend:
    """Makes writers of one backend take turns, until the transaction ends."""
    return Backend.objects.select_for_update().get(pk=backend.pk)


def derive_from(changed: Run, reader: ReportReader) -> None:
    """Brings the derived tables up to date, after a run that shapes them came, changed or was withdrawn."""
    complete_runs = _shaping_runs(changed.backend, changed.suite).filter(partial=False)
    anchor = complete_runs.before(changed).last()
    horizon = _horizon(changed, complete_runs, reader)
    if horizon:
        _replay_to_horizon(changed.backend.states.get(suite=changed.suite), anchor, horizon, reader)
        _note_latest_run(changed.backend)
    else:
        replay_to_end(changed.backend, changed.suite, anchor, reader)


def _horizon(changed: Run, complete_runs: RunQuerySet, reader: ReportReader) -> Run | None:
    """Returns the first complete run after every place that the changed run has had."""
    if complete_runs.after(changed).first() is None:
        return None
    # An upload can make its run older, and then the run's former place has changed too.
    former_place = Run(pk=changed.pk, started_at=reader.former_start(changed))
    return complete_runs.after(former_place).first()


def replay_to_end(backend: Backend, suite: str, anchor: Run | None, reader: ReportReader) -> None:
    """Derives the history after the anchor, and the present state. With no anchor, it derives everything."""
    runs = _shaping_runs(backend, suite)
    if runs.exists():
        base_run = runs.filter(partial=False).last()
        state, _ = SuiteState.objects.update_or_create(
            backend=backend, suite=suite, defaults={"base_run": base_run}
        )
        _delete_history_after(state, anchor, backend.runs.all())
        snapshot, unwritten = _replay_runs(state, anchor, list(_after(anchor, runs)), reader)
        _write_present_state(state, snapshot, unwritten)
    else:
        SuiteState.objects.filter(backend=backend, suite=suite).delete()
    _note_latest_run(backend)


def _replay_to_horizon(state: SuiteState, anchor: Run | None, horizon: Run, reader: ReportReader) -> None:
    """Derives the history from the anchor to the horizon. The present state stays as it is."""
    _delete_history_between(state, anchor, horizon)
    former_mentions = _take_mentions_after(state, anchor)
    runs = _shaping_runs(state.backend, state.suite)
    between = _after(anchor, runs).before(horizon)
    _replay_runs(state, anchor, [*between, horizon], reader, horizon=horizon)
    _restore_mentions(state, former_mentions, list(runs.after(horizon)), reader)


# Step 1: delete the stale history.


def _delete_history_after(state: SuiteState, anchor: Run | None, every_run: RunQuerySet) -> None:
    for history in (state.changes, state.turns, state.mentions, state.timings):
        history.filter(run__in=_after(anchor, every_run)).delete()


def _delete_history_between(state: SuiteState, anchor: Run | None, horizon: Run) -> None:
    """Deletes the horizon's own changes too, since they depend on the run before it. Its timings do not."""
    stale = _after(anchor, state.backend.runs.all()).before(horizon)
    for history in (state.changes, state.turns):
        history.filter(Q(run__in=stale) | Q(run=horizon)).delete()
    state.timings.filter(run__in=stale).delete()


def _take_mentions_after(state: SuiteState, anchor: Run | None) -> dict[int, int]:
    """Deletes the mentions after the anchor, and returns them, from an op's id to a run's.

    Those beyond the horizon go too, because a replayed run may now be the first to name their op.
    """
    mentions = state.mentions.filter(run__in=_after(anchor, state.backend.runs.all()))
    run_by_op = dict(mentions.values_list("op_id", "run_id"))
    mentions.delete()
    return run_by_op


# Step 2: apply each run, and record its history.


def _replay_runs(
    state: SuiteState, anchor: Run | None, later: list[Run], reader: ReportReader, horizon: Run | None = None
) -> tuple[_Snapshot, Changes | None]:
    """Starts from the anchor's snapshot, and records the history of the `later` runs.

    Returns the last snapshot, and how its cases differ from the stored rows, or None if that is not known.
    """
    snapshot = _Snapshot()
    if anchor:
        snapshot = _apply_run(snapshot, anchor, reader.current(anchor), reader)
    unwritten = None
    for run in later:
        reports = reader.current(run)
        before = snapshot
        snapshot = _apply_run(before, run, reports, reader)
        changes = changed_cases(before.cases, snapshot.cases)
        _record_history(state, run, before, snapshot, changes)
        if run != horizon:  # whose timings were not deleted
            record_timings(state, run, reports, snapshot.ops)
        # Usually the rows reflect the state before the last run, and only what that run changed is written.
        rows_match_before = before.uploads_digest == state.written_from
        unwritten = changes if rows_match_before else None
    return snapshot, unwritten


def _apply_run(before: _Snapshot, run: Run, reports: Sequence[Report], reader: ReportReader) -> _Snapshot:
    """Returns the snapshot after the run, and adds the ops that it names to the catalog.

    A complete run replaces what there was. A partial one replaces only the cases that it tried.
    """
    measured = evidence_in(reports, run.pk if run.partial else None)
    cases = after_run(before.cases, measured, partial=run.partial)
    op_outcomes = _op_outcomes(cases)
    new_ops = ensure_ops(_ops_named(reports, op_outcomes) - before.ops.keys())
    timed_now = dict.fromkeys(sound_timings(reports), run.pk)
    builds_on = before.uploads_digest if run.partial else ""
    return _Snapshot(
        cases=cases,
        op_outcomes=op_outcomes,
        observed=observed_after(before.observed, reports, partial=run.partial),
        timing_runs=timed_after(before.timing_runs, reports, timed_now, partial=run.partial),
        ops={**before.ops, **new_ops},
        uploads_digest=fingerprint([builds_on, run.pk, reader.uploads(run)]),
    )


def _record_history(
    state: SuiteState, run: Run, before: _Snapshot, after: _Snapshot, changes: Changes
) -> None:
    """Records the ops that the run is the first to name, and how it changed each case and each op."""
    _record_mentions(state, run, after.ops)
    _record_outcome_changes(state, run, changes, after.ops)
    signs = sign_changes(after.cases, changes, after.ops)
    record_turns(state, run, _outcome_bits(before), _outcome_bits(after), signs)


def _record_mentions(state: SuiteState, run: Run, ops: Mapping[OpName, Op]) -> None:
    first_seen = {op.pk for op in ops.values()} - set(state.mentions.values_list("op_id", flat=True))
    OpMention.objects.bulk_create(OpMention(state=state, run=run, op_id=op_id) for op_id in first_seen)


def _record_outcome_changes(state: SuiteState, run: Run, changes: Changes, ops: Mapping[OpName, Op]) -> None:
    """Adds a row for each case whose outcome changed. A case seen for the first time has not changed."""
    OutcomeChange.objects.bulk_create(
        OutcomeChange(
            state=state,
            run=run,
            op_id=op_id_of(after, ops),
            case=after.result.case,
            before=before.result.outcome,
            after=after.result.outcome,
        )
        for before, after in changes
        if before and after and before.result.outcome != after.result.outcome
    )


def _restore_mentions(
    state: SuiteState, former_mentions: Mapping[int, int], later: list[Run], reader: ReportReader
) -> None:
    """Gives each op that lost its mention the first of the `later` runs that names it, if one does.

    `later` are the runs beyond the horizon. `former_mentions` go from an op's id to a run's.
    """
    lost = former_mentions.keys() - set(state.mentions.values_list("op_id", flat=True))
    later_ids = {run.pk for run in later}
    run_by_op = {op_id: former_mentions[op_id] for op_id in lost if former_mentions[op_id] in later_ids}
    for run in later:
        if run_by_op.keys() == lost:
            break
        reports = reader.current(run)
        for op in ensure_ops(_ops_named(reports, _op_outcomes(evidence_in(reports)))).values():
            if op.pk in lost:
                run_by_op.setdefault(op.pk, run.pk)
    OpMention.objects.bulk_create(
        OpMention(state=state, op_id=op_id, run_id=run_id) for op_id, run_id in run_by_op.items()
    )


# Step 3: write the present state.


def _write_present_state(state: SuiteState, snapshot: _Snapshot, unwritten: Changes | None) -> None:
    """Makes the tables match the snapshot. `unwritten` is how the rows differ from it, if that is known."""
    if unwritten is None:
        write_state(state, snapshot.cases, snapshot.ops)
        pack_state(state, snapshot.cases, snapshot.ops)
    else:
        write_changes(state, unwritten, snapshot.ops)
        pack_changes(state, unwritten, snapshot.ops)
    write_observations(state, snapshot.observed, snapshot.ops)
    mark_current(state, snapshot.timing_runs)
    SuiteState.objects.filter(pk=state.pk).update(
        written_from=snapshot.uploads_digest,
        has_results=bool(snapshot.op_outcomes),
        domains=sorted({domain for domain, op, *_ in snapshot.op_outcomes if op}),
    )


def _note_latest_run(backend: Backend) -> None:
    backend.latest_run = Run.objects.shaping_the_matrix_of(backend).last()
    backend.save(update_fields=["latest_run"])


# What the steps share.


def _shaping_runs(backend: Backend, suite: str) -> RunQuerySet:
    """Returns the suite's runs that shape the matrix, oldest first."""
    return Run.objects.shaping_the_matrix_of(backend).filter(suite=suite)


def _after(anchor: Run | None, runs: RunQuerySet) -> RunQuerySet:
    return runs.after(anchor) if anchor else runs


def _op_outcomes(cases: BranchState) -> set[_OpOutcome]:
    return set(map(attrgetter("domain", "result.op", "result.outcome", "result.lowered"), cases.values()))


def _ops_named(reports: Iterable[Report], op_outcomes: set[_OpOutcome]) -> set[OpName]:
    """Returns the ops of these outcomes, and those that the reports' other sections name."""
    of_results = {(domain, op) for domain, op, *_ in op_outcomes}
    return {name for report in reports for name in named_ops(report, of_results)}


def _outcome_bits(snapshot: _Snapshot) -> dict[int, int]:
    """Returns, by an op's id, one bit for each outcome that its cases have. Lowered cases are left out."""
    bits: dict[int, int] = defaultdict(int)
    for domain, op, outcome, lowered in snapshot.op_outcomes:
        if op and not lowered:
            bits[snapshot.ops[domain, op].pk] |= BITS[outcome]
    return bits
