"""Reads a run's stored reports for ingest, and keeps the last few decoded."""

from datetime import datetime

from catalog.formats.report import ReceivedReport, stored_report
from catalog.models import Run, Upload
from runners.documents import Report

_KEPT = 3  # runs. A long replay must not hold them all


class ReportReader:
    """Decodes a stored report once, for all the steps of one change."""

    def __init__(self, received: ReceivedReport | None = None) -> None:
        self._received = {received.digest: received.report} if received else {}
        self._decoded: dict[int, dict[str, Report]] = {}

    def uploads(self, run: Run) -> list[tuple[int, int, str]]:
        """Returns the shard, id and digest of each of the run's uploads, the lowest attempt first."""
        return list(run.uploads.order_by("attempt", "shard").values_list("shard", "pk", "digest"))

    def current(self, run: Run) -> list[Report]:
        """Returns each shard's highest attempt, as `Run.reports` does."""
        uploads = self.uploads(run)
        highest = {shard: key for shard, key, _ in uploads}
        return [self._report(run, key, digest) for shard, key, digest in uploads if highest[shard] == key]

    def every_attempt(self, run: Run) -> list[Report]:
        return [self._report(run, key, digest) for _, key, digest in self.uploads(run)]

    def former_start(self, run: Run) -> datetime:
        """Returns when the run counted as started before its last upload came, or a moment later."""
        uploads = list(run.uploads.order_by("pk").values_list("pk", "digest", "received_at"))
        starts = [self._report(run, key, digest).started_at or at for key, digest, at in uploads[:-1]]
        return max(run.started_at, min(starts, default=run.started_at))

    def _report(self, run: Run, key: int, digest: str) -> Report:
        if digest in self._received:
            return self._received[digest]
        known = self._decoded.pop(run.pk, {})
        self._decoded[run.pk] = known  # at the end, so that the first is the one least recently used
        if len(self._decoded) > _KEPT:
            del self._decoded[next(iter(self._decoded))]
        if digest not in known:
            known[digest] = stored_report(bytes(Upload.objects.get(pk=key).report))
        return known[digest]
