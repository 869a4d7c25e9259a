"""What is going on now, for the pages that follow it."""

from collections.abc import Sequence

from django.db.models import Count, Max

from catalog.formats.checking import fingerprint
from catalog.models import Backend, ContractEdit, Job, Run, StoredDeclaration, Upload, WatchedModel, Worker
from catalog.queries.fleet import Fleet


def pending_jobs() -> list[Job]:
    """Returns the queued and running jobs, oldest first."""
    pending = Job.objects.filter(state__in=Job.PENDING).select_related("backend").defer("log")
    return Fleet().explained(pending.order_by("pk"))


def last_jobs(backends: Sequence[Backend], pending: Sequence[Job]) -> dict[int, Job]:
    """Returns the job to show for each backend id: the one in progress, or else the last, if it failed."""
    last = Job.objects.filter(backend__in=backends).values("backend").annotate(last=Max("pk")).values("last")
    errored = Job.objects.filter(pk__in=last).exclude(error="")
    foremost_last = sorted(pending, key=lambda job: (job.state == Job.State.RUNNING, -job.pk))
    return {job.backend_id: job for job in (*errored, *foremost_last)}


def activity_fingerprint(pending: list[Job]) -> str:
    """Returns a text that changes whenever runs, jobs or watched models do, a job's progress aside."""
    marks = (
        Upload.objects.aggregate(last=Max("pk"))["last"],
        Run.objects.exclude(withdrawn_at=None).count(),
        *(
            model.objects.aggregate(last=Max("pk"))["last"]
            for model in (Job, StoredDeclaration, ContractEdit)
        ),
        WatchedModel.objects.aggregate(Count("pk"), Max("sent_at")),
        *(f"{job.pk}{job.state}{job.obstacle}" for job in pending),
        *Worker.objects.live().values_list("pk", flat=True),
    )
    return fingerprint(marks)
