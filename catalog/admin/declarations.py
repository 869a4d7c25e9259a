"""The admin of declarations, where a new one can be pasted or made from a copy."""

import json
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Max, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html

from catalog import ingest
from catalog.admin.base import ModelAdmin
from catalog.formats.declaration import ReceivedDeclaration, read_declaration, stored_document
from catalog.models import Backend, StoredDeclaration
from runners.common.json_bytes import BadDocument, parse_json
from runners.documents import MAX_SLUG, SLUG, SLUG_RULE


def _as_text(declaration: StoredDeclaration) -> str:
    return json.dumps(stored_document(bytes(declaration.document)), indent=1, ensure_ascii=False)


def _newest_declaration() -> int:
    return int(StoredDeclaration.objects.aggregate(newest=Max("pk", default=0))["newest"])


class DeclarationForm(forms.Form):
    backend = forms.RegexField(
        rf"^{SLUG.pattern}\Z",
        max_length=MAX_SLUG,
        help_text="Its slug. A new one makes a new backend.",
        error_messages={"invalid": f"{SLUG_RULE.capitalize()}."},
    )
    document = forms.CharField(widget=forms.Textarea(attrs={"rows": 30, "cols": 100, "class": "code"}))
    newest_seen = forms.IntegerField(required=False, widget=forms.HiddenInput, initial=_newest_declaration)

    def clean(self) -> dict[str, Any] | None:
        """Refuses once to replace a declaration that is newer than the form, or than what it copies."""
        seen = self.cleaned_data.get("newest_seen")
        if self.errors or seen is None:
            return self.cleaned_data
        backend = Backend.objects.select_for_update().filter(slug=self.cleaned_data["backend"]).first()
        present = backend.declaration if backend else None
        if present and present.pk > seen:
            self.data = self.data.copy()  # type: ignore[attr-defined]
            self.data["newest_seen"] = present.pk
            newer = f"{present} of {backend}, from {present.sender or 'someone'},"
            raise forms.ValidationError(f"{newer} is newer than this text. Save again to replace that.")
        return self.cleaned_data

    def clean_document(self) -> ReceivedDeclaration:
        try:
            return read_declaration(parse_json(self.cleaned_data["document"].encode()))
        except BadDocument as problem:
            raise forms.ValidationError(str(problem)) from problem


@admin.register(StoredDeclaration)
class DeclarationAdmin(ModelAdmin):
    never_deleted = "A declaration is never changed or deleted: a new one takes its place."
    list_display = ["__str__", "backend", "version", "standing", "sender", "received_at"]
    list_filter = ["backend"]
    fields = ["backend", "version", "standing", "sender", "received_at", "content"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[StoredDeclaration]:
        return StoredDeclaration.objects.select_related("backend").defer("document")

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    @admin.display(description="Standing")
    def standing(self, declaration: StoredDeclaration) -> str:
        state = "In force" if declaration.backend.declaration_id == declaration.pk else "Earlier"
        copy = f"{reverse('admin:catalog_storeddeclaration_add')}?copy={declaration.pk}"
        return format_html('{} · <a href="{}">edit a copy</a>', state, copy)

    @admin.display(description="Document")
    def content(self, declaration: StoredDeclaration) -> str:
        return format_html("<pre>{}</pre>", _as_text(declaration))

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        initial = {}
        if copied := self.get_object(request, request.GET.get("copy", "")):
            # Back loads this page anew with the old text, so the moment of loading says nothing.
            initial = {"backend": copied.backend.slug, "document": _as_text(copied), "newest_seen": copied.pk}
        form = DeclarationForm(request.POST or None, initial=initial)
        if not form.is_valid():
            context = {
                **self.admin_site.each_context(request),
                "title": "Declare",
                "opts": self.opts,
                "form": form,
            }
            return TemplateResponse(request, "opmatrix/admin/ask.html", context)
        slug = form.cleaned_data["backend"]
        for warning in ingest.declare(slug, form.cleaned_data["document"], request.user.get_username()):
            self.message_user(request, warning, messages.WARNING)
        self.message_user(request, f"This declaration of {slug} is now in force.")
        return redirect("admin:catalog_storeddeclaration_changelist")
