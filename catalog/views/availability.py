"""The page Availability: what some ops need, and which targets have it."""

import re
from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render

from catalog.formats.checking import typed_and_printable
from catalog.models import Backend, Domain, Op
from catalog.queries.availability import Answer, AvailabilityQuestion, merged_needs
from catalog.queries.capabilities import domains_with_capabilities
from catalog.rules.availability import TargetNeed
from runners.common.json_bytes import BadDocument
from runners.documents import DEFAULT_DOMAIN

_BETWEEN_OPS = r"[,;\n]"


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
            context |= {"answer": answer, "rows": _rows(answer)}
    except BadDocument as problem:
        context["problem"] = problem
    return render(request, "opmatrix/availability.html", context, status=400 if "problem" in context else 200)


def _rows(answer: Answer) -> list[tuple[TargetNeed, Sequence[str], list[bool | None]]]:
    """Returns each need, what has it, and whether each target meets it: None if it is not held to it."""
    askers = dict(answer.needs.askers)
    for verdict in answer.verdicts:
        askers |= verdict.needs.askers
    rows = []
    for need, names in askers.items():
        met = [
            need.is_met_by(verdict.offer) if need in verdict.needs.askers else None
            for verdict in answer.verdicts
        ]
        rows.append((need, names, met))
    return rows


def _as_question(domain: str, query: QueryDict) -> dict[str, Any]:
    """Turns the form's fields into those of an `AvailabilityQuestion`."""

    def names(field: str, between: str = r"[\s,;]+") -> list[str]:
        return [name for name in map(str.strip, re.split(between, query.get(field, ""))) if name]

    target = {
        "version": query.get("version", "").strip() or None,
        "capabilities": names("capabilities"),
        "extensions": names("extensions"),
    }
    return {
        "domain": domain,
        # An op's name may hold a space, so spaces part names only where nothing else does.
        "ops": names("ops", _BETWEEN_OPS) if re.search(_BETWEEN_OPS, query.get("ops", "")) else names("ops"),
        "dtypes": names("dtypes"),
        "backend": query.get("backend") or None,
        "target": target if any(target.values()) else None,
    }
