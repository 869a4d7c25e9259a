"""The pages of timings themselves: a list, an op against size, two backends, and a case over time."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable

from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from catalog.charts.timings import series_chart, size_chart, two_backends_chart
from catalog.models import Backend, TimingPoint
from catalog.queries.costs import (
    Costs,
    Rate,
    Rates,
    backend_timings,
    costs_of,
    current_timings,
    timed_backends,
)
from catalog.queries.filters import Filters
from catalog.queries.listing import op_named, search_terms
from catalog.rules.speed import ratio_of
from catalog.views.filtered import with_filters
from catalog.views.paging import page_of
from catalog.wording.speed import ranking
from runners.common.dtypes import dtype_order

_POINTS_DRAWN = 400


def _points(backends: Iterable[Backend], filters: Filters) -> QuerySet[TimingPoint]:
    points = current_timings(backends).select_related("state__backend", "op__domain")
    return points.filter(dtype=filters.dtype) if filters.dtype else points


def _with_rates(
    points: Iterable[TimingPoint], backends: list[Backend]
) -> list[tuple[TimingPoint, Rate | None]]:
    rates = Rates(backends)
    return [(point, rates.of(point.state.backend_id, point)) for point in points]


@with_filters
def timing_list(request: HttpRequest, filters: Filters) -> HttpResponse:
    backends = timed_backends(filters.backends)
    named = Q()
    for term in search_terms(filters.q):
        named |= Q(case__icontains=term) | Q(op__name__icontains=term)
    points = _points(backends, filters).filter(named)
    page = page_of(request, points.order_by("state__backend__slug", "op__name", "dtype", "size", "case"))
    context = {
        "filters": filters,
        "slugs": [backend.slug for backend in timed_backends()],
        "page": page,
        "points": _with_rates(page, backends),
    }
    return render(request, "opmatrix/timings.html", context)


@with_filters
def op_cost(request: HttpRequest, filters: Filters, domain: str, name: str) -> HttpResponse:
    op = op_named(domain, name)
    if op is None:
        raise Http404
    backends = timed_backends(filters.backends, domain)
    points = list(_points(backends, filters).filter(op=op).order_by("state__backend__slug", "dtype", "size"))
    sized = [point for point in points if point.size]
    costs = costs_of(backends)
    rated = _with_rates(points, backends)
    context = {
        "op": op,
        "rankings": _rankings(points, costs),
        "views": sorted({point.state.backend.slug for point, rate in rated if rate and rate.is_too_quick}),
        "costs": [
            (backend, cost)
            for backend in backends
            for cost in costs.get((backend.pk, op.pk), ())
            if filters.dtype in ("", cost.timed.dtype)
        ],
        "points": rated,
        "figure": size_chart(sized) if sized else None,
    }
    return render(request, "opmatrix/op_cost.html", context)


def _rankings(points: Iterable[TimingPoint], costs: Costs) -> list[tuple[TimingPoint, str]]:
    """Says, for each type, which backend is faster at the largest case that most of them have timed."""
    by_case: dict[tuple[str, str, str], list[TimingPoint]] = defaultdict(list)
    for point in points:
        by_case[point.dtype, point.state.suite, point.case].append(point)
    shared = [same for same in by_case.values() if len(same) > 1]
    by_type = {
        same[0].dtype: same for same in sorted(shared, key=lambda same: (len(same), same[0].size or 0))
    }
    return [
        (by_type[dtype][0], ranking(backend_timings(by_type[dtype], costs)))
        for dtype in sorted(by_type, key=dtype_order)
    ]


@with_filters
def compare_timings_page(request: HttpRequest, filters: Filters) -> HttpResponse:
    """Shows two backends' times for the cases that both have, in one type and size."""
    backends = {backend.slug: backend for backend in timed_backends()}
    first, second, *_ = [*backends, "", ""]
    base = request.GET.get("base") or first
    head = request.GET.get("head") or second
    ours, theirs = _points_by_case(backends.get(base)), _points_by_case(backends.get(head))
    shared = [(ours[key], theirs[key]) for key in ours if key in theirs]

    dtypes = sorted({point.dtype for point, _ in shared} - {""}, key=lambda name: (name != "float32", name))
    dtype = filters.dtype or next(iter(dtypes), "")
    shared = [pair for pair in shared if pair[0].dtype in ("", dtype)]
    sizes = sorted({point.size for point, _ in shared if point.size}, reverse=True)
    size = {str(size): size for size in sizes}.get(request.GET.get("size", ""), max(sizes, default=None))

    costs = costs_of(backend for slug, backend in backends.items() if slug in (base, head))
    ratios = {
        pair: ratio_of(*backend_timings(reversed(pair), costs))
        for pair in shared
        if pair[0].size in (None, size)
    }
    pairs = sorted(ratios, key=lambda pair: ratios[pair] or math.inf)
    labels = [point.op.name if point.op and point.size else point.case for point, _ in pairs]
    sound = [ratio for ratio in ratios.values() if ratio]
    context = {
        "slugs": list(backends),
        "base": base,
        "head": head,
        "sides": [backends.get(base), backends.get(head)],
        "dtypes": dtypes,
        "dtype": dtype,
        "sizes": sizes,
        "size": size,
        "rows": [(label, pair, ratios[pair]) for label, pair in zip(labels, pairs, strict=True)],
        "mean": statistics.geometric_mean(sound) if sound else None,
        "compared": len(sound),
        "noisy": len(pairs) - len(sound),
        "figure": two_backends_chart(pairs, labels) if 0 < len(pairs) <= _POINTS_DRAWN else None,
    }
    return render(request, "opmatrix/compare_timings.html", context)


def _points_by_case(backend: Backend | None) -> dict[tuple[str, str], TimingPoint]:
    """Returns the backend's current timings that took any time, by suite and case."""
    if backend is None:
        return {}
    return {(point.state.suite, point.case): point for point in _points([backend], Filters()) if point.median}


@with_filters
def series_page(request: HttpRequest, filters: Filters, slug: str) -> HttpResponse:
    backend = get_object_or_404(Backend, slug=slug)
    points = TimingPoint.objects.filter(
        state__backend=backend, state__suite=filters.suite, case=request.GET.get("case", "").replace("\0", "")
    )
    newest = list(
        points.select_related("run", "op__domain").order_by("-run__started_at", "-run")[:_POINTS_DRAWN]
    )
    if not newest:
        raise Http404
    context = {
        "backend": backend,
        "latest": newest[0],
        "page": page_of(request, newest),
        "figure": series_chart(newest[::-1]),
    }
    return render(request, "opmatrix/series.html", context)
