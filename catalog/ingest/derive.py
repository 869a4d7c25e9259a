"""Derives a suite's state and history from the stored reports.

There is one path for a new run, a late one, a replaced shard and a withdrawal: go back to the last
complete run before the change, and replay from there. For a nightly upload that is two reports.
"""

from catalog.ingest.new_ops import OpName, ensure_ops, named_ops
from catalog.ingest.rows import op_id_of, write_observations, write_state
from catalog.models import Backend, Op, OpMention, OutcomeChange, Run, SuiteState
from catalog.rules.branch_state import (
    BranchState,
    Evidence,
    Observed,
    after_run,
    observed_after,
    outcome_changes,
)


def lock_backend(backend: Backend) -> Backend:
    """Makes writers of one backend take turns, until the transaction ends."""
    return Backend.objects.select_for_update().get(pk=backend.pk)


def derive_from(changed: Run) -> None:
    runs = Run.objects.shaping_the_matrix_of(changed.backend).filter(suite=changed.suite)
    replay(changed.backend, changed.suite, anchor=runs.filter(partial=False).before(changed).last())


def replay(backend: Backend, suite: str, anchor: Run | None) -> None:
    """`anchor` is a complete run whose own history stands; with none, the replay starts from nothing."""
    shaping = Run.objects.shaping_the_matrix_of(backend)
    runs = shaping.filter(suite=suite)
    if runs.exists():
        base_run = runs.filter(partial=False).last()
        state, _ = SuiteState.objects.update_or_create(
            backend=backend, suite=suite, defaults={"base_run": base_run}
        )
        stale = backend.runs.after(anchor) if anchor else backend.runs.all()
        state.changes.filter(run__in=stale).delete()
        state.mentions.filter(run__in=stale).delete()
        _replay_runs(state, [anchor, *runs.after(anchor)] if anchor else list(runs))
    else:
        SuiteState.objects.filter(backend=backend, suite=suite).delete()
    backend.latest_run = shaping.last()
    backend.save(update_fields=["latest_run"])


def _replay_runs(state: SuiteState, runs: list[Run]) -> None:
    current: BranchState = {}
    observed: list[Observed] = []
    ops: dict[OpName, Op] = {}
    mentioned = set(state.mentions.values_list("op_id", flat=True))
    for run in runs:
        reports = run.reports()
        newly_named = ensure_ops(set().union(*map(named_ops, reports)) - ops.keys())
        ops |= newly_named
        first_seen = {op.pk for op in newly_named.values()} - mentioned
        mentioned |= first_seen
        OpMention.objects.bulk_create(OpMention(state=state, run=run, op_id=op_id) for op_id in first_seen)
        source = run.pk if run.partial else None
        evidence = (
            Evidence(each, report.domain_of(each), source) for report in reports for each in report.results
        )
        previous, current = current, after_run(current, evidence, partial=run.partial)
        observed = observed_after(observed, reports, partial=run.partial)
        OutcomeChange.objects.bulk_create(
            OutcomeChange(
                state=state,
                run=run,
                op_id=op_id_of(now, ops),
                case=now.result.case,
                before=then.result.outcome,
                after=now.result.outcome,
            )
            for then, now in outcome_changes(previous, current)
        )
    write_state(state, current, ops)
    write_observations(state, observed, ops)
