"""Works out which cases of some reports are the current ones, by the rules that a server follows."""

from collections.abc import Sequence

from runners.common.terminal import warn
from runners.documents import Report
from runners.faults.fault import Tried, tried_in

# By suite and name, each with the report that it is from.
CurrentCases = dict[tuple[str, str], tuple[Tried, Report]]


def current_cases(reports: Sequence[Report]) -> dict[str, CurrentCases]:
    """Returns each backend's current cases, by slug. The reports must come oldest first.

    A complete run replaces its suite's cases, and any other run adds to them.
    """
    suites: dict[tuple[str, str], CurrentCases] = {}
    for shards in _runs(reports):
        first = shards[0]
        cases = suites.setdefault((first.backend.slug, first.suite), {})
        if len(shards) < first.shards:
            given = f"{len(shards)} of {first.shards} shards were given"
            warn(f"warning: of {first.suite} on {first.backend.slug}, {given}.")
        elif not first.partial:
            cases.clear()
        cases |= {tried.place: (tried, shard) for shard in shards for tried in tried_in(shard)}
    backends: dict[str, CurrentCases] = {}
    for (slug, _), cases in sorted(suites.items()):
        if cases:
            backends.setdefault(slug, {}).update(cases)
    return backends


def _runs(reports: Sequence[Report]) -> list[list[Report]]:
    """Groups the reports into runs. A report without a key is a run by itself."""
    runs: dict[tuple[str, str, str | int], list[Report]] = {}
    for index, report in enumerate(reports):
        runs.setdefault((report.backend.slug, report.suite, report.key or index), []).append(report)
    return [_highest_attempts(run) for run in runs.values()]


def _highest_attempts(run: list[Report]) -> list[Report]:
    """Returns the highest attempt at each shard, with the lower attempts first."""
    by_shard = {report.shard: report for report in sorted(run, key=lambda report: report.attempt)}
    return sorted(by_shard.values(), key=lambda report: report.attempt)
