from dataclasses import replace

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from catalog.models import Op
from catalog.queries.filters import Filters
from catalog.queries.matrix import shown_backends
from catalog.queries.op_grids import op_grids
from catalog.rules.versions import version_in_force
from catalog.views.filtered import with_filters


@with_filters
def op_page(request: HttpRequest, filters: Filters, domain: str, name: str) -> HttpResponse:
    op = get_object_or_404(Op.objects.listed().select_related("domain"), domain__name=domain, name=name)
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
        "first_mention": op.mentions.select_related("run__backend").order_by("run__started_at").first(),
    }
    return render(request, "opmatrix/op.html", context)
