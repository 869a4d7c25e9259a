"""The answers to requests that fail, as a page or as JSON."""

import sys
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.log import log_response

from catalog.outages import RETRY_SECONDS, Outage, outage_behind

_RELOAD_SECONDS = 5


def refusal(request: HttpRequest, title: str, detail: str, status: int) -> HttpResponse:
    """Returns an error as JSON under /api/, and as a page elsewhere."""
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": detail}, status=status)
    # Without the request: finding its user needs the database, which may be what broke.
    page = render_to_string("opmatrix/error.html", {"title": title, "detail": detail})
    return HttpResponse(page, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if outage := outage_behind(exception):  # Django blames the request for a session that it cannot save
        return _unavailable(request, outage, exception)
    detail = (
        "The request is malformed, has too many fields or files, or names a host that this server is not."
    )
    return refusal(request, "Bad request", detail, 400)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    context = {"title": "Not found", "detail": "There is no page at this address."}
    return render(request, "opmatrix/error.html", context, status=404)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    context = {"title": "Not allowed", "detail": "Your account lacks the permission for this."}
    return render(request, "opmatrix/error.html", context, status=403)


def locked_out(request: HttpRequest, *details: Any) -> HttpResponse:
    minutes = settings.AXES_COOLOFF_TIME.seconds // 60
    detail = f"The limit is {settings.AXES_FAILURE_LIMIT} failed logins. Try again in {minutes} minutes."
    return refusal(request, "Too many failed logins", detail, 429)


def server_error(request: HttpRequest) -> HttpResponse:
    """Answers 503 for an outage, and else 500.

    Django calls it while it handles the error, be that a view's, a template's or a middleware's.
    """
    error = sys.exception()
    if outage := outage_behind(error):
        return _unavailable(request, outage, error)
    return refusal(request, "Something broke", "The server failed. Its log has the cause.", 500)


def _unavailable(request: HttpRequest, outage: Outage, error: BaseException | None) -> HttpResponse:
    """Answers 503, with advice that fits the kind of request."""
    is_page = not request.path.startswith("/api/")
    reloads = is_page and request.method == "GET"
    if reloads:
        advice = "This page tries again by itself."
    elif is_page:
        advice = "Reload this page in a moment to send your form again."
    else:
        advice = "Try again in a moment."
    response = refusal(request, "Not available just now", f"{outage.value} {advice}", 503)
    response["Retry-After"] = RETRY_SECONDS
    if reloads:
        response["Refresh"] = _RELOAD_SECONDS
    # One line, in place of the traceback that Django would log.
    log_response("%s %s: %s", outage.value, request.path, repr(error), response=response, request=request)
    return response
