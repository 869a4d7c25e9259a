from dataclasses import replace

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from catalog.charts.behaviour import error_heatmap
from catalog.queries.activity import change_stamp, pending_jobs
from catalog.queries.facts.store import facts_of
from catalog.queries.filters import Filters
from catalog.queries.matrix import Matrix
from catalog.queries.numerics import ERROR_LOOKS, error_rows, flag_rows, law_rows, types_with_errors
from catalog.templatetags.opmatrix import cell_url
from catalog.views.filtered import with_filters


@with_filters
def numerics_page(request: HttpRequest, filters: Filters) -> HttpResponse:
    stamp = change_stamp(pending_jobs())
    facts = facts_of(filters.domain)
    measured = [backend for backend in facts.backends if backend.latest_run]
    backends = [backend for backend in facts.backends_among(filters.backends) if backend.latest_run]
    matrix = Matrix(replace(filters, dtype=filters.dtype or "float32"), backends, facts=facts)
    filters, flags, errors = matrix.filters, flag_rows(backends), error_rows(matrix)
    context = {
        "stamp": stamp,
        "filters": filters,
        "slugs": [each.slug for each in measured],
        "dtypes": types_with_errors(facts),
        "warnings": matrix.warnings,
        "backends": backends,
        "flags": flags if any(cell.probes for *_, cells in flags for cell in cells) else [],
        "looks": ERROR_LOOKS,
        "errors": [(op, list(zip(backends, cells, strict=True))) for op, cells in errors],
        "figure": errors and error_heatmap(errors, backends, lambda each, op: cell_url(each, op, filters)),
        "laws": law_rows(backends),
    }
    return render(request, "opmatrix/numerics.html", context)
