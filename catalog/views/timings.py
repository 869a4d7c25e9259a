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
    return [(each, rates.of(each.state.backend_id, each)) for each in points]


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
        "slugs": [each.slug for each in timed_backends()],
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
    sized, costs = [each for each in points if each.size], costs_of(backends)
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
        "figure": sized and size_chart(sized),
    }
    return render(request, "opmatrix/op_cost.html", context)


def _rankings(points: Iterable[TimingPoint], costs: Costs) -> list[tuple[TimingPoint, str]]:
    """For each type, which backend is faster at the largest case that most of them have timed."""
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
    backends = {each.slug: each for each in timed_backends()}
    defaults = [*backends, "", ""]
    base, head = (request.GET.get(name) or defaults[index] for index, name in enumerate(("base", "head")))
    ours, theirs = (
        {(each.state.suite, each.case): each for each in _points([backends[slug]], Filters()) if each.median}
        if slug in backends
        else {}
        for slug in (base, head)
    )
    shared = [(ours[key], theirs[key]) for key in ours if key in theirs]
    dtypes = sorted({each.dtype for each, _ in shared} - {""}, key=lambda each: (each != "float32", each))
    dtype = filters.dtype or next(iter(dtypes), "")
    shared = [pair for pair in shared if pair[0].dtype in ("", dtype)]
    sizes = sorted({each.size for each, _ in shared if each.size}, reverse=True)
    size = next((each for each in sizes if str(each) == request.GET.get("size")), max(sizes, default=None))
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
        "mean": sound and statistics.geometric_mean(sound),
        "compared": len(sound),
        "noisy": len(pairs) - len(sound),
        "figure": 0 < len(pairs) <= _POINTS_DRAWN and two_backends_chart(pairs, labels),
    }
    return render(request, "opmatrix/compare_timings.html", context)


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
