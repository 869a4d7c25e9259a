"""Derives a suite's state and history from the stored reports.

There is one path for a new run, a late one, a replaced shard and a withdrawal: go back to the last
complete run before the change, and replay from there to the first complete run after it, or to the end.
For a nightly upload that is two reports.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import NamedTuple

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

_KIND = attrgetter("domain", "result.op", "result.outcome", "result.lowered")
_Kind = tuple[str, str | None, str, bool]


class _Replayed(NamedTuple):
    """How things stand after the last run of a replay."""

    cases: BranchState
    unwritten: Changes | None  # how the cases differ from the rows, if that is known
    observed: list[Observed]
    timed: dict[str, int]  # the run that each case's timing is from
    ops: dict[OpName, Op]
    kinds: set[_Kind]
    source: str  # for `SuiteState.written_from`


def lock_backend(backend: Backend) -> Backend:
    """Makes writers of one backend take turns, until the transaction ends."""
    return Backend.objects.select_for_update().get(pk=backend.pk)


def derive_from(changed: Run, reader: ReportReader) -> None:
    """Brings the derived tables up to date, after a run that shapes them came, changed or was withdrawn."""
    runs = Run.objects.shaping_the_matrix_of(changed.backend).filter(suite=changed.suite)
    complete_runs = runs.filter(partial=False)
    anchor = complete_runs.before(changed).last()
    horizon = complete_runs.after(changed).first()
    if horizon:
        # An upload can make its run older, and then the run's former place has changed too.
        former_place = Run(pk=changed.pk, started_at=reader.former_start(changed))
        horizon = complete_runs.after(former_place).first()
    if horizon:
        _replay_history(changed.backend.states.get(suite=changed.suite), anchor, horizon, reader)
        _note_latest_run(changed.backend)
    else:
        replay(changed.backend, changed.suite, anchor, reader)


def replay(backend: Backend, suite: str, anchor: Run | None, reader: ReportReader) -> None:
    """`anchor` is a complete run whose own history stands; with none, the replay starts from nothing."""
    runs = Run.objects.shaping_the_matrix_of(backend).filter(suite=suite)
    if runs.exists():
        base_run = runs.filter(partial=False).last()
        state, _ = SuiteState.objects.update_or_create(
            backend=backend, suite=suite, defaults={"base_run": base_run}
        )
        stale = _after(anchor, backend.runs.all())
        for history in (state.changes, state.turns, state.mentions, state.timings):
            history.filter(run__in=stale).delete()
        _write_current(state, _replay_runs(state, anchor, list(_after(anchor, runs)), reader))
    else:
        SuiteState.objects.filter(backend=backend, suite=suite).delete()
    _note_latest_run(backend)


def _replay_history(state: SuiteState, anchor: Run | None, horizon: Run, reader: ReportReader) -> None:
    """Records the runs up to `horizon` again. It is a complete run, so no state after it changes."""
    every_run = state.backend.runs.all()
    stale = _after(anchor, every_run).before(horizon)
    for history in (state.changes, state.turns):
        history.filter(Q(run__in=stale) | Q(run=horizon)).delete()
    state.timings.filter(run__in=stale).delete()
    mentions = state.mentions.filter(run__in=_after(anchor, every_run))
    first_runs = dict(mentions.values_list("op_id", "run_id"))
    mentions.delete()

    runs = Run.objects.shaping_the_matrix_of(state.backend).filter(suite=state.suite)
    _replay_runs(state, anchor, [*_after(anchor, runs).before(horizon), horizon], reader, horizon=horizon)
    _restore_mentions(state, first_runs, list(runs.after(horizon)), reader)


def _restore_mentions(
    state: SuiteState, first_runs: Mapping[int, int], later: list[Run], reader: ReportReader
) -> None:
    """Gives each op that lost its mention the first of the `later` runs that names it, if one does.

    `first_runs` are the mentions as they were, from an op's id to a run's.
    """
    lost = first_runs.keys() - set(state.mentions.values_list("op_id", flat=True))
    later_ids = {run.pk for run in later}
    found = {op: first_runs[op] for op in lost if first_runs[op] in later_ids}
    for run in later:
        if found.keys() == lost:
            break
        reports = reader.current(run)
        kinds = set(map(_KIND, evidence_in(reports).values()))
        for op in ensure_ops(_ops_named(reports, kinds)).values():
            if op.pk in lost:
                found.setdefault(op.pk, run.pk)
    OpMention.objects.bulk_create(OpMention(state=state, op_id=op, run_id=run) for op, run in found.items())


def _replay_runs(
    state: SuiteState, anchor: Run | None, later: list[Run], reader: ReportReader, horizon: Run | None = None
) -> _Replayed:
    """Records the history of the `later` runs, but for the timings of `horizon`, which stand."""
    current: BranchState = {}
    observed: list[Observed] = []
    timed: dict[str, int] = {}
    ops: dict[OpName, Op] = {}
    outcomes: Mapping[int, int] = {}
    kinds: set[_Kind] = set()
    source, changes = "", None
    for run in [anchor, *later] if anchor else later:
        reports = reader.current(run)
        previous, current = (
            current,
            after_run(current, evidence_in(reports, run.pk if run.partial else None), partial=run.partial),
        )
        kinds = set(map(_KIND, current.values()))
        ops |= ensure_ops(_ops_named(reports, kinds) - ops.keys())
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
        if run not in (anchor, horizon):
            record_timings(state, run, reports, ops)
        changes = changes if is_written and run != anchor else None
    return _Replayed(current, changes, observed, timed, ops, kinds, source)


def _write_current(state: SuiteState, replayed: _Replayed) -> None:
    ops = replayed.ops
    if replayed.unwritten is None:
        write_state(state, replayed.cases, ops)
        pack_state(state, replayed.cases, ops)
    else:
        write_changes(state, replayed.unwritten, ops)
        pack_changes(state, replayed.unwritten, ops)
    write_observations(state, replayed.observed, ops)
    mark_current(state, replayed.timed)
    SuiteState.objects.filter(pk=state.pk).update(
        written_from=replayed.source,
        has_results=bool(replayed.kinds),
        domains=sorted({domain for domain, op, *_ in replayed.kinds if op}),
    )


def _after(anchor: Run | None, runs: RunQuerySet) -> RunQuerySet:
    return runs.after(anchor) if anchor else runs


def _note_latest_run(backend: Backend) -> None:
    backend.latest_run = Run.objects.shaping_the_matrix_of(backend).last()
    backend.save(update_fields=["latest_run"])


def _ops_named(reports: Iterable[Report], kinds: set[_Kind]) -> set[OpName]:
    of_results = {(domain, op) for domain, op, *_ in kinds}
    return {name for report in reports for name in named_ops(report, of_results)}


def _outcomes_by_op(kinds: Iterable[_Kind], ops: Mapping[OpName, Op]) -> dict[int, int]:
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
