"""What else is known of a fault: its nearest pass, when it began, and which other backends have it."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from django.db.models import QuerySet
from msgspec.structs import replace

from catalog.models import Backend, CaseResult, Op, OutcomeChange, Run
from catalog.queries.cases import ShownCase, shown_cases
from catalog.queries.faults import tried_among
from catalog.queries.freshness import Remembered
from runners.documents import FAILURES, Result
from runners.faults.fault import Fault, Tried
from runners.faults.nearest import nearest_passing
from runners.faults.symptoms import symptom_of

MOST_COMPARED = 5000  # of a fault's cases, with other backends

_RESULTS_BY_UPLOADS: Remembered[dict[str, Result]] = Remembered(4)


class Beginning(NamedTuple):
    """The run since which a fault has been there, and the run before."""

    run: Run  # the first since which one of its cases has failed in this way
    run_before: Run | None  # the last to try that case before. None: there was none
    outcome_before: str

    @property
    def what_it_did(self) -> str:
        """How the case ended in the run before, in words."""
        words = {
            "pass": "passed",
            "unsupported": "was refused",
            "fallback": "fell back",
            "skipped": "was skipped",
        }
        return words.get(self.outcome_before, "failed in another way")

    @property
    def sentence(self) -> str:
        if self.run_before:
            return f"Failing since {self.run.label}. It {self.what_it_did} in {self.run_before.label}."
        return f"Failing since {self.run.label}, when it was first tried."


class Elsewhere(NamedTuple):
    """How a fault's cases end on another backend."""

    slug: str
    alike: int  # fail in the same way
    fail_otherwise: int
    passed: int
    refused: int


def shown(backend: Backend, cases: Sequence[Tried]) -> dict[tuple[str, str], ShownCase]:
    """Returns the cases as pages show them, by suite and name."""
    rows = _rows(cases).filter(state__backend=backend).values_list("state__suite", "case", "pk")
    places = {tried.place for tried in cases}
    found = shown_cases(backend, [pk for suite, case, pk in rows if (suite, case) in places])
    return {(case.run.suite, case.result.case): case for case in found}


def nearest_pass(backend: Backend, fault: Fault) -> Tried | None:
    """Returns the passing case that is most like the fault's example, from its own suite if possible."""
    example = fault.example
    passing = _of_ops([example]).filter(state__backend=backend, outcome="pass")
    in_its_suite = nearest_passing(example, tried_among(passing.filter(state__suite=example.suite)))
    return in_its_suite or nearest_passing(example, tried_among(passing))


def beginning(backend: Backend, fault: Fault) -> Beginning | None:
    """Finds when the fault began.

    It goes by the case of each suite whose outcome has been the same for longest.
    """
    changes = OutcomeChange.objects.filter(state__backend=backend).order_by("run__started_at", "run")
    last_changes = {
        (suite, case): (started_at, run)
        for suite, case, started_at, run in changes.values_list(
            "state__suite", "case", "run__started_at", "run"
        )
    }
    found = []
    for suite, cases in groupby(fault.cases, lambda tried: tried.suite):
        runs = list(Run.objects.shaping_the_matrix_of(backend).filter(suite=suite))
        oldest = min(cases, key=lambda tried: last_changes.get(tried.place, ()))
        since = last_changes.get(oldest.place, ())
        since_then = [run for run in runs if (run.started_at, run.pk) >= since]
        if first := _first_to_fail_so(since_then, oldest.result):
            found.append(_with_run_before(first, runs[: runs.index(first)], oldest.result.case))
    return min(found, key=lambda beginning: beginning.run.started_at, default=None)


def elsewhere(backend: Backend, fault: Fault) -> list[Elsewhere]:
    """Returns how the fault's cases end on the other backends. Those that share the fault come first."""
    ours = {tried.place: tried.result for tried in fault.cases[:MOST_COMPARED]}
    rows = _rows(fault.cases[:MOST_COMPARED]).exclude(state__backend=backend).exclude(outcome="skipped")
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    columns = ("state__backend__slug", "state__suite", "case", "outcome", "message")
    for slug, suite, case, outcome, message in rows.values_list(*columns):
        own = ours.get((suite, case))
        if own is None:
            continue
        if outcome not in FAILURES:
            counts[slug]["passed" if outcome == "pass" else "refused"] += 1
        elif symptom_of(replace(own, outcome=outcome, message=message)) == symptom_of(own):
            counts[slug]["alike"] += 1
        else:
            counts[slug]["fail_otherwise"] += 1
    found = (
        Elsewhere(slug, own["alike"], own["fail_otherwise"], own["passed"], own["refused"])
        for slug, own in counts.items()
    )
    return sorted(found, key=lambda other: (-other.alike, other.slug))


def _rows(cases: Sequence[Tried]) -> QuerySet[CaseResult]:
    """Returns the stored results with these cases' names, of any backend and suite."""
    return _of_ops(cases).filter(case__in={tried.result.case for tried in cases})


def _of_ops(cases: Sequence[Tried]) -> QuerySet[CaseResult]:
    """Returns at least all the rows of these cases' ops.

    It filters by their ids, or SQLite would read all of a backend's rows.
    """
    names = {tried.result.op for tried in cases}
    if None in names:
        return CaseResult.objects.all()
    return CaseResult.objects.filter(
        op__in=list(Op.objects.filter(name__in=names).values_list("pk", flat=True))
    )


def _first_to_fail_so(runs: Sequence[Run], current: Result) -> Run | None:
    """Finds the first run in which the case fails as it does now.

    It reads few reports, by taking it that a symptom has stayed since it first showed.
    """

    def fails_so(run: Run) -> bool:
        result = _result_in(run, current.case)
        return result is not None and result.outcome in FAILURES and symptom_of(result) == symptom_of(current)

    if not runs:
        return None
    if fails_so(runs[0]):
        return runs[0]
    complete = [run for run in runs if not run.partial]
    index = bisect_left(complete, True, key=fails_so)
    if index < len(complete):
        return complete[index]
    return next((run for run in runs if run.partial and fails_so(run)), None)


def _with_run_before(first: Run, earlier: Sequence[Run], case: str) -> Beginning:
    for run in reversed(earlier):
        if result := _result_in(run, case):
            return Beginning(first, run, result.outcome)
        if not run.partial:
            break  # the suite did not have the case then
    return Beginning(first, None, "")


def _result_in(run: Run, case: str) -> Result | None:
    def results() -> dict[str, Result]:
        return {result.case: result for report in run.reports() for result in report.results}

    digests = tuple(run.uploads.values_list("digest", flat=True))
    return _RESULTS_BY_UPLOADS.get(digests, results).get(case)
