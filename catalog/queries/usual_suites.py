"""The suites that a backend's pipelines usually have, and that a gate therefore waits for."""

from collections import Counter

from django.db.models import Q

from catalog.models import Run
from catalog.models.runs import WITHOUT_PIPELINE, RunQuerySet

_RUNS_READ = 1000
_MOST_COUNTED = 20  # branches or commits
_FEWEST_PULL_REQUESTS = 3  # fewer may all have lost a suite by accident


def usual_suites(run: Run) -> set[str]:
    """Returns the suites that other pull requests into the same branch have.

    While those are few, it returns the suites of that branch itself.
    """
    base = _runs_of_base(run)
    proposed = Run.objects.standing().filter(backend=run.backend, base_branch=run.base_branch)
    others = proposed.exclude(branch=run.branch).exclude(pk__in=base)
    pull_requests = _suites_by_branch(_of_like_pipelines(others, run))
    if not run.on_default_branch and len(pull_requests) >= _FEWEST_PULL_REQUESTS:
        return _common(pull_requests) & set(base.values_list("suite", flat=True))
    return usual_suites_of_base(run)


def usual_suites_of_base(run: Run) -> set[str]:
    """Returns the suites of the base branch's own pipelines that are like the run's."""
    base = _runs_of_base(run)
    builds = _of_like_pipelines(base, run)
    if not (run.on_default_branch or builds.exists()):  # it has only new suites, and may have lost the rest
        builds = base.filter(jobs=None)
    return _common(_suites_by_commit(builds))


def suites_of_base(run: Run) -> set[str]:
    """Returns all the suites that CI has sent for the run's base branch.

    What only workers measure is no part of a pipeline.
    """
    return set(_runs_of_base(run).filter(jobs=None).values_list("suite", flat=True))


def _runs_of_base(run: Run) -> RunQuerySet:
    runs = Run.objects.of_branch(run.backend, run.base_branch)
    return runs if runs.exists() else Run.objects.of_branch(run.backend)


def _of_like_pipelines(runs: RunQuerySet, run: Run) -> RunQuerySet:
    """Leaves out the run's own pipeline, and any that shares no suite with it, such as another workflow's."""
    own_suites = Run.objects.standing().filter(backend=run.backend, key=run.key).values("suite")
    others = runs.filter(jobs=None).exclude(key=run.key)
    sharing = others.filter(suite__in=own_suites)
    in_pipelines = sharing.exclude(WITHOUT_PIPELINE)
    is_like = Q(key__in=in_pipelines.values("key"))
    # Where most of these suites' runs have no pipeline key, such runs are the builds, and not cron's extras.
    if sharing.filter(WITHOUT_PIPELINE).count() > in_pipelines.count():
        is_like |= WITHOUT_PIPELINE
    return others.filter(is_like)


def _suites_by_branch(runs: RunQuerySet) -> list[set[str]]:
    """Returns the suites that each of the last branches has sent.

    Counting by branch keeps rebuilds from outvoting the rest.
    """
    suites: dict[str | int, set[str]] = {}
    for run in _last_to_arrive(runs):
        suites.setdefault(run.branch_or_pipeline, set()).add(run.suite)
    return list(suites.values())[-_MOST_COUNTED:]


def _suites_by_commit(runs: RunQuerySet) -> list[set[str]]:
    """Returns the suites in the first pipeline of each of the last commits.

    A later one may be a nightly build.
    """
    first_pipelines: dict[str | int, str] = {}
    suites: dict[str | int, set[str]] = {}
    for run in _last_to_arrive(runs):
        commit = run.revision or run.pipeline_key or run.pk
        if first_pipelines.setdefault(commit, run.pipeline_key) == run.pipeline_key:
            suites.setdefault(commit, set()).add(run.suite)
    return list(suites.values())[-_MOST_COUNTED:]


def _last_to_arrive(runs: RunQuerySet) -> list[Run]:
    """Returns the last runs to arrive, oldest first."""
    newest = runs.order_by("-pk").only("branch", "revision", "key", "suite")[:_RUNS_READ]
    return list(newest)[::-1]


def _common(pipelines: list[set[str]]) -> set[str]:
    """Returns the suites that come at least half as often as the commonest."""
    counts = Counter(suite for suites in pipelines for suite in suites)
    highest = max(counts.values(), default=0)
    return {suite for suite, count in counts.items() if 2 * count >= highest}
