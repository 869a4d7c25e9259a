"""The gate over all the runs of one key."""

from collections.abc import Sequence
from dataclasses import dataclass

from catalog.models import Run
from catalog.queries.comparison import Comparison, against_its_base
from catalog.rules.differences import Verdict, overall


@dataclass(frozen=True)
class Gate:
    comparisons: Sequence[Comparison]
    absent: Sequence[str] = ()  # backends that were asked for, and have sent nothing
    usual: Sequence[str] = ()  # what the last pipeline like this one had, and this one lacks

    @property
    def verdict(self) -> Verdict:
        return "incomplete" if self.absent else overall(each.gate for each in self.comparisons)


def gate_of(key: str, backends: Sequence[str], *, timings: bool = False) -> Gate:
    runs = list(
        Run.objects.standing().filter(key=key).select_related("backend").order_by("backend__slug", "suite")
    )
    absent = sorted(set(backends) - {run.backend.slug for run in runs})
    return Gate(
        [against_its_base(run, timings=timings) for run in runs], absent, [] if backends else _usual(runs)
    )


def _usual(runs: Sequence[Run]) -> list[str]:
    """Nothing says which backends a pipeline has, so the one before it is the best guide."""
    if not runs:
        return []
    first = min(runs, key=lambda run: (run.started_at, run.pk))
    earlier = Run.objects.standing().before(first).exclude(key__in=("", first.key))
    alike = earlier.filter(backend=first.backend, suite=first.suite)
    last = alike.filter(base_branch=first.base_branch).first() or alike.first()
    theirs = earlier.filter(key=last.key).values_list("backend__slug", "suite") if last else ()
    return [
        f"{suite} on {slug}"
        for slug, suite in sorted(set(theirs) - {(run.backend.slug, run.suite) for run in runs})
    ]
