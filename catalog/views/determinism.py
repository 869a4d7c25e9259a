from collections import Counter
from dataclasses import replace

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from catalog.charts.behaviour import determinism_heatmap
from catalog.models import Backend, DeterminismObservation
from catalog.queries.activity import change_stamp, pending_jobs
from catalog.queries.choices import choices_in
from catalog.queries.filters import Filters
from catalog.queries.matrix import Row, matrix
from catalog.rules.contracts import CHOICES
from catalog.rules.determinism import LOOKS
from catalog.templatetags.opmatrix import cell_url
from catalog.views.filtered import with_filters
from runners.documents import DEFAULT_DOMAIN


@with_filters
def determinism_page(request: HttpRequest, filters: Filters) -> HttpResponse:
    stamp = change_stamp(pending_jobs())
    filters = replace(filters, domain=filters.domain or DEFAULT_DOMAIN)
    observers = DeterminismObservation.objects.filter(op__domain__name=filters.domain).values(
        "state__backend"
    )
    observed = Backend.objects.with_versions().filter(pk__in=observers)
    backends = list(observed.filter(slug__in=filters.backends) if filters.backends else observed)
    every = matrix(replace(filters, differences=False), backends).rows if backends else []
    shares = [Counter(each) for each in zip(*(_classes(row) for row in every if row.op.counted), strict=True)]
    rows = [row for row in every if not filters.differences or set(_classes(row)) - {None, "Deterministic"}]
    context = {
        "stamp": stamp,
        "filters": filters,
        "choices": choices_in(filters.domain),
        "side_effects": CHOICES["side_effect"],
        "backends": backends,
        "looks": LOOKS.values(),
        "cards": list(map(_card, backends, shares)),
        "rows": [(row.op, list(zip(backends, row.cells, strict=True))) for row in rows],
        "figure": rows and determinism_heatmap(rows, backends, lambda each, op: cell_url(each, op, filters)),
    }
    return render(request, "opmatrix/determinism.html", context)


def _card(backend: Backend, counts: Counter[str | None]) -> tuple[object, ...]:
    by_look = [(look, counts[name]) for name, look in LOOKS.items()]
    return backend, by_look, {look.state: count for look, count in by_look}, counts.total()


def _classes(row: Row) -> list[str | None]:
    return [cell.determinism.observed_class if cell.determinism else None for cell in row.cells]
