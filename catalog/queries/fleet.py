"""Which workers there are, and which of them can take a job."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from catalog.models import Job, Offer, SchedulerRound, Worker
from runners.backends import runner_of
from runners.suites import OPINFO_SUITE, SUITES, suites_of


def can_take(offer: Offer, job: Job) -> bool:
    return (
        offer.available
        and job.backend.slug in (offer.slug, offer.alias)
        and job.suite in offer.suites
        and job.version in ("", offer.version)
        and not (job.ops and offer.is_command)
    )


class Fleet:
    """As it is at the time of the first question."""

    @cached_property
    def offers(self) -> list[Offer]:
        return list(Offer.objects.filter(available=True).select_related("worker"))

    @cached_property
    def running(self) -> list[Job]:
        return list(Job.objects.filter(state=Job.State.RUNNING).select_related("backend"))

    @cached_property
    def last_round(self) -> SchedulerRound | None:
        """None if no scheduler is running."""
        found = SchedulerRound.objects.first()
        return found if found and found.is_recent else None

    @property
    def slugs(self) -> list[str]:
        return sorted({offer.slug for offer in self.offers})

    @property
    def suites(self) -> list[str]:
        return list(
            dict.fromkeys(
                [*SUITES, OPINFO_SUITE, *(suite for offer in self.offers for suite in offer.suites)]
            )
        )

    def suites_of(self, slug: str) -> list[str]:
        """A built-in backend can be asked for before any host has it."""
        runner = runner_of(slug)
        offered = [suite for offer in self.offers if offer.slug == slug for suite in offer.suites]
        return list(dict.fromkeys(offered or (suites_of(runner) if runner else ())))

    def is_command(self, slug: str, suite: str) -> bool:
        return any(each.is_command and each.slug == slug and suite in each.suites for each in self.offers)

    def takers(self, job: Job) -> list[Offer]:
        return [offer for offer in self.offers if offer.worker.status == "live" and can_take(offer, job)]

    def has_idle_taker(self, job: Job) -> bool:
        return any(
            all(
                busy.worker != offer.worker.name
                and (busy.host, busy.place) != (offer.worker.host, offer.place)
                for busy in self.running
            )
            for offer in self.takers(job)
        )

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
        offers: dict[int, list[Offer]] = defaultdict(list)
        for offer in self.offers:
            offers[offer.worker_id].append(offer)
        jobs = {job.worker: job for job in self.running}
        return [(worker, offers[worker.pk], jobs.get(worker.name)) for worker in Worker.objects.all()]
