"""The gate over all the runs of one key, and what else that key should have had."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from catalog.models import Run
from catalog.models.runs import WITHOUT_PIPELINE
from catalog.queries.comparison import Strictness, SuiteComparison, against_its_base
from catalog.queries.usual_suites import suites_of_base, usual_suites, usual_suites_of_base
from catalog.rules.differences import GateVerdict, overall


class Awaited(NamedTuple):
    """A suite on a backend that a gate expects. An empty slug or suite is any."""

    slug: str
    suite: str = ""

    def __str__(self) -> str:
        return " on ".join(filter(None, (self.suite, self.slug)))


@dataclass(frozen=True)
class Gate:
    """The comparisons of a pipeline's runs, and what the pipeline lacks."""

    comparisons: Sequence[SuiteComparison]
    # What has not come, and makes the gate incomplete:
    absent: Sequence[Awaited] = ()  # though it was asked for
    absent_but_usual: Sequence[Awaited] = ()  # suites of a backend that was asked for
    # What has not come, and is only named:
    only_in_last_pipeline: Sequence[Awaited] = ()
    only_in_base: Sequence[Awaited] = ()
    usual_only_in_base: Sequence[Awaited] = ()  # those of them that the base's like pipelines have

    @property
    def verdict(self) -> GateVerdict:
        if self.absent or self.absent_but_usual:
            return "incomplete"
        return overall(comparison.gate for comparison in self.comparisons)

    @property
    def awaited(self) -> list[str]:
        return list(map(str, (*self.absent, *self.absent_but_usual, *self.only_in_last_pipeline)))


def gate_of(key: str, backends: Sequence[str], suites: Sequence[str], strictness: Strictness) -> Gate:
    """Returns the gate over the runs of a key.

    Each of the `backends` must have sent each of the `suites`, or without any, its usual ones.
    """
    runs = list(
        Run.objects.standing().filter(key=key).select_related("backend").order_by("backend__slug", "suite")
    )
    comparisons = [against_its_base(run, strictness) for run in runs]
    if not (backends or suites):
        return Gate(comparisons, only_in_last_pipeline=_lacking_since_last_pipeline(runs))
    came = {awaited for run in runs for awaited in _satisfied_by(run)}
    asked = {Awaited(slug, suite) for slug in backends or [""] for suite in suites or [""]}
    usual: set[Awaited] = set()
    in_base: set[Awaited] = set()
    usual_in_base: set[Awaited] = set()
    for slug, run in {run.backend.slug: run for run in runs}.items():
        if slug in backends and not suites:
            usual.update(Awaited(slug, suite) for suite in usual_suites(run))
            in_base.update(Awaited(slug, suite) for suite in suites_of_base(run))
            usual_in_base.update(Awaited(slug, suite) for suite in usual_suites_of_base(run))
    return Gate(
        comparisons,
        absent=sorted(asked - came),
        absent_but_usual=sorted(usual - came),
        only_in_base=sorted(in_base - usual - came),
        usual_only_in_base=sorted(usual_in_base - usual - came),
    )


def _satisfied_by(run: Run) -> list[Awaited]:
    """Returns each way of asking for something that this run answers."""
    return [Awaited(slug, suite) for slug in (run.backend.slug, "") for suite in (run.suite, "")]


def _lacking_since_last_pipeline(runs: Sequence[Run]) -> list[Awaited]:
    """Returns what the last pipeline had and these runs lack.

    Nothing says which backends a pipeline has, so the one before it is the best guide.
    """
    if not runs:
        return []
    first = min(runs, key=lambda run: (run.started_at, run.pk))
    earlier = Run.objects.standing().before(first).exclude(WITHOUT_PIPELINE).exclude(key=first.key)
    alike = earlier.filter(backend=first.backend, suite=first.suite)
    last = alike.filter(base_branch=first.base_branch).first() or alike.first()
    theirs = earlier.filter(key=last.key).values_list("backend__slug", "suite") if last else ()
    ours = {(run.backend.slug, run.suite) for run in runs}
    return [Awaited(slug, suite) for slug, suite in sorted(set(theirs) - ours)]
