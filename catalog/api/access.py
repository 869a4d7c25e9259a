"""Who may call what: anyone reads, unless login is required, and a write needs a token with its scope."""

from typing import TYPE_CHECKING, cast

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.exceptions import AuthenticationFailed, NotAuthenticated, PermissionDenied
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from catalog.models import Token

if TYPE_CHECKING:
    from rest_framework.views import APIView

_HOW = "Send the header `Authorization: Bearer TOKEN`"


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[AnonymousUser, Token] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        token = Token.objects.with_secret(secret.strip())
        if token is None:
            raise AuthenticationFailed("Authorization: this token is unknown or revoked.")
        if token.has_expired:
            raise AuthenticationFailed(
                f"Authorization: this token expired on {token.expires_at:%Y-%m-%d %H:%M} UTC."
            )
        token.note_use()
        return AnonymousUser(), token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class ReadingSession(SessionAuthentication):
    """A login only ever lets its holder read, so a forged request can do no harm."""

    def enforce_csrf(self, request: Request) -> None:
        return None


class ScopeToWrite(BasePermission):
    """A view lists the scope of each unsafe method in `scopes`, with None for one that only reads.

    A token that is limited to some backends needs a view that says `checks_backends`, and does so.
    """

    def has_permission(self, request: Request, view: "APIView") -> bool:
        token = request.auth if isinstance(request.auth, Token) else None
        method = request.method or ""
        only_reads = method in SAFE_METHODS or method not in view.allowed_methods
        scope = None if only_reads else getattr(view, "scopes", {})[method]
        if scope is None:
            if settings.REQUIRE_LOGIN and not (token or request.user.is_authenticated):
                raise NotAuthenticated(f"{_HOW}, or log in.")
            return True
        if token is None:
            raise NotAuthenticated(f"{_HOW}, with a token that has the scope {scope}.")
        if scope not in token.scopes:
            raise PermissionDenied(f"Authorization: this token lacks the scope {scope}.")
        if not getattr(view, "checks_backends", False):
            require_every_backend(request)
        return True


def is_allowed(request: Request, slug: str) -> bool:
    return cast(Token, request.auth).is_for(slug)


def require_backend(request: Request, *slugs: str) -> None:
    for slug in slugs:
        if not is_allowed(request, slug):
            raise PermissionDenied(f"{_limit(request)}, and not for {slug}.")


def require_every_backend(request: Request) -> None:
    if cast(Token, request.auth).backends:
        raise PermissionDenied(f"{_limit(request)}, and this would change what all backends share.")


def _limit(request: Request) -> str:
    return f"Authorization: this token is for {', '.join(cast(Token, request.auth).backends)}"
