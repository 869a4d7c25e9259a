"""What else is known of a fault: its nearest pass, when it began, and which other backends have it."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import QuerySet
from msgspec.structs import replace

from catalog.models import Backend, CaseResult, Op, OutcomeChange, Run
from catalog.queries.cases import ShownCase, shown_cases
from catalog.queries.faults import tried_among
from catalog.queries.freshness import Remembered
from runners.documents import FAILURES
from runners.faults.fault import Fault, Tried
from runners.faults.nearest import nearest_passing
from runners.faults.symptoms import symptom_of

MOST_COMPARED = 5000  # of a fault's cases, with other backends

_CASES_BY_UPLOADS: Remembered[frozenset[str]] = Remembered(8)


class Beginning(NamedTuple):
    run: Run  # the first since which some of its cases have failed
    run_before: Run | None  # in which they did not fail. None: they have failed since they were first tried

    @property
    def sentence(self) -> str:
        if self.run_before:
            return f"Failing since {self.run.label}, and not in {self.run_before.label}."
        return f"Failing since {self.run.label}, when it was first tried."


class Elsewhere(NamedTuple):
    """How a fault's cases end on another backend."""

    slug: str
    alike: int  # fail in the same way
    fail_otherwise: int
    passed: int
    refused: int


def shown(backend: Backend, cases: Sequence[Tried]) -> dict[tuple[str, str], ShownCase]:
    """By suite and name."""
    rows = _rows(cases).filter(state__backend=backend).values_list("state__suite", "case", "pk")
    places = {tried.place for tried in cases}
    found = shown_cases(backend, [pk for suite, case, pk in rows if (suite, case) in places])
    return {(case.run.suite, case.result.case): case for case in found}


def nearest_pass(backend: Backend, fault: Fault) -> Tried | None:
    example = fault.example
    passing = _of_ops([example]).filter(state__backend=backend, outcome="pass")
    in_its_suite = nearest_passing(example, tried_among(passing.filter(state__suite=example.suite)))
    return in_its_suite or nearest_passing(example, tried_among(passing))


def beginning(backend: Backend, fault: Fault) -> Beginning | None:
    places = {tried.place for tried in fault.cases}
    turns = OutcomeChange.objects.filter(state__backend=backend, after__in=FAILURES).exclude(
        before__in=FAILURES
    )
    in_order = turns.order_by("run__started_at", "run").values_list("state__suite", "case", "run")
    last_turns = {(suite, case): run for suite, case, run in in_order if (suite, case) in places}
    runs = Run.objects.shaping_the_matrix_of(backend)
    # One case of each suite stands for those that never did otherwise.
    always_failing = dict(sorted(places - last_turns.keys()))
    firsts = [_first_to_try(list(runs.filter(suite=suite)), case) for suite, case in always_failing.items()]
    first = runs.filter(pk__in=[*set(last_turns.values()), *(run.pk for run in firsts if run)]).first()
    if first is None:
        return None
    if first in firsts:
        return Beginning(first, None)
    case = next(case for (_, case), run in last_turns.items() if run == first.pk)
    earlier = runs.filter(suite=first.suite).before(first).reverse()
    return Beginning(first, next((run for run in earlier if _has_case(run, case)), None))


def elsewhere(backend: Backend, fault: Fault) -> list[Elsewhere]:
    """The backends that have tried some of its cases. Those that share the fault come first."""
    ours = {tried.place: tried.result for tried in fault.cases[:MOST_COMPARED]}
    rows = _rows(fault.cases[:MOST_COMPARED]).exclude(state__backend=backend).exclude(outcome="skipped")
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    columns = ("state__backend__slug", "state__suite", "case", "outcome", "message")
    for slug, suite, case, outcome, message in rows.values_list(*columns):
        if (own := ours.get((suite, case))) is None:
            continue
        if outcome not in FAILURES:
            counts[slug]["passed" if outcome == "pass" else "refused"] += 1
        elif symptom_of(replace(own, outcome=outcome, message=message)) == symptom_of(own):
            counts[slug]["alike"] += 1
        else:
            counts[slug]["fail_otherwise"] += 1
    found = (Elsewhere(slug, *(own[name] for name in Elsewhere._fields[1:])) for slug, own in counts.items())
    return sorted(found, key=lambda other: (-other.alike, other.slug))


def _rows(cases: Sequence[Tried]) -> QuerySet[CaseResult]:
    """Of any backend and suite."""
    return _of_ops(cases).filter(case__in={tried.result.case for tried in cases})


def _of_ops(cases: Sequence[Tried]) -> QuerySet[CaseResult]:
    """At least all the rows of these cases' ops. By their ids, or SQLite would read all of a backend's."""
    names = {tried.result.op for tried in cases}
    if None in names:
        return CaseResult.objects.all()
    return CaseResult.objects.filter(
        op__in=list(Op.objects.filter(name__in=names).values_list("pk", flat=True))
    )


def _first_to_try(runs: Sequence[Run], case: str) -> Run | None:
    """Reads few reports: a case that a suite has gained stays in its complete runs."""
    complete = [run for run in runs if not run.partial]
    index = bisect_left(complete, True, key=lambda run: _has_case(run, case))
    if index < len(complete):
        return complete[index]
    return next((run for run in runs if run.partial and _has_case(run, case)), None)


def _has_case(run: Run, case: str) -> bool:
    def names() -> frozenset[str]:
        return frozenset(result.case for report in run.reports() for result in report.results)

    return case in _CASES_BY_UPLOADS.get(tuple(run.uploads.values_list("digest", flat=True)), names)
