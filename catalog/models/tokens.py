import hashlib
import secrets

from django.db import models
from django.utils import timezone

_PREFIX = "opm_"


def _digest(secret: str) -> str:
    """A fast hash is enough: unlike a password, 256 random bits cannot be guessed."""
    return hashlib.sha256(secret.encode()).hexdigest()


class TokenQuerySet(models.QuerySet["Token"]):
    def with_secret(self, secret: str) -> "Token | None":
        return self.filter(digest=_digest(secret), revoked_at=None).first()

    def revoke(self) -> int:
        return self.filter(revoked_at=None).update(revoked_at=timezone.now())


class Token(models.Model):
    name = models.CharField(max_length=200)
    scopes = models.JSONField(default=list)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True, blank=True, editable=False)

    objects = TokenQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    def issue(self) -> str:
        """Saves the token and returns its secret, which is stored nowhere."""
        secret = _PREFIX + secrets.token_urlsafe(32)
        self.digest = _digest(secret)
        self.full_clean()
        self.save()
        return secret
