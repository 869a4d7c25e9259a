import math
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.sessions.middleware import SessionMiddleware
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from rest_framework.exceptions import Throttled
from rest_framework.permissions import SAFE_METHODS

from catalog.api.access import bearer_secret
from catalog.lock_waits import write_if_free
from catalog.models import Token
from catalog.rates import Requests
from catalog.views.errors import refusal

Handler = Callable[[HttpRequest], HttpResponseBase]

_POLICY = "; ".join(
    (
        "default-src 'self'",
        "style-src 'self' 'unsafe-inline'",  # plotly.js writes its own styles
        "img-src 'self' data: blob:",  # and draws a heatmap as an image
        "object-src 'none'",
        "base-uri 'none'",
        "form-action 'self'",
        "frame-ancestors 'none'",
    )
)


class RequireLoginWhenAsked(LoginRequiredMiddleware):
    """Closes the pages. The API's views opt out of this, and apply the setting in their permission."""

    def process_view(self, *arguments: Any, **keywords: Any) -> HttpResponseBase | None:
        return super().process_view(*arguments, **keywords) if settings.REQUIRE_LOGIN else None


class SessionsThatReadsDoNotWaitFor(SessionMiddleware):
    """A page changes its session when it shows messages that were too long for a cookie."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        session, cookie = request.session, request.COOKIES.get(settings.SESSION_COOKIE_NAME)
        if request.method in SAFE_METHODS and session.modified and cookie and cookie == session.session_key:
            write_if_free(session.save)
            session.modified = False
        return super().process_response(request, response)


def health_checks_for_any_host(handle: Handler) -> Handler:
    """A load balancer names the server by its IP address. These answers hold no link and no secret."""

    def as_localhost(request: HttpRequest) -> HttpResponseBase:
        if request.path in ("/healthz", "/readyz"):
            request.META["HTTP_HOST"] = "localhost"
        return handle(request)

    return as_localhost


def content_security_policy(handle: Handler) -> Handler:
    def with_policy(request: HttpRequest) -> HttpResponseBase:
        response = handle(request)
        response["Content-Security-Policy"] = _POLICY
        return response

    return with_policy


def anonymous_rate(handle: Handler) -> Handler:
    def within_rate(request: HttpRequest) -> HttpResponseBase:
        try:
            if not (
                request.path == "/healthz" or request.user.is_authenticated or _has_a_valid_token(request)
            ):
                Requests().admit(request)
        except Throttled as limit:
            response = refusal(request, "Too many requests", str(limit.detail), 429)
            response["Retry-After"] = math.ceil(getattr(limit, "wait", None) or 1)
            return response
        return handle(request)

    return within_rate


def _has_a_valid_token(request: HttpRequest) -> bool:
    secret = bearer_secret(request)
    return bool(secret and Token.objects.valid().with_secret(secret))
