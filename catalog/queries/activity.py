"""What is going on now, for the pages that follow it."""

from collections.abc import Sequence

from django.db.models import Max

from catalog.models import Backend, ContractEdit, Job, Run, StoredDeclaration, Upload


def pending_jobs() -> list[Job]:
    return list(Job.objects.filter(state__in=Job.PENDING).select_related("backend").order_by("pk"))


def last_jobs(backends: Sequence[Backend]) -> dict[int, Job]:
    """By backend id, the job to tell of: the one in progress, or else the last, if it failed."""
    last = Job.objects.filter(backend__in=backends).values("backend").annotate(last=Max("pk")).values("last")
    errored = Job.objects.filter(pk__in=last, state=Job.State.ERRORED)
    return {job.backend_id: job for job in (*errored, *reversed(pending_jobs()))}


def change_stamp(pending: list[Job]) -> str:
    """Differs whenever a page that shows runs or jobs is out of date, progress aside."""
    marks = (
        Upload.objects.aggregate(last=Max("pk"))["last"],
        Run.objects.exclude(withdrawn_at=None).count(),
        *(
            model.objects.aggregate(last=Max("pk"))["last"]
            for model in (Job, StoredDeclaration, ContractEdit)
        ),
        *(f"{job.pk}{job.state}" for job in pending),
    )
    return "-".join(map(str, marks))
