"""Finds ops and backends in the database, for the pages that need no facts about them."""

from django.db.models import Exists, OuterRef, Q

from catalog.models import Backend, Job, Op, SuiteState
from catalog.models.ops import ops_by_name
from catalog.queries.filters import Filters
from catalog.queries.freshness import cached_in_page_batch


def search_terms(text: str) -> list[str]:
    """Splits a search into lower-case alternatives: `Conv, MatMul` asks for either."""
    return [term for term in map(str.strip, text.lower().split(",")) if term]


def ops_named_like(terms: list[str], outside: str = "") -> list[Op]:
    """Returns the ops whose name or alias holds one of the lower-case terms, in any domain but `outside`."""
    names = Op.objects.listed().exclude(domain__name=outside).values_list("pk", "name", "aliases")
    found = [
        pk
        for pk, name, aliases in names
        if any(term in spelling.lower() for spelling in (name, *aliases) for term in terms)
    ]
    return list(Op.objects.filter(pk__in=found).select_related("domain").order_by("name"))


def op_named(domain: str, name: str) -> Op | None:
    """Finds an op by its name or an alias."""
    ops = Op.objects.listed().filter(domain__name=domain).select_related("domain")
    return ops_by_name(ops).get((domain, name))


@cached_in_page_batch
def shown_backends(filters: Filters, *, with_pending: bool = False) -> list[Backend]:
    """Returns the backends that get a column.

    `with_pending` adds those that have no results yet, but a job.
    """
    backends = Backend.objects.with_versions()
    if filters.backends:
        return list(backends.filter(slug__in=filters.backends))
    shown = Q(latest_run__isnull=False) | Q(declaration__isnull=False)
    if filters.domain:
        declaring = Backend.objects.filter(declared_domains__name=filters.domain).values("pk")
        states = SuiteState.objects.filter(has_results=True).values_list("backend", "domains")
        measured = {backend for backend, domains in states if filters.domain in domains}
        shown = Q(pk__in=measured) | Q(pk__in=declaring)
    if with_pending:
        awaited = Job.objects.filter(backend=OuterRef("pk"), state__in=(*Job.PENDING, Job.State.ERRORED))
        shown |= Q(latest_run=None) & Q(Exists(awaited))
    return list(backends.filter(shown))


def measured_domains() -> list[str]:
    return sorted({name for names in SuiteState.objects.values_list("domains", flat=True) for name in names})


def domains_of(backend: Backend) -> list[str]:
    """Returns the domains in which the backend has evidence or claims."""
    measured = (name for names in backend.states.values_list("domains", flat=True) for name in names)
    return sorted({*measured, *backend.declared_domains.values_list("name", flat=True)})
