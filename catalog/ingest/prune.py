"""Deletes the old runs that neither the matrix, its history nor a gate needs."""

from collections.abc import Iterator
from datetime import datetime

from django.db import transaction

from catalog.ingest.derive import lock_backend
from catalog.ingest.reports import ReportReader
from catalog.models import Backend, Job, Run, SuiteState
from catalog.models.runs import RunQuerySet
from catalog.rules.branch_state import BranchState, after_run, evidence_in

_BATCH = 500


@transaction.atomic
def prune(backend: Backend, before: datetime, *, dry_run: bool = False) -> int:
    """Deletes the backend's needless runs and finished jobs from before a date, and counts those runs."""
    backend = lock_backend(backend)
    shaping = Run.objects.shaping_the_matrix_of(backend)
    aside = backend.runs.filter(started_at__lt=before).exclude(pk__in=shaping.values("pk"))
    keys = sorted(set(aside.values_list("pk", flat=True)) - set(_states_of_base_branches(backend)))
    keys += [key for state in backend.states.all() for key in _quiet_runs(state, before)]
    if not dry_run:
        for start in range(0, len(keys), _BATCH):
            Run.objects.filter(pk__in=keys[start : start + _BATCH]).delete()
        backend.jobs.filter(finished_at__lt=before).exclude(state__in=Job.PENDING).delete()
    return len(keys)


def _states_of_base_branches(backend: Backend) -> Iterator[int]:
    """Yields the ids of the runs that a gate may need as a base.

    They go back to a run that skipped nothing, since a gate holds a skipped case to its last result.
    """
    bases = backend.runs.exclude(base_branch="").values("base_branch")
    settled: set[tuple[str, str, str]] = set()
    seen_skips: set[tuple[tuple[str, str, str], str]] = set()
    runs = backend.runs.standing().with_every_shard().filter(branch__in=bases)
    retried = _retried_with_skips(runs)
    oldest: dict[tuple[str, str, str], int] = {}
    for run in runs:  # newest first
        series = (run.branch, run.base_branch, run.suite)
        if series in settled:
            continue
        oldest[series] = run.pk
        if run.partial or run.pk in retried or (series, run.skips_digest) not in seen_skips:
            yield run.pk
        if not run.partial:
            seen_skips.add((series, run.skips_digest))
            if "skipped" not in run.counts:
                settled.add(series)
    # A case that a branch always skipped is held to the default branch before that branch's first run.
    yield from oldest.values()


def _retried_with_skips(runs: RunQuerySet) -> set[int]:
    """Returns the ids of the runs that were retried and skip some case.

    A replaced attempt of these may have the last result of a case that is now skipped.
    """
    return set(runs.filter(counts__has_key="skipped").retried().values_list("pk", flat=True))


def _quiet_runs(state: SuiteState, before: datetime) -> Iterator[int]:
    """Yields the ids of the runs that changed no case. A replay without them gives the same history."""
    if state.base_run is None:
        return
    in_history = {
        key
        for rows in (state.changes, state.turns, state.mentions, state.timings)
        for key in rows.values_list("run", flat=True).distinct()
    }
    runs = Run.objects.shaping_the_matrix_of(state.backend).filter(suite=state.suite, started_at__lt=before)
    needed = in_history | _retried_with_skips(runs)
    reader = ReportReader()
    current: BranchState = {}
    earlier_outcomes = None
    for run in runs.before(state.base_run):
        current = after_run(current, evidence_in(reader.current(run)), partial=run.partial)
        outcomes = {
            case: (evidence.domain, evidence.result.op, evidence.result.lowered, evidence.result.outcome)
            for case, evidence in current.items()
        }
        if outcomes == earlier_outcomes and run.pk not in needed:
            yield run.pk
        earlier_outcomes = outcomes
