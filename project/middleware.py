from typing import Any

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpResponseBase


class RequireLoginWhenAsked(LoginRequiredMiddleware):
    """Closes the pages. The API's views opt out of this, and apply the setting in their permission."""

    def process_view(self, *arguments: Any, **keywords: Any) -> HttpResponseBase | None:
        return super().process_view(*arguments, **keywords) if settings.REQUIRE_LOGIN else None
