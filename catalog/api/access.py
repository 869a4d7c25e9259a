"""Who may call what: anyone reads, unless login is required, and a write needs a token with its scope."""

from typing import TYPE_CHECKING, cast

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest
from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.exceptions import AuthenticationFailed, NotAuthenticated, PermissionDenied
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from catalog.lock_waits import write_if_free
from catalog.models import Token

if TYPE_CHECKING:
    from rest_framework.views import APIView

_HOW = "Send the header `Authorization: Bearer TOKEN`"


def bearer_secret(request: HttpRequest) -> str | None:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[AnonymousUser, Token] | None:
        secret = bearer_secret(request)
        if secret is None:
            return None
        token = Token.objects.with_secret(secret)
        if token is None:
            raise AuthenticationFailed("Authorization: this token is unknown or revoked.")
        if token.has_expired:
            raise AuthenticationFailed(
                f"Authorization: this token expired on {token.expires_at:%Y-%m-%d %H:%M} UTC."
            )
        if not token.is_use_noted:
            write_if_free(token.note_use)
        return AnonymousUser(), token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class ReadingSession(SessionAuthentication):
    """Accepts a login without a CSRF check.

    A login only ever lets its holder read, so a forged request can do no harm.
    """

    def enforce_csrf(self, request: Request) -> None:
        return None


class ScopeToWrite(BasePermission):
    """Requires a token with the right scope of any request that writes.

    A view lists the scope of each unsafe method in `scopes`, with None for one that only reads.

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
        if not token.is_use_noted:  # the database was busy, and a write may wait for it
            token.note_use()
        return True


def token_of(request: Request) -> Token:
    """Returns the request's token, in a route that needs a scope and so has one."""
    return cast(Token, request.auth)


def is_allowed(request: Request, slug: str) -> bool:
    return token_of(request).is_for(slug)


def require_backend(request: Request, *slugs: str) -> None:
    for slug in slugs:
        if not is_allowed(request, slug):
            raise PermissionDenied(f"{_limit(request)}, and not for {slug}.")


def require_every_backend(request: Request) -> None:
    if token_of(request).backends:
        raise PermissionDenied(f"{_limit(request)}, and this would change what all backends share.")


def _limit(request: Request) -> str:
    return f"Authorization: this token is for {', '.join(token_of(request).backends)}"
