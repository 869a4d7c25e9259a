"""Changes to the matrix that bring no new report."""

from django.db import transaction
from django.utils import timezone

from catalog.ingest.declare import link_declared
from catalog.ingest.derive import derive_from, lock_backend, replay_to_end
from catalog.ingest.flaky import mark_flaky_around
from catalog.ingest.reports import ReportReader
from catalog.models import Backend, Run


@transaction.atomic
def withdraw(run: Run) -> None:
    """Takes a run out of the matrix and its history.

    The reports stay, as the record of what was withdrawn, and the key is free again.
    """
    backend = lock_backend(run.backend)
    if backend.runs.standing().filter(pk=run.pk).update(withdrawn_at=timezone.now()):
        run = backend.runs.get(pk=run.pk)
        reader = ReportReader()
        if run.complete and run.on_default_branch:
            derive_from(run, reader)
        mark_flaky_around(run, reader)


@transaction.atomic
def rebuild(backend: Backend) -> None:
    """Derives all of a backend's tables again, from its stored reports and its declaration."""
    backend = lock_backend(backend)
    backend.states.all().delete()
    for suite in sorted(set(backend.runs.values_list("suite", flat=True))):
        replay_to_end(backend, suite, None, ReportReader())
    link_declared(backend)
