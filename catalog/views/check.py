"""The page that says where an uploaded model will run."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt
from rest_framework.exceptions import Throttled

from catalog.model_checks import ModelTooLarge, admit, answer_for
from catalog.uploaded_files import named_contents
from catalog.views.model_answer import answer_context
from runners.common.json_bytes import MAX_BYTES, BadDocument, TooLarge


@csrf_exempt  # it stores nothing, and the check would read the body before the limits are applied
def check_page(request: HttpRequest) -> HttpResponse:
    context: dict[str, Any] = {"most_bytes": MAX_BYTES, "too_large": ModelTooLarge().problem}
    status = 200
    if request.method == "POST":
        try:
            context |= _checked(request)
        except TooLarge:
            context["problem"], status = f"The file is {context['too_large']}", 413
        except BadDocument as problem:
            context["problem"], status = f"That file cannot be checked. {problem.problem}", 400
        except Throttled as refusal:
            context["problem"], status = refusal.detail, 429
    return render(request, "opmatrix/check.html", context, status=status)


def _checked(request: HttpRequest) -> dict[str, Any]:
    admit(request, is_known=request.user.is_authenticated)
    name, model = named_contents(request.FILES)[0]
    return {"name": name, **answer_context(answer_for(model))}
