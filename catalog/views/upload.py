"""The upload page. A preview stores the files and rolls back, so it cannot differ from the real thing."""

from typing import Any

from django.contrib.auth.decorators import login_required, permission_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from catalog import imports
from catalog.formats.assembly import Batch, read_options
from catalog.formats.imported import ImportOptions
from catalog.formats.registry import FORMATS
from catalog.uploaded_files import named_contents
from runners.json_bytes import BadDocument

_PREVIEWED = 12


@login_required
@permission_required("catalog.add_run", raise_exception=True)
def upload_page(request: HttpRequest) -> HttpResponse:
    context: dict[str, Any] = {"formats": FORMATS, "asked": request.POST}
    if request.method == "POST":
        try:
            context |= _imported(request)
        except BadDocument as problem:
            context["problem"] = problem
    return render(request, "opmatrix/upload.html", context)


def _imported(request: HttpRequest) -> dict[str, Any]:
    given = {name: request.POST.get(name, "").splitlines() for name in ImportOptions.__struct_fields__}
    options = read_options({name: [line.strip() for line in lines] for name, lines in given.items()})
    is_preview = "store" not in request.POST
    batch = imports.read(named_contents(request.FILES), request.POST.get("format") or None, options)
    with transaction.atomic():
        stored = imports.store(batch, options, request.user.get_username())
        transaction.set_rollback(is_preview)
    return {"batch": batch, "stored": stored, "is_preview": is_preview, **_samples(batch)}


def _samples(batch: Batch) -> dict[str, Any]:
    """Some of what was read, with the cases that found no op among them."""
    reports = [each.report for each in batch.reports]
    cases = [entry for report in reports for entries in (report.results, report.timings) for entry in entries]
    mapped, unmapped = ([each for each in cases if bool(each.op) == has_op] for has_op in (True, False))
    claims = [
        (slug, opset.domain, entry)
        for slug, each in batch.declarations.items()
        for opset in each.declaration.opsets
        for entry in opset.entries()[:_PREVIEWED]
    ]
    return {"cases": [*mapped[:_PREVIEWED], *unmapped[:_PREVIEWED]], "claims": claims[:_PREVIEWED]}
