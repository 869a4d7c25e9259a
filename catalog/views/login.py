"""Logging in, and what becomes of a button that is pressed after the login has ended."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode, urlsplit, urlunsplit

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.encoding import escape_uri_path
from django.utils.http import url_has_allowed_host_and_scheme

Handler = Callable[[HttpRequest], HttpResponseBase]


class LoginPage(LoginView):
    """The login form, which afterwards says if a button's press was lost to an expired login."""

    template_name = "opmatrix/login.html"

    def form_valid(self, form: Any) -> HttpResponse:
        if "expired" in self.request.GET:
            messages.warning(self.request, "Nothing was done, because your login had expired. Try it again.")
        return super().form_valid(form)


def back_to_the_page(handle: Handler) -> Handler:
    """Middleware that leads from a button to its page, since a login can return only to what takes GET."""

    def handle_buttons(request: HttpRequest) -> HttpResponseBase:
        response = handle(request)
        if request.method == "POST" and _asks_for_login(response) and not _is_login_or_logout(request):
            return response if request.user.is_authenticated else _to_login(request)
        if request.method == "GET" and response.status_code == 405 and not request.path.startswith("/api/"):
            return redirect(_page_above(request.path))
        return response

    return handle_buttons


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Answers a form whose CSRF token is refused, as it is after each new login."""
    if not request.user.is_authenticated and not _is_login_or_logout(request):
        return _to_login(request)
    context = {"page": _page_of_form(request), "reason": reason}
    return render(request, "opmatrix/stale_form.html", context, status=403)


def _asks_for_login(response: HttpResponseBase) -> bool:
    logins = (reverse("login"), reverse("admin:login"))
    return isinstance(response, HttpResponseRedirect) and urlsplit(response.url).path in logins


def _is_login_or_logout(request: HttpRequest) -> bool:
    return bool(request.resolver_match and request.resolver_match.url_name in ("login", "logout"))


def _to_login(request: HttpRequest) -> HttpResponse:
    query = urlencode({"next": _page_of_form(request), "expired": 1}, safe="/")
    return redirect(f"{reverse('login')}?{query}")


def _page_of_form(request: HttpRequest) -> str:
    """Returns the page that the browser names, if it is one of ours, or else the form's own address."""
    referrer = request.headers.get("Referer", "")
    our_hosts = {request.get_host(), *(urlsplit(origin).netloc for origin in settings.CSRF_TRUSTED_ORIGINS)}
    if not url_has_allowed_host_and_scheme(referrer, our_hosts):
        return request.get_full_path()
    parts = urlsplit(referrer)
    return urlunsplit(("", "", "/" + parts.path.lstrip("/\\"), parts.query, ""))


def _page_above(path: str) -> str:
    """Returns the address of a button's page: `/jobs/7/cancel/` is on `/jobs/7/`."""
    return escape_uri_path(path.rstrip("/").rpartition("/")[0]) + "/"
