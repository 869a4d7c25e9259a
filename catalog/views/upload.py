"""The upload page. A preview stores the files and rolls back, so it cannot differ from the real thing."""

from typing import Any

from django.contrib.auth.decorators import login_required, permission_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string

from catalog import imports
from catalog.formats.assembly import Batch, read_options
from catalog.formats.imported import ImportOptions
from catalog.formats.registry import FORMATS
from catalog.models import Run
from catalog.queries.comparison import Strictness, against_its_base
from catalog.submissions import submission_of
from catalog.uploaded_files import named_contents
from runners.common.json_bytes import BadDocument
from runners.documents import Result, Timing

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
    """Previews or imports the form's files, and returns the context that tells of it."""
    given = {name: request.POST.get(name, "").splitlines() for name in ImportOptions.__struct_fields__}
    options = read_options({name: [line.strip() for line in lines] for name, lines in given.items()})
    is_preview = "store" not in request.POST
    batch = imports.read(named_contents(request.FILES), request.POST.get("format") or None, options)
    if is_preview:
        return _store(request, batch, options, is_preview=True)
    with submission_of(request) as submission:
        withdrawn = Run.objects.filter(pk__in=submission.answer.get("runs", ())).exclude(withdrawn_at=None)
        is_repeat = bool(submission.answer) and not withdrawn.exists()
        if not is_repeat:
            submission.answer = _store(request, batch, options, is_preview=False)
    return {"outcome": submission.answer["outcome"], "is_repeat": is_repeat}


def _store(request: HttpRequest, batch: Batch, options: ImportOptions, *, is_preview: bool) -> dict[str, Any]:
    """Stores the batch. Returns the HTML that says what came of it, and the numbers of its runs."""
    with transaction.atomic():
        stored = imports.store(batch, options, request.user.get_username())
        runs = [(receipt, against_its_base(receipt.run, Strictness()).gate) for receipt in stored.receipts]
        transaction.set_rollback(is_preview)
    context = {"batch": batch, "stored": stored, "runs": runs, "is_preview": is_preview, **_samples(batch)}
    outcome = render_to_string("opmatrix/parts/upload_outcome.html", context)
    return {
        "outcome": outcome.replace("\0", "␀"),  # a warning may quote one, which PostgreSQL refuses to store
        "runs": [receipt.run.pk for receipt in stored.receipts],
    }


def _samples(batch: Batch) -> dict[str, Any]:
    """Returns some of the cases and claims that were read, with cases that found no op among them."""
    cases: list[Result | Timing] = []
    for received in batch.reports:
        cases += [*received.report.results, *received.report.timings]
    mapped = [case for case in cases if case.op]
    unmapped = [case for case in cases if not case.op]
    claims = []
    for slug, declared in batch.declarations.items():
        for opset in declared.declaration.opsets:
            claims += [(slug, opset.domain, entry) for entry in opset.entries()[:_PREVIEWED]]
    return {"cases": [*mapped[:_PREVIEWED], *unmapped[:_PREVIEWED]], "claims": claims[:_PREVIEWED]}
