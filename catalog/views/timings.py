"""The pages of timings themselves: a list, an op against size, two backends, and a case over time."""

import statistics
from collections.abc import Iterable

from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from catalog.charts.timings import duel_chart, series_chart, size_chart
from catalog.models import Backend, TimingPoint
from catalog.queries.costs import Rate, Rates, costs_of, current_timings, timed_backends
from catalog.queries.filters import Filters
from catalog.queries.matrix import op_named
from catalog.views.cases import page_of
from catalog.views.filtered import with_filters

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
    points = _points(backends, filters).filter(
        Q(case__icontains=filters.q) | Q(op__name__icontains=filters.q)
    )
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
    context = {
        "op": op,
        "costs": [
            (backend, cost)
            for backend in backends
            for cost in costs.get((backend.pk, op.pk), ())
            if filters.dtype in ("", cost.timed.dtype)
        ],
        "points": _with_rates(points, backends),
        "figure": sized and size_chart(sized),
    }
    return render(request, "opmatrix/op_cost.html", context)


@with_filters
def duel_page(request: HttpRequest, filters: Filters) -> HttpResponse:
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
    pairs = sorted(
        (pair for pair in shared if pair[0].size in (None, size)),
        key=lambda pair: pair[1].median / pair[0].median,
    )
    ratios = [after.median / before.median for before, after in pairs]
    labels = [each.op.name if each.op and each.size else each.case for each, _ in pairs]
    context = {
        **{
            "slugs": list(backends),
            "base": base,
            "head": head,
            "sides": [backends.get(base), backends.get(head)],
        },
        **{"dtypes": dtypes, "dtype": dtype, "sizes": sizes, "size": size},
        "rows": list(zip(labels, pairs, ratios, strict=True)),
        "mean": ratios and statistics.geometric_mean(ratios),
        "figure": 0 < len(pairs) <= _POINTS_DRAWN and duel_chart(pairs, labels),
    }
    return render(request, "opmatrix/duel.html", context)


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
