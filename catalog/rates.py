"""How often one address may ask without a login or a token. Each web server counts for itself."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest
from rest_framework.exceptions import Throttled
from rest_framework.throttling import SimpleRateThrottle


class _ByAddress(SimpleRateThrottle):
    """A limit on how often one address may ask."""

    def get_cache_key(self, request: Any, view: Any) -> str:
        return f"{self.scope}:{request.META.get('REMOTE_ADDR')}".replace(" ", "-")

    def admit(self, request: HttpRequest) -> None:
        if not self.allow_request(request, None):  # type: ignore[arg-type]
            raise Throttled(self.wait(), f"The limit is {len(self.history):,} {self.scope} a minute.")


class Requests(_ByAddress):
    """The limit on anonymous requests of any kind."""

    scope = "anonymous requests"

    def get_rate(self) -> str:
        return f"{settings.ANONYMOUS_RATE}/min"


class ModelChecks(_ByAddress):
    """The limit on anonymous model checks, each of which is costly."""

    scope = "anonymous model checks"
    rate = "60/min"
