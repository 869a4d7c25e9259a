"""What a reader must know about a comparison before trusting its verdict."""

from collections.abc import Callable, Iterator

from catalog.common.revisions import short_revision
from catalog.formats.checking import some
from catalog.queries.baselines import Baseline
from catalog.queries.comparison import SuiteComparison

Quote = Callable[[str], str]  # keeps a user's text from becoming markup


def notices_of(comparison: SuiteComparison, quote: Quote = str) -> Iterator[str]:
    """Yields a sentence for each thing that was unusual about the comparison."""
    for run in (*comparison.base.runs, *comparison.head.runs):
        if run.withdrawn_at:
            yield f"{run} was withdrawn on {run.withdrawn_at:%Y-%m-%d}. Its results count nowhere else."
    if comparison.baseline:
        yield from _about_the_baseline(comparison, comparison.baseline, quote)
    name = _name_of(comparison, quote)
    if job := comparison.job_out_of_time:
        yield f"Of {name}, {job} ran out of time after {job.cases_done:,} of {job.cases_total:,} cases."
    if starved := comparison.timing_changes.starved:
        yield (
            f"Of {name}, {starved:,} timing(s) were starved, and are not compared: "
            "other programs took the cores. Time again on an idle machine."
        )
    if cases := comparison.timing_changes.starved_in_base:
        yield (
            f"Of {name}, {len(cases):,} timing(s) are not compared, because too many of the base's were "
            f"starved: {quote(some(cases))}. Time the base on an idle machine."
        )


def _about_the_baseline(comparison: SuiteComparison, baseline: Baseline, quote: Quote) -> Iterator[str]:
    run = baseline.run
    name = _name_of(comparison, quote)
    branch = quote(baseline.branch) or "the default branch"
    if not (run.branch or run.base_branch or run.withdrawn_at):
        yield f"The run of {name} names no branch, so it counts as the default branch's."
    if not run.complete:
        absent = sorted(set(range(1, run.shards + 1)) - set(run.uploads.values_list("shard", flat=True)))
        yield f"Of {name}, shard {some(absent)} of {run.shards} has not come."
    elif not comparison.has_baseline:
        if comparison.has_shared_cases:
            yield f"No baseline for {name}: none of its cases passes on {branch}, so no pass could be lost."
        else:
            yield f"No baseline for {name}: no earlier run on {branch} has these cases. Nothing was compared."
    if run.flaky and run.uploads.count() > run.shards_in:
        cases = quote(some(run.flaky))
        yield (
            f"Of {name}, the last attempt counts. "
            f"These cases are flaky, or both passed and failed in its attempts: {cases}."
        )
    if not comparison.base.runs:
        return
    if baseline.lacks_base_branch:
        asked = quote(run.base_branch)
        yield f"The base branch {asked} has no results of {name}, so {branch} stands in for it."
    last = comparison.base.runs[-1]
    if last.base_branch:
        yield f"The base branch {branch} has no builds of {name}, so {last}, of its pull request, stands in."
    yield from _about_the_revision(comparison, baseline, quote)
    if number := len(comparison.skipped_by_base.cases):
        where = "there, or else on the default branch" if baseline.branch else "there"
        yield f"In {name}, {number:,} case(s) that {branch} now skips are held to their last results {where}."


def _about_the_revision(comparison: SuiteComparison, baseline: Baseline, quote: Quote) -> Iterator[str]:
    """Says what stood in for the base revision."""
    run, last = baseline.run, comparison.base.runs[-1]
    name = _name_of(comparison, quote)
    branch = quote(baseline.branch) or "the default branch"
    revision = quote(short_revision(run.base_revision))
    stands_in = f"so {last} of {branch} stands in for it."
    caveat = "What changed between the two shows here too."
    if baseline.has_base_revision_in_part:
        yield f"The base revision was measured only in part in {name}. Earlier ones stand in for the rest."
    if skipped := baseline.skipped_at_base_revision:
        if last not in skipped:  # or else it is the baseline itself, and the notice of its skips tells
            yield f"The base revision {revision} skipped every case of {name}, {stands_in} {caveat}"
    elif baseline.lacks_base_revision:
        yield f"The base revision {revision} was never measured in {name}, {stands_in} {caveat}"
    elif baseline.moment == "arrival":
        yield f"No results of {name} on {branch} are older than this run, so it is held against later ones."
    if run.base_branch and not run.base_revision and comparison.gate == "fail":
        yield (
            f"The run of {name} names no base revision, {stands_in} "
            "What that branch gained meanwhile shows here too. Give the base revision to rule that out."
        )
    newer = baseline.left_out_by_the_clock if run.base_branch and comparison.gate != "fail" else None
    if newer:
        yield (
            f"In {name}, {newer} of {branch} came first, but started later, so it is left out. If the clock "
            "of the pull request's host is slow, a lost pass may go unseen. A measured base revision rules "
            "that out."
        )


def _name_of(comparison: SuiteComparison, quote: Quote) -> str:
    return f"{quote(comparison.suite)} on {quote(comparison.head.backend.slug)}"
