"""Marks the cases that flip between a run's attempts, or between it and the last run of its revision."""

from collections.abc import Iterable

from catalog.ingest.reports import ReportReader
from catalog.models import Run
from catalog.models.runs import RunQuerySet
from catalog.rules.differences import flips
from runners.documents import Report

_MOST_FLAKY_CASES = 1000  # more is a broken host, not flakiness


def mark_flaky_around(run: Run, reader: ReportReader) -> None:
    """Marks a run that came, changed or was withdrawn, and the next run of its revision."""
    following = _of_its_revision(run).after(run).first()
    _mark_flaky(run, reader)
    if following:
        _mark_flaky(following, reader)


def _mark_flaky(run: Run, reader: ReportReader) -> None:
    attempts = reader.every_attempt(run)
    flaky = {result.case for report in attempts for result in report.results if result.flaky}
    if len(attempts) > run.shards_in:
        seen: dict[str, str] = {}
        for report in attempts:
            outcomes = _outcomes([report])
            flaky |= flips(outcomes, seen)
            seen |= outcomes
    if previous := _of_its_revision(run).before(run).last():
        flaky |= flips(_outcomes(reader.current(run)), _outcomes(reader.current(previous)))
    names = sorted(flaky)[:_MOST_FLAKY_CASES]
    if names != run.flaky:
        run.flaky = names
        run.save(update_fields=["flaky"])


def _of_its_revision(run: Run) -> RunQuerySet:
    """Returns the runs of the same revision, suite, version and device, oldest first.

    On another version or device, the same revision may rightly behave otherwise.
    """
    same = {
        name: getattr(run, name) for name in ("backend", "suite", "revision", "backend_version", "device")
    }
    return Run.objects.standing().filter(**same).exclude(revision="").order_by("started_at", "pk")


def _outcomes(reports: Iterable[Report]) -> dict[str, str]:
    return {result.case: result.outcome for report in reports for result in report.results}
