from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from catalog.models import Backend
from catalog.queries.comparison import comparisons
from catalog.rules.differences import KINDS
from catalog.views.cases import page_of
from runners.json_bytes import BadDocument


def compare_page(request: HttpRequest) -> HttpResponse:
    base, head, suite, kind = (
        request.GET.get(name, "").strip() for name in ("base", "head", "suite", "kind")
    )
    context: dict[str, object] = {"asked": request.GET, "backends": Backend.objects.exclude(latest_run=None)}
    try:
        found = comparisons(base, head, suite) if head else []
    except BadDocument as problem:
        return render(request, "opmatrix/compare.html", context | {"problem": problem}, status=400)
    lines = {
        name: [(each.head.backend, line) for each in found for line in each.lines[name]] for name in KINDS
    }
    kind = (
        kind
        if kind in KINDS
        else next((name for name in ("regressions", "missing", *KINDS) if lines[name]), KINDS[0])
    )
    context |= {
        "comparisons": found,
        "is_gate": bool(found) and not base,
        "kinds": [(name, len(each)) for name, each in lines.items()],
        "kind": kind,
        "page": page_of(request, sorted(lines[kind], key=lambda each: not each[1].blocks)),
    }
    return render(request, "opmatrix/compare.html", context)
