from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string


def refusal(request: HttpRequest, title: str, detail: str, status: int) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": detail}, status=status)
    # Without the request: finding its user needs the database, which may be what broke.
    page = render_to_string("opmatrix/error.html", {"title": title, "detail": detail})
    return HttpResponse(page, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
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
    return refusal(request, "Something broke", "The server failed. Its log has the cause.", 500)
