"""Keeps the list of workers and their backends, from their heartbeats."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone
from msgspec.structs import asdict

from catalog.ingest import Conflict
from catalog.jobs.leases import take_back_from
from catalog.jobs.queueing import JobRequest, cancel, queue
from catalog.models import Job, Offer, Token, Worker
from runners.fleet.messages import Heartbeat, Offered


@transaction.atomic
def hear(beat: Heartbeat, token: Token) -> None:
    facts = {
        "host": beat.host,
        "identity": beat.identity,
        "token": token,
        "seen_at": timezone.now(),
        "stopped": beat.stopping,
    }
    worker, _ = Worker.objects.select_for_update().get_or_create(name=beat.name, defaults=facts)
    if worker.identity != beat.identity and worker.status == "live":
        raise Conflict("name", f"a live worker on {worker.host} is named {beat.name}. Give another --name.")
    Worker.objects.filter(pk=worker.pk).update(**facts)
    if worker.identity == beat.identity and worker.token_id != token.pk:  # the same worker, with a new token
        Job.objects.filter(worker=worker.name, state__in=Job.PENDING).update(token=token)
    upgraded = _store_offers(worker, beat.offers)
    if beat.measure_new_versions:
        for offer in upgraded:
            job_requests = [JobRequest(offer.slug, suite, version=offer.version) for suite in offer.suites]
            queue(job_requests, f"version {offer.version} on {worker}"[:300])
    if upgraded:
        _cancel_jobs_for_vanished_versions()
    if beat.starting:
        take_back_from(worker.name, lost=True)


def _store_offers(worker: Worker, offers: Sequence[Offered]) -> list[Offered]:
    """Gives those whose version is not the one that this worker had."""
    stored = {each.slug: each for each in worker.offers.all()}
    worker.offers.filter(available=True).exclude(slug__in=[each.slug for each in offers]).update(
        available=False
    )
    for offer in offers:
        facts = asdict(offer) | {"available": True}
        if any(getattr(stored.get(offer.slug), name, None) != value for name, value in facts.items()):
            worker.offers.update_or_create(slug=offer.slug, defaults=facts)
    by_slug = sorted(offers, key=lambda offer: offer.slug)  # the order in which backends are locked
    return [each for each in by_slug if each.slug in stored and stored[each.slug].version != each.version]


def _cancel_jobs_for_vanished_versions() -> None:
    has_it = Offer.objects.filter(slug=OuterRef("backend__slug"), version=OuterRef("version"))
    cancel(Job.objects.filter(state=Job.State.QUEUED).exclude(version="").exclude(Exists(has_it)))
