"""Middleware for logins, sessions, health checks, the security policy and anonymous readers' rate limit."""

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

_POLICY = (
    "default-src 'self'; "
    "style-src 'self' 'unsafe-inline'; "  # plotly.js writes its own styles
    "img-src 'self' data: blob:; "  # and draws a heatmap as an image
    "object-src 'none'; "
    "base-uri 'none'; "
    "form-action 'self'; "
    "frame-ancestors 'none'"
)


class RequireLoginWhenAsked(LoginRequiredMiddleware):
    """Requires a login for the pages, if OPMATRIX_REQUIRE_LOGIN is set.

    The API's views opt out of this, and apply the setting in their permission.
    """

    def process_view(self, *arguments: Any, **keywords: Any) -> HttpResponseBase | None:
        return super().process_view(*arguments, **keywords) if settings.REQUIRE_LOGIN else None


class NonBlockingSessions(SessionMiddleware):
    """Saves the session of a request that only reads if the database is free, and never waits for it.

    A page changes its session when it shows messages that were too long for a cookie.
    """

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        session = request.session
        cookie = request.COOKIES.get(settings.SESSION_COOKIE_NAME)
        if request.method in SAFE_METHODS and session.modified and cookie and cookie == session.session_key:
            write_if_free(session.save)
            session.modified = False
        return super().process_response(request, response)


def health_checks_for_any_host(handle: Handler) -> Handler:
    """Answers the health checks whatever host the request names.

    A load balancer names the server by its IP address, and these answers hold no link and no secret.
    """

    def as_localhost(request: HttpRequest) -> HttpResponseBase:
        if request.path in ("/healthz", "/readyz"):
            request.META["HTTP_HOST"] = "localhost"
        return handle(request)

    return as_localhost


def content_security_policy(handle: Handler) -> Handler:
    """Tells browsers to load nothing from another origin, and to run no inline script."""

    def with_policy(request: HttpRequest) -> HttpResponseBase:
        response = handle(request)
        response["Content-Security-Policy"] = _POLICY
        return response

    return with_policy


def anonymous_rate(handle: Handler) -> Handler:
    """Answers 429 to a reader without a login or a token who exceeds OPMATRIX_ANONYMOUS_RATE."""

    def within_rate(request: HttpRequest) -> HttpResponseBase:
        try:
            if request.path != "/healthz" and _is_anonymous(request):
                Requests().admit(request)
        except Throttled as limit:
            response = refusal(request, "Too many requests", str(limit.detail), 429)
            response["Retry-After"] = math.ceil(getattr(limit, "wait", None) or 1)
            return response
        return handle(request)

    return within_rate


def _is_anonymous(request: HttpRequest) -> bool:
    """True if the request has neither a login nor a valid token."""
    if request.user.is_authenticated:
        return False
    secret = bearer_secret(request)
    return not (secret and Token.objects.valid().with_secret(secret))
