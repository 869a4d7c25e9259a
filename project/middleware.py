import math
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponseBase
from rest_framework.exceptions import Throttled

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


def content_security_policy(handle: Handler) -> Handler:
    def with_policy(request: HttpRequest) -> HttpResponseBase:
        response = handle(request)
        response["Content-Security-Policy"] = _POLICY
        return response

    return with_policy


def anonymous_rate(handle: Handler) -> Handler:
    def within_rate(request: HttpRequest) -> HttpResponseBase:
        try:
            if not (request.user.is_authenticated or _has_a_token(request) or request.path == "/healthz"):
                Requests().admit(request)
        except Throttled as limit:
            response = refusal(request, "Too many requests", str(limit.detail), 429)
            response["Retry-After"] = math.ceil(getattr(limit, "wait", None) or 1)
            return response
        return handle(request)

    return within_rate


def _has_a_token(request: HttpRequest) -> bool:
    secret = request.headers.get("Authorization", "").partition(" ")[2].strip()
    return bool(secret and Token.objects.with_secret(secret))
