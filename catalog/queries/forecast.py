"""Says what is being measured, when each waiting job starts, and about how long is left."""

from collections.abc import Iterable, Sequence

from django.utils import timezone

from catalog.models import Job
from catalog.queries.fleet import Fleet
from catalog.queries.job_costs import JobCosts

_SHARE_THAT_SHOWS_THE_PACE = 0.2  # of a job's cases
_SECONDS_AN_OP = 5  # for a job that is only about some ops
_SECONDS_OF_GRACE = 60  # beyond the expected time, before the page says that a job is late
_MOST_JOBS_NAMED = 3


class Forecast:
    """Plays the queue through: each job, oldest first, goes to the worker and device that are free first."""

    def __init__(self, pending: Sequence[Job], fleet: Fleet) -> None:
        self._running = [job for job in pending if job.state == Job.State.RUNNING]
        self._stuck = [job for job in pending if job.obstacle]
        self._costs = JobCosts()
        self._waits: dict[int, float] = {}  # seconds until a job starts, by its id
        self._worker_free_in: dict[str, float] = {}
        self._device_free_in: dict[tuple[str, str], float] = {}
        for job in self._running:
            self._book(job.worker, (job.host, job.place), until=max(self._seconds_left(job), 0))
        for job in pending:
            if job.state == Job.State.QUEUED and not job.obstacle:
                self._plan(job, fleet)
        self.note_starts(pending)

    def note_starts(self, jobs: Iterable[Job]) -> None:
        """Sets `starts_in` of those that only wait for their turn, unless a late job makes that a guess."""
        if any(map(self._is_overdue, self._running)):
            return
        for job in jobs:
            if job.state == Job.State.QUEUED and job.pk in self._waits:
                job.starts_in = duration_in_words(self._waits[job.pk])

    @property
    def summary(self) -> str:
        """A line for the top of a page. It is empty while nothing runs or is about to."""
        if not self._worker_free_in:
            return ""
        sentences = [self._what_runs()]
        if len(self._waits) == 1:
            sentences.append("1 job waits.")
        elif self._waits:
            sentences.append(f"{len(self._waits):,} jobs wait.")
        in_all = duration_in_words(max(self._worker_free_in.values()))
        if any(map(self._is_overdue, self._running)):
            sentences.append("How long is left is not known.")
        elif self._stuck:
            sentences.append(f"These should be done in {in_all}.")
        else:
            sentences.append(f"All should be done in {in_all}.")
        if self._stuck:
            sentences.append(f"{len(self._stuck):,} more cannot start.")
        return " ".join(sentences)

    def _what_runs(self) -> str:
        if not self._running:
            return "Starting the next job."
        if len(self._running) > _MOST_JOBS_NAMED:
            return f"Measuring in {len(self._running)} jobs."
        phrases = [f"{job.suite} on {job.backend} ({self._time_left(job)})" for job in self._running]
        return f"Measuring {', '.join(phrases)}."

    def _time_left(self, job: Job) -> str:
        if self._is_overdue(job):
            return "taking longer than expected"
        return f"{duration_in_words(self._seconds_left(job))} left"

    def _is_overdue(self, job: Job) -> bool:
        return self._seconds_left(job) < -_SECONDS_OF_GRACE

    def _plan(self, job: Job, fleet: Fleet) -> None:
        starts = []
        for offer in fleet.takers(job):
            worker, device = offer.worker.name, (offer.worker.host, offer.place)
            wait = max(self._worker_free_in.get(worker, 0), self._device_free_in.get(device, 0))
            starts.append((wait, worker, device))
        if starts:
            wait, worker, device = min(starts)
            self._waits[job.pk] = wait
            self._book(worker, device, until=wait + self._seconds_in_all(job))

    def _book(self, worker: str, device: tuple[str, str], until: float) -> None:
        self._worker_free_in[worker] = until
        self._device_free_in[device] = until

    def _seconds_in_all(self, job: Job) -> float:
        whole_suite = self._costs.seconds(job.backend.slug, job.suite)
        return min(whole_suite, _SECONDS_AN_OP * len(job.ops)) if job.ops else whole_suite

    def _seconds_left(self, job: Job) -> float:
        """Returns the rest of a running job's time, by its own pace once it has come far enough.

        Until then it is what remains of the expected time, which is negative when that has passed.
        """
        elapsed = (timezone.now() - job.started_at).total_seconds() if job.started_at else 0
        share_done = job.cases_done / job.cases_total if job.cases_total else 0
        if elapsed and share_done >= _SHARE_THAT_SHOWS_THE_PACE:
            return elapsed * (1 - share_done) / share_done
        return self._seconds_in_all(job) - elapsed


def duration_in_words(seconds: float) -> str:
    """Returns the time, rounded so that it does not look more exact than an estimate is."""
    minutes = round(seconds / 60)
    if seconds < 50:
        return "under a minute"
    if minutes == 1:
        return "about a minute"
    if minutes < 15:
        return f"about {minutes} minutes"
    if minutes < 100:
        return f"about {5 * round(minutes / 5)} minutes"
    return f"about {round(minutes / 60)} hours"
