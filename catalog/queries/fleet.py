"""Which workers there are, and which of them can take a job."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from catalog.models import Job, Offer, SchedulerRound, Worker
from runners.backends import runner_of
from runners.suites import all_suites, suites_of


def can_take(offer: Offer, job: Job) -> bool:
    """True if the offer has the job's backend, suite and version. A command cannot run only some ops."""
    return (
        offer.available
        and job.backend.slug in (offer.slug, offer.alias)
        and job.suite in offer.suites
        and job.version in ("", offer.version)
        and not (job.ops and offer.is_command)
    )


class Fleet:
    """The workers, their offers and their running jobs. Each is read once, when it is first asked for."""

    @cached_property
    def offers(self) -> list[Offer]:
        return list(Offer.objects.filter(available=True).select_related("worker"))

    @cached_property
    def running(self) -> list[Job]:
        return list(Job.objects.filter(state=Job.State.RUNNING).select_related("backend"))

    @cached_property
    def last_round(self) -> SchedulerRound | None:
        """The scheduler's latest round, or None if no scheduler is running."""
        found = SchedulerRound.objects.first()
        return found if found and found.is_recent else None

    @property
    def slugs(self) -> list[str]:
        return sorted({offer.slug for offer in self.offers})

    @property
    def suites(self) -> list[str]:
        offered = [suite for offer in self.offers for suite in offer.suites]
        return list(dict.fromkeys([*all_suites(), *offered]))

    def suites_of(self, slug: str) -> list[str]:
        """Returns the backend's suites. A built-in backend has them even before any host offers it."""
        runner = runner_of(slug)
        offered = [suite for offer in self.offers if offer.slug == slug for suite in offer.suites]
        return list(dict.fromkeys(offered or (suites_of(runner) if runner else ())))

    def is_command(self, slug: str, suite: str) -> bool:
        return any(offer.is_command and offer.slug == slug and suite in offer.suites for offer in self.offers)

    def takers(self, job: Job) -> list[Offer]:
        """Returns the offers of live workers that can take the job."""
        return [offer for offer in self.offers if offer.worker.status == "live" and can_take(offer, job)]

    def has_idle_taker(self, job: Job) -> bool:
        return any(not self._is_busy(offer) for offer in self.takers(job))

    def _is_busy(self, offer: Offer) -> bool:
        """True if a running job has the offer's worker or its device."""
        device = (offer.worker.host, offer.place)
        return any(job.worker == offer.worker.name or (job.host, job.place) == device for job in self.running)

    def explained(self, jobs: Iterable[Job]) -> list[Job]:
        """Sets the `obstacle` of those that wait for more than their turn."""
        found = list(jobs)
        for job in found:
            if job.state != Job.State.QUEUED:
                continue
            if not self.takers(job):
                job.obstacle = f"No live host has {job.backend} {job.version}".strip() + "."
            elif self.last_round and not self.last_round.broker_answered:
                job.obstacle = "The broker does not answer."
        return found

    def hosts(self) -> Sequence[tuple[Worker, list[Offer], Job | None]]:
        """Returns each worker with its offers and its running job."""
        offers: dict[int, list[Offer]] = defaultdict(list)
        for offer in self.offers:
            offers[offer.worker_id].append(offer)
        jobs = {job.worker: job for job in self.running}
        return [(worker, offers[worker.pk], jobs.get(worker.name)) for worker in Worker.objects.all()]
