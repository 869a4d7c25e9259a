from dataclasses import replace

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from catalog.charts.behaviour import error_heatmap
from catalog.models import Backend
from catalog.queries.activity import change_stamp, pending_jobs
from catalog.queries.filters import Filters
from catalog.queries.numerics import ERROR_BANDS, error_rows, flag_rows, law_rows, types_with_errors
from catalog.templatetags.opmatrix import cell_url
from catalog.views.filtered import with_filters


@with_filters
def numerics_page(request: HttpRequest, filters: Filters) -> HttpResponse:
    stamp = change_stamp(pending_jobs())
    filters = replace(filters, dtype=filters.dtype or "float32")
    measured = list(Backend.objects.exclude(latest_run=None))
    backends = [each for each in measured if each.slug in filters.backends or not filters.backends]
    flags, errors = flag_rows(backends), error_rows(backends, filters)
    context = {
        "stamp": stamp,
        "filters": filters,
        "slugs": [each.slug for each in measured],
        "dtypes": types_with_errors(),
        "backends": backends,
        "flags": flags if any(cell.probes for *_, cells in flags for cell in cells) else [],
        "bands": ERROR_BANDS,
        "errors": [(op, list(zip(backends, cells, strict=True))) for op, cells in errors],
        "figure": errors and error_heatmap(errors, backends, lambda each, op: cell_url(each, op, filters)),
        "laws": law_rows(backends),
    }
    return render(request, "opmatrix/numerics.html", context)
