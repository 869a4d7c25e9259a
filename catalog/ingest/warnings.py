"""Tells an uploader when a report will not do to the matrix what they may expect."""

from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from django.db.models import Q, QuerySet

from catalog.formats.checking import some
from catalog.ingest.new_ops import named_ops, warnings_about_ops
from catalog.models import CaseResult, Op, OpVersion, Run
from catalog.rules.branch_state import default_branches
from catalog.rules.suite_evidence import is_in_modules
from runners.common.dtypes import canonical_dtype
from runners.documents import DEFAULT_DOMAIN, FAILURES, Report


def leaving_cases(run: Run, shards: list[Report]) -> list[str]:
    """Returns the cases that the matrix will lose to this run. Call it before the matrix follows the run."""
    if run.partial or not run.complete or not run.on_default_branch or _newer_complete_run(run):
        return []
    replaced = _shown_cases(run).filter(Q(partial_run=None) | Q(partial_run__started_at__lte=run.started_at))
    sent = {result.case for shard in shards for result in shard.results}
    return sorted(set(replaced.values_list("case", flat=True)) - sent)


def warnings_about_run(run: Run, shards: list[Report], leaving: list[str]) -> Iterator[str]:
    """Yields warnings about the run's shards, branch and effect.

    Call it before the matrix follows the run.
    """
    if not run.complete:
        absent = sorted(set(range(1, run.shards + 1)) - {shard.shard for shard in shards})
        yield f"{run.shards_in} of {run.shards} shards are in. The run counts after shard {some(absent)}."
    versions = {shard.backend.version or "none" for shard in shards}
    if len(versions) > 1:
        yield f"Its shards ran on different versions of the backend: {', '.join(sorted(versions))}."
    if not run.on_default_branch:
        yield from _warnings_about_branch(run)
        return
    if newer := _newer_complete_run(run):
        yield f"{newer} started later, so this one enters the history and not the matrix."
        return
    if run.complete and "skipped" in run.counts:
        yield from _warnings_about_skips(run, shards)
    if leaving:
        sent, shown = sum(run.counts.values()), _shown_cases(run).count()
        yield (
            f"Its {sent:,} case(s) replace all {shown:,} that this suite had. "
            "To keep the others, send it as a partial run, or under another suite. "
            f"{len(leaving):,} will leave the matrix: {some(leaving)}."
        )


def _newer_complete_run(run: Run) -> Run | None:
    runs = Run.objects.shaping_the_matrix_of(run.backend).filter(suite=run.suite, partial=False)
    return runs.after(run).last()


def _shown_cases(run: Run) -> QuerySet[CaseResult]:
    return CaseResult.objects.filter(state__backend=run.backend, state__suite=run.suite)


def _warnings_about_branch(run: Run) -> Iterator[str]:
    if not run.base_branch:
        default = run.backend.default_branch or "main or master"
        yield f"The matrix shows {default}, so a run of the branch {run.branch} does not change it."
    elif run.branch in default_branches(run.backend.default_branch):  # elsewhere it is no surprise
        yield f"It has the base branch {run.base_branch}, so it is a pull request, and not in the matrix."


def _warnings_about_skips(run: Run, shards: list[Report]) -> Iterator[str]:
    passed = set(_shown_cases(run).filter(outcome="pass").values_list("case", flat=True))
    skips = {result.case for shard in shards for result in shard.results if result.outcome == "skipped"}
    sent = {result.case for shard in shards for result in shard.results}
    in_skipped_modules = {case for case in passed - sent if is_in_modules(case, skips)}
    skipped = sorted((passed & skips) | in_skipped_modules)
    advice = "A gate holds pull requests to the last pass. If the host lacked its device, withdraw this run."
    if run.is_all_skipped:
        yield f"Every case of this run is skipped, so it shows nothing about the backend. {advice}"
    elif skipped:
        yield f"{len(skipped):,} case(s) that passed are now skipped: {some(skipped)}. {advice}"


def warnings_about_retry(replaced: Report, report: Report) -> Iterator[str]:
    """Yields warnings if a higher attempt looks like another job of the pipeline, and not a retry."""
    advice = "If that was another job of this pipeline, give each a shard, a suite or a key of its own."
    lost = {result.case for result in replaced.results} - {result.case for result in report.results}
    if report.shards == 1 and lost:
        yield (
            f"It replaces attempt {replaced.attempt} of this key, and lacks {len(lost):,} of its cases. "
            f"{advice}"
        )
    failed = {result.case for result in replaced.results if result.outcome in FAILURES}
    passed = {result.case for result in report.results if result.outcome == "pass"}
    if mended := sorted(failed & passed):
        yield (
            f"{len(mended):,} case(s) failed in attempt {replaced.attempt} of this key and now pass: "
            f"{some(mended)}. {advice}"
        )


def warnings_about_names(run: Run, report: Report) -> Iterator[str]:
    """Yields warnings about ops, types and versions that the catalog lacks.

    Call it before the ops are added.
    """
    if not run.on_default_branch:
        fate = "not added, because this run is not on the default branch"
    elif run.complete:
        fate = "added and marked as such"
    else:
        fate = "added and marked as such once the run is complete"
    distinct = set(map(attrgetter("domain", "op", "version", "dtype"), report.results))
    yield from warnings_about_ops(named_ops(report, ((domain, op) for domain, op, *_ in distinct)), fate)
    usual = report.domain or DEFAULT_DOMAIN
    yield from _warnings_about_facets({(domain or usual, *rest) for domain, *rest in distinct})


def _warnings_about_facets(tried: set[tuple[Any, ...]]) -> Iterator[str]:
    """Warns of each type or version that the catalog lacks, whose evidence the filters would miss.

    `tried` has the domain, op, version and type of each case.
    """
    ops = Op.objects.filter(domain__name__in={domain for domain, *_ in tried})
    versions: dict[tuple[str, str | None], set[int]] = defaultdict(set)
    allowed: dict[str, set[str]] = defaultdict(set)
    for domain, op, since, dtypes in OpVersion.objects.filter(op__in=ops).values_list(
        "op__domain__name", "op__name", "since", "dtypes"
    ):
        versions[domain, op].add(since)
        allowed[domain].update(dtypes)
    odd_types = {
        _with_type_meant(dtype, allowed[domain])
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


def _with_type_meant(dtype: str, allowed: set[str]) -> str:
    meant = canonical_dtype(dtype)
    return f"{dtype} (did you mean {meant}?)" if meant in allowed else dtype
