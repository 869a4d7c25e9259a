"""Keeps the list of workers and their backends, from their heartbeats."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone
from msgspec.structs import asdict

from catalog.ingest import Conflict
from catalog.jobs.leases import take_back_from
from catalog.jobs.queueing import JobRequest, cancel, is_usual, most_telling_first, queue
from catalog.models import Job, Offer, Token, Worker
from runners.fleet.messages import Heartbeat, Offered


@transaction.atomic
def hear(beat: Heartbeat, token: Token) -> None:
    """Notes a worker's heartbeat and offers, and queues jobs for a backend whose version is new."""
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
    if upgraded and beat.measure_new_versions:
        _measure_new_versions(worker, upgraded)
    if upgraded:
        _cancel_jobs_for_vanished_versions()
    if beat.starting:
        take_back_from(worker.name, lost=True)


def _measure_new_versions(worker: Worker, offers: Sequence[Offered]) -> None:
    requests = [
        JobRequest(offer.slug, suite, version=offer.version)
        for offer in offers
        for suite in offer.suites
        if is_usual(offer.slug, suite)
    ]
    versions = ", ".join(offer.version for offer in offers)
    queue(most_telling_first(requests), f"version {versions} on {worker}"[:300])


def _store_offers(worker: Worker, offers: Sequence[Offered]) -> list[Offered]:
    """Stores what the worker offers, and returns the offers whose version has changed."""
    stored = {offer.slug: offer for offer in worker.offers.all()}
    withdrawn = worker.offers.filter(available=True).exclude(slug__in=[offer.slug for offer in offers])
    withdrawn.update(available=False)
    for offer in offers:
        facts = asdict(offer) | {"available": True}
        if any(getattr(stored.get(offer.slug), name, None) != value for name, value in facts.items()):
            worker.offers.update_or_create(slug=offer.slug, defaults=facts)
    return [offer for offer in offers if offer.slug in stored and stored[offer.slug].version != offer.version]


def _cancel_jobs_for_vanished_versions() -> None:
    has_it = Offer.objects.filter(slug=OuterRef("backend__slug"), version=OuterRef("version"))
    cancel(Job.objects.filter(state=Job.State.QUEUED).exclude(version="").exclude(Exists(has_it)))
