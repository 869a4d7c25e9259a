import re
from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render

from catalog.formats.checking import typed_and_printable
from catalog.models import Backend, Domain, Op
from catalog.queries.availability import AvailabilityQuestion, merged_needs
from catalog.queries.capabilities import domains_with_capabilities
from runners.documents import DEFAULT_DOMAIN
from runners.json_bytes import BadDocument


def availability_page(request: HttpRequest) -> HttpResponse:
    domain = request.GET.get("domain") or next(iter(domains_with_capabilities()), DEFAULT_DOMAIN)
    context: dict[str, Any] = {
        "domain": domain,
        "asked": request.GET,
        "domains": Domain.objects.filter(pk__in=Op.objects.listed().values("domain")).values_list(
            "name", flat=True
        ),
        "backends": Backend.objects.exclude(declaration=None).values_list("slug", flat=True),
    }
    fields = _as_question(domain, request.GET)
    try:
        if fields["ops"] or fields["dtypes"]:
            answer = merged_needs(typed_and_printable(fields, AvailabilityQuestion))
            rows = [
                (need, askers, [need.is_met_by(verdict.offer) for verdict in answer.verdicts])
                for need, askers in answer.needs.askers.items()
            ]
            context |= {"answer": answer, "rows": rows}
    except BadDocument as problem:
        context["problem"] = problem
    return render(request, "opmatrix/availability.html", context, status=400 if "problem" in context else 200)


def _as_question(domain: str, query: QueryDict) -> dict[str, Any]:
    def names(field: str, between: str = r"[\s,;]+") -> list[str]:
        return [name for name in map(str.strip, re.split(between, query.get(field, ""))) if name]

    target = {
        "version": query.get("version", "").strip() or None,
        "capabilities": names("capabilities"),
        "extensions": names("extensions"),
    }
    backend = query.get("backend") or None
    return {
        "domain": domain,
        # An op's name may hold a space, so spaces part names only where nothing else does.
        "ops": names("ops", r"[,;\n]") if re.search(r"[,;\n]", query.get("ops", "")) else names("ops"),
        "dtypes": names("dtypes"),
        "backend": backend,
        "target": target if any(target.values()) and not backend else None,
    }
