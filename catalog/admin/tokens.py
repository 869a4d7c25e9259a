"""The admin of tokens, which shows a new token's secret once."""

import hashlib
from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils import timezone

from catalog.admin.base import ModelAdmin
from catalog.common.token_scopes import BACKEND_PATTERN, SCOPES
from catalog.models import Submission, Token
from catalog.submissions import page_token, submission_of

_SHOWN_FOR = timedelta(minutes=10)


class BackendPatterns(forms.Field):
    """A list of slugs with wildcards, typed with commas between."""

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[str]:
        patterns: list[str] = (value or "").replace(",", " ").split()
        if bad := [pattern for pattern in patterns if not BACKEND_PATTERN.fullmatch(pattern)]:
            raise forms.ValidationError(f"No slug looks like {bad[0]}.")
        return patterns


class TokenForm(forms.ModelForm):  # type: ignore[type-arg]
    scopes = forms.MultipleChoiceField(
        choices=[(scope, f"{scope}: {purpose}") for scope, purpose in SCOPES.items()],
        widget=forms.CheckboxSelectMultiple,
    )
    backends = BackendPatterns(
        required=False, help_text="Slugs, with commas between; * stands for anything. Empty means all."
    )

    class Meta:
        model = Token
        fields = ["name", "scopes", "backends", "expires_at"]


@admin.register(Token)
class TokenAdmin(ModelAdmin):
    form = TokenForm
    list_display = ["name", "may", "limited_to", "created_at", "last_used_at", "expires_at", "revoked_at"]
    search_fields = ["name"]
    actions = ["revoke"]

    @admin.display(description="Scopes")
    def may(self, token: Token) -> str:
        return ", ".join(token.scopes)

    @admin.display(description="Backends")
    def limited_to(self, token: Token) -> str:
        return ", ".join(token.backends) or "all"

    def notice(self, obj: Token) -> str:
        if obj.revoked_at:
            when = f"{obj.revoked_at:%Y-%m-%d %H:%M} UTC"
            return f"This token was revoked at {when}. No change here makes it work again."
        return f"This token expired at {obj.expires_at:%Y-%m-%d %H:%M} UTC." if obj.has_expired else ""

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["created_at", "last_used_at"] if obj else []

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if change:
            obj.save(update_fields=TokenForm.Meta.fields)
        else:
            obj.secret = obj.issue()

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if request.method == "POST" and self.has_add_permission(request):
            with submission_of(request) as submission:
                if submission.answer:
                    return self._answer_repeat(request, submission)
        return super().add_view(request, form_url, extra_context)

    def response_add(
        self, request: HttpRequest, obj: Any, post_url_continue: str | None = None
    ) -> HttpResponse:
        # After a double click, the browser shows only the answer to the repeat.
        with submission_of(request) as submission:
            sealed = _masked(request, obj, obj.secret.encode())
            submission.answer = {"token": obj.pk, "sealed": sealed.hex()}
        return self._secret_page(request, obj, obj.secret)

    def _answer_repeat(self, request: HttpRequest, submission: Submission) -> HttpResponse:
        """Answers a form that was sent twice: with the secret again, if the token is new and unused."""
        unused = Token.objects.filter(pk=submission.answer["token"], last_used_at=None, revoked_at=None)
        if token := unused.filter(created_at__gt=timezone.now() - _SHOWN_FOR).first():
            secret = _masked(request, token, bytes.fromhex(submission.answer["sealed"]))
            return self._secret_page(request, token, secret.decode())
        self.message_user(request, "This form has made its token already, and the secret is not shown again.")
        return redirect("admin:catalog_token_changelist")

    def _secret_page(self, request: HttpRequest, token: Token, secret: str) -> HttpResponse:
        """Shows the secret on a page of its own. As a message, it would be stored in a cookie."""
        context = {**self.admin_site.each_context(request), "title": f"Token for {token}", "secret": secret}
        return TemplateResponse(request, "opmatrix/admin/new_token.html", context)

    @admin.action(description="Revoke", permissions=["change"])
    def revoke(self, request: HttpRequest, chosen: QuerySet[Token]) -> None:
        self.message_user(request, f"Revoked {Token.objects.filter(pk__in=chosen).revoke()} token(s).")


def _masked(request: HttpRequest, token: Token, text: bytes) -> bytes:
    """Encrypts or decrypts a new secret, under the form's random token, which only the browser keeps."""
    pad = hashlib.shake_256(f"{token.digest} {page_token(request)}".encode()).digest(len(text))
    return bytes(byte ^ mask for byte, mask in zip(text, pad, strict=True))
