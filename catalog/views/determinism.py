"""The page Determinism: whether each op's results repeat on each backend."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from catalog.charts.behaviour import determinism_heatmap
from catalog.models import Backend
from catalog.queries.activity import activity_fingerprint, pending_jobs
from catalog.queries.choices import choices_in
from catalog.queries.facts.store import facts_of
from catalog.queries.filters import Filters
from catalog.queries.matrix import Matrix
from catalog.templatetags.opmatrix import cell_url
from catalog.views.filtered import with_filters
from catalog.wording.looks import LOOKS, ClassLook, look_of
from runners.contracts.contract import CHOICES
from runners.documents import DEFAULT_DOMAIN


@with_filters
def determinism_page(request: HttpRequest, filters: Filters) -> HttpResponse:
    activity = activity_fingerprint(pending_jobs())
    asked = replace(filters, domain=filters.domain or DEFAULT_DOMAIN)
    facts = facts_of(asked.domain)
    observers = {backend_id for backend_id, _ in facts.repeatability}
    backends = [backend for backend in facts.backends_among(asked.backends) if backend.pk in observers]
    matrix = Matrix(replace(asked, differences=False), backends, facts=facts)
    all_rows = matrix.rows if backends else []
    looks = {
        row.op: [look_of(cell.determinism, row.op.determinism) for cell in row.cells] for row in all_rows
    }
    steady = {LOOKS[None], LOOKS["Deterministic"]}
    rows = [row for row in all_rows if not asked.differences or set(looks[row.op]) - steady]
    by_backend = zip(*(own for op, own in looks.items() if op.counted), strict=True)
    context = {
        "activity": activity,
        "asked": asked,
        "filters": matrix.filters,
        "warnings": matrix.warnings,
        "choices": choices_in(facts),
        "side_effects": CHOICES["side_effect"],
        "backends": backends,
        "looks": LOOKS.values(),
        "cards": list(map(_card, backends, by_backend)),
        "rows": [(row.op, list(zip(backends, row.cells, looks[row.op], strict=True))) for row in rows],
    }
    if rows:
        context["figure"] = determinism_heatmap(
            rows, backends, lambda backend, op: cell_url(backend, op, matrix.filters)
        )
    return render(request, "opmatrix/determinism.html", context)


def _card(backend: Backend, looks: Sequence[ClassLook]) -> tuple[object, ...]:
    """Returns the backend, its counts by look and by state, and how many ops it has repeated."""
    counts = Counter(looks)
    by_look = [(look, counts[look]) for look in LOOKS.values()]
    by_state = {look.state: count for look, count in by_look}
    repeated = counts.total() - counts[LOOKS[None]]
    return backend, by_look, by_state, repeated
