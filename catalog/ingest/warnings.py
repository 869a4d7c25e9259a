"""Tells an uploader when a report will not do to the matrix what they may expect."""

from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from catalog.ingest.new_ops import named_ops, some, warnings_about_ops
from catalog.models import CaseResult, Op, OpVersion, Run
from runners.documents import DEFAULT_DOMAIN, Report
from runners.dtypes import canonical_dtype

_CASES_WORTH_A_WARNING = 10


def warnings_about_run(run: Run, shards: list[Report]) -> Iterator[str]:
    """Call it before the matrix follows the run."""
    if not run.complete:
        absent = sorted(set(range(1, run.shards + 1)) - {shard.shard for shard in shards})
        yield f"{run.shards_in} of {run.shards} shards are in. The run counts after shard {some(absent)}."
    if len(versions := {shard.backend.version or "none" for shard in shards}) > 1:
        yield f"Its shards ran on different versions of the backend: {', '.join(sorted(versions))}."
    if not run.on_default_branch:
        if not run.base_branch:  # a pull request is meant to stay out
            default = run.backend.default_branch or "main or master"
            yield f"The matrix shows {default}, so a run of the branch {run.branch} does not change it."
        return
    complete_runs = Run.objects.shaping_the_matrix_of(run.backend).filter(suite=run.suite, partial=False)
    if newer := complete_runs.after(run).last():
        yield f"{newer} started later, so this one enters the history and not the matrix."
    elif run.complete and not run.partial:
        shown = CaseResult.objects.filter(state__backend=run.backend, state__suite=run.suite).count()
        if shown >= _CASES_WORTH_A_WARNING and (sent := sum(run.counts.values())) < shown / 2:
            yield (
                f"Its {sent:,} case(s) replace all {shown:,} that this suite had. If it was meant to update "
                'only its own, withdraw it and send it with "partial": true.'
            )


def warnings_about_retry(replaced: Report, report: Report) -> Iterator[str]:
    if report.shards == 1 and (
        lost := {each.case for each in replaced.results} - {each.case for each in report.results}
    ):
        yield (
            f"It replaces attempt {replaced.attempt} of this key, and lacks {len(lost):,} of its cases. "
            "If that was another job of this pipeline, give each a shard, a suite or a key of its own."
        )


def warnings_about_names(run: Run, report: Report) -> Iterator[str]:
    """Call it before the ops are added."""
    if not run.on_default_branch:
        fate = "not added, because this run is not on the default branch"
    else:
        fate = "added and marked as such" + ("" if run.complete else " once the run is complete")
    distinct = set(map(attrgetter("domain", "op", "version", "dtype"), report.results))
    yield from warnings_about_ops(named_ops(report, (each[:2] for each in distinct)), fate)
    usual = report.domain or DEFAULT_DOMAIN
    yield from _warnings_about_facets({(domain or usual, *rest) for domain, *rest in distinct})


def _warnings_about_facets(tried: set[tuple[Any, ...]]) -> Iterator[str]:
    """A type or a version that the catalog lacks makes evidence that the filters miss."""
    ops = Op.objects.filter(domain__name__in={domain for domain, *_ in tried})
    versions: dict[tuple[str, str | None], set[int]] = defaultdict(set)
    allowed: dict[str, set[str]] = defaultdict(set)
    for domain, op, since, dtypes in OpVersion.objects.filter(op__in=ops).values_list(
        "op__domain__name", "op__name", "since", "dtypes"
    ):
        versions[domain, op].add(since)
        allowed[domain].update(dtypes)
    odd_types = {
        f"{dtype} (did you mean {meant}?)" if (meant := canonical_dtype(dtype)) in allowed[domain] else dtype
        for domain, _, _, dtype in tried
        if dtype and allowed[domain] and dtype not in allowed[domain]
    }
    odd_versions = {
        f"{op}-{version}"
        for domain, op, version, _ in tried
        if version is not None and versions[domain, op] and version not in versions[domain, op]
    }
    if odd_types:
        yield f"Types that no op of their domain allows: {some(sorted(odd_types))}."
    if odd_versions:
        yield (
            f"Op versions that the catalog lacks: {some(sorted(odd_versions))}. `version` is the opset that "
            "introduced that form of the op; the model's own goes in `opset`."
        )
