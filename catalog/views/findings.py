from collections import Counter

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from catalog.models import Backend, Domain
from catalog.queries.activity import change_stamp, pending_jobs
from catalog.queries.filters import read_finding_filters
from catalog.queries.layers import findings_matching
from catalog.rules.findings import RULES
from catalog.views.cases import page_of
from catalog.views.filtered import explaining_bad_filters


@explaining_bad_filters
def finding_list(request: HttpRequest) -> HttpResponse:
    stamp = change_stamp(pending_jobs())
    asked = read_finding_filters(request.GET)
    of_any_kind = findings_matching(**{**asked, "kind": ""})
    counts = Counter(finding.kind for finding in of_any_kind)
    context = {
        "stamp": stamp,
        "asked": asked,
        "kinds": [(kind, counts[kind], rule.__doc__) for kind, rule in RULES.items()],
        "kind_names": list(RULES),
        "page": page_of(request, [each for each in of_any_kind if asked["kind"] in ("", each.kind)]),
        "backends": Backend.objects.exclude(declaration=None, latest_run=None).values_list("slug", flat=True),
        "domains": Domain.objects.all().values_list("name", flat=True),
    }
    return render(request, "opmatrix/findings.html", context)
