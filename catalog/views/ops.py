from dataclasses import replace

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from catalog.models import Op
from catalog.queries.claims import needs_of, vocabularies
from catalog.queries.filters import Filters
from catalog.queries.matrix import op_named, shown_backends
from catalog.queries.observations import behaviour_of
from catalog.queries.op_grids import op_grids
from catalog.rules.versions import version_in_force
from catalog.views.filtered import with_filters


def op_or_404(domain: str, name: str) -> Op:
    op = op_named(domain, name)
    if op is None:
        raise Http404
    return op


@with_filters
def op_page(request: HttpRequest, filters: Filters, domain: str, name: str) -> HttpResponse:
    op = op_or_404(domain, name)
    filters = replace(filters, domain=domain, dtype="")
    versions = {version.since: version for version in op.versions.all()}
    chosen = (
        max(versions, default=None) if filters.opset is None else version_in_force(versions, filters.opset)
    )
    described = [version for since, version in versions.items() if filters.opset is None or since == chosen]
    backends = shown_backends(filters)
    grids = op_grids(op, backends, filters, {dtype for version in described for dtype in version.dtypes})
    context = {
        "op": op,
        "filters": filters,
        "backends": backends,
        "versions": list(reversed(versions.values())),
        "version": None if chosen is None else versions[chosen],
        "by_type": grids.by_type,
        "by_version": grids.by_version,
        "findings": grids.findings,
        "shows_measured": any(lane.measured for lane, _ in grids.by_type[0].cells),
        "shows_declared": any(lane.declared for lane, _ in grids.by_type[0].cells),
        "behaviour": behaviour_of(op, [(lane.backend, cell) for lane, cell in grids.by_type[0].cells]),
        "needs": needs_of(op, vocabularies()[domain]),
        "last_edit": op.contract_edits.first(),
        "first_mention": op.mentions.select_related("run__backend").order_by("run__started_at").first(),
    }
    return render(request, "opmatrix/op.html", context)
