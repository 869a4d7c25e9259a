"""The faults in each backend's current cases."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import msgspec
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast
from django.http import QueryDict

from catalog.formats.checking import CONTROL, fingerprint
from catalog.models import Backend, CaseResult, Domain, KnownIssue, Op, SuiteState
from catalog.queries.facts.store import Facts
from catalog.queries.filters import Filters
from catalog.queries.freshness import Remembered, cached_in_page_batch
from catalog.rules.cases import Cases
from runners.common.json_bytes import BadDocument
from runners.documents import DEFAULT_DOMAIN, Result
from runners.faults.fault import Fault, Tried, largest_first, most_urgent_first
from runners.faults.graphs import is_graph
from runners.faults.grouping import faults_among

_FAULTS: Remembered[list[Fault]] = Remembered(100)
_COLUMNS = (
    "state",
    "op",
    "case",
    "outcome",
    "version",
    "opset",
    "dtype",
    "computed_as",
    "reason",
    "message",
    "constants",
    "features",
)


class FaultFilters(NamedTuple):
    """Filters that choose among faults, and never cut one down. What is empty keeps all."""

    backends: Sequence[str] = ()
    domain: str = ""
    op: str = ""  # a whole name or alias, in any letter case
    refusals: bool = False


class FaultRow(NamedTuple):
    """A fault in a list."""

    fault: Fault
    cases: int  # those that the list is about
    issue: KnownIssue | None


def read_fault_filters(query: QueryDict) -> FaultFilters:
    """Reads the filters from a query string.

    It refuses a misspelt name, which must not pass for a backend without faults.
    """
    asked = {name: query.get(name, "").strip() for name in ("domain", "op", "refusals")}
    slugs = [slug for slug in query.getlist("backend") if slug]
    if unknown := set(slugs) - set(Backend.objects.values_list("slug", flat=True)):
        raise BadDocument("backend", f"No backend is named {min(unknown)[:100]}.")
    if asked["domain"] not in ("", *Domain.objects.values_list("name", flat=True)):
        raise BadDocument("domain", f"No domain is named {asked['domain'][:100]}.")
    if CONTROL.search(asked["op"]):
        raise BadDocument("op", "holds a control character.")
    if asked["refusals"].lower() not in ("", "0", "1", "false", "true"):
        raise BadDocument("refusals", "use 1 or 0.")
    return FaultFilters(slugs, asked["domain"], asked["op"], asked["refusals"].lower() in ("1", "true"))


def faults_under(filters: FaultFilters) -> list[Fault]:
    """Returns the faults that the filters keep, the largest first."""
    backends = (
        Backend.objects.filter(slug__in=filters.backends) if filters.backends else Backend.objects.all()
    )
    faults = [fault for backend in backends for fault in faults_of(backend, refusals=filters.refusals)]
    names = _ops_called(filters.op)

    def is_kept(fault: Fault) -> bool:
        ops = {(tried.domain, tried.result.op) for tried in fault.cases}
        if is_graph(fault.example.result):
            ops |= {(fault.example.domain, op) for op in fault.ops}
        return any(filters.domain in ("", domain) and (not filters.op or op in names) for domain, op in ops)

    return largest_first(filter(is_kept, faults))


@cached_in_page_batch
def faults_of(backend: Backend, *, refusals: bool = False) -> list[Fault]:
    """Returns the backend's faults, or with `refusals` its groups of refused cases.

    They are worked out once for each change of its results, and requests share the list.
    """
    states = list(backend.states.order_by("pk").values_list("pk", "written_from"))
    ops = list(
        Op.objects.filter(mentions__state__backend=backend)
        .order_by("pk")
        .values_list("pk", "name", "domain__name")
    )

    cache_key = fingerprint([backend.slug, refusals, states, ops])
    return _FAULTS.get(cache_key, lambda: faults_among(backend.slug, cases_of(backend), refusals=refusals))


@cached_in_page_batch
def cases_of(backend: Backend) -> list[Tried]:
    return list(tried_among(CaseResult.objects.filter(state__backend=backend)))


def fault_rows(faults: Iterable[Fault], is_counted: Callable[[Tried], bool] | None = None) -> list[FaultRow]:
    """Returns a row for each fault that has a case which `is_counted`."""
    issues = list(KnownIssue.objects.in_force())
    rows = []
    for fault in faults:
        cases = list(filter(is_counted, fault.cases)) if is_counted else fault.cases
        if cases:
            rows.append(FaultRow(fault, len(cases), issue_covering(fault, issues)))
    return rows


def faults_in_cell(facts: Facts, backend: Backend, op: Op, filters: Filters) -> list[FaultRow]:
    """Returns the faults with a case in the cell, under the filters' type, opset and suite."""
    versions = facts.versions_of(op)

    def is_of_cell(tried: Tried) -> bool:
        result = tried.result
        kind = Cases(result.outcome, version=result.version, opset=result.opset, op_versions=versions)
        return (
            (tried.domain, result.op) == (op.domain.name, op.name)
            and filters.dtype in ("", result.dtype)
            and filters.suite in ("", tried.suite)
            and (filters.opset is None or kind.speak_for(filters.opset))
        )

    return fault_rows(
        most_urgent_first(fault for fault in faults_of(backend) if op.name in fault.ops), is_of_cell
    )


def issue_covering(fault: Fault, issues: Sequence[KnownIssue]) -> KnownIssue | None:
    """Returns the first issue that covers every case of the fault."""

    def covers_all(issue: KnownIssue) -> bool:
        return all(
            issue.covers(fault.backend, tried.suite, tried.domain, tried.result.op, tried.result.case)
            for tried in fault.cases
        )

    return next(filter(covers_all, issues), None)


def tried_among(cases: QuerySet[CaseResult]) -> Iterator[Tried]:
    """Yields stored cases as the rule of faults takes them, without the lowered ones."""
    # Few of these texts differ, so each is decoded once.
    decoded = cache(msgspec.json.decode)
    names = cache(lambda joined: tuple(joined.split(", ")) if joined else ())
    rows = list(cases.filter(lowered=False).values_list(*_COLUMNS, Cast("types", TextField())))
    suites = dict(SuiteState.objects.values_list("pk", "suite"))
    named = Op.objects.filter(pk__in={row[1] for row in rows}).values_list("pk", "domain__name", "name")
    ops = {pk: (domain, name) for pk, domain, name in named}
    for state, op_id, case, outcome, version, opset, dtype, computed_as, reason, message, *lists in rows:
        constants, features, types = lists
        domain, op = ops.get(op_id, (DEFAULT_DOMAIN, None))
        result = Result(
            case=case,
            op=op,
            outcome=outcome,
            version=version,
            opset=opset,
            dtype=dtype or None,
            types=decoded(types),
            computed_as=computed_as or None,
            reason=reason or None,
            message=message,
            constants=names(constants),
            features=names(features),
        )
        yield Tried.of(suites.get(state, ""), domain, result)


def _ops_called(name: str) -> set[str]:
    """Returns the names of the ops that have this name or alias, in any letter case."""
    ops = Op.objects.values_list("name", "aliases") if name else ()
    return {op for op, aliases in ops if name.lower() in map(str.lower, (op, *aliases))}
