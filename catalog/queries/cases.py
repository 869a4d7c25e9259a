"""The cases behind a number, worst first, each with the command that reproduces it."""

import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from django.db.models import Case, Q, QuerySet, Sum, When

from catalog.models import Backend, CaseResult, KnownIssue, Op, Run, Tally
from catalog.queries.case_index import CaseIndex, CasePlace
from catalog.queries.case_keys import case_key
from catalog.queries.facts.store import Facts
from catalog.queries.filters import Filters
from catalog.queries.history import flaky_cases
from catalog.rules.cases import Cases
from catalog.wording.commands import reproduce_command, run_command
from runners.documents import FAILURES, ONLY_AS_ACCURATE, WIDE, Outcome, Result

WORST_FIRST: tuple[Outcome, ...] = (*FAILURES, "unsupported", "fallback", "skipped", "pass")

# What differs between the messages of one failure: lists of numbers, numbers, and the names of types.
_PARTICULARS = re.compile(
    r"\[[\d, ]*\]|-?\d[\d.,]*(e[-+]?\d+)?|\b(b?float|u?int)\d+|-?\b(inf|nan|True|False)\b"
)
# As `narrowing_of` has it.
_MAY_BE_NARROWED = Q(outcome="fail") & (
    Q(message__contains=ONLY_AS_ACCURATE) | Q(features__regex=rf"(^|, ){WIDE}(,|$)")
)
_SHOWN_FIELDS = (
    *(field.name for field in CaseResult._meta.fields),
    "op__name",
    "op__domain__name",
    "state__base_run",
)


class CaseFilters(NamedTuple):
    """Filters on cases, beside the matrix's own. What is empty or None keeps all."""

    outcome: str = ""
    case: str = ""
    lowered: bool | None = None
    only: frozenset[str] = frozenset()  # keys of cases


@dataclass(frozen=True)
class ShownCase:
    """A case's result, with all that a page shows beside it."""

    result: CaseResult | Result
    domain: str
    op: str | None
    run: Run
    flaky: bool = False
    known_issue: KnownIssue | None = None

    @property
    def command(self) -> str | None:
        return run_command(self.run.backend_info, self.run.suite, self.result.case)

    @property
    def bug_report_command(self) -> str | None:
        return reproduce_command(self.run.backend_info, self.run.suite, self.result.case)

    @property
    def constants(self) -> str:
        names = self.result.constants
        return names if isinstance(names, str) else ", ".join(names)


def case_ids(
    facts: Facts, backend: Backend, filters: Filters, wanted: CaseFilters, ops: Collection[Op] | None
) -> list[int]:
    """Returns the ids of the current cases that the filters keep, worst first.

    With `ops` None, the cases of no op are among them.
    """
    conditions = {"dtype": filters.dtype, "state__suite": filters.suite, **wanted._asdict()}
    del conditions["only"]
    cases = CaseResult.objects.filter(
        state__backend=backend,
        **{name: value for name, value in conditions.items() if value not in ("", None)},
    )
    if ops is not None:
        cases = cases.filter(op__in=ops)
    if wanted.only:
        named = cases.values_list("pk", "state__suite", "case")
        cases = cases.filter(pk__in=[pk for pk, suite, case in named if case_key(suite, case) in wanted.only])
    # A plain failure says more than one that a narrower type may explain.
    group = Case(When(_MAY_BE_NARROWED, then=1), When(outcome__in=FAILURES, then=0), default=2)
    severity = Case(*(When(outcome=outcome, then=rank) for rank, outcome in enumerate(WORST_FIRST)))
    cases = cases.order_by("lowered", group, severity, "case")
    if filters.opset is None:
        return list(cases.values_list("pk", flat=True))
    return _ids_under_opset(facts, cases, filters.opset)


def _ids_under_opset(facts: Facts, cases: QuerySet[CaseResult], opset: int) -> list[int]:
    """Returns the ids of the cases that speak for the opset."""
    versions = {op.pk: facts.versions_of(op) for op in facts.ops}
    ids = []
    for pk, op_id, version, own_opset, reason in cases.values_list("pk", "op", "version", "opset", "reason"):
        kind = Cases("", version=version, opset=own_opset, reason=reason, op_versions=versions.get(op_id, ()))
        if kind.speak_for(opset):
            ids.append(pk)
    return ids


def first_failure(facts: Facts, backend: Backend, filters: Filters, op: Op) -> ShownCase | None:
    worst = shown_cases(backend, case_ids(facts, backend, filters, CaseFilters(lowered=False), [op])[:1])
    return next((case for case in worst if case.result.outcome in FAILURES), None)


def folded(cases: Iterable[ShownCase]) -> list[list[ShownCase]]:
    """Groups the cases that ended the same way, apart from the numbers and types in their messages."""
    groups: dict[Hashable, list[ShownCase]] = {}
    for case in cases:
        result = case.result
        message = _PARTICULARS.sub("", (result.message or "")[:1000])
        groups.setdefault((result.lowered, result.outcome, result.reason, case.op, message), []).append(case)
    return list(groups.values())


def shown_cases(backend: Backend, ids: Sequence[int]) -> list[ShownCase]:
    """Loads the cases with these ids, in that order."""
    related = ("op__domain", "state")
    by_id = CaseResult.objects.select_related(*related).only(*_SHOWN_FIELDS).in_bulk(ids)
    cases = [by_id[key] for key in ids if key in by_id]  # an upload may have replaced one meanwhile
    runs = backend.runs.in_bulk({case.partial_run_id or case.state.base_run_id for case in cases})
    flaky = flaky_cases(backend)
    shown = [
        ShownCase(
            case,
            case.op.domain.name if case.op else "",
            case.op.name if case.op else None,
            run,
            (run.suite, case.case) in flaky,
        )
        for case in cases
        if (run := runs.get(case.partial_run_id or case.state.base_run_id))
    ]
    return _with_issues(shown)


def _with_issues(cases: Sequence[ShownCase]) -> list[ShownCase]:
    """Gives each failing case the first known issue that covers it."""
    places = [
        CasePlace(case.run.backend.slug, case.run.suite, case.domain, case.op or "", case.result.case)
        if case.result.outcome in FAILURES
        else None
        for case in cases
    ]
    issues = CaseIndex(filter(None, places)).first_issues(KnownIssue.objects.in_force())
    return [
        replace(case, known_issue=issues[place]) if place in issues else case
        for case, place in zip(cases, places, strict=True)
    ]


def cases_of_run(run: Run, outcome: str, *, unmapped: bool = False) -> Sequence[ShownCase]:
    """Reads a run's cases from its reports, worst first. With `unmapped`, only those of no op."""
    flaky = set(run.flaky)
    cases = [
        ShownCase(result, report.domain_of(result), result.op, run, result.case in flaky)
        for report in run.reports()
        for result in report.results
        if outcome in ("", result.outcome) and not (unmapped and result.op)
    ]
    ranks: dict[str, int] = {name: rank for rank, name in enumerate(WORST_FIRST)}
    cases.sort(key=lambda case: (case.result.lowered, ranks[case.result.outcome], case.result.case))
    return _with_issues(cases)


def outcomes_by_suite(backend: Backend) -> dict[str, dict[str, int]]:
    """Counts the backend's current cases, by suite and outcome."""
    counts: dict[str, dict[str, int]] = {}
    tallies = Tally.objects.filter(state__backend=backend).values_list("state__suite", "outcome")
    for suite, outcome, count in tallies.annotate(cases=Sum("count")):
        counts.setdefault(suite, {})[outcome] = count
    return counts
