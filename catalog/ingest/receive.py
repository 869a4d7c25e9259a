"""Stores an upload, whole or not at all, as part of its run."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import msgspec
from django.db import transaction
from django.utils import timezone

from catalog.formats.checking import fingerprint
from catalog.formats.report import ReceivedReport
from catalog.ingest.derive import derive_from, lock_backend
from catalog.ingest.flaky import mark_flaky_around
from catalog.ingest.new_ops import OpName, named_ops
from catalog.ingest.reports import ReportReader
from catalog.ingest.rows import storable
from catalog.ingest.shared_domains import admit_ops
from catalog.ingest.shared_types import TypeGuard
from catalog.ingest.warnings import (
    leaving_cases,
    warnings_about_names,
    warnings_about_retry,
    warnings_about_run,
)
from catalog.models import Backend, Run, Upload
from runners.common.json_bytes import BadDocument
from runners.documents import Report, count_outcomes


class Conflict(BadDocument):
    """The report is sound, but contradicts one that is already stored."""


@dataclass(frozen=True)
class UploadReceipt:
    """What became of an upload."""

    run: Run
    changed: bool  # false for a repeat, and for an attempt that a higher one has overtaken
    warnings: list[str]
    overtaken: bool = False
    leaving: Sequence[str] = ()  # the cases that it took out of the matrix


@transaction.atomic
def receive(received: ReceivedReport, sender: str = "", limited_to: Sequence[str] = ()) -> UploadReceipt:
    """Stores a report in its run, and lets the matrix follow if that run shapes it.

    `limited_to` are the patterns of the backends that the sender's token is for, if it has a limit.
    """
    report = received.report
    backend = lock_backend(Backend.objects.get_or_create(slug=report.backend.slug)[0])
    run = _existing_run(backend, received) or _new_run(backend, report)
    earlier = dict(run.uploads.filter(shard=report.shard).values_list("attempt", "digest"))
    overtaken = report.attempt < max(earlier, default=0)
    if earlier.get(report.attempt) == received.digest:
        return UploadReceipt(run, changed=False, warnings=[], overtaken=overtaken)
    if report.attempt in earlier:
        raise Conflict(
            "attempt",
            f"key {report.key!r}, shard {report.shard}, attempt {report.attempt} is already stored, with "
            "other content. Send a higher attempt to replace it, or use another key.",
        )
    _check_belongs(run, report)

    reader = ReportReader(received)
    replaced = None
    if earlier:
        replaced = next((stored for stored in reader.current(run) if stored.shard == report.shard), None)
    _store_upload(run, received, sender)
    shards = reader.current(run)
    if not overtaken:
        _check_shards_are_disjoint(report, shards, is_retry=bool(earlier))
    _summarise(run, report, shards)

    leaving = leaving_cases(run, shards)
    warnings = [
        *received.warnings,
        *warnings_about_names(run, report),
        *warnings_about_run(run, shards, leaving),
    ]
    if replaced:
        warnings += warnings_about_retry(replaced, report)
    if overtaken:
        warnings = [f"Kept, but attempt {max(earlier)} of this shard has already replaced it."]
    if run.complete and run.on_default_branch:
        warnings += _update_matrix(backend, run, shards, reader, limited_to)
    mark_flaky_around(run, reader)
    return UploadReceipt(run, changed=not overtaken, warnings=warnings, overtaken=overtaken, leaving=leaving)


def _store_upload(run: Run, received: ReceivedReport, sender: str) -> None:
    Upload.objects.create(
        run=run,
        shard=received.report.shard,
        attempt=received.report.attempt,
        digest=received.digest,
        sender=sender,
        report=received.compressed,
    )


def _update_matrix(
    backend: Backend, run: Run, shards: list[Report], reader: ReportReader, limited_to: Sequence[str]
) -> list[str]:
    """Derives the tables again, and returns warnings about the ops and types that are held back."""
    ops = _ops_in(shards)
    warnings = admit_ops(ops, limited_to)
    guard = TypeGuard(backend, {domain for domain, _ in ops}, limited_to)
    derive_from(run, reader)
    return warnings + guard.settle()


def _ops_in(shards: list[Report]) -> set[OpName]:
    place = attrgetter("domain", "op")
    return {name for shard in shards for name in named_ops(shard, map(place, shard.results))}


def _existing_run(backend: Backend, received: ReceivedReport) -> Run | None:
    report = received.report
    runs = backend.runs.standing().filter(suite=report.suite)
    if report.key:
        return runs.filter(key=report.key).first()
    # Without a start time, the same content is another quiet night, not a repeat.
    return runs.filter(uploads__digest=received.digest).first() if report.started_at else None


def _shared_fields(report: Report) -> dict[str, Any]:
    """Returns what all the shards and attempts of a run must agree on."""
    return {
        "shards": report.shards,
        "partial": report.partial,
        "revision": report.revision or "",
        "branch": report.branch or "",
        "base_branch": report.base_branch or "",
    }


def _new_run(backend: Backend, report: Report) -> Run:
    return Run.objects.create(
        backend=backend,
        suite=report.suite,
        key=report.key or "",
        started_at=report.started_at or timezone.now(),
        **_shared_fields(report),
    )


def _check_belongs(run: Run, report: Report) -> None:
    for name, sent in _shared_fields(report).items():
        stored = getattr(run, name)
        if stored != sent:
            raise Conflict(
                name, f"{sent!r}, but the run with key {run.key!r} has {stored!r}. Use another key."
            )


def _check_shards_are_disjoint(report: Report, shards: list[Report], *, is_retry: bool) -> None:
    """Refuses a report with a case that another shard has too, but for two exceptions.

    A retry may divide the cases anew, and then takes them over from shards of an earlier attempt. And a test
    module that skips itself, or cannot be imported, is in every shard with the same outcome.
    """
    others = [
        other
        for other in shards
        if other.shard != report.shard and not (is_retry and other.attempt < report.attempt)
    ]
    seen = {result.case: (other.shard, result.outcome) for other in others for result in other.results}
    if not seen:
        return
    for index, result in enumerate(report.results):
        shard, outcome = seen.get(result.case, (None, None))
        if shard and (outcome != result.outcome or outcome == "pass"):
            problem = f"{result.case!r} is named twice; shard {shard} has it too."
            raise BadDocument(f"results[{index}].case", problem)


def _summarise(run: Run, report: Report, shards: list[Report]) -> None:
    """Brings the run's own fields up to date with its shards, of which `report` has just come."""
    described = max(shards, key=lambda shard: shard.attempt).backend
    run.started_at = min(run.started_at, report.started_at or timezone.now())
    run.shards_in = len(shards)
    # A retry may correct it, and a shard may lack a clone to ask.
    is_latest = report.attempt == max(shard.attempt for shard in shards)
    if report.base_revision and (is_latest or not run.base_revision):
        run.base_revision = report.base_revision
    results = {result.case: result for shard in shards for result in shard.results}.values()
    run.counts = count_outcomes(results)
    run.skips_digest = fingerprint(sorted(result.case for result in results if result.outcome == "skipped"))
    run.backend_version = described.version or ""
    run.device = described.device or ""
    run.driver = storable(described.driver or "")
    run.capabilities = list(map(storable, described.capabilities))
    run.software, run.mapped = described.software, described.mapped
    run.runner = described.runner or ""
    run.options = _as_texts(described.options)
    run.libraries = _as_texts(described.libraries)
    run.save()


def _as_texts(values: dict[str, Any]) -> dict[str, str]:
    return {
        storable(key): storable(value if isinstance(value, str) else msgspec.json.encode(value).decode())
        for key, value in values.items()
    }
