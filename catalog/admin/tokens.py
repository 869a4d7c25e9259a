from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from catalog.admin.base import ModelAdmin
from catalog.models import Token
from catalog.rules.scopes import BACKEND_PATTERN, SCOPES


class TokenForm(forms.ModelForm):  # type: ignore[type-arg]
    scopes = forms.MultipleChoiceField(
        choices=[(scope, f"{scope}: {purpose}") for scope, purpose in SCOPES.items()],
        widget=forms.CheckboxSelectMultiple,
    )
    backends = forms.CharField(
        required=False, help_text="Slugs, with commas between; * stands for anything. Empty means all."
    )

    class Meta:
        model = Token
        fields = ["name", "scopes", "backends", "expires_at"]

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.initial["backends"] = ", ".join(self.instance.backends)

    def clean_backends(self) -> list[str]:
        patterns: list[str] = self.cleaned_data["backends"].replace(",", " ").split()
        if bad := [each for each in patterns if not BACKEND_PATTERN.fullmatch(each)]:
            raise forms.ValidationError(f"No slug looks like {bad[0]}.")
        return patterns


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

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if change:
            obj.save(update_fields=TokenForm.Meta.fields)
        else:
            obj.secret = obj.issue()

    def response_add(
        self, request: HttpRequest, obj: Any, post_url_continue: str | None = None
    ) -> HttpResponse:
        # On a page of its own: as a message, the secret would be stored in a cookie.
        context = {**self.admin_site.each_context(request), "title": f"Token for {obj}", "secret": obj.secret}
        return TemplateResponse(request, "opmatrix/admin/new_token.html", context)

    @admin.action(description="Revoke", permissions=["change"])
    def revoke(self, request: HttpRequest, chosen: QuerySet[Token]) -> None:
        self.message_user(request, f"Revoked {Token.objects.filter(pk__in=chosen).revoke()} token(s).")
