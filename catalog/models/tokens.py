"""The table of API tokens."""

import hashlib
import secrets
from datetime import timedelta
from typing import Self

from django.db import models
from django.utils import timezone

from catalog.common.wildcards import matches

_PREFIX = "opm_"
_USE_PRECISION = timedelta(minutes=1)  # so that not every request is a write


def _digest(secret: str) -> str:
    """Hashes a secret. A fast hash is enough: unlike a password, 256 random bits cannot be guessed."""
    return hashlib.sha256(secret.encode()).hexdigest()


class TokenQuerySet(models.QuerySet["Token"]):
    def valid(self) -> Self:
        """Returns the tokens that are neither revoked nor expired."""
        return self.filter(revoked_at=None).exclude(expires_at__lte=timezone.now())

    def with_secret(self, secret: str) -> "Token | None":
        return self.filter(digest=_digest(secret), revoked_at=None).first()

    def revoke(self) -> int:
        return self.filter(revoked_at=None).update(revoked_at=timezone.now())


class Token(models.Model):
    """An API token, with its scopes and the backends that it is for. Only its secret's hash is stored."""

    name = models.CharField(max_length=200)
    scopes = models.JSONField(default=list)
    backends = models.JSONField(default=list, blank=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True, blank=True, editable=False)

    objects = TokenQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    def is_for(self, slug: str) -> bool:
        return not self.backends or any(matches(pattern, slug) for pattern in self.backends)

    @property
    def is_use_noted(self) -> bool:
        """True if `last_used_at` is recent enough to leave as it is."""
        return self.last_used_at is not None and timezone.now() - self.last_used_at <= _USE_PRECISION

    def note_use(self) -> None:
        now = timezone.now()
        Token.objects.filter(pk=self.pk).update(last_used_at=now)
        self.last_used_at = now

    def issue(self) -> str:
        """Saves the token and returns its secret, which is stored nowhere."""
        secret = _PREFIX + secrets.token_urlsafe(32)
        self.digest = _digest(secret)
        self.full_clean()
        self.save()
        return secret
